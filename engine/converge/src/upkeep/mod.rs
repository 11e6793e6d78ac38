//! Looking after a whole database: checking its trees, and purging what is old.

mod audit;
mod contents;
mod doctor;
mod notifications;
mod purge;

pub use audit::audit;
pub use contents::UnusedContents;
pub use doctor::{Diagnosis, Finding};
pub use purge::Retention;
