//! The life of a relation between two objects.
//!
//! The properties say all there is to know about it, so it needs no marker: a create or a delete
//! that is repeated looks at the two objects, and finds its work done.

use std::sync::Arc;

use async_trait::async_trait;
use settle_template::{Map, Value, select};

use super::{RELEASED, note, noted};
use crate::openstack::Cloud;
use crate::openstack::client::Service;
use crate::openstack::steps::{self, store};
use crate::openstack::{compare, undo};
use crate::{
    Before, Change, Context, Failure, Finding, Health, Held, Instance, Observed, ResourceType, Run,
    Schema, Sibling, Siblings, Step,
};

/// A note that an update has undone the relations that it may have had.
const UNTIED: &str = "untied";

/// What sets one type apart.
#[async_trait]
pub(in crate::openstack) trait Bond: Send + Sync + 'static {
    const SERVICE: Service;
    /// The property that names the object which can be in only one such relation.
    const SUBJECT: &'static str;
    /// Its name in messages.
    const NOUN: &'static str;

    /// Whether it is a [part](ResourceType::is_part) of the objects that it joins.
    const PART: bool = false;

    fn schema(&self) -> Schema;

    fn hidden_dependencies(&self, _me: Sibling<'_>, _siblings: &Siblings<'_>) -> Vec<String> {
        Vec::new()
    }

    /// The physical id that these properties give it.
    async fn id(&self, cloud: &Cloud, instance: &Instance) -> Result<String, Failure>;

    /// Refuses an action that would take over someone else's relation, and later undo it.
    async fn claim(&self, _cloud: &Cloud, _properties: &Map) -> Result<(), Failure> {
        Ok(())
    }

    /// The relation as the cloud shows it, if it holds.
    async fn show(&self, cloud: &Cloud, properties: &Map) -> Result<Option<Value>, Failure>;

    /// Those of its properties that the cloud shows.
    async fn actual(&self, _cloud: &Cloud, _properties: &Map) -> Result<Map, Failure> {
        Ok(Map::new())
    }

    /// Whether a resource that stays means the same relation, so that a delete must leave it.
    async fn is_taken_over(&self, _cx: &dyn Context, _me: &Instance) -> Result<bool, Failure> {
        Ok(false)
    }

    /// One step of making the instance's relation hold.
    async fn tie(&self, cloud: &Cloud, run: &mut Run) -> Result<Step, Failure>;

    /// One step of undoing the relation with these properties, if it holds.
    async fn untie(&self, cloud: &Cloud, run: &mut Run, held: &Map) -> Result<Step, Failure>;
}

/// A [`Bond`] as a resource type.
pub(in crate::openstack) struct Bonded<B> {
    kind: B,
    schema: Schema,
}

impl<B: Bond> Bonded<B> {
    pub(in crate::openstack) fn of(kind: B) -> Arc<dyn ResourceType> {
        Arc::new(Self { schema: kind.schema(), kind })
    }

    async fn untie(&self, cloud: &Cloud, run: &mut Run, all: &[Arc<Map>]) -> Result<Step, Failure> {
        for held in all {
            match self.kind.untie(cloud, run, held).await? {
                Step::Done => {}
                step => return Ok(step),
            }
        }
        Ok(Step::Done)
    }

    async fn show(&self, cx: &dyn Context, instance: &Instance) -> Result<Option<Value>, Failure> {
        self.kind.show(&Cloud::of(cx, instance).await?, &instance.properties).await
    }

    async fn make(&self, cloud: &Cloud, run: &mut Run) -> Result<Step, Failure> {
        if run.instance.physical_id.is_none() {
            self.kind.claim(cloud, &run.instance.properties).await?;
            // With an id on record, a delete will look, whatever becomes of the call.
            run.instance.physical_id = Some(self.kind.id(cloud, &run.instance).await?);
            return Ok(store(format!("the {} to be made", B::NOUN)));
        }
        self.kind.tie(cloud, run).await
    }

    /// One step of moving the relation from its former properties to its new ones.
    async fn shift(&self, cloud: &Cloud, run: &mut Run) -> Result<Step, Failure> {
        if noted(run, UNTIED) {
            return self.kind.tie(cloud, run).await;
        }
        let id = self.kind.id(cloud, &run.instance).await?;
        if run.instance.physical_id.as_ref() != Some(&id) {
            self.kind.claim(cloud, &run.instance.properties).await?;
        }
        let mut former = run.former_properties.clone();
        former.retain(|held| *held != run.instance.properties);
        match self.untie(cloud, run, &former).await? {
            Step::Done => {
                run.instance.physical_id = Some(id);
                run.progress = undo::cause(run).map_or(Value::Null, |_| run.progress.take());
                note(run, UNTIED);
                Ok(store(format!("the {} to be made", B::NOUN)))
            }
            step => Ok(step),
        }
    }

    /// One step of moving it back.
    async fn shift_back(&self, cloud: &Cloud, run: &mut Run) -> Result<Step, Failure> {
        let Some(old) = run.former_properties.first().cloned() else { return Ok(Step::Done) };
        let mut back =
            Run { former_properties: vec![run.instance.properties.clone()], ..run.clone() };
        back.instance.properties = old;
        let step = self.shift(cloud, &mut back).await;
        (run.instance.physical_id, run.progress) = (back.instance.physical_id, back.progress);
        step
    }

    async fn remove(&self, cx: &dyn Context, run: &mut Run) -> Result<Step, Failure> {
        if run.instance.data.contains_key(RELEASED) || run.instance.physical_id.is_none() {
            return Ok(Step::Done);
        }
        let mut all = run.former_properties.clone();
        all.push(run.instance.properties.clone());
        self.untie(&Cloud::of(cx, &run.instance).await?, run, &all).await
    }
}

#[async_trait]
impl<B: Bond> ResourceType for Bonded<B> {
    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn acts_outside(&self) -> bool {
        true
    }

    fn service(&self) -> Option<&'static str> {
        Some(B::SERVICE.catalog_type())
    }

    fn hidden_dependencies(&self, me: Sibling<'_>, siblings: &Siblings<'_>) -> Vec<String> {
        self.kind.hidden_dependencies(me, siblings)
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
        let cloud = Cloud::of(cx, &held.instance).await?;
        let actual = self.kind.actual(&cloud, &held.instance.properties).await?;
        compare::normalize(&self.schema, &cloud, held, wanted, &actual).await?;
        Ok(Finding::Usable)
    }

    fn is_part(&self) -> bool {
        B::PART
    }

    async fn create(&self, cx: &dyn Context, run: &mut Run) -> Result<Step, Failure> {
        let cloud = Cloud::of(cx, &run.instance).await?;
        let step = self.make(&cloud, run).await;
        cloud.store_names(&mut run.instance.data);
        step
    }

    async fn update(&self, cx: &dyn Context, run: &mut Run) -> Result<Step, Failure> {
        let cloud = Cloud::of(cx, &run.instance).await?;
        if let Some(cause) = undo::cause(run) {
            return undo::conclude(cause, self.shift_back(&cloud, run).await);
        }
        let step = self.shift(&cloud, run).await;
        cloud.store_names(&mut run.instance.data);
        let has_moved = noted(run, UNTIED)
            && run.former_properties.first().is_some_and(|old| *old != run.instance.properties);
        match step {
            Err(failure) if has_moved && undo::is_final(run, &failure) => {
                Ok(undo::begin(run, &failure))
            }
            step => step,
        }
    }

    async fn delete(&self, cx: &dyn Context, run: &mut Run) -> Result<Step, Failure> {
        if self.kind.is_taken_over(cx, &run.instance).await? {
            return Ok(Step::Done);
        }
        self.remove(cx, run).await
    }

    async fn check(&self, cx: &dyn Context, instance: &Instance) -> Result<Health, Failure> {
        Ok(match self.show(cx, instance).await? {
            Some(_) => Health::Sound,
            None => Health::Broken(format!("The {} no longer exists", B::NOUN)),
        })
    }

    async fn observe(&self, cx: &dyn Context, instance: &Instance) -> Result<Observed, Failure> {
        Ok(self.show(cx, instance).await?.map_or(Observed::Gone, |_| Observed::Differs(Map::new())))
    }

    fn carries_marker(&self) -> bool {
        false
    }

    fn hands_over(&self, held: &Map, wanted: &Map) -> bool {
        held.get(B::SUBJECT) == wanted.get(B::SUBJECT)
    }

    fn release_deletes(&self) -> bool {
        true
    }

    async fn release(&self, cx: &dyn Context, run: &mut Run) -> Result<Step, Failure> {
        let step = self.remove(cx, run).await?;
        if step == Step::Done {
            run.instance.data.insert(RELEASED.to_owned(), true.into());
        }
        Ok(step)
    }

    async fn reclaim(&self, cx: &dyn Context, run: &mut Run) -> Result<Step, Failure> {
        if run.instance.data.remove(RELEASED).is_some() {
            return Ok(store(format!("the {} to be made again", B::NOUN)));
        }
        self.make(&Cloud::of(cx, &run.instance).await?, run).await
    }

    async fn attribute(
        &self,
        cx: &dyn Context,
        instance: &Instance,
        path: &[Value],
    ) -> Result<Value, Failure> {
        let mut attributes = Map::new();
        if instance.physical_id.is_some() && path.first().is_some_and(|name| name == "show") {
            attributes.insert("show".to_owned(), self.show(cx, instance).await?.into());
        }
        Ok(select(&attributes.into(), path))
    }
}
