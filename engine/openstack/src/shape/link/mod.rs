//! A link: something that joins or changes objects that others made, such as a router's interface.
//!
//! It can carry no marker, and needs none: its physical id follows from its properties. So a create
//! sees that the link is not there yet, stores the id, and only then makes it. Whatever happens to
//! that call, the resource knows what to undo.

mod provider;

use async_trait::async_trait;
use serde_json::Value;
use settle_resources::{
    AlsoDeleted, Claim, Context, Failure, Field, Fields, Goal, Instance, Observed, Result, Run,
    Step,
};
use settle_template::Map;

use super::steps::physical_id;
use crate::client::Cloud;

pub(crate) use provider::{is_first_try, link};

/// What sets one kind of link apart.
#[async_trait]
pub(crate) trait Link: Send + Sync + 'static {
    /// What it is, in messages.
    const NOUN: &'static str;
    /// Whether an update removes the old link and then makes the new one.
    const MOVES: bool = false;

    /// Checks rules that span properties.
    fn validate(&self, _given: Field<'_>) -> Result<()> {
        Ok(())
    }

    /// The physical id, in Heat's form.
    async fn id(&self, cloud: &Cloud, instance: &Instance) -> Result<String>;

    /// Whether all of it is there.
    async fn exists(&self, cloud: &Cloud, instance: &Instance) -> Result<bool>;

    /// One step of giving it the run's properties.
    async fn connect(&self, cloud: &Cloud, run: &mut Run) -> Result<Step>;

    /// One step of removing what there is of the link that has these properties.
    async fn disconnect(&self, cloud: &Cloud, run: &mut Run, held: &Map) -> Result<Step>;

    /// What no other link can have beside it, or would lose when this one is removed. This is asked
    /// with names as they are written, and again with ids.
    fn claims(&self, instance: &Instance) -> Vec<Claim>;

    /// Corrects what a create or an update `needs`, by what only the cloud can tell.
    async fn needs(&self, _: &Cloud, _: &Run, _needs: &mut Vec<Claim>) -> Result<()> {
        Ok(())
    }

    /// What others must give up first.
    async fn blockers(&self, _: &dyn Context, _: &Cloud, _: &Run, _: Goal) -> Result<Vec<Claim>> {
        Ok(Vec::new())
    }

    /// Notes in the instance's data what is about to be made, and fails if that is someone else's.
    /// `is_new` is whether the resource has not made this link before.
    async fn reserve(&self, cloud: &Cloud, instance: &mut Instance, is_new: bool) -> Result<()> {
        if is_new && self.exists(cloud, instance).await? {
            return Err(taken(Self::NOUN, &physical_id(instance)?));
        }
        Ok(())
    }

    /// Notes in the data of an adopted instance what it has made.
    fn adopt(&self, _instance: &mut Instance) {}

    /// Properties as the link has them, such as the ids in its physical id.
    async fn actual(&self, _: &Cloud, _: &Instance) -> Result<Map> {
        Ok(Map::new())
    }

    async fn observe(&self, cloud: &Cloud, instance: &Instance) -> Result<Observed> {
        let exists = self.exists(cloud, instance).await?;
        Ok(if exists { Observed::Differs(Map::new()) } else { Observed::Gone })
    }

    /// Its attribute `show`.
    async fn show(&self, _: &Cloud, _properties: &Map) -> Result<Option<Value>> {
        Ok(None)
    }

    /// Whether a delete must leave it, as when a resource that stays means the same link.
    async fn is_left(&self, _cx: &dyn Context, _me: &Instance) -> Result<bool> {
        Ok(false)
    }

    /// What the cloud deletes along with it.
    fn deleted_with(&self, _instance: &Instance) -> Vec<AlsoDeleted> {
        Vec::new()
    }
}

pub(crate) fn taken(what: &str, id: &str) -> Failure {
    Failure::new("PhysicalResourceExists", format!("The {what} {id} exists already"))
}

/// Whether a property is given in both, and the same.
pub(crate) fn share(held: &Map, wanted: &Map, key: &str) -> bool {
    held.field(key).text().is_some_and(|text| wanted.field(key).str() == text)
}
