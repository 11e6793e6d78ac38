//! The life of something that joins or changes other objects, such as a router's interface.
//!
//! It can carry no marker, and needs none: its physical id follows from its properties. So a create
//! sees that the relation is not there yet, stores the id, and only then makes it. Whatever happens
//! to that call, the resource knows what to undo. The window is between the look and the call: a
//! relation that someone else makes just then is taken for ours.

use std::sync::Arc;

use async_trait::async_trait;
use settle_template::{Map, Partial};

use crate::openstack::client::Service::Network;
use crate::openstack::given::Given;
use crate::openstack::steps::{self, physical_id};
use crate::openstack::{Cloud, compare};
use crate::{
    Before, Change, Context, Exported, Failure, Finding, Health, Held, Instance, Observed,
    ResourceType, Run, Schema, Sibling, Siblings, Step,
};

/// The key, in the resource's data, that says that a replacement has taken over. A stored name.
const RELEASED: &str = "released";

/// The progress of an action whose claim is stored.
const CLAIMED: &str = "claimed";

/// What sets one kind of relation apart.
#[async_trait]
pub(super) trait Relation: Send + Sync + 'static {
    /// What it is, in messages.
    const WHAT: &'static str;

    fn schema(&self) -> Schema;

    fn validate(&self, _given: Given<'_>) -> Result<(), Failure> {
        Ok(())
    }

    fn hidden_dependencies(&self, _me: Sibling<'_>, _siblings: &Siblings<'_>) -> Vec<String> {
        Vec::new()
    }

    /// The physical id, in Heat's form.
    async fn identify(&self, cloud: &Cloud, instance: &Instance) -> Result<String, Failure>;

    /// Notes in the data of an adopted instance what it has made.
    fn adopt(&self, _instance: &mut Instance) {}

    /// Notes in the instance's data what [`Self::make`] is about to make, and fails if that is
    /// someone else's. `new` is whether the resource has made nothing yet.
    async fn claim(
        &self,
        cloud: &Cloud,
        instance: &mut Instance,
        new: bool,
    ) -> Result<(), Failure> {
        if new && self.holds(cloud, instance).await? {
            return Err(taken(Self::WHAT, &physical_id(instance)?));
        }
        Ok(())
    }

    /// The ids that its physical id holds, each under the name of its property.
    fn actual(&self, _instance: &Instance) -> Map {
        Map::new()
    }

    /// Whether a resource that stays means the same relation, so that a delete must leave it.
    async fn is_taken_over(&self, _cx: &dyn Context, _me: &Instance) -> Result<bool, Failure> {
        Ok(false)
    }

    /// What Neutron deletes along with it.
    fn deleted_with(&self, _instance: &Instance) -> Vec<String> {
        Vec::new()
    }

    /// Whether all of it is there.
    async fn holds(&self, cloud: &Cloud, instance: &Instance) -> Result<bool, Failure>;

    async fn observe(&self, cloud: &Cloud, instance: &Instance) -> Result<Observed, Failure> {
        let holds = self.holds(cloud, instance).await?;
        Ok(if holds { Observed::Differs(Map::new()) } else { Observed::Gone })
    }

    /// Brings it to the run's properties. It may be repeated.
    async fn make(&self, cloud: &Cloud, run: &mut Run) -> Result<(), Failure>;

    /// Removes what there is of it.
    async fn undo(&self, cloud: &Cloud, run: &Run) -> Result<(), Failure>;

    /// Whether the two cannot both be there, or removing one would remove the other.
    fn clashes(&self, held: &Map, wanted: &Map) -> bool;
}

pub(super) fn taken(what: &str, id: &str) -> Failure {
    Failure::new("PhysicalResourceExists", format!("The {what} {id} exists already"))
}

/// Whether a property is given in both, and the same.
pub(super) fn share(held: &Map, wanted: &Map, key: &str) -> bool {
    steps::text(held, key).is_some_and(|text| steps::text(wanted, key) == Some(text))
}

pub(super) struct Joint<R> {
    relation: R,
    schema: Schema,
}

impl<R: Relation> Joint<R> {
    pub(super) fn of(relation: R) -> Arc<dyn ResourceType> {
        Arc::new(Self { schema: relation.schema(), relation })
    }

    async fn establish(&self, cx: &dyn Context, run: &mut Run) -> Result<Step, Failure> {
        let cloud = &Cloud::of(cx, &run.instance).await?;
        if run.progress != CLAIMED {
            let mut claimed = run.instance.clone();
            let new = claimed.physical_id.is_none();
            if new {
                claimed.physical_id = Some(self.relation.identify(cloud, &claimed).await?);
            }
            self.relation.claim(cloud, &mut claimed, new).await?;
            claimed.data.remove(RELEASED);
            cloud.store_names(&mut claimed.data);
            (run.instance, run.progress) = (claimed, CLAIMED.into());
            return Ok(steps::store(format!("the {} to be made", R::WHAT)));
        }
        self.relation.make(cloud, run).await.map(|()| Step::Done)
    }

    async fn remove(&self, cx: &dyn Context, run: &Run) -> Result<Step, Failure> {
        if run.instance.physical_id.is_some() && !run.instance.data.contains_key(RELEASED) {
            let cloud = &Cloud::of(cx, &run.instance).await?;
            // As for any delete: what uses it may be about to go.
            self.relation.undo(cloud, run).await.map_err(|failure| Failure {
                transient: failure.transient || failure.kind == "Conflict",
                ..failure
            })?;
        }
        Ok(Step::Done)
    }
}

#[async_trait]
impl<R: Relation> ResourceType for Joint<R> {
    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn acts_outside(&self) -> bool {
        true
    }

    fn service(&self) -> Option<&'static str> {
        Some(Network.catalog_type())
    }

    fn carries_marker(&self) -> bool {
        false
    }

    fn validate(&self, properties: &Partial) -> Result<(), Failure> {
        self.relation.validate(properties.into())
    }

    fn hidden_dependencies(&self, me: Sibling<'_>, siblings: &Siblings<'_>) -> Vec<String> {
        self.relation.hidden_dependencies(me, siblings)
    }

    fn change(&self, before: Before<'_>, properties: &Map) -> Result<Change, Failure> {
        steps::change(&self.schema, before, properties)
    }

    async fn compare(
        &self,
        cx: &dyn Context,
        held: &mut Held,
        wanted: &Map,
    ) -> Result<Finding, Failure> {
        let (cloud, actual) =
            (Cloud::of(cx, &held.instance).await?, self.relation.actual(&held.instance));
        compare::normalize(&self.schema, &cloud, held, wanted, &actual).await?;
        Ok(Finding::Usable)
    }

    fn is_part(&self) -> bool {
        true
    }

    async fn deleted_with(
        &self,
        _: &dyn Context,
        instance: &Instance,
    ) -> Result<Vec<String>, Failure> {
        Ok(self.relation.deleted_with(instance))
    }

    async fn create(&self, cx: &dyn Context, run: &mut Run) -> Result<Step, Failure> {
        self.establish(cx, run).await
    }

    async fn update(&self, cx: &dyn Context, run: &mut Run) -> Result<Step, Failure> {
        self.establish(cx, run).await
    }

    async fn delete(&self, cx: &dyn Context, run: &mut Run) -> Result<Step, Failure> {
        if self.relation.is_taken_over(cx, &run.instance).await? {
            return Ok(Step::Done);
        }
        self.remove(cx, run).await
    }

    async fn check(&self, cx: &dyn Context, instance: &Instance) -> Result<Health, Failure> {
        Ok(match self.relation.holds(&Cloud::of(cx, instance).await?, instance).await? {
            true => Health::Sound,
            false => Health::Broken(steps::vanished(R::WHAT, &physical_id(instance)?).message),
        })
    }

    async fn observe(&self, cx: &dyn Context, instance: &Instance) -> Result<Observed, Failure> {
        self.relation.observe(&Cloud::of(cx, instance).await?, instance).await
    }

    fn import(&self, instance: &mut Instance, _: Exported<'_>) -> Result<(), Failure> {
        self.relation.adopt(instance);
        Ok(())
    }

    fn hands_over(&self, held: &Map, wanted: &Map) -> bool {
        self.relation.clashes(held, wanted)
    }

    fn release_deletes(&self) -> bool {
        true
    }

    async fn release(&self, cx: &dyn Context, run: &mut Run) -> Result<Step, Failure> {
        self.remove(cx, run).await?;
        run.instance.data.insert(RELEASED.to_owned(), true.into());
        Ok(Step::Done)
    }

    async fn reclaim(&self, cx: &dyn Context, run: &mut Run) -> Result<Step, Failure> {
        self.establish(cx, run).await
    }
}
