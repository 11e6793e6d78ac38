//! Errors as Heat's faults, the one shape that its clients can read.

use axum::{
    http::{
        HeaderName, HeaderValue, Method, StatusCode,
        header::{ALLOW, RETRY_AFTER, WWW_AUTHENTICATE},
    },
    response::Response,
};
use serde_json::json;
use settle_converge::Error as EngineError;
use settle_template::ErrorKind;

use super::reply;
use crate::{
    request::{self, Error},
    text::cut,
};

/// A message may quote the request, which can be very long.
const MAX_MESSAGE_BYTES: usize = 8 << 10;

/// Why a request was not carried out.
#[derive(Debug)]
pub(super) struct Fault {
    status: StatusCode,
    /// The name of Heat's exception.
    kind: String,
    message: String,
    header: Option<Box<(HeaderName, HeaderValue)>>,
}

impl Fault {
    pub(super) fn new(status: StatusCode, kind: &str, message: impl Into<String>) -> Self {
        Self { status, kind: kind.into(), message: message.into(), header: None }
    }

    pub(super) fn bad_request(message: impl Into<String>) -> Self {
        Error::malformed(message).into()
    }

    pub(super) fn not_supported(feature: &str) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "NotSupported", format!("{feature} is not supported."))
    }

    pub(super) fn not_found(message: impl Into<String>) -> Self {
        Self::new(StatusCode::NOT_FOUND, "HTTPNotFound", message)
    }

    pub(super) fn no_such(entity: &str, name: &str) -> Self {
        EngineError::NotFound(format!("The {entity} ({name}) could not be found.")).into()
    }

    /// Converts an error, with the name that Heat has for a 404 on this route.
    pub(super) fn missing_as<E: Into<Error>>(kind: &'static str) -> impl Fn(E) -> Self {
        move |error| match error.into() {
            error if error.is_not_found() => Self { kind: kind.into(), ..error.into() },
            error => error.into(),
        }
    }

    pub(super) fn wrong_method(method: &Method, allowed: &str) -> Self {
        let message = format!("This address takes {allowed}, and not {method}.");
        Self::new(StatusCode::METHOD_NOT_ALLOWED, "HTTPMethodNotAllowed", message)
            .with(ALLOW, Some(allowed.to_owned()))
    }

    fn with(self, name: HeaderName, value: Option<String>) -> Self {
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
            // The message may quote the request, so it is not logged.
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

/// Heat reports some errors by their own name only when a stack fails with them.
fn validation_kind(kind: ErrorKind) -> &'static str {
    match kind {
        ErrorKind::ValueError | ErrorKind::TypeError | ErrorKind::InvalidTemplateSection => {
            ErrorKind::StackValidationFailed.heat_name()
        }
        _ => kind.heat_name(),
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        let message = error.to_string();
        let fault = |status, kind| Self::new(status, kind, message);
        match error {
            Error::Engine(error) => error.into(),
            Error::Malformed(_) => fault(StatusCode::BAD_REQUEST, "HTTPBadRequest"),
            Error::TooLarge(_) => fault(StatusCode::BAD_REQUEST, "RequestLimitExceeded"),
            Error::BodyTimeout => fault(StatusCode::REQUEST_TIMEOUT, "HTTPRequestTimeout"),
            Error::Unauthenticated { challenge, .. } => {
                fault(StatusCode::UNAUTHORIZED, "HTTPUnauthorized")
                    .with(WWW_AUTHENTICATE, challenge)
            }
            Error::TooFast(_) => fault(StatusCode::TOO_MANY_REQUESTS, "HTTPTooManyRequests")
                .with(RETRY_AFTER, Some(request::RETRY_AFTER.as_secs().to_string())),
            Error::Overloaded => fault(StatusCode::SERVICE_UNAVAILABLE, "HTTPServiceUnavailable")
                .with(RETRY_AFTER, Some(request::RETRY_AFTER.as_secs().to_string())),
        }
    }
}

impl From<EngineError> for Fault {
    fn from(error: EngineError) -> Self {
        use EngineError::*;
        let (status, kind) = match &error {
            Template(error) => (StatusCode::BAD_REQUEST, validation_kind(error.kind)),
            Invalid(_) => (StatusCode::BAD_REQUEST, "StackValidationFailed"),
            Forbidden(_) => (StatusCode::FORBIDDEN, "Forbidden"),
            NotFound(_) => (StatusCode::NOT_FOUND, "EntityNotFound"),
            Exists(_) => (StatusCode::CONFLICT, "StackExists"),
            LimitReached(_) => (StatusCode::BAD_REQUEST, "RequestLimitExceeded"),
            Precondition(_) => (StatusCode::BAD_REQUEST, "NotSupported"),
            Refused(failure) => (StatusCode::BAD_REQUEST, &*failure.kind),
            Busy(_) => (StatusCode::CONFLICT, "ActionInProgress"),
            Unavailable(_) | NotYet(_) => {
                (StatusCode::SERVICE_UNAVAILABLE, "HTTPServiceUnavailable")
            }
            Internal(_) => (StatusCode::INTERNAL_SERVER_ERROR, "InternalError"),
        };
        Self::new(status, kind, error.to_string())
    }
}
