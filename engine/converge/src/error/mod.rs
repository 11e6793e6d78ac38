//! Why an operation, a read or a commit did not happen.

mod kind;

use std::any::Any;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures::FutureExt;
use futures::future::BoxFuture;
use settle_resources::Failure;

use crate::text::{MAX_NAME, abridge};
pub use kind::{FailureKind, INTERNAL_ERROR};
pub(crate) use kind::{NO_CONSENT, PROTECTED};

const STACK_IN_PROGRESS: &str = "StackInProgress";

/// The result of most functions here.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A future that is boxed, so that its callers neither compile its body nor hold its state.
pub type BoxResult<'a, T, E = Error> = BoxFuture<'a, Result<T, E>>;

/// Why something did not happen. Its text is the whole message for the user.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// A template, an environment or a parameter is wrong.
    #[error(transparent)]
    Template(#[from] settle_template::Error),
    /// Something else about the request is wrong.
    #[error("{0}")]
    Invalid(String),
    /// The caller lacks a role that the request needs.
    #[error("{0}")]
    Forbidden(String),
    /// There is no such stack.
    #[error("{0}")]
    NotFound(String),
    /// The stack's name is taken.
    #[error("{0}")]
    Exists(String),
    /// The project has as many of something as it may, or this would take too much memory.
    #[error("{0}")]
    LimitReached(String),
    /// The stack is not in a state for this.
    #[error("{0}")]
    Precondition(String),
    /// A resource will not take this signal.
    #[error("{}", .0.message)]
    Refused(Failure),
    /// Another operation is in the way, for now.
    #[error("{0}")]
    Busy(String),
    /// A stack that this refers to has an operation running. A repeat will be answered once that ends.
    #[error("{0}")]
    NotYet(String),
    /// The database or the cloud did not answer. A repeat with the same request id is safe.
    #[error("{0}")]
    Unavailable(String),
    /// Nothing that the user did explains it.
    #[error("{0}")]
    Internal(String),
}

impl Error {
    pub(crate) fn no_such_stack(stack: impl std::fmt::Display) -> Self {
        Self::NotFound(format!("The Stack ({stack}) could not be found."))
    }

    pub(crate) fn no_such(what: &str, name: &str) -> Self {
        Self::NotFound(format!("The {what} ({}) could not be found.", abridge(name, MAX_NAME)))
    }

    pub(crate) fn no_such_resource(resource: &str, stack: &str) -> Self {
        let resource = abridge(resource, MAX_NAME);
        Self::NotFound(format!("The Resource ({resource}) could not be found in Stack {stack}."))
    }

    pub(crate) fn from_panic(payload: &(dyn Any + Send)) -> Self {
        let owned = payload.downcast_ref::<String>().map(String::as_str);
        let text = owned.or_else(|| payload.downcast_ref::<&str>().copied());
        Self::Internal(format!("panicked: {}", text.unwrap_or("no message")))
    }

    /// For what a cloud says about a request before it is accepted.
    pub(crate) fn from_cloud(failure: Failure) -> Self {
        if failure.kind == STACK_IN_PROGRESS {
            Self::NotYet(failure.message)
        } else if failure.transient {
            Self::Unavailable(failure.message)
        } else if FailureKind::of(&failure.kind) == FailureKind::RoleMissing {
            Self::Forbidden(failure.message)
        } else {
            Self::Invalid(failure.message)
        }
    }
}

impl From<settle_schema::Error> for Error {
    fn from(error: settle_schema::Error) -> Self {
        use settle_schema::Error::{NameTaken, NoSuchTree, RequestTaken, TooLarge};
        match error {
            NameTaken | RequestTaken => Self::Exists(error.to_string()),
            NoSuchTree => Self::NotFound(error.to_string()),
            TooLarge(_) => Self::LimitReached(error.to_string()),
            _ if error.is_transient() => Self::Unavailable(error.to_string()),
            _ => Self::Internal(error.to_string()),
        }
    }
}

impl From<Arc<Self>> for Error {
    fn from(shared: Arc<Self>) -> Self {
        Arc::unwrap_or_clone(shared)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Template(error) => error.into(),
            Error::Refused(failure) => failure,
            Error::Invalid(message) => Self::new("StackValidationFailed", message),
            Error::Forbidden(message) => Self::new("Forbidden", message),
            Error::LimitReached(message) => Self::new("RequestLimitExceeded", message),
            Error::NotFound(message) => Self::new("EntityNotFound", message),
            Error::NotYet(message) => Self::transient(STACK_IN_PROGRESS, message),
            Error::Unavailable(message) => Self::transient("Unavailable", message),
            Error::Exists(message)
            | Error::Busy(message)
            | Error::Precondition(message)
            | Error::Internal(message) => Self::new(INTERNAL_ERROR, message),
        }
    }
}

/// Runs a future, and turns a panic in it into an [`Error::Internal`].
pub fn catch<T>(future: impl Future<Output = T>) -> impl Future<Output = Result<T>> {
    let caught = AssertUnwindSafe(future).catch_unwind();
    caught.map(|result| result.map_err(|panic| Error::from_panic(&*panic)))
}
