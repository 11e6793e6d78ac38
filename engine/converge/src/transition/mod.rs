//! Every change of state, as a function over a [`Tree`](crate::Tree).
//!
//! Each keeps the first guarantee: whatever is IN_PROGRESS has a sync point that is claimed, is
//! due, or is blocked by one that is. Workers call [`claim`], [`report`] and [`release`]. The
//! operations call the rest.

mod begin;
mod child;
mod claim;
mod complete;
mod deadline;
mod event;
mod fail;
mod finish;
mod hunt;
mod limit;
mod mark;
mod point;
mod report;
mod revoke;
mod start;
mod stop;
mod wait;

pub use child::Descent;
pub use claim::{Assignment, claim, release};
pub(crate) use fail::cancel;
pub use fail::{Cause, INTERNAL_ERROR};
pub(crate) use mark::mark;
pub use report::{Learned, Next, Report, report};
pub use start::Start;
pub(crate) use start::{Newborn, found, restart, traversal};
