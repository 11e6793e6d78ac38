//! Objects that a create has found and cannot prove to be its own.
//!
//! A few objects have no field that could carry a marker. If the call that makes one goes
//! unanswered, what then turns up is very likely ours, and the stack uses it. But it is never
//! deleted.

use settle_resources::{Failure, Instance};

/// A key of the resource's data. A stored name.
const UNPROVEN: &str = "unproven";

pub(crate) fn mark_unproven(instance: &mut Instance) {
    instance.data.insert(UNPROVEN.to_owned(), true.into());
}

pub(crate) fn is_unproven(instance: &Instance) -> bool {
    instance.data.contains_key(UNPROVEN)
}

/// Why an object that may be someone else's is not deleted.
pub(crate) fn refusal(what: &str, id: &str) -> Failure {
    let message = format!(
        "The {} {id} was found after a call that got no answer, so someone else may have made it. If \
         it is this stack's, delete it by hand and try again. Otherwise {WAY_OUT}",
        what.replace('_', " ")
    );
    Failure::unsupported(message)
}

/// How to be rid of a resource whose object cannot be deleted.
pub(crate) const WAY_OUT: &str =
    "leave it in the cloud, with `settle down --retain PATH` or with deletion_policy: Retain";
