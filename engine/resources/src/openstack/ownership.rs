//! Objects that a create has found and cannot prove to be its own.
//!
//! A few objects have no field that could carry a marker. If the call that makes one goes
//! unanswered, what then turns up is very likely ours, and the stack uses it. But it is never
//! deleted.

use super::steps::physical_id;
use crate::{Failure, Instance};

/// A key of the resource's data. A stored name.
const UNPROVEN: &str = "unproven";

pub(super) fn mark_unproven(instance: &mut Instance) {
    instance.data.insert(UNPROVEN.to_owned(), true.into());
}

pub(super) fn is_unproven(instance: &Instance) -> bool {
    instance.data.contains_key(UNPROVEN)
}

/// Refuses to delete an object that may be someone else's.
pub(super) fn require_proven(what: &str, instance: &Instance) -> Result<(), Failure> {
    if !is_unproven(instance) {
        return Ok(());
    }
    let message = format!(
        "The {} {} was found after a call that got no answer, so someone else may have made it. If \
         it is this stack's, delete it by hand and try again. Otherwise {WAY_OUT}",
        what.replace('_', " "),
        physical_id(instance)?
    );
    Err(Failure::new("NotSupported", message))
}

/// How to be rid of a resource whose object cannot be deleted.
pub(super) const WAY_OUT: &str =
    "leave it in the cloud, with `settle down --retain PATH` or with deletion_policy: Retain";
