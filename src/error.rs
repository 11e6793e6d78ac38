//! The errors of commands. Each has an exit code, on which scripts rely.

use std::{error::Error as StdError, fmt};

use tonic::{Code, Status};

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    /// The operation failed, was rolled back or was superseded, or another stands in its way.
    #[error("{0}")]
    Failed(String),
    /// Bad input: the same command would be refused again.
    #[error("{0}")]
    Input(String),
    /// Errors in templates or environments, each with its place.
    #[error("{}", Vec::from_iter(.0.iter().map(DocumentError::to_string)).join("\n"))]
    Documents(Vec<DocumentError>),
    /// The command line itself is wrong, or asks for help.
    #[error(transparent)]
    Usage(#[from] clap::Error),
    /// The service or the database cannot be reached, or cannot do its job.
    #[error("{0}")]
    Unreachable(String),
    /// A signal ended the wait, but not the operation.
    #[error("{advice}")]
    Interrupted { signal: u8, advice: String },
    /// The reader of stdout has closed it, as `head` does.
    #[error("stdout is closed")]
    StdoutClosed,
}

/// One error in a template or an environment.
#[derive(Debug, Default)]
pub(crate) struct DocumentError {
    /// A path that the user can open.
    pub(crate) file: Option<String>,
    /// The line and the column.
    pub(crate) position: Option<(usize, usize)>,
    pub(crate) message: String,
    /// The line itself, with a mark. It begins with a line break.
    pub(crate) excerpt: String,
}

impl fmt::Display for DocumentError {
    fn fmt(&self, to: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.file, self.position) {
            (Some(file), Some((line, column))) => write!(to, "{file}:{line}:{column}: ")?,
            (Some(file), None) => write!(to, "{file}: ")?,
            (None, _) => {}
        }
        write!(to, "{}{}", self.message, self.excerpt)
    }
}

impl Error {
    /// For a process whose worker has lost a part that it cannot do without, such as its heartbeat.
    pub(crate) fn worker_died(part: &str) -> Self {
        Self::Unreachable(format!(
            "the worker's {part} has died, so this process stops; start it again to resume its work"
        ))
    }

    pub(crate) fn exit_code(&self) -> u8 {
        match self {
            Self::StdoutClosed => 0,
            Self::Usage(usage) if !usage.use_stderr() => 0,
            Self::Failed(_) => 1,
            Self::Input(_) | Self::Documents(_) | Self::Usage(_) => 2,
            Self::Unreachable(_) => 3,
            Self::Interrupted { signal, .. } => 128 + signal,
        }
    }
}

impl From<Status> for Error {
    fn from(status: Status) -> Self {
        let message = status.message().to_owned();
        match status.code() {
            Code::InvalidArgument
            | Code::NotFound
            | Code::AlreadyExists
            | Code::FailedPrecondition
            | Code::OutOfRange
            | Code::PermissionDenied
            | Code::Unauthenticated => Self::Input(message),
            // One with a source comes from the transport.
            Code::ResourceExhausted if status.source().is_none() => Self::Input(message),
            Code::Aborted if status.source().is_none() => Self::Failed(message),
            Code::Unimplemented => Self::Unreachable(
                "the server does not have this call; is it `settle serve`?".into(),
            ),
            code => Self::Unreachable(match (status.source(), request_id(&status)) {
                (Some(cause), _) => {
                    format!("lost the connection to the service: {}", root_cause(cause))
                }
                (None, Some(id)) if code == Code::Internal => format!("{message} (request {id})"),
                (None, _) => message,
            }),
        }
    }
}

impl From<settle_schema::Error> for Error {
    fn from(error: settle_schema::Error) -> Self {
        use settle_schema::Error::{BadUrl, KeyFile, WrongKey};
        match error {
            BadUrl(..) | KeyFile(..) | WrongKey => Self::Input(error.to_string()),
            _ => Self::Unreachable(error.to_string()),
        }
    }
}

fn request_id(status: &Status) -> Option<&str> {
    status.metadata().get("x-request-id")?.to_str().ok()
}

/// The innermost cause. The errors around it say only that the transport failed.
pub(crate) fn root_cause<'a>(error: &'a (dyn StdError + 'static)) -> &'a (dyn StdError + 'static) {
    std::iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error)
}
