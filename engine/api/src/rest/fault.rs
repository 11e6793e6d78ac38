//! Errors, in the one shape that Heat's clients can read.

use std::borrow::Cow;

use axum::{
    http::{
        HeaderName, HeaderValue, Method, StatusCode,
        header::{ALLOW, RETRY_AFTER, WWW_AUTHENTICATE},
    },
    response::Response,
};
use serde_json::json;
use settle_converge::Error;
use settle_template::ErrorKind;

use super::reply;
use crate::{
    auth::{Auth, Refusal},
    load,
    text::cut,
};

/// A message may quote the request, which can be very long.
const MAX_MESSAGE_BYTES: usize = 8 << 10;

/// Why a request was not carried out.
#[derive(Debug)]
pub(super) struct Fault {
    status: StatusCode,
    /// The name of Heat's exception.
    kind: &'static str,
    message: String,
    header: Option<Box<(HeaderName, HeaderValue)>>,
}

impl Fault {
    pub(super) fn new(status: StatusCode, kind: &'static str, message: impl Into<String>) -> Self {
        Self { status, kind, message: message.into(), header: None }
    }

    pub(super) fn bad_request(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "HTTPBadRequest", message)
    }

    pub(super) fn too_large(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "RequestLimitExceeded", message)
    }

    pub(super) fn not_supported(feature: &str) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "NotSupported", format!("{feature} is not supported."))
    }

    pub(super) fn not_found(message: impl Into<String>) -> Self {
        Self::new(StatusCode::NOT_FOUND, "HTTPNotFound", message)
    }

    pub(super) fn no_such(entity: &str, name: &str) -> Self {
        Error::NotFound(format!("The {entity} ({name}) could not be found.")).into()
    }

    /// The engine's error, under the name that Heat has for what is missing on this route.
    pub(super) fn missing_as(kind: &'static str) -> impl Fn(Error) -> Self {
        move |error| match error {
            Error::NotFound(message) => Self::new(StatusCode::NOT_FOUND, kind, message),
            other => other.into(),
        }
    }

    /// The answer of a process that is stopping. The client can go on with another.
    pub(super) fn closing() -> Self {
        Error::Unavailable("The service is shutting down.".into()).into()
    }

    pub(super) fn overloaded() -> Self {
        let pause = load::RETRY_AFTER.as_secs().to_string();
        Self::from(Error::Unavailable(load::OVERLOADED.into())).with(RETRY_AFTER, Some(pause))
    }

    /// The panic's own text stays in the log: it may quote data that is not the caller's.
    pub(super) fn panicked() -> Self {
        let message = "The service hit a bug. Its log has the cause, under this request's id.";
        Error::Internal(message.into()).into()
    }

    pub(super) fn refused(refusal: Refusal, auth: &Auth) -> Self {
        match refusal {
            Refusal::Unauthenticated(message) => {
                Self::new(StatusCode::UNAUTHORIZED, "HTTPUnauthorized", message)
                    .with(WWW_AUTHENTICATE, auth.challenge())
            }
            Refusal::Forbidden(message) => Self::new(StatusCode::FORBIDDEN, "Forbidden", message),
            Refusal::Unavailable(message) => Error::Unavailable(message).into(),
        }
    }

    pub(super) fn wrong_method(method: &Method, allowed: &str) -> Self {
        let message = format!("This address takes {allowed}, and not {method}.");
        Self::new(StatusCode::METHOD_NOT_ALLOWED, "HTTPMethodNotAllowed", message)
            .with(ALLOW, Some(allowed.to_owned()))
    }

    pub(super) fn with(self, name: HeaderName, value: Option<String>) -> Self {
        let value = value.and_then(|text| HeaderValue::try_from(text).ok());
        Self { header: value.map(|value| Box::new((name, value))), ..self }
    }

    /// Logs it, and makes it an answer.
    pub(super) fn report(self) -> Response {
        let Self { status, kind, message, header } = self;
        let message = cut(message, MAX_MESSAGE_BYTES);
        let code = status.as_u16();
        if status.is_server_error() {
            tracing::error!(code, error = message, "the call failed");
        } else {
            // The message may quote the request, which is not the log's to keep.
            tracing::info!(code, kind, "refused");
        }
        let body = json!({
            "code": code,
            "title": status.canonical_reason(),
            "explanation": explanation(status),
            "error": { "type": kind, "message": message, "traceback": null },
        });
        let mut response = reply::json(status, &body);
        response.headers_mut().extend(header.map(|header| *header));
        response
    }
}

fn explanation(status: StatusCode) -> &'static str {
    match status {
        StatusCode::UNAUTHORIZED => "The request needs a valid token.",
        StatusCode::FORBIDDEN => "The caller may not do this.",
        StatusCode::NOT_FOUND => "There is nothing at this address.",
        StatusCode::CONFLICT => "The request conflicts with what exists.",
        StatusCode::SERVICE_UNAVAILABLE => "The service cannot answer now. Try again later.",
        _ if status.is_server_error() => "The service failed.",
        _ => "The request cannot be carried out as it is.",
    }
}

/// Heat reports some faults by their own name only once a stack runs into them.
fn refusal_kind(kind: ErrorKind) -> &'static str {
    match kind {
        ErrorKind::ValueError | ErrorKind::TypeError | ErrorKind::InvalidTemplateSection => {
            ErrorKind::StackValidationFailed.heat_name()
        }
        _ => kind.heat_name(),
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        let (status, kind) = match &error {
            Error::Template(error) => (StatusCode::BAD_REQUEST, refusal_kind(error.kind)),
            Error::Invalid(_) => (StatusCode::BAD_REQUEST, "StackValidationFailed"),
            Error::Forbidden(_) => (StatusCode::FORBIDDEN, "Forbidden"),
            Error::NotFound(_) => (StatusCode::NOT_FOUND, "EntityNotFound"),
            Error::Exists(_) => (StatusCode::CONFLICT, "StackExists"),
            Error::Precondition(_) => (StatusCode::BAD_REQUEST, "NotSupported"),
            Error::Refused(refusal) => match refusal.kind {
                Cow::Borrowed(kind) => (StatusCode::BAD_REQUEST, kind),
                Cow::Owned(_) => (StatusCode::BAD_REQUEST, "Error"),
            },
            Error::Busy(_) => (StatusCode::CONFLICT, "ActionInProgress"),
            Error::Unavailable(_) => (StatusCode::SERVICE_UNAVAILABLE, "HTTPServiceUnavailable"),
            Error::Internal(_) => (StatusCode::INTERNAL_SERVER_ERROR, "InternalError"),
        };
        Self::new(status, kind, error.to_string())
    }
}
