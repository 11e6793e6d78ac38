//! Intents: the record that must be stored before an action begins.

use std::sync::Arc;

use settle_resources::{Before, Change, Claim, Failure, Instance, Keys, Provider};
use settle_schema::{
    Action, Deletion, Hook, Map, Object, Ownership, Resource, ResourceId, ResourceOptions, StackId,
    State, Status, Timestamp, Work,
};
use settle_template::DeletionPolicy;

use super::{Node, Target};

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
    /// In a release, what it gives up.
    pub claims: Vec<Claim>,
}

impl Intent {
    /// The intent to do work that leaves a resource's dependencies as they are.
    pub fn new(resource: Resource, work: Work, outside: bool) -> Self {
        Self { requires: resource.requires.clone(), resource, work, outside, claims: Vec::new() }
    }

    /// The intent to import the object of this record. Its name is then decided again.
    pub fn import(resource: Resource) -> Self {
        let resource = Resource { must_observe: true, former_properties: Vec::new(), ..resource };
        Self::new(resource, Work::Adopt, true)
    }

    pub(crate) fn is_import(&self) -> bool {
        self.work == Work::Adopt && self.outside
    }
}

/// A `deletion_policy`, as it is stored.
pub(crate) fn deletion(policy: DeletionPolicy) -> Deletion {
    match policy {
        DeletionPolicy::Delete => Deletion::Delete,
        DeletionPolicy::Retain => Deletion::Retain,
        DeletionPolicy::Snapshot => Deletion::Snapshot,
    }
}

/// What is stored of a resource's keys and hooks.
pub(crate) fn options(keys: Keys, hooks: Vec<Hook>) -> ResourceOptions {
    ResourceOptions {
        metadata: keys.metadata,
        update_policy: keys.update_policy,
        deletion: deletion(keys.deletion_policy),
        external_id: keys.external_id,
        import_id: keys.import_id,
        protect: keys.protect,
        hooks,
        sensitive: None,
        is_live: false,
    }
}

/// Whether new options count as an update, although the object needs none.
pub(crate) fn is_revised(old: &ResourceOptions, new: &ResourceOptions) -> bool {
    (&old.metadata, &old.update_policy, old.deletion, old.protect)
        != (&new.metadata, &new.update_policy, new.deletion, new.protect)
}

/// The intent to take over the object with this id. A nested stack is made anew, and has none.
pub fn adopt(
    new_id: ResourceId,
    current: &Resource,
    target: Target<'_>,
    physical_id: Option<String>,
) -> Intent {
    let mut intent = create(new_id, current, target);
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
        deferred_requires: None,
        internal: node.internal,
        must_observe: false,
        inputs: None,
        child_is_converged: false,
        awaits_batch: node.awaits_batch,
        object: Object::default(),
        attributes: Map::new(),
        ownership: Ownership::Held,
        release: None,
        options: ResourceOptions::default(),
        inbox: Map::new(),
        remark: None,
        tries: 0,
        active_point: None,
        physical_name: None,
        moves: Vec::new(),
        replaced_at: None,
        created_at: now,
        updated_at: now,
    }
}

/// What its record says that these properties would do to a resource.
pub(crate) fn change(
    resource: &Resource,
    implementation: &dyn Provider,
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

/// The record of a resource whose object is right as it is.
pub(super) fn keep(resource: &Arc<Resource>, target: Target<'_>) -> Arc<Resource> {
    let Resource { type_name, properties, former_properties, options, requires, .. } = &**resource;
    if (type_name.as_str(), properties, options, requires)
        == (target.type_name, &target.properties, &target.options, &target.requires)
        && former_properties.is_empty()
    {
        return resource.clone();
    }
    Arc::new(Resource {
        type_name: target.type_name.to_owned(),
        properties: target.properties,
        former_properties: Vec::new(),
        options: target.options,
        requires: target.requires,
        ..Resource::clone(resource)
    })
}

/// The intent to make an object: for the record that awaits one, or else for one with `new_id`.
pub fn create(new_id: ResourceId, current: &Resource, target: Target<'_>) -> Intent {
    let id = if current.state.action == Action::Init { current.id } else { new_id };
    let outside = target.implementation.descriptor().acts_outside();
    let node = Node::new(&current.name, target.type_name, &target.implementation.descriptor().name);
    let resource = Resource {
        properties: target.properties,
        options: target.options,
        requires: target.requires.clone(),
        internal: current.internal,
        moves: current.moves.clone(),
        // In doubt from the start: a crash leaves no chance to say so afterwards.
        object: Object {
            marker: outside.then(|| format!("settle-{id}")),
            in_doubt: outside && target.implementation.descriptor().plugin.is_none(),
            ..Object::default()
        },
        ..unbuilt(id, current.root, current.stack, &node, current.created_at)
    };
    Intent { requires: target.requires, ..Intent::new(resource, Work::Create, outside) }
}

pub(super) fn update(mut resource: Resource, target: Target<'_>) -> Intent {
    let former = std::mem::replace(&mut resource.properties, target.properties);
    if !resource.former_properties.contains(&former) {
        resource.former_properties.push(former);
    }
    // Until the update completes, the object may use what it used before, or the new, or both.
    resource.requires.extend(&target.requires);
    resource.requires.sort_unstable();
    resource.requires.dedup();
    resource.type_name = target.type_name.to_owned();
    resource.options = target.options;
    let outside = target.implementation.descriptor().acts_outside();
    Intent { requires: target.requires, ..Intent::new(resource, Work::Update, outside) }
}

/// A resource as its type sees it.
pub fn instance(resource: &Resource) -> Instance {
    Instance {
        id: resource.id.to_string(),
        name: resource.name.clone(),
        properties: resource.properties.clone(),
        physical_id: resource.object.physical_id.clone(),
        data: resource.object.data.clone(),
        attributes: resource.attributes.clone(),
        metadata: resource.options.metadata.clone(),
        update_policy: resource.options.update_policy.clone(),
        snapshot_on_delete: resource.options.deletion == Deletion::Snapshot,
        inbox: resource.inbox.clone(),
    }
}
