//! What a resource makes of a signal.

use std::time::Duration;

use settle_template::{Map, Value};

/// A message to one resource, from a user, an alarm or a guest.
#[derive(Clone, Copy)]
pub struct Signal<'a> {
    /// Its body, or null.
    pub details: &'a Value,
    /// The time since 1970, on the database's clock.
    pub now: Duration,
    /// Whether an action on the resource is under way.
    pub busy: bool,
}

/// What is to come of a signal. It is committed before the signal is acknowledged.
#[derive(Clone, Debug, PartialEq)]
pub enum SignalOutcome {
    /// Nothing: it is a repeat, or asks for nothing.
    Ignored,
    /// The resource's inbox becomes this, and its action is stepped at once.
    Kept {
        /// The whole new inbox.
        inbox: Map,
        /// What the signal's event says.
        reason: String,
    },
    /// Another resource of the stack is [adjusted](super::Signals::adjust), as soon as no other
    /// action runs on it.
    Adjust {
        /// That resource's physical id or name.
        target: String,
        /// What its steps get as [`Run::request`](super::Run::request).
        request: Value,
        /// What the signal's event says.
        reason: String,
    },
}
