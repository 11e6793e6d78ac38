//! Claims sync points, steps resources and commits the results.
//!
//! A task reaches a [`Worker`] from a [`Router`], over gRPC, or from the worker's own sweep of the
//! database. Either way it is only a hint: the worker claims the point under its tree's lock,
//! checks it, and commits the result on condition that the claim still stands. So tasks may be
//! lost, repeated or reordered, and a worker may die at any moment.

mod check;
mod claims;
mod committer;
mod dispatch;
mod inbox;
mod jobs;
mod lease;
mod probe;
mod purge;
mod settings;
mod shared;
mod slots;
mod spill;
mod sweep;
mod timers;
mod worker;

pub use dispatch::{Placement, Router, Service};
pub use probe::{Probe, Stage};
pub use settings::{Role, Settings};
pub use worker::Worker;
