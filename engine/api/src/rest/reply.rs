//! What a handler answers.

use axum::{
    http::{
        HeaderValue, StatusCode,
        header::{CONTENT_TYPE, LOCATION},
    },
    response::{IntoResponse, Response},
};
use futures::future::try_join_all;
use serde_json::Value;
use settle_converge::Error::LimitReached;
use settle_converge::memory::{self, Level};

use super::fault::Fault;
use crate::request::{Error, catch_panic};

pub(super) type Answer = Result<Response, Fault>;

/// A list that may be long. Each item is kept as text, which takes a fraction of a value's memory.
#[derive(Default)]
pub(super) struct List(String);

impl Extend<Value> for List {
    fn extend<I: IntoIterator<Item = Value>>(&mut self, items: I) {
        for item in items {
            self.0.extend((!self.is_empty()).then_some(','));
            self.0 += &item.to_string();
        }
    }
}

impl List {
    /// Reads what is shown of each item, a few at a time. Only that stays charged to the request.
    pub(super) async fn read_each<'a, T, F: Future<Output = Result<Option<Value>, Error>>>(
        mut items: &'a [T],
        mut at_once: usize,
        read: impl Fn(&'a T) -> F,
    ) -> Result<Self, Error> {
        let mut list = Self::default();
        while !items.is_empty() {
            let ((some, rest), level) = (items.split_at(at_once.min(items.len())), Level::now());
            let outcome = try_join_all(some.iter().map(&read)).await;
            level.restore();
            if at_once > 1 && matches!(outcome, Err(Error::Engine(LimitReached(_)))) {
                at_once = 1;
                continue;
            }
            let length = list.0.len();
            list.extend(outcome?.into_iter().flatten());
            // The text doubles as it grows.
            memory::reserve(2 * (list.0.len() - length)).await?;
            items = rest;
        }
        Ok(list)
    }
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Answers with an object that has the list as its one field.
    pub(super) fn under(mut self, key: &'static str) -> Answer {
        self.0.insert_str(0, &format!(r#"{{"{key}":["#));
        Ok(encoded(StatusCode::OK, self.0 + "]}"))
    }
}

pub(super) fn json(status: StatusCode, body: &Value) -> Response {
    encoded(status, body.to_string())
}

fn encoded(status: StatusCode, body: String) -> Response {
    (status, [(CONTENT_TYPE, "application/json")], body).into_response()
}

pub(super) fn ok(body: Value) -> Answer {
    Ok(json(StatusCode::OK, &body))
}

pub(super) fn empty(status: StatusCode) -> Answer {
    Ok(status.into_response())
}

pub(super) fn located(location: String, mut response: Response) -> Answer {
    let location = HeaderValue::try_from(location)
        .map_err(|_| Fault::bad_request("The address holds a character that must be escaped."))?;
    response.headers_mut().insert(LOCATION, location);
    Ok(response)
}

/// Makes a response of a handler's answer, its fault or its panic.
pub(super) async fn respond(handler: impl Future<Output = Answer>) -> Response {
    catch_panic(handler).await.unwrap_or_else(Fault::report)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_panic_is_answered_in_heats_shape_and_without_its_text() {
        let response = respond(async { panic!("hunter2") }).await;
        assert_eq!(response.status(), StatusCode::INTERNAL_SERVER_ERROR);
        let body = axum::body::to_bytes(response.into_body(), usize::MAX).await.unwrap();
        let body: Value = serde_json::from_slice(&body).unwrap();
        assert_eq!(body["error"]["type"], "InternalError");
        assert!(!body.to_string().contains("hunter2"));
    }
}
