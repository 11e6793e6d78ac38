//! Looking after a whole database: checking its trees, and purging what is old.

mod audit;
mod doctor;
mod purge;

pub use audit::audit;
pub use doctor::{Diagnosis, Finding};
pub use purge::Retention;
