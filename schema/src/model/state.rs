//! The state of a stack or a resource, and how Heat spells it.

use std::fmt;

use serde::{Deserialize, Serialize};
use strum::{EnumString, IntoStaticStr};

/// Heat's name for what was last begun on a stack or a resource.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, IntoStaticStr, EnumString,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "UPPERCASE")]
pub enum Action {
    /// Nothing yet: a resource that is planned and has not been reached.
    Init,
    /// The first convergence.
    Create,
    /// A convergence on a new definition.
    Update,
    /// The removal of everything.
    Delete,
    /// A stack's return to its previous definition.
    Rollback,
    /// A health check.
    Check,
    /// A pause of everything that can be paused.
    Suspend,
    /// The end of a suspension.
    Resume,
    /// The making of a snapshot.
    Snapshot,
    /// A convergence on what a snapshot has kept.
    Restore,
    /// The taking over of objects that exist.
    Adopt,
    /// The receipt of a signal. Only events have it.
    Signal,
}

impl Action {
    /// Whether it only visits the resources that are there, and makes or removes none.
    pub fn is_visit(self) -> bool {
        matches!(self, Self::Check | Self::Suspend | Self::Resume)
    }

    /// Heat's spelling, such as `CREATE`.
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

/// How far an action has come.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// A sync point is working on it, or is due to.
    InProgress,
    /// It succeeded.
    Complete,
    /// It ended, for this cause.
    Failed(FailureReason),
}

impl Status {
    /// The status without its cause.
    pub fn phase(&self) -> Phase {
        match self {
            Self::InProgress => Phase::InProgress,
            Self::Complete => Phase::Complete,
            Self::Failed(_) => Phase::Failed,
        }
    }
}

/// A [`Status`] without its cause.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, IntoStaticStr, EnumString,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum Phase {
    /// The action runs.
    InProgress,
    /// It succeeded.
    Complete,
    /// It failed.
    Failed,
}

impl Phase {
    /// Heat's spelling, such as `IN_PROGRESS`.
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

/// An action and how far it has come. Displays as, for example, `CREATE_IN_PROGRESS`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct State {
    /// What was last begun.
    pub action: Action,
    /// How far it has come.
    pub status: Status,
}

impl State {
    /// Whether the action is still running.
    pub fn is_in_progress(&self) -> bool {
        self.status == Status::InProgress
    }

    /// Why the action failed, if it did.
    pub fn failure(&self) -> Option<&FailureReason> {
        match &self.status {
            Status::Failed(failure) => Some(failure),
            Status::InProgress | Status::Complete => None,
        }
    }
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}_{}", self.action, self.status.phase().as_str())
    }
}

/// The stored reason why a stack or a resource is FAILED.
///
/// The parts stay apart until they are shown, so that a parent adds to the path without parsing
/// its child's text. Displays as `KIND: resources.group.resources[0]: MESSAGE`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FailureReason {
    /// The class of the error, by Heat's name where it has one, such as `ResourceInError`. It is empty
    /// if the message is the whole reason, as Heat has written it.
    pub kind: String,
    /// The resource at fault, outermost name first. Empty if the stack itself is.
    pub path: Vec<String>,
    /// The cause. It may hold any character.
    pub message: String,
    /// What the outermost resource of the path, or else the stack, was doing.
    pub action: Action,
}

impl FailureReason {
    /// A path as reasons spell it, such as `resources.group.resources[0]`.
    pub fn place(path: &[String]) -> String {
        let step = |name: &String| {
            let is_index = !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_digit());
            if is_index { format!("resources[{name}]") } else { format!("resources.{name}") }
        };
        Vec::from_iter(path.iter().map(step)).join(".")
    }
}

impl fmt::Display for FailureReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.kind.is_empty() {
            return f.write_str(&self.message);
        }
        let colon = if self.path.is_empty() { "" } else { ": " };
        write!(f, "{}: {}{colon}{}", self.kind, Self::place(&self.path), self.message)
    }
}
