//! The secret URLs, `/guest/TOKEN/metadata` and `/guest/TOKEN/signal`.
//!
//! The token is the only credential. It is checked before a body is read, and never logged.

use axum::http::{HeaderValue, Method, StatusCode, header::CACHE_CONTROL};
use serde_json::json;
use settle_converge::Engine;
use tracing::Span;

use super::{
    body::{self, Unread},
    fault::Fault,
    query::Query,
    reply::{self, Answer},
};

/// The stock agents send at most 950 kB, which escapes can make several times as long.
const MAX_SIGNAL_BYTES: usize = 8 << 20;

pub(super) async fn answer(
    engine: Engine,
    method: Method,
    (token, door): (String, String),
    query: Query,
    body: Unread,
) -> Answer {
    let unknown = || Fault::not_found("This is not a URL that was given to a guest.");
    let only = |allowed| Fault::wrong_method(&method, allowed);
    match door.as_str() {
        "metadata" => {
            Span::current().record("route", "guest/{token}/metadata");
            let pass = engine.metadata_pass(&token).ok_or_else(unknown)?;
            let mut response = match method {
                // The agent asks this before each poll, for a Last-Modified that it can do without.
                Method::HEAD => reply::empty(StatusCode::OK)?,
                Method::GET => reply::ok(engine.poll(pass).await?.into())?,
                _ => return Err(only("GET,HEAD")),
            };
            response.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
            Ok(response)
        }
        "signal" => {
            Span::current().record("route", "guest/{token}/signal");
            let config = query.one("config").map(|id| id.parse().map_err(|_| unknown()));
            let pass = engine.signal_pass(&token, config.transpose()?).ok_or_else(unknown)?;
            if method != Method::POST && method != Method::PUT {
                return Err(only("POST,PUT"));
            }
            let details = body::json(body.read_at_most(MAX_SIGNAL_BYTES).await?).await?;
            reply::ok(match engine.guest_signal(pass, &details).await? {
                true => json!({ "stored": true }),
                false => {
                    json!({ "stored": false, "reason": "It is a repeat, or nothing waits for it." })
                }
            })
        }
        _ => Err(unknown()),
    }
}
