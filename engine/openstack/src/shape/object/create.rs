//! Creating, finding and updating an object.
//!
//! Some objects have no field that can keep a marker. For those, a create first stores which
//! objects could be mistaken for its own. After an unanswered call only another one is taken for
//! ours, and it is deleted only if it [proves](Proof) to be.

use serde_json::{Value, json};
use settle_resources::{Field, Fields, Instance, Result, Run, Step};

use super::{Api, Condition, Object, REFERENCE};
use crate::client::lookup::{oldest_first, unless_missing};
use crate::shape::child::PARENT;
use crate::shape::steps::{
    WORKED, done, has_lasted, name, note, noted, own_or, physical_id, store, wait, was_given,
};
use crate::shape::{RELEASED, ownership, undo};

/// The key, in the resource's data, of the look-alikes that were there first. A stored name.
const PREEXISTING: &str = "strangers";
/// A note that a create without a marker has begun, which a search by a delete does not have.
const CREATING: &str = "creating";
/// A note that the create, or the update, has been sent. Format 1 also calls it `asked`.
const SENT: &str = "sent";
/// A note that the reply to the create has named the object.
const MADE: &str = "made";
/// A note that the object's id is stored.
const RECORDED: &str = "recorded";

/// How long an object whose create has been answered may take to show.
const TO_SHOW: std::time::Duration = std::time::Duration::from_secs(60);

/// How to tell that an object is the one which an unanswered create has made.
#[derive(PartialEq)]
pub(crate) enum Proof {
    /// The create puts this value into this field. `then` takes its place once the id is stored.
    Marker { field: &'static str, value: Value, then: Option<Value> },
    /// Nobody else can have made a [candidate](Hooks::candidates).
    Unique,
    /// Somebody else may have.
    Ambiguous,
}

impl Proof {
    pub(crate) fn marker(field: &'static str, run: &Run, then: Option<Value>) -> Self {
        Self::Marker { field, value: run.marker.as_str().into(), then }
    }

    /// For an object that cannot be changed. A name that is made up is a marker. Otherwise the first
    /// of these fields that the template leaves free keeps one for good.
    pub(crate) fn in_free_field(run: &Run, fields: &[&'static str]) -> Self {
        if run.property("name").is_unset() {
            return Self::Marker { field: "name", value: name(run).into(), then: None };
        }
        let free = fields.iter().find(|field| run.property(field).is_unset());
        free.map_or(Self::Ambiguous, |field| Self::marker(field, run, None))
    }

    fn is_marker(&self) -> bool {
        matches!(self, Self::Marker { .. })
    }
}

/// The answer to a create.
pub(crate) struct Created {
    pub(crate) id: String,
    /// The object, if the answer shows all of it.
    pub(crate) object: Option<Value>,
}

impl From<String> for Created {
    fn from(id: String) -> Self {
        Self { id, object: None }
    }
}

fn was_sent(run: &Run) -> bool {
    noted(run, SENT) || noted(run, "asked")
}

impl Api<'_> {
    pub(super) async fn create(&self, run: &mut Run) -> Result<Step> {
        let (hooks, on) = (&self.kind.hooks, format!("the {} to be made", self.collection().one));
        let (proof, mut object) = (hooks.proof(self, run), None);
        if !self.parent.is_empty() {
            run.instance.data.insert(PARENT.to_owned(), json!(self.parent));
        }
        if run.instance.physical_id.is_none() {
            if !proof.is_marker() && !noted(run, CREATING) {
                hooks.prepare(self, run).await?;
                let preexisting =
                    if was_sent(run) { Vec::new() } else { self.candidates(run).await? };
                run.instance.data.entry(PREEXISTING).or_insert(preexisting.into());
                note(run, CREATING);
                return Ok(store(on));
            }
            object = self.send_create(run).await?;
        }
        self.note_doubt(run);
        // The next calls may take away what it was found by, and a crash among them the proof that
        // it is ours. So its id is stored first.
        let is_at_risk = match proof {
            Proof::Marker { then, .. } => then.is_some(),
            Proof::Unique => true,
            Proof::Ambiguous => noted(run, MADE) && object.is_none(),
        };
        if is_at_risk && !noted(run, RECORDED) {
            note(run, RECORDED);
            return Ok(store(on));
        }
        let object = match object {
            Some(object) => object,
            None => match self.show(&run.instance).await? {
                Some(object) => object,
                // Magnum answers a create before it has stored the object.
                None if !self.collection().service.answers_in_full
                    && !has_lasted(run, MADE, TO_SHOW) =>
                {
                    return Ok(wait(run, on));
                }
                None => self.existing(&run.instance).await?,
            },
        };
        self.finish(run, object).await
    }

    /// One step of making an object again that was deleted to make way for another.
    pub(super) async fn create_again(&self, run: &mut Run) -> Result<Step> {
        if run.instance.data.remove(RELEASED).is_some() {
            return Ok(store(format!("the {} to be made again", self.collection().one)));
        }
        if self.show(&run.instance).await?.is_none() {
            self.send_create(run).await?;
            self.note_doubt(run);
        }
        let object = self.existing(&run.instance).await?;
        self.finish(run, object).await
    }

    async fn send_create(&self, run: &mut Run) -> Result<Option<Value>> {
        // Without a marker, what stands in the way of a first call was made by someone else.
        let may_be_ours = was_sent(run) || self.kind.hooks.proof(self, run).is_marker();
        note(run, SENT);
        let created = self.kind.hooks.create(self, run).await;
        run.progress[MADE] = created.is_ok().into();
        let Created { id, object } = match created {
            Err(refusal) if may_be_ours => own_or(refusal, self.find(run)).await?.into(),
            outcome => outcome?,
        };
        run.instance.physical_id = Some(id);
        Ok(object)
    }

    fn note_doubt(&self, run: &mut Run) {
        if !noted(run, MADE) && self.kind.hooks.proof(self, run) == Proof::Ambiguous {
            ownership::mark_unproven(&mut run.instance);
        }
    }

    /// The ids of the objects that this run's create may have made, oldest first.
    pub(super) async fn find(&self, run: &Run) -> Result<Vec<String>> {
        let may_have_made = match self.kind.hooks.proof(self, run) {
            // An adopted resource has no marker.
            Proof::Marker { .. } => !run.marker.is_empty(),
            Proof::Unique => run.instance.data.contains_key(PREEXISTING),
            // A delete would take what it finds for ours.
            Proof::Ambiguous => noted(run, CREATING) || was_sent(run),
        };
        let mut found = if may_have_made { self.candidates(run).await? } else { Vec::new() };
        found.retain(|id| !run.instance.data.field(PREEXISTING).texts().contains(id.as_str()));
        Ok(found)
    }

    async fn candidates(&self, run: &Run) -> Result<Vec<String>> {
        let found = unless_missing(self.kind.hooks.candidates(self, run).await)?;
        Ok(oldest_first(found.unwrap_or_default(), "created_at"))
    }

    pub(super) async fn update(&self, run: &mut Run) -> Result<Step> {
        let Some(mut object) = self.show(&run.instance).await? else { return Ok(Step::Replace) };
        if !noted(run, SENT) && undo::cause(run).is_none() {
            self.kind.hooks.preview(self, run, &object).await?;
            let changed = self.kind.hooks.change(self, run, &object).await?;
            merge(&mut object, &changed);
            note(run, SENT);
        }
        self.finish(run, object).await
    }

    /// Sets what a create or an update cannot carry, and waits for the object to be ready.
    async fn finish(&self, run: &mut Run, mut object: Value) -> Result<Step> {
        let (hooks, id) = (&self.kind.hooks, physical_id(&run.instance)?);
        let building = |run: &Run| wait(run, format!("the {} to be built", self.collection().one));
        let only_when_idle = self.collection().service.changes_only_when_idle;
        // Until a change within an owner has ended, the object shows its old fields.
        match hooks.condition(self, &run.instance, &object) {
            Condition::Building if self.kind.owner.is_some() || only_when_idle => {
                return Ok(building(run));
            }
            Condition::NeverWorked if only_when_idle => {
                return Err(self.in_error(&object));
            }
            _ => {}
        }
        if let Proof::Marker { field, value, then: Some(then) } = hooks.proof(self, run)
            && object[field] == value
            && !run.marker.is_empty()
        {
            merge(&mut object, &self.put(&id, json!({field: then})).await?);
            object[field] = then;
        }
        let (mut tags, held) = (run.property("tags").texts(), object.field("tags").texts());
        tags.extend(held.iter().filter(|tag| !was_given(run, "tags", tag)));
        if tags != held && self.kind.apart.contains(&"tags") {
            self.put_tags(&id, tags).await?;
        }
        match hooks.configure(self, run, &mut object).await? {
            Step::Done => {}
            step => return Ok(step),
        }
        match hooks.condition(self, &run.instance, &object) {
            Condition::Ready | Condition::Impaired => {
                self.kind.note_worked(&mut run.instance);
                let reference =
                    self.kind.reference.map(|field| (REFERENCE.to_owned(), object[field].clone()));
                run.instance.data.extend(reference);
                Ok(done(run, self.attributes(&object, self.kind.stored_attributes()).await?))
            }
            Condition::Building => Ok(building(run)),
            _ => Err(self.in_error(&object)),
        }
    }
}

impl Object {
    pub(super) fn note_worked(&self, instance: &mut Instance) {
        if self.stored_attributes().is_empty() && !self.collection.service.ready.is_empty() {
            instance.data.insert(WORKED.to_owned(), true.into());
        }
    }
}

fn merge(object: &mut Value, changed: &Value) {
    Field::from(changed).entries().for_each(|(key, it)| object[key] = it.clone());
}
