//! Stacks, what defines them, and the receipts of the requests that changed them.

use std::{collections::BTreeSet, fmt};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    Action, Digest, FailureReason, Map, PointId, Restored, SnapshotOf, StackId, State, Timestamp,
    TraversalId, is_default,
};

/// A stack. A nested stack is one with a parent; a root and its descendants are a tree.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stack {
    /// Its id.
    pub id: StackId,
    /// The root of its tree, which for a root is itself.
    pub root: StackId,
    /// Its place in the tree, unless it is the root.
    pub parent: Option<Parent>,
    /// The project that owns it.
    pub project: String,
    /// Unique among the project's root stacks that are not deleted.
    pub name: String,
    /// The name of the user who created it, where users have names.
    pub owner: Option<String>,
    /// Labels by which lists can be filtered.
    pub tags: Vec<String>,
    /// The state of its latest operation.
    pub state: State,
    /// What it converges on.
    pub definition: Definition,
    /// What it would roll back to: the definition that last completed, until another does.
    pub previous: Option<Definition>,
    /// The hidden values of earlier definitions, which resources may hold until an operation
    /// completes.
    pub former_secrets: Secrets,
    /// Its latest operation.
    pub traversal: Traversal,
    /// How many seconds each operation may take.
    pub timeout_secs: u64,
    /// Whether a failed create or update is rolled back. Never set on a nested stack.
    pub rollback_on_failure: bool,
    /// Its outputs as its latest operation left them, if that completed.
    pub outputs: Option<Vec<Output>>,
    /// Its snapshots, oldest first. Only a root has any.
    #[serde(default, skip_serializing_if = "is_default")]
    pub snapshots: Vec<StackId>,
    /// How often its tree has changed outside any operation, as when a group is scaled.
    #[serde(default, skip_serializing_if = "is_default")]
    pub scalings: u64,
    /// The physical ids of the objects that its tree has left in the cloud on purpose. Only a root
    /// has any. Nothing deletes these, whatever marker they have.
    #[serde(default, skip_serializing_if = "is_default")]
    pub retained: Vec<String>,
    /// The resources of its tree that have made way for another name, in the order in which they
    /// did, until the operation ends. Only a root has any.
    #[serde(default, skip_serializing_if = "is_default")]
    pub hand_overs: Vec<super::HandOver>,
    /// How much memory its resources take.
    #[serde(default, skip_serializing_if = "is_default")]
    pub bulk: super::Bulk,
    /// Set if it is a snapshot of its root.
    #[serde(default, skip_serializing_if = "is_default")]
    pub snapshot: Option<SnapshotOf>,
    /// Whether it was adopted from an export, whose ids may be those of anyone's objects.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_adopted: bool,
    /// Whether it is a root whose tree has had a resource of a plug-in.
    #[serde(default, skip_serializing_if = "is_default")]
    pub has_had_plugins: bool,
    /// Set if it is a root that has been imported.
    #[serde(default, skip_serializing_if = "is_default")]
    pub from_heat: Option<Box<FromHeat>>,
    /// The names of its records that have been moved into a nested stack, and are yet to be taken in.
    #[serde(default, skip_serializing_if = "is_default")]
    pub arrivals: BTreeSet<String>,
    /// Its past, if it is a root.
    #[serde(default, skip_serializing_if = "is_default")]
    pub history: History,
    /// What may stand in the way of its delete, if it is a root.
    #[serde(default, skip_serializing_if = "is_default")]
    pub protection: Protection,
    /// When it was created.
    pub created_at: Timestamp,
    /// When its latest operation began, unless that was its creation.
    pub updated_at: Option<Timestamp>,
    /// When its deletion completed. From then on its name is free.
    pub deleted_at: Option<Timestamp>,
}

impl Stack {
    /// Whether nothing more will happen without a request: no operation runs, and no rollback is
    /// pending.
    pub fn is_settled(&self) -> bool {
        !self.state.is_in_progress() && !self.traversal.rollback_pending
    }

    /// Its definition, and the one that it would roll back to.
    pub fn definitions(&self) -> impl Iterator<Item = &Definition> {
        [&self.definition].into_iter().chain(&self.previous)
    }

    /// The contents that it refers to. Its revisions' definitions, and indexes of files, refer to more.
    pub fn contents(&self) -> impl Iterator<Item = Digest> {
        let Traversal { exported, consent, .. } = self.traversal;
        let defining = self.definitions().flat_map(|it| [it.template, it.environment, it.files]);
        let archived = self.history.revisions.iter().filter_map(|it| it.definition);
        defining.chain(archived).chain(exported).chain(consent.map(|it| it.tokens))
    }

    /// What `OS::project_id` gives.
    pub fn project_id(&self) -> &str {
        self.definition.project_id_or(&self.project)
    }

    /// Whether its latest operation converges on its definition, and so ends with new outputs.
    pub fn converges(&self) -> bool {
        use Action::{Adopt, Create, Restore, Rollback, Update};
        self.snapshot.is_none()
            && matches!(self.state.action, Create | Update | Rollback | Restore | Adopt)
    }
}

/// What a root keeps of its past.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct History {
    /// Its latest revisions, oldest first. Until its second operation, its record tells the only one.
    #[serde(skip_serializing_if = "is_default")]
    pub revisions: Vec<super::Revision>,
    /// The position up to which it had the definition that it would roll back to. For a snapshot,
    /// the one at which that was taken.
    #[serde(skip_serializing_if = "is_default")]
    pub previous_until: super::Position,
    /// The position of the latest move in its tree.
    #[serde(skip_serializing_if = "is_default")]
    pub last_move: Option<super::Position>,
    /// The objects that its tree has imported since a create or an update last completed. They are retained.
    #[serde(skip_serializing_if = "is_default")]
    pub imported: BTreeSet<String>,
}

/// What may stand in the way of a root's delete.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Protection {
    /// Whether a user has protected the stack itself.
    #[serde(skip_serializing_if = "is_default")]
    pub is_set: bool,
    /// How many resources of its tree are protected.
    #[serde(skip_serializing_if = "is_default")]
    pub resources: u64,
    /// How often another stack has begun to refer to it. A delete that has found no reference
    /// compares this under the lock, so it misses none that is made meanwhile.
    #[serde(skip_serializing_if = "is_default")]
    pub references: u64,
}

/// What is kept of a tree's import.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FromHeat {
    /// A digest of the tree's state in Heat, by which a later import knows that Heat has changed it.
    pub state: Digest,
    /// The retired types that it has, and that do nothing in it.
    pub inert: Vec<String>,
}

/// The place of a nested stack in its tree.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Parent {
    /// The stack that holds it.
    pub stack: StackId,
    /// The names of the resources that lead to it from the root. The last is in `stack`.
    pub path: Vec<String>,
}

/// Everything that decides what a stack should hold. The large parts are stored by digest.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Definition {
    /// The template's name, for messages.
    pub template_name: String,
    /// The template's text.
    pub template: Digest,
    /// The merged environment, as JSON.
    pub environment: Digest,
    /// A JSON object that gives the digest of each file.
    pub files: Digest,
    /// The values that were given for parameters.
    pub parameters: Map,
    /// The hidden values of this stack and its ancestors, to be kept out of messages.
    pub secrets: Secrets,
    /// What `resource_facade` reads in a nested stack.
    #[serde(default, skip_serializing_if = "is_default")]
    pub facade: Option<Value>,
    /// The copies from which resources take their contents, since a snapshot was restored.
    #[serde(default, skip_serializing_if = "is_default")]
    pub restored: Vec<Restored>,
    /// The objects that resources of the tree stand for by `external_id`. No other resource's
    /// clean-up deletes them.
    #[serde(default, skip_serializing_if = "is_default")]
    pub external_ids: BTreeSet<String>,
    /// What `OS::project_id` gives, if that is not the name of the project that owns the stack.
    #[serde(default, skip_serializing_if = "is_default")]
    pub project_id: Option<String>,
    /// Whether objects may have been made while `OS::project_id` gave that name.
    #[serde(default, skip_serializing_if = "is_default")]
    pub had_owner_as_project_id: bool,
    /// The queues that get the events of its tree.
    #[serde(default, skip_serializing_if = "is_default")]
    pub event_sinks: Vec<super::EventSink>,
    /// The types that the operator's policy denies to whoever has sent it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub denied_types: BTreeSet<String>,
    /// Whether a resource that holds the stack, at any level, has `protect: true`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub protect: bool,
    /// What is secret in all that a nested stack's parent has given it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub sensitive: Option<super::Sensitive>,
}

impl Definition {
    /// What `OS::project_id` gives in a stack that this project owns.
    pub fn project_id_or<'a>(&'a self, owner: &'a str) -> &'a str {
        self.project_id.as_deref().unwrap_or(owner)
    }
}

/// Values that no message may hold.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Secrets(pub BTreeSet<String>);

impl fmt::Debug for Secrets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Secrets({})", self.0.len())
    }
}

impl fmt::Debug for Definition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Definition").field("template", &self.template).finish_non_exhaustive()
    }
}

/// One operation on one stack.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Traversal {
    /// Its id, which its final sync point shares.
    pub id: TraversalId,
    /// The request that started it, for logs.
    pub request: String,
    /// Who has sent that, where users have names.
    #[serde(default, skip_serializing_if = "is_default")]
    pub user: Option<super::User>,
    /// When it is out of time.
    pub deadline: Timestamp,
    /// How it treats resources. Nested stacks inherit that.
    #[serde(rename = "manner", default, skip_serializing_if = "is_default")]
    pub mode: TraversalMode,
    /// In an adoption, the content that holds the export of the stack's resources.
    #[serde(default, skip_serializing_if = "is_default")]
    pub exported: Option<Digest>,
    /// The first failure, in an operation that goes on after one. It ends with that.
    #[serde(default, skip_serializing_if = "is_default")]
    pub failure: Option<FailureReason>,
    /// The parent's sync point that waits for it.
    pub waiter: Option<PointId>,
    /// Whether it has failed and its rollback has yet to begin.
    pub rollback_pending: bool,
    /// All that it may destroy, if its user has set a limit. Nested stacks and a rollback inherit
    /// it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub consent: Option<Consent>,
    /// The resources that its user asked it to replace, in any stack of the tree. A rollback returns to them.
    #[serde(default, skip_serializing_if = "is_default")]
    pub replace: Vec<Replacement>,
    /// Whether it leaves its old resources in place, since resources in other stacks may use them
    /// until those have been updated. The parent then asks for their clean-up.
    #[serde(default, skip_serializing_if = "is_default")]
    pub defers_clean_up: bool,
}

/// What a user has agreed that an operation may destroy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Consent {
    /// The content that holds the tokens of a preview, as a JSON array.
    pub tokens: Digest,
    /// When the operation was accepted. What has been made since needs no token.
    pub since: Timestamp,
}

/// A resource that a user has asked to have replaced.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Replacement {
    /// The names that lead to it from the root, joined by `/`.
    pub path: String,
    /// The record that they led to.
    pub resource: super::ResourceId,
}

/// How an operation treats resources.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TraversalMode {
    /// It trusts the records.
    #[default]
    #[serde(rename = "plain")]
    Normal,
    /// It is part of a rollback, and so prefers replaced resources to their replacements.
    #[serde(rename = "undoing")]
    RollingBack,
    /// It asks the cloud what each object is like before it decides.
    Observing,
    /// It deletes records only, and leaves every object where it is.
    Abandoning,
    /// It only does the clean-up that an earlier operation has put off.
    CleaningUp,
}

/// One of a stack's outputs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Output {
    /// Its name.
    pub key: String,
    /// The template's description of it.
    pub description: Option<String>,
    /// Its value, or null if it has none.
    pub value: Value,
    /// Why it has no value.
    pub error: Option<String>,
    /// What is secret in its value.
    #[serde(default, skip_serializing_if = "is_default")]
    pub sensitive: Option<super::Sensitive>,
    /// Whether that may be made of something that a cloud or a guest can change.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_live: bool,
}

/// The proof that a request was carried out, so that a repeat of it counts once.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Receipt {
    /// The project in which the request was made.
    pub project: String,
    /// The request's id, unique in the project.
    pub request: String,
    /// A digest of what was asked, to tell a repeat from another request with the same id.
    pub fingerprint: Digest,
    /// The root stack that it acted on.
    pub stack: StackId,
    /// The operation that it began or joined.
    pub traversal: TraversalId,
    /// The position after which that operation's events lie.
    pub after: super::Position,
}
