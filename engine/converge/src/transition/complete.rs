//! Completing an action.

use settle_schema::{Action, Map, PointId, Resource, ResourceId, State, Status, Work};

use super::{
    Cause, adjust, begin, discard, event, give_back, hand_over, hook, limit, orphan, point, repair,
    stop,
};
use crate::plan;
use crate::tree::{Result, Tree};

/// Completes a point's action, and reports to its dependents.
pub(super) fn done(
    tree: &mut Tree,
    id: PointId,
    attributes: &Map,
    mut remark: Option<String>,
) -> Result<()> {
    let point = tree.point(id)?;
    if stop::is_orphan_check(&point) {
        return orphan::end(tree, id);
    }
    let begun = begin::begun(&point)?;
    let resource = tree.resource_mut(begun.resource)?;
    let state = State { action: resource.state.action, status: Status::Complete };
    match begun.work {
        Work::Create | Work::Update | Work::Adopt => {
            resource.attributes = attributes.clone();
            resource.former_properties.clear();
            resource.requires = begun.requires.clone();
            resource.inputs = point.inputs.filter(|_| begun.work != Work::Adopt);
            limit::check_part("The resource's attributes", attributes, resource)?;
        }
        Work::Delete | Work::Suspend | Work::Resume | Work::Check => {}
        Work::Abandon => remark = retain(tree, begun.resource)?,
        Work::CleanUp => return point::end(tree, id),
        Work::Release | Work::Reclaim | Work::Acquire => {
            hand_over::end(tree, begun, attributes)?;
            return decide_again(tree, id);
        }
        Work::Discard => return discard::done(tree, id),
        Work::Adjust => return adjust::end(tree, id),
    }
    event::remark_on(tree, begun.resource, state, remark)?;
    let resource = tree.resource(begun.resource)?;
    if begun.work == Work::Adopt && begun.outside {
        return decide_again(tree, id);
    }
    if begun.work == Work::Delete && resource.options.import_id.is_some() {
        let retained = &mut tree.stack_mut(resource.root)?.retained;
        retained.retain(|it| Some(it) != resource.object.physical_id.as_ref());
    }
    orphan::after(tree, begun.work, &resource)?;
    hook::after(tree, id, begun.work, &resource)
}

/// Records that a resource's object is left in the cloud, and answers with what to say of that.
fn retain(tree: &mut Tree, id: ResourceId) -> Result<Option<String>> {
    let resource = tree.resource(id)?;
    if !tree.type_is(&resource, |kind| kind.acts_outside()) {
        return Ok(None);
    }
    let Some(physical_id) = resource.object.physical_id.clone() else {
        return Ok(Some("it has no object to leave in the cloud".into()));
    };
    tree.stack_mut(tree.root())?.retained.push(physical_id);
    Ok(Some("its object is left in the cloud".into()))
}

/// Ends a point whose object needs no action. Its edges are stored all the same: the resources
/// that it depends on may have been replaced.
pub(super) fn keep(tree: &mut Tree, id: PointId, resource: &Resource) -> Result<()> {
    let stored = tree.resource(resource.id)?;
    let revised = plan::is_revised(&stored.options, &resource.options);
    if !(stored.current && (std::ptr::eq(&*stored, resource) || *stored == *resource)) {
        begin::promote(tree, resource.clone())?;
    }
    let inputs = tree.point(id)?.inputs;
    if resource.inputs != inputs {
        tree.resource_mut(resource.id)?.inputs = inputs;
    }
    let updating = |status| State { action: Action::Update, status };
    if revised {
        event::set_resource(tree, resource.id, updating(Status::InProgress))?;
    }
    if revised || resource.state.failure().is_some() {
        event::set_resource(tree, resource.id, updating(Status::Complete))?;
        let resource = tree.resource(resource.id)?;
        return hook::after(tree, id, Work::Update, &resource);
    }
    point::end(tree, id)
}

/// Stores an adopted resource whose create had failed. That does not fail the adoption.
pub(super) fn adopt_failed(tree: &mut Tree, id: PointId, resource: &Resource) -> Result<()> {
    begin::promote(tree, resource.clone())?;
    let cause = Cause::new("ResourceInError", "Its create had not completed when it was exported");
    let status = Status::Failed(cause.into_failure(Action::Create));
    event::set_resource(tree, resource.id, State { action: Action::Create, status })?;
    point::end(tree, id)
}

/// Gives up an update that cannot be made in place, so that the next step makes a replacement.
pub(super) fn replace(tree: &mut Tree, id: PointId) -> Result<()> {
    let point = tree.point(id)?;
    let resource = tree.resource(begin::begun(&point)?.resource)?;
    let mut cause = Cause::new("UpdateReplace", "It cannot be updated in place, and is replaced");
    cause.path.push(resource.name.clone());
    let status = Status::Failed(cause.into_failure(Action::Update));
    event::set_resource(tree, resource.id, State { action: Action::Update, status })?;
    tree.point_mut(id)?.must_replace = true;
    decide_again(tree, id)
}

/// Sends a point back to its start, unless its traversal is over and it may begin nothing more.
pub(super) fn decide_again(tree: &mut Tree, id: PointId) -> Result<()> {
    let point = tree.point(id)?;
    if point.detached && !repair::is_repair(&point) && !give_back::goes_on(tree, &point)? {
        repair::after_failure(tree, &point)?;
        return point::end(tree, id);
    }
    tree.point_mut(id)?.begun = None;
    tree.make_due(id, tree.now())
}
