//! The request layer's errors as gRPC statuses.
//!
//! A status travels in headers, of which clients accept 8 KiB, and escaping can triple its text.
//! One that is too long arrives as a broken stream, so every part of it has a bound.

use std::collections::HashMap;

use settle_converge::Error as EngineError;
use tonic::{Code, Status};
use tonic_types::{ErrorDetails, StatusExt};

use crate::{
    request::{Error, RETRY_AFTER},
    text::cut,
};

/// The `reason` of the `google.rpc.ErrorInfo` that comes with an error in a template.
pub const INVALID_TEMPLATE: &str = "INVALID_TEMPLATE";

/// The same with an `UNAVAILABLE` that lasts until the operation of a referenced stack has ended.
pub const STACK_IN_PROGRESS: &str = "STACK_IN_PROGRESS";

const MAX_MESSAGE_BYTES: usize = 1500;
const MAX_FILE_BYTES: usize = 400;
/// What a status may take in all, before its details grow by a third in base64.
const MAX_STATUS_BYTES: usize = 5000;

impl From<Error> for Status {
    fn from(error: Error) -> Self {
        let message = cut(error.to_string(), MAX_MESSAGE_BYTES);
        let code = match error {
            Error::Malformed(_) | Error::TooLarge(_) => Code::InvalidArgument,
            Error::BodyTimeout => Code::DeadlineExceeded,
            Error::Unauthenticated { .. } => Code::Unauthenticated,
            Error::Overloaded | Error::TooFast(_) => {
                let hint = ErrorDetails::with_retry_info(Some(RETRY_AFTER));
                return Self::with_error_details(Code::Unavailable, message, hint);
            }
            Error::Engine(error) => match error {
                EngineError::Template(error) => return from_template(error, message),
                EngineError::Invalid(_) => Code::InvalidArgument,
                EngineError::Forbidden(_) => Code::PermissionDenied,
                EngineError::NotFound(_) => Code::NotFound,
                EngineError::Exists(_) => Code::AlreadyExists,
                EngineError::Precondition(_) | EngineError::Refused(_) => Code::FailedPrecondition,
                EngineError::LimitReached(_) => Code::ResourceExhausted,
                EngineError::Busy(_) => Code::Aborted,
                EngineError::NotYet(_) => {
                    let info = ErrorDetails::with_error_info(STACK_IN_PROGRESS, "settle.v1", []);
                    return Self::with_error_details(Code::Unavailable, message, info);
                }
                EngineError::Unavailable(_) => Code::Unavailable,
                EngineError::Internal(_) => Code::Internal,
            },
        };
        Self::new(code, message)
    }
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
    let mut room = MAX_STATUS_BYTES.saturating_sub(4 * message.len() + MAX_FILE_BYTES);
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
