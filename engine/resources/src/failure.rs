//! How a step fails.

use std::borrow::Cow;

/// What a step, or a read, answers.
pub type Result<T, E = Failure> = std::result::Result<T, E>;

/// Why a step, or a read, did not succeed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{kind}: {message}")]
pub struct Failure {
    /// The class of the error, by Heat's name where it has one, such as `ResourceInError`.
    pub kind: Cow<'static, str>,
    /// The cause, in words for the user.
    pub message: String,
    /// Whether the same step may succeed later.
    pub transient: bool,
}

impl Failure {
    /// A failure that ends the action. From a create that has no physical id, it also says that
    /// nothing was made.
    pub fn new(kind: impl Into<Cow<'static, str>>, message: impl Into<String>) -> Self {
        Self { kind: kind.into(), message: message.into(), transient: false }
    }

    /// Properties that break a rule.
    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new("StackValidationFailed", message)
    }

    /// Two properties that exclude each other.
    pub fn conflict(a: &str, b: &str) -> Self {
        Self::new("ResourcePropertyConflict", format!("{a} and {b} cannot both be given"))
    }

    /// A request that cannot be honoured.
    pub fn unsupported(message: impl Into<String>) -> Self {
        Self::new("NotSupported", message)
    }

    /// A failure after which the engine pauses and repeats the step, a limited number of times.
    /// Every call whose outcome is unknown must fail this way, so that its marker is looked for.
    pub fn transient(kind: impl Into<Cow<'static, str>>, message: impl Into<String>) -> Self {
        Self { transient: true, ..Self::new(kind, message) }
    }
}

impl From<settle_template::Error> for Failure {
    fn from(error: settle_template::Error) -> Self {
        Self::new(error.kind.heat_name(), error.to_string())
    }
}
