//! Why a request was not carried out. Each API maps these to its own status codes.

use std::time::Duration;

use settle_converge::Error as EngineError;

/// When a client should try again after [`Error::Overloaded`] or [`Error::TooFast`].
pub(crate) const RETRY_AFTER: Duration = Duration::from_secs(1);

/// Its text is the whole message for the caller.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    /// The engine's error, or one of this layer that means the same.
    #[error(transparent)]
    Engine(#[from] EngineError),
    /// A field is missing or cannot be parsed.
    #[error("{0}")]
    Malformed(String),
    #[error("{0}")]
    TooLarge(String),
    #[error("The body stopped short.")]
    BodyTimeout,
    /// `challenge` is for the `WWW-Authenticate` header.
    #[error("{message}")]
    Unauthenticated { message: String, challenge: Option<String> },
    #[error("The service has too many requests. Try again in a moment.")]
    Overloaded,
    #[error("The project has passed its limit of {0} requests a second. Try again in a moment.")]
    TooFast(u64),
}

impl Error {
    pub(crate) fn malformed(message: impl Into<String>) -> Self {
        Self::Malformed(message.into())
    }

    pub(crate) fn forbidden(message: impl Into<String>) -> Self {
        EngineError::Forbidden(message.into()).into()
    }

    /// The client can repeat its request with another process.
    pub(super) fn shutting_down() -> Self {
        EngineError::Unavailable("The service is shutting down.".into()).into()
    }

    /// The panic's own text stays in the log: it may quote data that is not the caller's.
    pub(crate) fn panicked() -> Self {
        let message = "The service hit a bug. Its log has the cause, under this request's id.";
        EngineError::Internal(message.into()).into()
    }

    pub(crate) fn is_not_found(&self) -> bool {
        matches!(self, Self::Engine(EngineError::NotFound(_)))
    }
}

/// Refuses a name or an id that is empty.
pub(crate) fn required<'a>(text: &'a str, field: &str) -> Result<&'a str, Error> {
    if text.is_empty() { Err(Error::Malformed(format!("{field} is required"))) } else { Ok(text) }
}
