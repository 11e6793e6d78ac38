//! Deciding what should happen, from data alone.
//!
//! A traversal has one sync point for each resource of the template, and a final one that waits for
//! all the rest. A resource that left the template is deleted at once, unless something that stays
//! still requires it. Everything else that is stale, replaced resources above all, is planned when
//! the final point is reached: only then is it known what was replaced, and by then nothing current
//! refers to it.

mod action;
mod clean_up;
mod graph;
mod visit;

pub use action::{
    Decision, Intent, Target, adopt, create, decide, delete, disturbance, has_object,
};
pub(crate) use action::{change, choose, is_damaged, is_revised, unbuilt};
pub(crate) use clean_up::{deletion_order, removable_now};
pub use graph::{Graph, Node};
pub use visit::visit;
