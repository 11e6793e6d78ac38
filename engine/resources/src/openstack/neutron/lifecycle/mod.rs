//! The life of a Neutron object that has an id.

mod compare;
mod home;
mod steps;

use std::sync::Arc;

use async_trait::async_trait;
use home::Home;
use settle_template::{Map, Partial, Value, select};

use super::entity::Entity;
use super::{blockers, drift, request};
use crate::openstack::client::Service::Network;
use crate::openstack::lookup::{items, unless_missing};
use crate::openstack::steps::{change, kept_attributes, physical_id, vanished, wait};
use crate::openstack::{Cloud, ownership};
use crate::{
    Before, Change, Context, Failure, Finding, Health, Held, Instance, Observed, ResourceType, Run,
    Schema, Sibling, Siblings, Step,
};

/// The key, in the resource's data, of the path of the object that holds it. That object's name may
/// since have changed or found a namesake. A stored name.
const PARENT: &str = "parent";

/// The key, in the resource's data, that says that it has been deleted to make room for its
/// replacement. A stored name.
const RELEASED: &str = "released";

pub(super) struct Lifecycle<E> {
    entity: E,
    schema: Schema,
}

impl<E: Entity> Lifecycle<E> {
    pub(super) fn of(entity: E) -> Arc<dyn ResourceType> {
        Arc::new(Self { schema: entity.schema(), entity })
    }

    async fn home<'a>(&self, cloud: &'a Cloud, instance: &Instance) -> Result<Home<'a>, Failure> {
        let parent = match instance.data.get(PARENT) {
            Some(path) => items(path).iter().filter_map(Value::as_str).map(str::to_owned).collect(),
            None => self.entity.parent(cloud, &instance.properties).await?,
        };
        Ok(Home { cloud, parent, collection: E::COLLECTION })
    }

    async fn remove(&self, cloud: &Cloud, run: &Run) -> Result<Step, Failure> {
        let id = physical_id(&run.instance)?;
        let home = unless_missing(self.home(cloud, &run.instance).await)?;
        let Some(home) = home else { return Ok(Step::Done) };
        if ownership::is_unproven(&run.instance) && home.show(&id).await?.is_some() {
            ownership::require_proven(E::COLLECTION.one, &run.instance)?;
        }
        match home.delete(&id).await {
            Ok(true) => Ok(Step::Done),
            Ok(false) => Ok(wait(run, format!("the {} to go", E::COLLECTION.one))),
            Err(refusal) if refusal.kind == "Conflict" => {
                blockers::blocked(cloud, run, E::COLLECTION, &id, refusal).await
            }
            Err(failure) => Err(failure),
        }
    }

    /// The object as it is now, unless it is gone.
    async fn object(&self, cloud: &Cloud, instance: &Instance) -> Result<Option<Value>, Failure> {
        let Some(id) = &instance.physical_id else { return Ok(None) };
        match unless_missing(self.home(cloud, instance).await)? {
            Some(home) => home.show(id).await,
            None => Ok(None),
        }
    }
}

#[async_trait]
impl<E: Entity> ResourceType for Lifecycle<E> {
    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn acts_outside(&self) -> bool {
        true
    }

    fn service(&self) -> Option<&'static str> {
        Some(Network.catalog_type())
    }

    fn role(&self) -> Option<&'static str> {
        E::ROLE
    }

    fn validate(&self, properties: &Partial) -> Result<(), Failure> {
        request::validate_value_specs(&self.schema, properties.into())?;
        self.entity.validate(properties.into())
    }

    fn hidden_dependencies(&self, me: Sibling<'_>, siblings: &Siblings<'_>) -> Vec<String> {
        self.entity.hidden_dependencies(me, siblings)
    }

    fn change(&self, before: Before<'_>, properties: &Map) -> Result<Change, Failure> {
        if self.entity.always_replaces(properties) {
            return Ok(Change::Replace);
        }
        change(&self.schema, before, properties)
    }

    fn constraint(&self) -> Option<&'static str> {
        E::COLLECTION.constraint()
    }

    async fn compare(
        &self,
        cx: &dyn Context,
        held: &mut Held,
        wanted: &Map,
    ) -> Result<Finding, Failure> {
        self.examine(&Cloud::of(cx, &held.instance).await?, held, wanted).await
    }

    fn is_part(&self) -> bool {
        E::PART
    }

    async fn deleted_with(
        &self,
        cx: &dyn Context,
        instance: &Instance,
    ) -> Result<Vec<String>, Failure> {
        let Some(id) = &instance.physical_id else { return Ok(Vec::new()) };
        self.entity.deleted_with(cx, &*cx.cloud().await?, id).await
    }

    async fn create(&self, cx: &dyn Context, run: &mut Run) -> Result<Step, Failure> {
        let cloud = Cloud::of(cx, &run.instance).await?;
        let step = self.make(cx, &cloud, run).await;
        cloud.store_names(&mut run.instance.data);
        step
    }

    async fn update(&self, cx: &dyn Context, run: &mut Run) -> Result<Step, Failure> {
        let cloud = Cloud::of(cx, &run.instance).await?;
        let step = self.amend(cx, &cloud, run).await;
        cloud.store_names(&mut run.instance.data);
        step
    }

    async fn delete(&self, cx: &dyn Context, run: &mut Run) -> Result<Step, Failure> {
        let cloud = Cloud::of(cx, &run.instance).await?;
        match self.entity.before_delete(cx, &cloud, run).await? {
            Some(step) => Ok(step),
            None => self.remove(&cloud, run).await,
        }
    }

    async fn check(&self, cx: &dyn Context, instance: &Instance) -> Result<Health, Failure> {
        let (what, id) = (E::COLLECTION.one, physical_id(instance)?);
        let Some(object) = self.object(&*cx.cloud().await?, instance).await? else {
            return Ok(Health::Broken(vanished(what, &id).message));
        };
        Ok(match steps::bad_status(&object) {
            Some(status) => Health::Broken(format!("The {what} {id} has the status {status}")),
            None => Health::Sound,
        })
    }

    async fn observe(&self, cx: &dyn Context, instance: &Instance) -> Result<Observed, Failure> {
        let cloud = Cloud::of(cx, instance).await?;
        let Some(object) = self.object(&cloud, instance).await? else { return Ok(Observed::Gone) };
        let differences = drift::differences(&self.entity, &self.schema, &cloud, instance, &object);
        // The update is the place to fail for a name that no longer leads anywhere.
        Ok(Observed::Differs(unless_missing(differences.await)?.unwrap_or_default()))
    }

    async fn find(&self, cx: &dyn Context, run: &Run) -> Result<Vec<String>, Failure> {
        // A delete, which has no progress, would take what it finds for ours.
        if self.entity.marker(run).is_none() && run.progress.is_null() {
            return Ok(Vec::new());
        }
        self.search(&Cloud::of(cx, &run.instance).await?, run).await
    }

    fn carries_marker(&self) -> bool {
        E::MARKED
    }

    fn hands_over(&self, held: &Map, wanted: &Map) -> bool {
        self.entity.hands_over(held, wanted)
    }

    fn release_deletes(&self) -> bool {
        E::RELEASE_DELETES
    }

    async fn release(&self, cx: &dyn Context, run: &mut Run) -> Result<Step, Failure> {
        let cloud = Cloud::of(cx, &run.instance).await?;
        match run.instance.physical_id {
            None => Ok(Step::Done),
            Some(_) if E::RELEASE_DELETES => {
                run.instance.data.insert(RELEASED.to_owned(), true.into());
                self.remove(&cloud, run).await
            }
            Some(_) => self.entity.release(&cloud, run).await,
        }
    }

    async fn reclaim(&self, cx: &dyn Context, run: &mut Run) -> Result<Step, Failure> {
        let cloud = Cloud::of(cx, &run.instance).await?;
        if !E::RELEASE_DELETES {
            return self.entity.reclaim(&cloud, run).await;
        }
        if self.object(&cloud, &run.instance).await?.is_none() {
            run.instance.physical_id = None;
        }
        run.instance.data.remove(RELEASED);
        self.make(cx, &cloud, run).await
    }

    async fn read_attributes(&self, cx: &dyn Context, run: &Run) -> Result<Map, Failure> {
        if let Some(attributes) = kept_attributes(run) {
            return Ok(attributes);
        }
        let id = physical_id(&run.instance)?;
        let object = self.object(&*cx.cloud().await?, &run.instance).await?;
        Ok(self.attributes_of(&object.ok_or_else(|| vanished(E::COLLECTION.one, &id))?))
    }

    /// Whatever is not stored is read: so all of it, for an object that came from elsewhere.
    async fn attribute(
        &self,
        cx: &dyn Context,
        instance: &Instance,
        path: &[Value],
    ) -> Result<Value, Failure> {
        let mut attributes = instance.attributes.clone();
        let names = self.schema.attributes.iter().map(|attribute| attribute.name);
        let mut missing = match path.first() {
            Some(asked) => Vec::from_iter(names.chain(["show"]).filter(|name| asked == name)),
            None => names.collect(),
        };
        missing.retain(|name| E::LIVE.contains(name) || !attributes.contains_key(*name));
        if !missing.is_empty() && instance.physical_id.is_some() {
            let cloud = cx.cloud().await?;
            let object = self.object(&cloud, instance).await?;
            for name in missing {
                let value = match &object {
                    None => Value::Null,
                    Some(object) if name == "show" => object.clone(),
                    Some(object) => self.entity.live(&cloud, object, name).await?,
                };
                attributes.insert(name.to_owned(), value);
            }
        }
        Ok(select(&attributes.into(), path))
    }
}
