//! Every change of state, as a function over a [`Tree`](crate::Tree).
//!
//! Each keeps the first guarantee: whatever is IN_PROGRESS has a sync point that is claimed, is
//! due, or is blocked by one that is. Workers call [`claim`], [`report`] and [`release`]. The
//! operations call the rest.

mod adjust;
mod batch;
mod begin;
mod child;
mod claim;
mod complete;
mod deadline;
mod discard;
mod event;
mod fail;
mod finish;
mod give_back;
mod hand_over;
mod history;
mod hook;
mod launch;
mod limit;
mod mark;
mod moves;
mod notify;
mod orphan;
mod paths;
mod point;
mod protect;
mod publish;
mod repair;
mod report;
mod revoke;
mod safeguard;
mod signal;
mod skip;
pub(crate) mod snapshot;
mod start;
mod stop;
mod wait;

pub use child::NestedStart;
pub use claim::{Assignment, claim, release};
pub(crate) use deadline::only_concludes;
pub use fail::Cause;
pub(crate) use fail::cancel;
pub(crate) use history::revisions;
pub(crate) use mark::mark;
pub(crate) use paths::at;
pub(crate) use point::{Subject, subject};
pub(crate) use protect::{protect_stack, unprotect_resource};
pub use repair::Acted;
pub use report::{Learned, Next, Report, report};
pub(crate) use signal::{deliver, signal};
pub use start::Start;
pub(crate) use start::{NewStack, Undo, create_stack, restart, traversal};
pub(crate) use stop::require_rest;
pub(crate) use wait::wake_action;
