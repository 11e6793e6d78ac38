//! Heat's ids and states.

use settle_schema::{Action, FailureReason, State, Status, Timestamp};
use uuid::Uuid;

use crate::{Error, Result};

pub(super) fn id<Id: From<Uuid>>(text: &str) -> Result<Id> {
    let id = text.parse::<Uuid>().map_err(|_| Error::Invalid(format!("{text:?} is no UUID")))?;
    Ok(id.into())
}

/// An id that follows from another, and differs from it.
pub(super) fn derived<Id: From<Uuid>>(from: Uuid, number: u32) -> Id {
    Uuid::from_u128(from.as_u128() ^ (u128::from(number) + 1)).into()
}

pub(super) fn time(time: Option<Timestamp>) -> Timestamp {
    time.unwrap_or(Timestamp(0))
}

/// Nothing will end what Heat has left in progress, so that has failed.
pub(super) fn state(action: &str, status: &str, reason: &str) -> Result<State> {
    let unknown = || Error::Invalid(format!("{action}_{status} is no state that Heat has"));
    let action: Action = action.parse().map_err(|_| unknown())?;
    let status = match status {
        "COMPLETE" => Status::Complete,
        "FAILED" => failed(action, reason.to_owned()),
        "IN_PROGRESS" => failed(action, format!("Heat stopped while it was {action}_IN_PROGRESS")),
        _ => return Err(unknown()),
    };
    Ok(State { action, status })
}

pub(super) fn failed(action: Action, message: String) -> Status {
    Status::Failed(FailureReason { kind: String::new(), path: Vec::new(), message, action })
}
