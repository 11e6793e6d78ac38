//! What to do about one resource, once its properties are known.

use std::{borrow::Borrow, sync::Arc};

use settle_resources::{Before, Blueprint, Catalog, Change, Failure, Keys, ResourceType};
use settle_schema::{
    Action, Custody, Deletion, Hook, Manner, Map, Object, Resource, ResourceId, StackId, State,
    Status, Terms, Timestamp, Work,
};
use settle_template::DeletionPolicy;

use super::Node;

/// What a name should stand for.
pub struct Target<'a> {
    /// The type as the template spells it.
    pub type_name: &'a str,
    /// The type that carries it out.
    pub implementation: &'a dyn ResourceType,
    /// The resolved properties.
    pub properties: Arc<Map>,
    /// Its other keys, and its hooks.
    pub terms: Terms,
    /// The current resources that it depends on.
    pub requires: Vec<ResourceId>,
    /// Whether this is part of a rollback.
    pub undoing: bool,
    /// Whether an update has found that it cannot be made in place.
    pub must_replace: bool,
    /// The resources that cannot be carried on with, whatever their properties are.
    pub unusable: Vec<ResourceId>,
}

/// What to do next about a name.
pub enum Decision {
    /// This resource is right as it is. Only its record may need to change.
    Keep(Arc<Resource>),
    /// Begin an action.
    Act(Box<Intent>),
}

/// An action that is about to begin.
#[derive(Clone, Debug)]
pub struct Intent {
    /// The resource as it must be on record before anything is done to its object.
    pub resource: Resource,
    /// What will be done.
    pub work: Work,
    /// Whether that has effects beyond the database.
    pub outside: bool,
    /// What the resource must require once the action completes.
    pub requires: Vec<ResourceId>,
}

/// Decides the next action for a name, given every resource that has it.
///
/// `new_id` goes to a replacement, if there is one.
pub fn decide(
    catalog: &Catalog,
    current: &Arc<Resource>,
    others: &[Arc<Resource>],
    target: Target<'_>,
    new_id: ResourceId,
) -> Result<Decision, Failure> {
    if has_object(current) && current.terms.external_id != target.terms.external_id {
        let message = "the external_id of a resource that exists cannot be changed";
        return Err(Failure::new("NotSupported", message));
    }
    if let Some(external_id) = target.terms.external_id.clone() {
        let same_type = current.implementation == target.implementation.schema().name;
        return Ok(match has_object(current) && same_type {
            true => keep(current, target),
            false => Decision::Act(adopt(new_id, current, target, Some(external_id)).into()),
        });
    }
    let all = || std::iter::once(current).chain(others);
    let reused = choose(all(), &target)?;

    let reused_id = reused.map(|(resource, _)| resource.id);
    let rivals = all().filter(|resource| Some(resource.id) != reused_id);
    let rivals = Vec::from_iter(rivals.map(|rival| as_replaced(rival, &target.terms)));
    if let Some(release) = release_for(catalog, rivals.iter(), &target.properties)? {
        return Ok(Decision::Act(release.into()));
    }
    Ok(match reused {
        Some((resource, _)) if resource.custody != Custody::Held => {
            Decision::Act(hand_over(resource, Work::Reclaim).into())
        }
        Some((resource, Change::None)) => keep(resource, target),
        Some((resource, _)) => Decision::Act(update(Resource::clone(resource), target).into()),
        None => Decision::Act(create(new_id, current, target).into()),
    })
}

/// Refuses a decision that the environment's `restricted_actions` forbid.
pub fn check_restrictions(
    blueprint: &Blueprint,
    decision: &Decision,
    current: &Resource,
) -> Result<(), Failure> {
    let environment = &blueprint.source().environment;
    match disturbance(decision, current) {
        Some(action) if environment.restricted_actions(&current.name).contains(&action) => {
            let message = format!("{action} is restricted for resource.");
            Err(Failure::new("ResourceActionRestricted", message))
        }
        _ => Ok(()),
    }
}

/// Which of `update` and `replace` a decision comes to, if either.
fn disturbance(decision: &Decision, current: &Resource) -> Option<&'static str> {
    match decision {
        _ if current.state.action == Action::Init => None,
        Decision::Keep(kept) => is_revised(&current.terms, &kept.terms).then_some("update"),
        Decision::Act(intent) if intent.resource.id != current.id => Some("replace"),
        Decision::Act(intent) if intent.work == Work::Release => Some("replace"),
        Decision::Act(_) => Some("update"),
    }
}

/// What is stored of a resource's keys and hooks.
pub(crate) fn terms(keys: Keys, hooks: Vec<Hook>) -> Terms {
    Terms {
        metadata: keys.metadata,
        update_policy: keys.update_policy,
        deletion: match keys.deletion_policy {
            DeletionPolicy::Delete => Deletion::Delete,
            DeletionPolicy::Retain => Deletion::Retain,
            DeletionPolicy::Snapshot => Deletion::Snapshot,
        },
        external_id: keys.external_id,
        hooks,
        sensitive: None,
    }
}

/// Whether new terms count as an update, although the object needs none.
pub(crate) fn is_revised(old: &Terms, new: &Terms) -> bool {
    (&old.metadata, &old.update_policy, old.deletion)
        != (&new.metadata, &new.update_policy, new.deletion)
}

/// The intent to delete a resource, or only its record if its object is to stay.
pub fn delete(resource: Resource, implementation: &dyn ResourceType, manner: Manner) -> Intent {
    let may_exist = resource.object.physical_id.is_some() || resource.object.in_doubt;
    let stays = manner == Manner::Abandoning || resource.spares_object();
    Intent {
        outside: may_exist && !stays && implementation.acts_outside(),
        requires: resource.requires.clone(),
        work: if stays { Work::Abandon } else { Work::Delete },
        resource,
    }
}

/// A resource as it goes when one with these terms replaces it. A policy that keeps its contents
/// counts from the update that adds it, which is often the very one that replaces it.
pub fn as_replaced(old: &Arc<Resource>, new: &Terms) -> Arc<Resource> {
    let mut old = old.clone();
    if old.current && old.terms.deletion == Deletion::Delete && new.deletion != Deletion::Delete {
        Arc::make_mut(&mut old).terms.deletion = new.deletion;
    }
    old
}

/// Whether deleting a resource would lose something, and so needs consent. Outside the cloud, a type
/// that cannot carry on after a failure has nothing to lose in a failed object.
pub(crate) fn is_worth_keeping(resource: &Resource, implementation: &dyn ResourceType) -> bool {
    let is_spent = is_damaged(resource)
        && resource.state.action != Action::Delete
        && implementation.service().is_none()
        && change(resource, implementation, &resource.properties) == Ok(Change::Replace);
    !is_spent && delete(resource.clone(), implementation, Manner::Plain).outside
}

/// The intent to take over the object with this id. A nested stack is made anew, and has none.
pub fn adopt(
    new_id: ResourceId,
    namesake: &Resource,
    target: Target<'_>,
    physical_id: Option<String>,
) -> Intent {
    let mut intent = create(new_id, namesake, target);
    intent.resource.object = Object { physical_id, ..Object::default() };
    Intent { work: Work::Adopt, outside: false, ..intent }
}

/// The record of a resource that is planned and has not been reached.
pub(crate) fn unbuilt(
    id: ResourceId,
    root: StackId,
    stack: StackId,
    node: &Node,
    now: Timestamp,
) -> Resource {
    Resource {
        id,
        root,
        stack,
        name: node.name.clone(),
        current: true,
        removed: false,
        type_name: node.type_name.clone(),
        implementation: node.implementation.clone(),
        state: State { action: Action::Init, status: Status::Complete },
        properties: Arc::default(),
        former_properties: Vec::new(),
        requires: Vec::new(),
        leftovers: None,
        internal: node.internal,
        suspect: false,
        object: Object::default(),
        attributes: Map::new(),
        custody: Custody::Held,
        terms: Terms::default(),
        inbox: Map::new(),
        remark: None,
        tries: 0,
        attendant: None,
        created_at: now,
        updated_at: now,
    }
}

/// Picks the resource to carry on with, if any can be brought to the target without replacement.
pub(crate) fn choose<'a, R: Borrow<Resource>>(
    resources: impl Iterator<Item = &'a R>,
    target: &Target<'_>,
) -> Result<Option<(&'a R, Change)>, Failure> {
    let implementation = target.implementation;
    let mut options = Vec::new();
    let mut refusal = None;
    for candidate in resources {
        let resource: &Resource = candidate.borrow();
        let same_type = resource.implementation == implementation.schema().name;
        if target.must_replace
            || target.unusable.contains(&resource.id)
            || resource.is_marked_unhealthy()
            || !same_type
            || !has_object(resource)
        {
            continue;
        }
        match change(resource, implementation, &target.properties) {
            Ok(Change::Replace) => {}
            Ok(change) => options.push((candidate, change)),
            Err(failure) => refusal = refusal.or(resource.current.then_some(failure)),
        }
    }
    // Going forward, the current resource may hold what users have put there since, so it stays if
    // it can. A rollback wants the one that is nearest to what it goes back to.
    let best = options.into_iter().min_by_key(|&(candidate, change)| {
        let resource: &Resource = candidate.borrow();
        (target.undoing.then_some(change), !resource.current, std::cmp::Reverse(resource.id))
    });
    match refusal {
        Some(failure) if !(target.undoing && best.is_some()) => Err(failure),
        _ => Ok(best),
    }
}

/// What its record says that these properties would do to a resource.
pub(crate) fn change(
    resource: &Resource,
    implementation: &dyn ResourceType,
    wanted: &Map,
) -> Result<Change, Failure> {
    let mut properties = resource.former_properties.clone();
    properties.push(resource.properties.clone());
    implementation.change(Before { properties: &properties, failed: is_damaged(resource) }, wanted)
}

/// Whether a resource was made, at least in part, and its deletion has not begun.
pub fn has_object(resource: &Resource) -> bool {
    match resource.state.action {
        Action::Init | Action::Delete => false,
        _ => resource.object.physical_id.is_some() || resource.state.status == Status::Complete,
    }
}

/// Whether a failure may have touched the object. An update that failed before its intent, over a
/// bad property for example, did not, nor did a visit, and neither must cost the user a sound object.
pub(crate) fn is_damaged(resource: &Resource) -> bool {
    let action = resource.state.action;
    let untouched =
        action.is_visit() || (action == Action::Update && resource.former_properties.is_empty());
    resource.is_found_broken() || (resource.state.failure().is_some() && !untouched)
}

/// The release by the first of these resources that may hold what one with `wanted` needs.
pub(super) fn release_for<'a>(
    catalog: &Catalog,
    rivals: impl Iterator<Item = &'a Arc<Resource>>,
    wanted: &Map,
) -> Result<Option<Intent>, Failure> {
    for rival in rivals.filter(|resource| resource.custody != Custody::Released) {
        // What is half deleted may still hold it, and its clean-up would take it from the other.
        let may_hold = has_object(rival) || rival.object.physical_id.is_some();
        let Some(kind) = catalog.get(&rival.implementation) else { continue };
        if !may_hold || !kind.hands_over(&rival.properties, wanted) {
            continue;
        }
        if rival.terms.external_id.is_some()
            || (rival.terms.deletion == Deletion::Retain && kind.release_deletes())
        {
            let message = "its replacement cannot exist beside it, and it is to be retained";
            return Err(Failure::new("NotSupported", message));
        }
        return Ok(Some(hand_over(rival, Work::Release)));
    }
    Ok(None)
}

pub(super) fn hand_over(resource: &Resource, work: Work) -> Intent {
    Intent {
        resource: Resource { custody: Custody::Unknown, ..resource.clone() },
        work,
        outside: true,
        requires: resource.requires.clone(),
    }
}

fn keep(resource: &Arc<Resource>, target: Target<'_>) -> Decision {
    let Resource { type_name, properties, former_properties, terms, requires, .. } = &**resource;
    if (type_name.as_str(), properties, terms, requires)
        == (target.type_name, &target.properties, &target.terms, &target.requires)
        && former_properties.is_empty()
    {
        return Decision::Keep(resource.clone());
    }
    Decision::Keep(Arc::new(Resource {
        type_name: target.type_name.to_owned(),
        properties: target.properties,
        former_properties: Vec::new(),
        terms: target.terms,
        requires: target.requires,
        ..Resource::clone(resource)
    }))
}

/// The intent to make an object: for the record that awaits one, or else for one with `new_id`.
pub fn create(new_id: ResourceId, namesake: &Resource, target: Target<'_>) -> Intent {
    let id = if namesake.state.action == Action::Init { namesake.id } else { new_id };
    let outside = target.implementation.acts_outside();
    let node = Node::new(&namesake.name, target.type_name, target.implementation.schema().name);
    let resource = Resource {
        properties: target.properties,
        terms: target.terms,
        requires: target.requires.clone(),
        internal: namesake.internal,
        // In doubt from the start: a crash leaves no chance to say so afterwards.
        object: Object {
            marker: outside.then(|| format!("settle-{id}")),
            in_doubt: outside,
            ..Object::default()
        },
        ..unbuilt(id, namesake.root, namesake.stack, &node, namesake.created_at)
    };
    Intent { resource, work: Work::Create, outside, requires: target.requires }
}

fn update(mut resource: Resource, target: Target<'_>) -> Intent {
    let former = std::mem::replace(&mut resource.properties, target.properties);
    if !resource.former_properties.contains(&former) {
        resource.former_properties.push(former);
    }
    // Until the update completes, the object may use what it used before, or the new, or both.
    resource.requires.extend(&target.requires);
    resource.requires.sort_unstable();
    resource.requires.dedup();
    resource.type_name = target.type_name.to_owned();
    resource.terms = target.terms;
    let outside = target.implementation.acts_outside();
    Intent { resource, work: Work::Update, outside, requires: target.requires }
}
