//! Resources. A replacement is a new record under the same name.

use std::{fmt, sync::Arc};

use serde::{Deserialize, Serialize};

use super::{
    Action, FailureReason, Map, PointId, ResourceId, ResourceOptions, StackId, State, Status,
    Timestamp, is_default,
};

/// One version of a resource. The record is deleted when the deletion of its object completes.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Resource {
    /// Its id.
    pub id: ResourceId,
    /// The root of its tree.
    pub root: StackId,
    /// The stack that holds it.
    pub stack: StackId,
    /// Its name in the template. One with a `/` is the path of a resource that has been moved into
    /// a nested stack, until an operation on that stack takes it in.
    pub name: String,
    /// Whether it is the version that its name refers to. If not, it was replaced and awaits
    /// clean-up.
    pub current: bool,
    /// Whether its name has left the template, so that it awaits clean-up.
    #[serde(default, skip_serializing_if = "is_default")]
    pub removed: bool,
    /// Its type as the template spells it.
    pub type_name: String,
    /// The resource type that carries it out, after the environment's mappings.
    pub implementation: String,
    /// The state of its latest action.
    pub state: State,
    /// The resolved properties of its latest action. Its copies share them.
    pub properties: Arc<Map>,
    /// Other properties that its object may still have, until an update completes.
    #[serde(default, skip_serializing_if = "is_default")]
    pub former_properties: Vec<Arc<Map>>,
    /// The resources that must outlive it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub requires: Vec<ResourceId>,
    /// Set while its nested stack may have old resources that await clean-up: the resources that
    /// must outlive those.
    #[serde(rename = "leftovers", default, skip_serializing_if = "is_default")]
    pub deferred_requires: Option<Vec<ResourceId>>,
    /// Whether its stack is nested and no output has ever referred to it, so that no other stack
    /// uses it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub internal: bool,
    /// Whether a late call may have changed its object, so that the next update must observe that.
    #[serde(rename = "suspect", default, skip_serializing_if = "is_default")]
    pub must_observe: bool,
    /// For a member of a group, a digest of all that it was last converged on.
    #[serde(default, skip_serializing_if = "is_default")]
    pub inputs: Option<uuid::Uuid>,
    /// Whether it holds a stack in which an update with the same definition would change nothing.
    #[serde(default, skip_serializing_if = "is_default")]
    pub child_is_converged: bool,
    /// Whether its group's latest operation has yet to reach its batch. Its definition is then still
    /// the one in its stack's previous template.
    #[serde(default, skip_serializing_if = "is_default")]
    pub awaits_batch: bool,
    /// What is known of its object in the cloud.
    #[serde(default, skip_serializing_if = "is_default")]
    pub object: Object,
    /// Its attributes, as read when its latest action completed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub attributes: Map,
    /// Whether it has given up something that another resource needs.
    #[serde(rename = "custody", default, skip_serializing_if = "is_default")]
    pub ownership: Ownership,
    /// What it has given up, until it has that back.
    #[serde(default, skip_serializing_if = "is_default")]
    pub release: Option<Box<super::Release>>,
    /// Its metadata, policies and hooks.
    #[serde(rename = "terms", default, skip_serializing_if = "is_default")]
    pub options: ResourceOptions,
    /// What its type has kept of its signals.
    #[serde(default, skip_serializing_if = "is_default")]
    pub inbox: Map,
    /// The reason for its state, unless that is FAILED.
    #[serde(default, skip_serializing_if = "is_default")]
    pub remark: Option<String>,
    /// How many tries its latest action had, if that failed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub tries: u32,
    /// The point that last began an action on it or paused at its hook, which a signal wakes.
    #[serde(rename = "attendant", default, skip_serializing_if = "is_default")]
    pub active_point: Option<PointId>,
    /// The name that was made up for its object, if Heat did that or it has moved since.
    #[serde(default, skip_serializing_if = "is_default")]
    pub physical_name: Option<String>,
    /// Its latest moves and those of the resources that it has replaced, oldest first.
    #[serde(default, skip_serializing_if = "is_default")]
    pub moves: Vec<super::Moved>,
    /// When it was planned.
    pub created_at: Timestamp,
    /// When another resource last took its name.
    #[serde(default, skip_serializing_if = "is_default")]
    pub replaced_at: Option<Timestamp>,
    /// When its state last changed.
    pub updated_at: Timestamp,
}

impl Resource {
    /// The kind of the failure that says that a resource is broken.
    pub const UNHEALTHY: &str = "Unhealthy";

    /// The resources that must outlive it, or what is left in its nested stack.
    pub fn uses(&self) -> impl Iterator<Item = ResourceId> {
        self.requires.iter().chain(self.deferred_requires.iter().flatten()).copied()
    }

    /// Whether its object stays in the cloud when it goes.
    pub fn retains_object(&self) -> bool {
        self.options.deletion == super::Deletion::Retain || self.options.external_id.is_some()
    }

    /// Whether its create has ever completed, as far as its state tells, and its delete has not begun.
    pub fn is_made(&self) -> bool {
        match self.state.action {
            Action::Init | Action::Delete => false,
            Action::Create | Action::Adopt => self.state.status == Status::Complete,
            _ => self.object.physical_id.is_some() || self.state.status == Status::Complete,
        }
    }

    /// Whether nothing may delete, replace or erase it.
    pub fn is_protected(&self) -> bool {
        self.options.protect && self.current && self.is_made()
    }

    /// Whether it has been replaced or has left the template, and so awaits clean-up.
    pub fn is_stale(&self) -> bool {
        self.removed || !self.current
    }

    /// Whether a user has marked it, so that the next update replaces it.
    pub fn is_marked_unhealthy(&self) -> bool {
        self.ill_health().is_some_and(|failure| failure.path.is_empty())
    }

    /// Whether a check has found its object broken or gone, so that the next update looks at it. A
    /// broken resource within its nested stack does not count, nor a check that came to no verdict.
    pub fn is_found_broken(&self) -> bool {
        self.ill_health().is_some_and(|failure| failure.path.len() == 1)
    }

    fn ill_health(&self) -> Option<&FailureReason> {
        let failure = self.state.failure().filter(|_| self.state.action == Action::Check);
        failure.filter(|failure| failure.kind == Self::UNHEALTHY)
    }

    /// The reason for its state, in the words that Heat's clients expect.
    pub fn reason(&self) -> String {
        match (&self.state.status, self.state.action) {
            (Status::Failed(failure), _) if failure.path.is_empty() => failure.message.clone(),
            (Status::Failed(failure), _) => failure.to_string(),
            (_, Action::Init) => String::new(),
            _ => self.remark.as_deref().unwrap_or("state changed").to_owned(),
        }
    }
}

impl fmt::Debug for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Resource")
            .field("id", &self.id)
            .field("name", &self.name)
            .field("current", &self.current)
            .field("state", &self.state)
            .finish_non_exhaustive()
    }
}

/// What is known of a resource's object in the cloud.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Object {
    /// Its id where it lives.
    #[serde(default, skip_serializing_if = "is_default")]
    pub physical_id: Option<String>,
    /// The text that goes into its create call, by which it can be found again.
    #[serde(default, skip_serializing_if = "is_default")]
    pub marker: Option<String>,
    /// Whether a create call may have gone unanswered, so that more objects may have the marker.
    #[serde(default, skip_serializing_if = "is_default")]
    pub in_doubt: bool,
    /// What its type chose to remember.
    #[serde(default, skip_serializing_if = "is_default")]
    pub data: Map,
}

impl fmt::Debug for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Object")
            .field("physical_id", &self.physical_id)
            .field("marker", &self.marker)
            .field("in_doubt", &self.in_doubt)
            .finish_non_exhaustive()
    }
}

/// Whether a resource has all its claims: the things that only one can have, such as an address.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ownership {
    /// It does.
    #[default]
    Held,
    /// A release or a reclaim began and did not complete.
    Unknown,
    /// It has released some of them.
    Released,
}
