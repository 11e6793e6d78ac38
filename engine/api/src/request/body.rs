//! Reading a body, and parsing a caller's JSON, both within limits.

use std::time::Duration;

use axum::body::{Body, HttpBody};
use futures::StreamExt;
use serde_json::Value;
use settle_converge::memory;
use settle_template::Limits;
use tokio::time::{Instant, timeout, timeout_at};

use super::{Error, context::blocking};

/// A parsed value takes some forty times the memory of its shortest text.
const MAX_VALUES: usize = 1 << 20;
const READ_TIMEOUT: Duration = Duration::from_secs(60);
/// A body that comes more slowly than this, in bytes a second, runs out of time.
const SLOWEST: u32 = 8 << 10;
const LINGER: Duration = Duration::from_secs(5);

/// A body that has yet to be read. If it is dropped, it is [discarded](discard).
pub(crate) struct UnreadBody(pub(crate) Body);

impl UnreadBody {
    pub(crate) async fn read(self) -> Result<Vec<u8>, Error> {
        self.read_at_most(Limits::get().request).await
    }

    pub(super) async fn read_at_most(mut self, limit: usize) -> Result<Vec<u8>, Error> {
        let too_large = || Error::TooLarge(format!("A request has at most {} MiB.", limit >> 20));
        if self.0.size_hint().lower() > limit as u64 {
            return Err(too_large());
        }
        let mut chunks = std::mem::take(&mut self.0).into_data_stream();
        let mut bytes = Vec::new();
        let (late, mut deadline) = (|_| Error::BodyTimeout, Instant::now() + READ_TIMEOUT);
        while let Some(chunk) = timeout_at(deadline, chunks.next()).await.map_err(late)? {
            let chunk = chunk.map_err(|_| Error::malformed("The body could not be read."))?;
            if bytes.len() + chunk.len() > limit {
                self.0 = Body::from_stream(chunks);
                return Err(too_large());
            }
            bytes.extend_from_slice(&chunk);
            let earned = Duration::from_secs(chunk.len() as u64) / SLOWEST;
            deadline = (deadline + earned).min(Instant::now() + READ_TIMEOUT);
        }
        Ok(bytes)
    }
}

impl Drop for UnreadBody {
    fn drop(&mut self) {
        discard(std::mem::take(&mut self.0));
    }
}

/// Reads a refused body for a moment, and keeps none of it. Most clients send the whole body before
/// they read the answer, and would otherwise see a reset connection instead of the error.
pub(super) fn discard(body: Body) {
    if !body.is_end_stream() {
        let mut chunks = body.into_data_stream();
        let read_all = async move { while let Some(Ok(_)) = chunks.next().await {} };
        tokio::spawn(timeout(LINGER, read_all));
    }
}

/// Parses JSON from a caller. No text at all is null. Error messages begin with `subject`.
pub(crate) async fn parse_json(subject: &'static str, bytes: Vec<u8>) -> Result<Value, Error> {
    if bytes.is_empty() {
        return Ok(Value::Null);
    }
    // The text, its decoded copy, and its values, of which there are at most so many.
    memory::reserve(2 * bytes.len() + size_of::<Value>() * MAX_VALUES.min(bytes.len() / 4)).await?;
    let invalid = move |why| Error::Malformed(format!("{subject} is not valid JSON: {why}."));
    blocking(move || {
        // A file that was saved on Windows may have a byte order mark, or be in UTF-16.
        let text = settle_template::decode(&bytes).map_err(|error| invalid(error.message))?;
        drop(bytes);
        if count_values(text.as_bytes()) > MAX_VALUES {
            let message = format!("{subject} has more than {MAX_VALUES} JSON values.");
            return Err(Error::TooLarge(message));
        }
        serde_json::from_str(&text).map_err(|error| invalid(error.to_string()))
    })
    .await?
}

/// About how many values a JSON text holds.
fn count_values(json: &[u8]) -> usize {
    let (mut count, mut quoted) = (0, false);
    let mut bytes = json.iter();
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => _ = bytes.next(),
            b'"' => quoted = !quoted,
            b',' | b'[' | b'{' if !quoted => count += 1,
            _ => {}
        }
    }
    count
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_body_may_have_a_byte_order_mark_and_be_in_utf_16() {
        let text = "\u{feff}{\"a\": \"é\"}";
        for bytes in [text.into(), Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes))] {
            assert_eq!(parse_json("It", bytes).await.unwrap(), serde_json::json!({"a": "é"}));
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_body_may_take_long_but_not_by_a_trickle() {
        let each_ten_seconds = |bytes: usize| {
            UnreadBody(Body::from_stream(futures::stream::iter(0..30).then(move |_| async move {
                tokio::time::sleep(Duration::from_secs(10)).await;
                Ok::<_, std::io::Error>(vec![b' '; bytes])
            })))
        };
        assert_eq!(each_ten_seconds(100_000).read().await.unwrap().len(), 3_000_000);
        assert!(matches!(each_ten_seconds(1).read().await, Err(Error::BodyTimeout)));
    }

    #[test]
    fn what_is_inside_a_string_is_not_counted_as_values() {
        assert_eq!(count_values(br#"{"a": ",\",[{\\", "b": [1, 2]}"#), 4);
    }
}
