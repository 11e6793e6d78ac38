//! How a command can end badly. Each way has an exit code, on which scripts rely.

use std::{error::Error as _, process::ExitCode};

use tonic::{Code, Status};

use crate::ui::Terminal;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    /// The stack did not get to where it was sent.
    #[error("{0}")]
    Failed(String),
    /// The same command would be refused again.
    #[error("{0}")]
    Input(String),
    /// The same, for each of these faults in the documents.
    #[error("{}", .0.join("\n"))]
    Faults(Vec<String>),
    /// The command line itself is wrong, or asks for help.
    #[error(transparent)]
    Usage(#[from] clap::Error),
    /// The service or the database cannot be reached, or cannot do its job.
    #[error("{0}")]
    Unreachable(String),
    /// A signal ended the wait, but not the operation.
    #[error("{advice}")]
    Interrupted { signal: u8, advice: String },
    /// Whoever reads stdout has seen enough, as `head` does.
    #[error("stdout is closed")]
    Unread,
}

impl Error {
    /// For a process that has lost a task which it cannot do without.
    pub(crate) fn died(task: &str) -> Self {
        Self::Unreachable(format!(
            "the worker's {task} has died, so this process stops; start it again, and its work goes on"
        ))
    }

    pub(crate) fn report(self, terminal: &Terminal) -> ExitCode {
        let code = match &self {
            Self::Unread => return ExitCode::SUCCESS,
            Self::Usage(usage) => {
                terminal.usage(usage);
                return ExitCode::from(if usage.use_stderr() { 2 } else { 0 });
            }
            Self::Faults(faults) => {
                faults.iter().for_each(|fault| terminal.error(fault));
                return ExitCode::from(2);
            }
            Self::Failed(_) => 1,
            Self::Input(_) => 2,
            Self::Unreachable(_) => 3,
            Self::Interrupted { signal, .. } => 128 + signal,
        };
        terminal.error(&self.to_string());
        ExitCode::from(code)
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
            Code::Unimplemented => Self::Unreachable(
                "the server does not have this call; is it `settle serve`?".into(),
            ),
            code => Self::Unreachable(match (status.source(), request_id(&status)) {
                (Some(cause), _) => format!("lost the connection to the service: {}", root(cause)),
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

/// The innermost cause. Those around a transport's error only say that it is one.
pub(crate) fn root(mut error: &dyn std::error::Error) -> &dyn std::error::Error {
    while let Some(cause) = error.source() {
        error = cause;
    }
    error
}
