//! Accepting operations on root stacks.
//!
//! An operation is compiled and validated without the tree's lock, and matched against the stored
//! resources under it. One commit then holds the new state, the sync points, the credential and a
//! receipt. So a reply means that the work will be done, and a repeat of the request finds the
//! receipt and does nothing.

mod adopt;
mod cancel;
mod contents;
mod create;
mod delete;
mod mark;
mod patch;
mod plugins;
mod preview;
mod protect;
mod receipt;
mod replace;
mod saved_plan;
mod signal;
mod snapshot;
mod unmask;
mod update;
mod validate;
mod visit;

pub use adopt::adopted_definition;
pub use create::check_name;
pub use patch::Patch;
pub use preview::{Effect, Preview, ResourcePreview};
pub use protect::Protect;
pub use saved_plan::{SavedPlan, Wish};
pub use validate::*;
pub use visit::Visit;
