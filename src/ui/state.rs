//! The parts of a message's state, which protobuf makes optional, and their spelling.

use std::time::SystemTime;

use anstyle::{AnsiColor, Style};
use prost_types::Timestamp;
use settle_proto::v1::{Action, State, Status};

pub(crate) fn action(state: &Option<State>) -> Action {
    state.as_ref().map(State::action).unwrap_or_default()
}

pub(crate) fn status(state: &Option<State>) -> Status {
    state.as_ref().map(State::status).unwrap_or_default()
}

pub(crate) fn reason(state: &Option<State>) -> &str {
    state.as_ref().map_or("", |state| &state.reason)
}

/// The reason if it is that of a failure. Any other only repeats the state.
pub(crate) fn failure_reason(state: &Option<State>) -> &str {
    if status(state) == Status::Failed { reason(state) } else { "" }
}

/// The reason of an event, unless it only repeats the state.
pub(super) fn notable_reason(state: &Option<State>) -> &str {
    let reason = reason(state);
    let routine = reason == "state changed" || reason.starts_with("Stack ");
    if routine { failure_reason(state) } else { reason }
}

/// Heat's spelling, such as `CREATE_COMPLETE`.
pub(crate) fn name(state: &Option<State>) -> String {
    let action = action(state).as_str_name().trim_start_matches("ACTION_");
    let status = status(state).as_str_name().trim_start_matches("STATUS_");
    format!("{action}_{status}")
}

pub(super) fn style(state: &Option<State>) -> Style {
    match status(state) {
        Status::Complete => AnsiColor::Green.on_default(),
        Status::Failed => AnsiColor::Red.on_default().bold(),
        Status::InProgress | Status::Unspecified => AnsiColor::Yellow.on_default(),
    }
}

/// A time, if it is set and RFC 3339 can spell it.
pub(super) fn time(time: Option<Timestamp>) -> Option<SystemTime> {
    const YEAR_9999: i64 = 253_370_764_800;
    time.filter(|time| (0..YEAR_9999).contains(&time.seconds) && time.nanos >= 0)?.try_into().ok()
}
