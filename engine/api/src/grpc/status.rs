//! The engine's errors as gRPC statuses.
//!
//! A status travels in headers, of which clients accept 8 KiB, and escaping can triple its text.
//! One that is too long arrives as a broken stream, so every part of it has a bound.

use std::collections::HashMap;

use settle_converge::Error;
use tonic::{Code, Status};
use tonic_types::{ErrorDetails, StatusExt};

use crate::text::cut;
use crate::{
    auth::Refusal,
    load::{OVERLOADED, RETRY_AFTER},
};

/// The `reason` of the `google.rpc.ErrorInfo` that comes with a fault in a template.
pub const INVALID_TEMPLATE: &str = "INVALID_TEMPLATE";

const MAX_MESSAGE_BYTES: usize = 1500;
const MAX_FILE_BYTES: usize = 400;
/// What a status may take in all, before its details grow by a third in base64.
const ROOM: usize = 5000;

pub(super) fn from_engine(error: Error) -> Status {
    let message = cut(error.to_string(), MAX_MESSAGE_BYTES);
    let code = match error {
        Error::Template(error) => return from_template(error, message),
        Error::Invalid(_) => Code::InvalidArgument,
        Error::Forbidden(_) => Code::PermissionDenied,
        Error::NotFound(_) => Code::NotFound,
        Error::Exists(_) => Code::AlreadyExists,
        Error::Precondition(_) | Error::Refused(_) => Code::FailedPrecondition,
        Error::Busy(_) => Code::Aborted,
        Error::Unavailable(_) => Code::Unavailable,
        Error::Internal(_) => Code::Internal,
    };
    Status::new(code, message)
}

pub(super) fn from_refusal(refusal: Refusal) -> Status {
    match refusal {
        Refusal::Unauthenticated(message) => Status::unauthenticated(message),
        Refusal::Forbidden(message) => Status::permission_denied(message),
        Refusal::Unavailable(message) => Status::unavailable(message),
    }
}

pub(crate) fn overloaded() -> Status {
    let hint = ErrorDetails::with_retry_info(Some(RETRY_AFTER));
    Status::with_error_details(Code::Unavailable, OVERLOADED, hint)
}

fn from_template(error: settle_template::Error, message: String) -> Status {
    let mut metadata = HashMap::from([
        ("kind".to_owned(), error.kind.heat_name().to_owned()),
        ("faults".to_owned(), error.all().count().to_string()),
    ]);
    if let Some(file) = error.file {
        metadata.insert("file".to_owned(), cut(file, MAX_FILE_BYTES));
    }
    if let Some(position) = error.position {
        metadata.insert("line".to_owned(), position.line.to_string());
        metadata.insert("column".to_owned(), position.column.to_string());
    }
    let mut details = ErrorDetails::with_error_info(INVALID_TEMPLATE, "settle.v1", metadata);
    // The message is there twice, and once escaped.
    let mut room = ROOM.saturating_sub(4 * message.len() + MAX_FILE_BYTES);
    for other in error.others {
        let position = other.position.map(|position| format!(":{position}")).unwrap_or_default();
        let place = other.file.unwrap_or_default() + &position;
        let cause = cut(other.message, MAX_MESSAGE_BYTES);
        let Some(left) = room.checked_sub(place.len() + cause.len() + 10) else { break };
        room = left;
        details.add_bad_request_violation(place, cause);
    }
    Status::with_error_details(Code::InvalidArgument, message, details)
}
