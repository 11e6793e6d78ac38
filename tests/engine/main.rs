//! The engine and a worker in one process, on the database that `SETTLE_TEST_DATABASE` names.
//!
//! Resources are [`thing::Thing`]s in a [`cloud::Cloud`] that objects to any call out of order, and
//! [`audit::Audit`] checks the first guarantee at every commit. So each test also checks both.

#![allow(clippy::unwrap_used)]

mod audit;
mod cloud;
mod groups;
mod logs;
mod pipelining;
mod rig;
mod thing;

mod adoption;
mod boundary;
mod clean_up;
mod consent;
mod convergence;
mod crashes;
mod deadlines;
mod effects;
mod explanations;
mod formats;
mod hand_overs;
mod history;
mod hooks;
mod imports;
mod keys;
mod moves;
mod nesting;
mod patches;
mod plans;
mod previews;
mod protection;
mod random;
mod references;
mod repairs;
mod replacements;
mod requests;
mod retries;
mod rollback;
mod secrets;
mod signals;
mod snapshots;
mod supersede;
mod turns;
mod upkeep;
mod visits;
