//! What a handler answers.

use axum::{
    http::{
        HeaderValue, StatusCode,
        header::{CONTENT_TYPE, LOCATION},
    },
    response::{IntoResponse, Response},
};
use serde_json::Value;

use super::fault::Fault;

pub(super) type Answer = Result<Response, Fault>;

pub(super) fn json(status: StatusCode, body: &Value) -> Response {
    (status, [(CONTENT_TYPE, "application/json")], body.to_string()).into_response()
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
