//! Where a type departs from the usual life of an object.

use async_trait::async_trait;
use serde_json::Value;
use settle_resources::{Claim, Existing, Field, Finding, Goal, Instance, Result, Run, Step};
use settle_template::Map;

use super::{Api, Created, Proof};
use crate::client::{Deletion, Service};
use crate::shape::steps::{has_worked, name, physical_id};

/// What an object's status says.
#[derive(PartialEq, Eq)]
pub(crate) enum Condition {
    Ready,
    Building,
    /// It has worked, so it may hold something.
    Broken,
    /// It has worked and is in error, and an update may mend that.
    Impaired,
    NeverWorked,
    Deleting,
}

impl Condition {
    /// What the service's own lists of statuses say.
    pub(crate) fn by_status(api: &Api<'_>, instance: &Instance, object: &Value) -> Self {
        let Service { ready, building, deletion, .. } = api.collection().service;
        match (api.status(object), deletion) {
            (status, Deletion::ByStatus { deleting, .. }) if deleting.contains(&status) => {
                Self::Deleting
            }
            (status, _) if building.contains(&status) => Self::Building,
            (status, _) if status.is_empty() || ready.is_empty() || ready.contains(&status) => {
                Self::Ready
            }
            _ if has_worked(instance) => Self::Broken,
            _ => Self::NeverWorked,
        }
    }
}

/// Each has a default, which is the usual behaviour. Each may be asked again after a crash.
#[async_trait]
pub(crate) trait Hooks: Send + Sync {
    /// Checks rules that span properties.
    fn validate(&self, _given: Field<'_>) -> Result<()> {
        Ok(())
    }

    /// Whether these properties ask for a new object at every update.
    fn always_replaces(&self, _properties: &Map) -> bool {
        false
    }

    /// A property that no update can change, but that one can give back to an object that has lost it.
    fn restorable(&self) -> Option<&'static str> {
        None
    }

    /// How to tell which object an unanswered create has made.
    fn proof(&self, api: &Api<'_>, run: &Run) -> Proof {
        let field = api.kind.marker;
        let given = run.property(field).text().or(run.property("value_specs").field(field).text());
        let is_named = field == "name" && api.kind.descriptor.property(field).is_some();
        let then = given.map(Value::from).or_else(|| is_named.then(|| name(run).into()));
        Proof::marker(field, run, then)
    }

    /// Without a marker, writes into the data what must be on record before the create is sent.
    async fn prepare(&self, _: &Api<'_>, _: &mut Run) -> Result<()> {
        Ok(())
    }

    /// Last changes to a request's body. `held` is the object that an update is about to change.
    fn adjust(&self, _body: &mut Map, _run: &Run, _held: Option<&Value>) -> Result<()> {
        Ok(())
    }

    /// Sends the create. With a physical id, that object is being made again.
    async fn create(&self, api: &Api<'_>, run: &Run) -> Result<Created> {
        api.post(run, api.creation(run).await?).await
    }

    /// The objects that the create may have made.
    async fn candidates(&self, api: &Api<'_>, run: &Run) -> Result<Vec<Value>> {
        match self.proof(api, run) {
            Proof::Marker { field, value, .. } => api.having(field, &value).await,
            Proof::Unique | Proof::Ambiguous => Ok(Vec::new()),
        }
    }

    /// The object, unless it is gone.
    async fn show(&self, api: &Api<'_>, id: &str, _: &Instance) -> Result<Option<Value>> {
        api.get(id).await
    }

    /// Sends an update, and answers with the fields that the object then has anew.
    async fn change(&self, api: &Api<'_>, run: &Run, object: &Value) -> Result<Value> {
        let changes = api.changes(run, object).await?;
        match changes.is_empty() {
            true => Ok(Value::Null),
            false => api.put(&physical_id(&run.instance)?, changes.into()).await,
        }
    }

    /// Pauses the object, or ends that.
    async fn suspend(&self, _: &Api<'_>, _: &Run, _is_paused: bool) -> Result<()> {
        Ok(())
    }

    /// One step of what a create or an update cannot carry. Attributes are then read from the object.
    async fn configure(&self, _: &Api<'_>, _: &mut Run, _object: &mut Value) -> Result<Step> {
        Ok(Step::Done)
    }

    /// One step of deleting the object.
    async fn delete(&self, api: &Api<'_>, run: &mut Run) -> Result<Step> {
        api.delete(run).await
    }

    /// Whether [`Self::check_deletable`] has anything to say of an object with these properties.
    fn may_refuse_delete(&self, _: &Instance) -> bool {
        false
    }

    /// Refuses a delete that could not succeed. That comes before the delete is on record, so an
    /// update can still lift what is in the way.
    async fn check_deletable(&self, _: &Api<'_>, _id: &str) -> Result<()> {
        Ok(())
    }

    /// What else the cloud deletes along with it.
    async fn deleted_with(&self, api: &Api<'_>, id: &str) -> Result<Vec<String>> {
        api.foreign_parts(id).await
    }

    fn condition(&self, api: &Api<'_>, instance: &Instance, object: &Value) -> Condition {
        Condition::by_status(api, instance, object)
    }

    /// Properties as the object has them, where its field of that name does not tell. It matters
    /// for those whose change would replace or erase the object.
    async fn actual(&self, _: &Api<'_>, _: &mut Existing, _: &Value, _wanted: &Map) -> Result<Map> {
        Ok(Map::new())
    }

    /// What this update would erase. An error refuses it.
    async fn preview(&self, api: &Api<'_>, run: &Run, object: &Value) -> Result<Finding> {
        api.refuse_if_in_error(run, object)
    }

    /// The properties that the object no longer has, with what it has instead.
    async fn drift(&self, api: &Api<'_>, instance: &Instance, object: &Value) -> Result<Map> {
        api.drift(instance, object).await
    }

    async fn attribute(&self, _: &Api<'_>, object: &Value, name: &str) -> Result<Value> {
        Ok(object[name].clone())
    }

    /// Whether the secret that it keeps is to be shown as an attribute.
    fn shows_secret(&self, _properties: &Map) -> bool {
        true
    }

    /// What else it has that its properties do not ask for. What another resource claims is no drift.
    async fn undeclared(&self, _: &Api<'_>, _: &Instance, _object: &Value) -> Result<Vec<Claim>> {
        Ok(Vec::new())
    }

    /// What only it can have. This is asked with names as they are written, and again with ids.
    fn claims(&self, _: &Instance) -> Vec<Claim> {
        Vec::new()
    }

    /// What else a create or an update needs, which only the cloud can tell.
    async fn needs(&self, _: &Api<'_>, _: &Run) -> Result<Vec<Claim>> {
        Ok(Vec::new())
    }

    /// What others must give up first, for an object that exists.
    async fn blockers(&self, _: &Api<'_>, _: &Run, _: Goal) -> Result<Vec<Claim>> {
        Ok(Vec::new())
    }

    /// One step of giving up the run's claims.
    async fn release(&self, api: &Api<'_>, run: &mut Run) -> Result<Step> {
        if api.is_deleted_by(run) { self.delete(api, run).await } else { Ok(Step::Done) }
    }

    /// One step of taking them back. An object that was deleted has been made again by now.
    async fn reclaim(&self, _: &Api<'_>, _: &mut Run, _object: &Value) -> Result<Step> {
        Ok(Step::Done)
    }
}

impl Hooks for () {}
