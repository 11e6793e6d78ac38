//! What a step is given, and what it answers.

use std::any::Any;
use std::sync::Arc;
use std::time::Duration;

use settle_template::{Map, Value};

use crate::{ChildTemplate, Claim, Field, Fields};

/// What is stored about a resource.
#[derive(Clone, Default)]
pub struct Instance {
    /// The id of its record. A replacement has another.
    pub id: String,
    /// Its name in the template.
    pub name: String,
    /// Its resolved and checked properties, with defaults.
    pub properties: Arc<Map>,
    /// The id of its object. For a resource that holds a nested stack, that stack's id.
    pub physical_id: Option<String>,
    /// What its type chose to remember. Stored encrypted, and never shown.
    pub data: Map,
    /// What [`read_attributes`](super::Provider::read_attributes) last answered.
    pub attributes: Map,
    /// Its resolved `metadata`.
    pub metadata: Map,
    /// Its resolved `update_policy`, converted by its schema's rules if that has any.
    pub update_policy: Map,
    /// Whether its `deletion_policy` is `Snapshot`.
    pub snapshot_on_delete: bool,
    /// What [`receive`](super::Signals::receive) has kept of its signals. Only that writes it.
    pub inbox: Map,
}

impl Instance {
    /// One of its properties.
    pub fn property(&self, name: &str) -> Field<'_> {
        self.properties.field(name)
    }
}

/// An action on a resource, as one step sees it.
///
/// A step may write the instance's `physical_id` and `data`, and `progress`. They are stored
/// however the step ends, also by an error or a panic, so write an id the moment it is known.
#[derive(Clone, Default)]
pub struct Run {
    /// The resource, with the properties that this action is to give it.
    pub instance: Instance,
    /// In an update, every set of properties that the object may have now. More than one if
    /// earlier updates did not complete.
    pub former_properties: Vec<Arc<Map>>,
    /// For a nested template, its key among the files. Set in a create's or an update's first step.
    pub template: Option<String>,
    /// A name for the object, where the template gives none: `STACK-RESOURCE-SUFFIX`, not yet cut
    /// to any length. The same in every step.
    pub physical_name: String,
    /// The text to put into the create call: at most 60 letters, digits and dashes.
    pub marker: String,
    /// How far this action has come. Null at first.
    pub progress: Value,
    /// Whether a worker took this action up from the database. A step may then have run whose
    /// progress was lost.
    pub is_resumed: bool,
    /// A create's step sets this if it waits, and surely has made nothing. No search follows it.
    pub has_made_nothing: bool,
    /// How long ago this action began.
    pub elapsed: Duration,
    /// How long it is until the operation's deadline.
    pub time_left: Duration,
    /// For a call that cannot be repeated. A step that leaves something here and answers `Wait` is
    /// followed by the next as soon as its result is committed, on the same worker, which then
    /// does not stop before that step has ended. A worker that is stopping discards the result.
    pub prepared: Option<Arc<dyn Any + Send + Sync>>,
    /// For [`needs`](super::HandOver::needs), the resource of the same type that a create replaces.
    pub replaces: Option<Box<Instance>>,
    /// The time since 1970, on the database's clock.
    pub now: Duration,
    /// Whether the step before asked for an operation on the nested stack, which has completed.
    /// Its failure fails the action without another step.
    pub child_complete: bool,
    /// In an adjustment, what was asked for.
    pub request: Value,
    /// In a release, what the object is to give up.
    pub claims: Vec<Claim>,
    /// Set in a preview, which takes only one step. A group then asks for the nested stack that it
    /// would end with, and writes here the names of the members in each batch on the way.
    pub batches: Option<Vec<Vec<String>>>,
}

impl Run {
    /// The kind of the failure with which a step in a preview says that it needs a value that is
    /// [not known yet](crate::is_unknown).
    pub const NOT_KNOWN: &str = "NotKnownYet";
    /// One of the properties that this action is to give the object.
    pub fn property(&self, name: &str) -> Field<'_> {
        self.instance.property(name)
    }

    /// Whether this is a release of something that overlaps this claim.
    pub fn gives_up(&self, claim: &Claim) -> bool {
        self.claims.iter().any(|it| it.overlaps(claim))
    }

    /// Whether the object may have another value for this property than it is to have.
    pub fn changes(&self, property: &str) -> bool {
        let wanted = self.instance.properties.get(property);
        self.former_properties.iter().any(|held| held.get(property) != wanted)
    }
}

/// A step's answer, unless it failed.
#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    /// The action is complete.
    Done,
    /// Step again after a pause. A long pause costs no worker anything.
    Wait {
        /// The pause. From a create that has no physical id, zero also says that nothing was sent.
        pause: Duration,
        /// What for, to follow the words "waiting for". Keep it the same from poll to poll: a poll
        /// that changes nothing writes nothing.
        on: String,
    },
    /// The update cannot be made in place after all.
    Replace,
    /// Create or update the resource's nested stack, and step again when that has completed.
    Converge(Child),
    /// Delete the resource's nested stack, and step again when that has completed.
    DeleteChild,
}

/// What a nested stack should be.
#[derive(Clone, Debug, PartialEq)]
pub struct Child {
    /// Its template.
    pub template: ChildTemplate,
    /// The values of its parameters.
    pub parameters: Map,
    /// How long the operation may take, if its parent has more time than that.
    pub timeout: Option<Duration>,
}

/// Cuts a made-up name to `limit` characters as Heat does: its end is what makes it unique.
pub fn shorten_name(name: &str, limit: usize) -> String {
    let chars = Vec::from_iter(name.chars());
    if chars.len() <= limit {
        return name.to_owned();
    }
    chars[..2].iter().chain(&['-']).chain(&chars[chars.len() + 3 - limit..]).collect()
}
