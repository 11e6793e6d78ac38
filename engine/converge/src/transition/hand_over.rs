//! Hand-overs: a point has a resource give up what the point's own name needs.
//!
//! That resource may have another name, even in another stack, and so a point of its own. No edge
//! orders the two. Instead, each report is checked against the record that it was decided from, and
//! a point that finds that changed, or another's action under way on it, decides again.
//!
//! The root lists the resources that have made way for another name. One that stays takes its
//! claims back in its own turn, or in a [second pass](super::finish::revisit) if that was earlier.
//! After a failure they are [given back](super::give_back).

use std::time::Duration;

use settle_schema::{
    Action, Awaited, Begun, HandOver, HandOverState, Key, Map, Ownership, Phase, PointId, Release,
    Resource, Stack, StackId, SyncPoint, Task, Work,
};

use super::{Next, Report, Subject, adjust, begin, event, give_back, limit, point, wait};
use crate::Error;
use crate::plan::{self, Intent, Node};
use crate::text::path;
use crate::tree::{Result, Tree};

/// How often a point looks whether it can go on.
const POLL: Duration = Duration::from_millis(300);

/// Whether a report was decided from a record that another point has changed or is at work on.
pub(super) fn is_outdated(tree: &mut Tree, report: &Report) -> Result<bool> {
    let (copy, may_be_busy) = match (&report.intent, &report.next) {
        (Some(Intent { work: Work::Create | Work::Adopt, .. }), _) => return Ok(false),
        (Some(intent), _) => (&intent.resource, intent.work.is_hand_over()),
        (None, Next::Keep(resource)) => (&**resource, false),
        (None, Next::TakeOver(resource)) => (&**resource, true),
        (None, _) => return Ok(false),
    };
    let Some(stored) = tree.find_resource(copy.id)? else { return Ok(true) };
    if (stored.stack, &stored.name, stored.current, stored.updated_at)
        != (copy.stack, &copy.name, copy.current, copy.updated_at)
        || (stored.ownership, &stored.release) != (copy.ownership, &copy.release)
    {
        return Ok(true);
    }
    // A name's own point has waited for the earlier actions of that name.
    let others =
        [stored.release.as_ref().map(|it| it.point), stored.active_point.filter(|_| may_be_busy)];
    for other in others.into_iter().flatten().filter(|other| *other != report.point.id) {
        let begun = tree.find_point(other)?.and_then(|point| Some(point.begun.as_ref()?.resource));
        if begun == Some(stored.id) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Has a point that has begun nothing decide again after a pause.
pub(super) fn look_again(tree: &mut Tree, id: PointId, awaits: Option<Box<Awaited>>) -> Result<()> {
    let point = tree.point_mut(id)?;
    (point.awaits, point.deaths) = (awaits, 0);
    let pause = wait::jittered(POLL, point);
    wait::sleep(tree, id, pause)
}

/// Stores what the intent of a release or a reclaim changes.
pub(super) fn begin(tree: &mut Tree, id: PointId, intent: &Intent) -> Result<()> {
    let (point, copy) = (tree.point(id)?, &intent.resource);
    let releases = intent.work == Work::Release;
    // Once several names are involved, a replacement too must be undone in its turn among them.
    let across_names = releases
        && !super::repair::is_repair(&point)
        && (!is_subject(&point, copy)
            || copy.release.as_ref().is_some_and(|it| it.across_names)
            || !tree.stack(point.root)?.hand_overs.is_empty());
    if across_names {
        list(tree, &point, intent)?;
    }
    let stored = tree.resource_mut(copy.id)?;
    let earlier = stored.release.take();
    stored.release = Some(Box::new(Release {
        point: id,
        across_names: across_names || earlier.as_ref().is_some_and(|it| it.across_names),
        claims: earlier.filter(|_| releases).map(|it| it.claims).unwrap_or_default(),
    }));
    stored.ownership = Ownership::Unknown;
    stored.options.clone_from(&copy.options);
    if !releases {
        limit::check("The resource's properties", copy, limit::RECORD)?;
        stored.properties = copy.properties.clone();
        stored.former_properties.clone_from(&copy.former_properties);
        stored.requires.clone_from(&copy.requires);
        stored.object.data.clone_from(&copy.object.data);
    }
    Ok(())
}

/// Puts a resource at the end of its root's list.
fn list(
    tree: &mut Tree,
    point: &SyncPoint,
    Intent { resource, claims, .. }: &Intent,
) -> Result<()> {
    // What makes way in an undoing has nothing to go back to, unless it is half updated.
    if point.task == Task::GiveBack && resource.former_properties.is_empty() {
        return Ok(());
    }
    let newcomer = match &point.task {
        Task::Converge { name } => Some((point.stack, name.clone())),
        _ => None,
    };
    if let Some((stack, name)) = newcomer.as_ref().filter(|_| !is_subject(point, resource)) {
        let stack = tree.stack(*stack)?;
        let reason = format!(
            "makes way for {}",
            [path(&stack), std::slice::from_ref(name)].concat().join("/")
        );
        event::tell(
            tree,
            resource,
            (resource.state.action, resource.state.status.phase()),
            &reason,
        )?;
    }
    append(tree, resource, newcomer, claims.iter().any(|it| it.deletes))
}

/// Has the root see to a resource whose replacement has not come, as to one that made way for another name.
pub(super) fn leave_to_root(tree: &mut Tree, resource: &Resource) -> Result<()> {
    if tree.stack(resource.root)?.hand_overs.iter().any(|it| it.resource == resource.id) {
        return Ok(());
    }
    append(tree, resource, Some((resource.stack, resource.name.clone())), false)
}

fn append(
    tree: &mut Tree,
    resource: &Resource,
    newcomer: Option<(StackId, String)>,
    is_deleted: bool,
) -> Result<()> {
    let (since, listed) = (tree.now(), &mut tree.stack_mut(resource.root)?.hand_overs);
    let earlier =
        listed.extract_if(.., |it| it.resource == resource.id).next().and_then(|it| it.physical_id);
    let physical_id = earlier.or(resource.object.physical_id.clone().filter(|_| is_deleted));
    listed.push(HandOver {
        resource: resource.id,
        physical_id,
        newcomer,
        since,
        state: HandOverState::Open,
    });
    // A nested stack runs on after its root has failed.
    let root = tree.stack(resource.root)?;
    if !root.state.is_in_progress() || root.traversal.failure.is_some() {
        give_back::schedule(tree, &root)?;
    }
    Ok(())
}

/// Stores that a release or a reclaim is done. `attributes` are empty unless they have been read.
pub(super) fn end(tree: &mut Tree, begun: &Begun, attributes: &Map) -> Result<()> {
    let resource = tree.resource_mut(begun.resource)?;
    if begun.work == Work::Release {
        resource.ownership = Ownership::Released;
        resource.release.iter_mut().for_each(|it| it.claims.extend(begun.claims.iter().cloned()));
        return Ok(());
    }
    (resource.ownership, resource.release) = (Ownership::Held, None);
    // Attributes are also the sign that an object has worked.
    if !attributes.is_empty()
        && !resource.attributes.is_empty()
        && resource.attributes != *attributes
    {
        resource.attributes = attributes.clone();
        limit::check_part("The resource's attributes", attributes, resource)?;
        let stack = resource.stack;
        adjust::forget_outputs(tree, stack)?;
    }
    Ok(())
}

/// Gives a point's name the record of another name, with its object and its id.
pub(super) fn take_over(tree: &mut Tree, id: PointId, taken: &Resource) -> Result<()> {
    let (point, old) = (tree.point(id)?, tree.resource(taken.id)?);
    let Task::Converge { name } = &point.task else {
        return Err(Error::Internal("only a name can take a resource over".into()).into());
    };
    let old_stack = tree.stack(old.stack)?;
    let old_path = [path(&old_stack), std::slice::from_ref(&old.name)].concat().join("/");
    let mut moved = Resource {
        stack: point.stack,
        name: name.clone(),
        removed: false,
        internal: false,
        ..(*old).clone()
    };
    moved.options.deletion = taken.options.deletion;
    begin::promote(tree, moved.clone())?;
    if !old.is_stale() {
        let node = Node::new(&old.name, &old.type_name, &old.implementation);
        let fresh = plan::unbuilt(tree.new_id(), old.root, old.stack, &node, tree.now());
        tree.put_resource(fresh);
    }
    adjust::forget_outputs(tree, old.stack)?;
    event::tell(
        tree,
        &moved,
        (Action::Update, Phase::Complete),
        &format!("takes over the object of {old_path}"),
    )?;
    tree.point_mut(id)?.awaits = None;
    tree.make_due(id, tree.now())
}

/// Whether a root lists resources that stay, lack their claims, and have not had a second pass.
pub(super) fn calls_for_revisit(tree: &mut Tree, root: &Stack) -> Result<bool> {
    let listed = root.hand_overs.iter().filter(|it| it.state != HandOverState::Revisited);
    tree.need(listed.clone().map(|it| Key::Resource(it.resource)))?;
    for hand_over in listed {
        let resource = tree.find_resource(hand_over.resource)?;
        if resource.is_some_and(|it| !it.is_stale() && it.ownership != Ownership::Held) {
            tree.stack_mut(root.id)?
                .hand_overs
                .iter_mut()
                .for_each(|it| it.state = HandOverState::Revisited);
            return Ok(true);
        }
    }
    Ok(false)
}

/// The name of the resource that a point has make way, unless that is the point's own.
pub(super) fn other_name(tree: &mut Tree, point: &SyncPoint) -> Result<Option<String>> {
    let Some(begun) = point.begun.as_ref().filter(|it| it.work == Work::Release) else {
        return Ok(None);
    };
    let resource = tree.resource(begun.resource)?;
    Ok((!is_subject(point, &resource)).then(|| resource.name.clone()))
}

fn is_subject(point: &SyncPoint, resource: &Resource) -> bool {
    match point::subject(&point.task) {
        Subject::Name(name) => (point.stack, name) == (resource.stack, &resource.name),
        Subject::Record(id) => id == resource.id,
        Subject::None => false,
    }
}
