//! Deciding what should happen, from data alone.
//!
//! A traversal has one sync point for each resource of the template, and a final one that waits for
//! all the rest. A resource that left the template is deleted at once, unless something that stays
//! still requires it. Everything else that is stale, replaced resources above all, is planned when
//! the final point is reached: only then is it known what was replaced, and by then nothing current
//! refers to it. A nested stack that other resources use puts its clean-up off until the final
//! point of its parent, so that the same holds in the whole tree.

mod action;
mod clean_up;
mod contents;
mod converged;
mod decision;
mod graph;
mod hand_over;
pub(crate) mod moves;
mod protection;
mod repair;
mod visit;
mod waits;

pub use action::{Intent, adopt, create, has_object, instance};
pub(crate) use action::{change, deletion, is_damaged, is_revised, options, unbuilt};
pub use clean_up::{Destruction, delete};
pub(crate) use clean_up::{
    UNASKED_EXCHANGE, as_replaced, deletion_order, deletion_policy, has_just_imported, is_intact,
    is_worth_keeping, leaves_object, policy_under, removable_now,
};
pub(crate) use contents::{Contents, Named, cannot_stay, lost_with};
pub(crate) use converged::{has_converged, is_converged, is_undisturbed};
pub(crate) use decision::{Choice, Unusable, existing};
pub use decision::{Decision, Findings, NextStep, Occasion, Target, decide};
pub use graph::{Graph, Node};
pub use hand_over::decode_claims;
pub(crate) use hand_over::{
    Obstacle, claims_of, declared_claims, held_claims, refuse_unstated, unstated_claims,
};
pub(crate) use protection::refuse_protected;
pub(crate) use repair::in_service;
pub use repair::{give_back, has_worked, redo_visit, undo_drift};
pub use visit::{VisitStep, visit};
pub(crate) use waits::behind;
