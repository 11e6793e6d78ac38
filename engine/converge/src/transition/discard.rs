//! Trying a create again after its object has gone wrong.
//!
//! The point deletes the object, waits, and decides anew. The next try has a record and a marker of
//! its own, so the orphan check of one try cannot harm another.

use std::time::Duration;

use settle_schema::{Action, PointId, State, Status, Work};

use super::{Cause, begin, complete, deadline, event, fail, orphan, wait};
use crate::plan::{self, Intent, Node};
use crate::tree::{Result, Tree};

/// The pause before the second try. It doubles with each.
const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

/// Records that a create has failed, and turns its point to deleting the object.
pub(super) fn begin(tree: &mut Tree, id: PointId, cause: &Cause) -> Result<()> {
    let point = tree.point(id)?;
    if point.detached || deadline::reason_to_end(tree, &point)?.is_some() {
        return fail::fail(tree, id, cause);
    }
    let begun = begin::begun(&point)?;
    fail::fail_resource(tree, begun.resource, Action::Create, cause.clone())?;
    let resource = (*tree.resource(begun.resource)?).clone();
    let (requires, outside) = (begun.requires.clone(), begun.outside);
    begin::begin(tree, id, &Intent { requires, ..Intent::new(resource, Work::Discard, outside) })?;
    let point = tree.point_mut(id)?;
    // Whatever called for a new object still does, though only the first decision knew it.
    (point.discarded, point.must_replace) = (point.discarded + 1, true);
    tree.make_due(id, tree.now())
}

/// The object is gone.
pub(super) fn done(tree: &mut Tree, id: PointId) -> Result<()> {
    let point = tree.point(id)?;
    let old = tree.resource(begin::begun(&point)?.resource)?;
    let pause = (FIRST_PAUSE * (1 << (point.discarded - 1).min(16))).min(LONGEST_PAUSE);
    let remark = format!("attempt {} follows a pause", point.discarded + 1);
    let deleted = State { action: Action::Delete, status: Status::Complete };
    event::remark_on(tree, old.id, deleted, (!point.detached).then_some(remark))?;
    orphan::after(tree, Work::Delete, &old)?;
    tree.remove_resource(old.id);
    if old.current && !old.removed {
        let node = Node::new(&old.name, &old.type_name, &old.implementation);
        let fresh = plan::unbuilt(tree.new_id(), old.root, old.stack, &node, tree.now());
        tree.put_resource(fresh);
    }
    complete::decide_again(tree, id)?;
    if point.detached {
        return Ok(());
    }
    tree.point_mut(id)?.woken = false;
    wait::sleep(tree, id, wait::jittered(pause, &point))
}
