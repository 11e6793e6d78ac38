//! The life of an object that one call makes and a few more bring into shape.
//!
//! Many such objects have no field that can keep a marker. For those, a create first stores which
//! objects could be mistaken for its own. After an unanswered call only another one is taken for
//! ours, and it is deleted only if it [proves](Object::is_provable) to be.

use std::sync::Arc;

use async_trait::async_trait;
use settle_template::{Map, Partial, Value, select};

use super::{RELEASED, differences, note, noted, text_set};
use crate::openstack::Cloud;
use crate::openstack::given::Given;
use crate::openstack::lookup::Collection;
use crate::openstack::steps::{self, physical_id, store};
use crate::openstack::{compare, ownership, restore};
use crate::{
    Before, Change, Context, Exported, Failure, Finding, Health, Held, Instance, Observed, Part,
    ResourceType, Run, Schema, Step,
};

/// The key, in the resource's data, of the look-alikes that were there first. A stored name.
const STRANGERS: &str = "strangers";
/// A note that the create call has been sent before.
const SENT: &str = "sent";
/// A note that the create has begun, which a search by a delete does not have.
const CREATING: &str = "creating";
/// A note that the reply to the create call has named the object.
const MADE: &str = "made";
/// A note that the object's id is stored.
const RECORDED: &str = "recorded";

/// What sets one type apart.
#[async_trait]
pub(in crate::openstack) trait Object: Send + Sync + 'static {
    const COLLECTION: Collection;
    /// Whether [`Self::make`] sends the marker, and [`Self::candidates`] looks for it.
    const MARKED: bool = false;
    const ROLE: Option<&'static str> = None;
    /// The attributes that change by themselves, and so are read when asked for.
    const LIVE: &'static [&'static str] = &[];
    /// The keys of its data that are secret attributes, and that an export carries.
    const SECRETS: &'static [&'static str] = &[];
    /// Whether [`Self::remove`] honours `deletion_policy: Snapshot`.
    const KEEPS_CONTENTS: bool = false;

    /// Whether it is a [part](ResourceType::is_part) of another object.
    const PART: bool = false;
    /// The property that a restore points at a snapshot's copy.
    const RESTORES: Option<&'static str> = None;

    fn schema(&self) -> Schema;

    /// The custom constraint that holds for the names of its objects.
    fn constraint(&self) -> Option<&'static str> {
        Self::COLLECTION.constraint()
    }

    /// Whether only its own create can have made what [`Self::candidates`] finds.
    fn is_provable(&self, _properties: &Map) -> bool {
        true
    }

    /// Writes into the data what must be on record before the create call is sent.
    async fn prepare(&self, _cloud: &Cloud, _run: &mut Run) -> Result<(), Failure> {
        Ok(())
    }

    fn validate(&self, _given: Given<'_>) -> Result<(), Failure> {
        Ok(())
    }

    /// Sends the create, and answers with the id. With a physical id, that object is made again.
    async fn make(&self, cloud: &Cloud, run: &mut Run) -> Result<String, Failure>;

    /// The ids of the objects that the create may have made, oldest first.
    async fn candidates(&self, cloud: &Cloud, run: &Run) -> Result<Vec<String>, Failure>;

    /// The object, unless it is gone.
    async fn show(&self, cloud: &Cloud, id: &str, _: &Instance) -> Result<Option<Value>, Failure> {
        Self::COLLECTION.show(cloud, id).await
    }

    /// One step of giving the object its properties, after it is made and in an update.
    async fn shape(&self, _: &Cloud, _: &str, _: &mut Run, _: &Value) -> Result<Step, Failure> {
        Ok(Step::Done)
    }

    /// One step of deleting an object that has just been shown.
    async fn remove(
        &self,
        cloud: &Cloud,
        id: &str,
        _: &mut Run,
        _: &Value,
    ) -> Result<Step, Failure> {
        let call = cloud.delete(Self::COLLECTION.service, &Self::COLLECTION.at(&[id]));
        call.send_if_present().await.map(|_| Step::Done)
    }

    /// What is wrong with an object that exists.
    fn defect(&self, _object: &Value) -> Option<String> {
        None
    }

    /// Whether an object that is shown can no longer be used, and how.
    fn loss(&self, _object: &Value, _instance: &Instance) -> Option<Finding> {
        None
    }

    /// The properties whose change would replace or erase the object, as it has them.
    async fn fixed(
        &self,
        _: &Cloud,
        _object: &Value,
        _: &mut Held,
        _wanted: &Map,
    ) -> Result<Map, Failure> {
        Ok(Map::new())
    }

    /// What this update would erase. An error refuses it.
    async fn foresee(&self, _: &Cloud, _: &Run, _object: &Value) -> Result<Finding, Failure> {
        Ok(Finding::Usable)
    }

    /// A map of the properties that an update can change, as the object has them.
    fn actual(&self, _object: &Value, _properties: &Map) -> Value {
        Value::Null
    }

    fn attribute(&self, object: &Value, name: &str) -> Value {
        object[name].clone()
    }

    /// Whether these properties ask for its [`Self::SECRETS`] to be shown.
    fn shows_secrets(&self, _properties: &Map) -> bool {
        true
    }

    /// Whether objects with these properties cannot both exist. The old one is then deleted before
    /// its replacement is made, and made again for a rollback.
    fn collide(&self, _held: &Map, _wanted: &Map) -> bool {
        false
    }

    fn snapshot_part(&self, _instance: &Instance) -> Option<Part> {
        None
    }
}

/// An [`Object`] as a resource type.
pub(in crate::openstack) struct Managed<O> {
    kind: O,
    schema: Schema,
}

impl<O: Object> Managed<O> {
    pub(in crate::openstack) fn of(kind: O) -> Arc<dyn ResourceType> {
        Arc::new(Self { schema: kind.schema(), kind })
    }

    async fn show(&self, cloud: &Cloud, instance: &Instance) -> Result<Option<Value>, Failure> {
        match &instance.physical_id {
            Some(id) if !instance.data.contains_key(RELEASED) => {
                self.kind.show(cloud, id, instance).await
            }
            _ => Ok(None),
        }
    }

    async fn existing(&self, cloud: &Cloud, instance: &Instance) -> Result<Value, Failure> {
        let id = physical_id(instance)?;
        self.show(cloud, instance).await?.ok_or_else(|| steps::vanished(O::COLLECTION.one, &id))
    }

    async fn shape(&self, cloud: &Cloud, run: &mut Run, object: &Value) -> Result<Step, Failure> {
        self.kind.shape(cloud, &physical_id(&run.instance)?, run, object).await
    }

    async fn make(&self, cx: &dyn Context, cloud: &Cloud, run: &mut Run) -> Result<Step, Failure> {
        let on = format!("the {} to be made", O::COLLECTION.one);
        if run.instance.physical_id.is_none() {
            if !O::MARKED && !noted(run, CREATING) {
                self.kind.prepare(cloud, run).await?;
                let strangers = self.kind.candidates(cloud, run).await?;
                run.instance.data.entry(STRANGERS).or_insert(strangers.into());
                note(run, CREATING);
                return Ok(store(on));
            }
            // What stands in the way of a first call was made by someone else.
            let repeated = noted(run, SENT);
            note(run, SENT);
            let made = self.kind.make(cloud, run).await;
            run.progress[MADE] = made.is_ok().into();
            run.instance.physical_id = Some(match made {
                Err(refusal) if repeated => steps::own_or(refusal, self.find(cx, run)).await?,
                outcome => outcome?,
            });
        }
        if !noted(run, MADE) && !self.kind.is_provable(&run.instance.properties) {
            ownership::mark_unproven(&mut run.instance);
        }
        // Shaping may take away what it was found by, so its id is stored first.
        if !O::MARKED && !noted(run, RECORDED) {
            note(run, RECORDED);
            return Ok(store(on));
        }
        let object = self.existing(cloud, &run.instance).await?;
        self.shape(cloud, run, &object).await
    }

    fn attributes_of<'a>(&self, object: &Value, names: impl Iterator<Item = &'a str>) -> Map {
        names.map(|name| (name.to_owned(), self.kind.attribute(object, name))).collect()
    }

    fn attribute_names(&self) -> impl Iterator<Item = &'static str> {
        self.schema.attributes.iter().map(|it| it.name).filter(|name| !O::SECRETS.contains(name))
    }
}

#[async_trait]
impl<O: Object> ResourceType for Managed<O> {
    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn acts_outside(&self) -> bool {
        true
    }

    fn service(&self) -> Option<&'static str> {
        Some(O::COLLECTION.service.catalog_type())
    }

    fn role(&self) -> Option<&'static str> {
        O::ROLE
    }

    fn validate(&self, properties: &Partial) -> Result<(), Failure> {
        self.kind.validate(properties.into())
    }

    fn change(&self, before: Before<'_>, properties: &Map) -> Result<Change, Failure> {
        let least =
            if restore::is_asked(before, properties) { Change::InPlace } else { Change::None };
        Ok(steps::change(&self.schema, before, properties)?.max(least))
    }

    fn constraint(&self) -> Option<&'static str> {
        self.kind.constraint()
    }

    fn is_part(&self) -> bool {
        O::PART
    }

    async fn compare(
        &self,
        cx: &dyn Context,
        held: &mut Held,
        wanted: &Map,
    ) -> Result<Finding, Failure> {
        let cloud = Cloud::of(cx, &held.instance).await?;
        if held.instance.data.contains_key(RELEASED) {
            // A rollback makes it again.
            compare::normalize(&self.schema, &cloud, held, wanted, &Map::new()).await?;
            return Ok(Finding::Usable);
        }
        let Some(object) = self.show(&cloud, &held.instance).await? else {
            return Ok(Finding::Gone);
        };
        if let Some(finding) = self.kind.loss(&object, &held.instance) {
            return Ok(finding);
        }
        if let Some(key) = O::RESTORES {
            restore::reconcile(held, key, wanted);
        }
        let actual = self.kind.fixed(&cloud, &object, held, wanted).await?;
        compare::normalize(&self.schema, &cloud, held, wanted, &actual).await?;
        match compare::next_update(self, held, wanted) {
            Some(run) => self.kind.foresee(&cloud, &run, &object).await,
            None => Ok(Finding::Usable),
        }
    }

    async fn create(&self, cx: &dyn Context, run: &mut Run) -> Result<Step, Failure> {
        let cloud = Cloud::of(cx, &run.instance).await?;
        let step = self.make(cx, &cloud, run).await;
        cloud.store_names(&mut run.instance.data);
        step
    }

    async fn update(&self, cx: &dyn Context, run: &mut Run) -> Result<Step, Failure> {
        let cloud = Cloud::of(cx, &run.instance).await?;
        let Some(object) = self.show(&cloud, &run.instance).await? else {
            return Ok(Step::Replace);
        };
        let step = self.shape(&cloud, run, &object).await;
        cloud.store_names(&mut run.instance.data);
        step
    }

    async fn delete(&self, cx: &dyn Context, run: &mut Run) -> Result<Step, Failure> {
        let cloud = Cloud::of(cx, &run.instance).await?;
        let Some(object) = self.show(&cloud, &run.instance).await? else { return Ok(Step::Done) };
        ownership::require_proven(O::COLLECTION.one, &run.instance)?;
        self.kind.remove(&cloud, &physical_id(&run.instance)?, run, &object).await
    }

    fn can_snapshot_on_delete(&self) -> bool {
        O::KEEPS_CONTENTS
    }

    async fn check(&self, cx: &dyn Context, instance: &Instance) -> Result<Health, Failure> {
        let defect = match self.show(&*cx.cloud().await?, instance).await? {
            Some(object) => self.kind.defect(&object),
            None => Some(steps::vanished(O::COLLECTION.one, &physical_id(instance)?).message),
        };
        Ok(defect.map_or(Health::Sound, Health::Broken))
    }

    async fn observe(&self, cx: &dyn Context, instance: &Instance) -> Result<Observed, Failure> {
        let (cloud, properties) = (Cloud::of(cx, instance).await?, &instance.properties);
        let object = self.show(&cloud, instance).await?;
        let object = object.filter(|it| self.kind.loss(it, instance) != Some(Finding::Gone));
        let Some(object) = object else { return Ok(Observed::Gone) };
        let differing = differences(self.kind.actual(&object, properties), properties);
        let real = compare::real_differences(&self.schema, &cloud, properties, differing);
        real.await.map(Observed::Differs)
    }

    fn snapshot_part(&self, instance: &Instance) -> Option<Part> {
        self.kind.snapshot_part(instance)
    }

    fn restore(&self, properties: &mut Map, part: &Instance) {
        if let Some(key) = O::RESTORES {
            restore::point_at(properties, key, part);
        }
    }

    fn export(&self, instance: &Instance) -> Map {
        secrets::<O>(&instance.data)
    }

    fn import(&self, instance: &mut Instance, exported: Exported<'_>) -> Result<(), Failure> {
        instance.data.extend(secrets::<O>(exported.data));
        Ok(())
    }

    async fn find(&self, cx: &dyn Context, run: &Run) -> Result<Vec<String>, Failure> {
        // A delete would take what it finds for ours.
        if !self.kind.is_provable(&run.instance.properties) && !noted(run, CREATING) {
            return Ok(Vec::new());
        }
        let strangers = match run.instance.data.get(STRANGERS) {
            None if !O::MARKED => return Ok(Vec::new()),
            strangers => strangers.map(text_set).unwrap_or_default(),
        };
        let mut found = self.kind.candidates(&Cloud::of(cx, &run.instance).await?, run).await?;
        found.retain(|id| !strangers.contains(id));
        Ok(found)
    }

    fn carries_marker(&self) -> bool {
        O::MARKED
    }

    fn hands_over(&self, held: &Map, wanted: &Map) -> bool {
        self.kind.collide(held, wanted)
    }

    fn release_deletes(&self) -> bool {
        true
    }

    async fn release(&self, cx: &dyn Context, run: &mut Run) -> Result<Step, Failure> {
        let step = self.delete(cx, run).await?;
        if step == Step::Done {
            run.instance.data.insert(RELEASED.to_owned(), true.into());
        }
        Ok(step)
    }

    async fn reclaim(&self, cx: &dyn Context, run: &mut Run) -> Result<Step, Failure> {
        if run.instance.data.remove(RELEASED).is_some() {
            return Ok(store(format!("the {} to be made again", O::COLLECTION.one)));
        }
        let cloud = Cloud::of(cx, &run.instance).await?;
        if self.show(&cloud, &run.instance).await?.is_none() {
            self.kind.make(&cloud, run).await?;
        }
        let object = self.existing(&cloud, &run.instance).await?;
        self.shape(&cloud, run, &object).await
    }

    async fn read_attributes(&self, cx: &dyn Context, run: &Run) -> Result<Map, Failure> {
        if self.schema.attributes.is_empty() {
            return Ok(Map::new());
        }
        let object = self.existing(&*cx.cloud().await?, &run.instance).await?;
        let stored = self.attribute_names().filter(|name| !O::LIVE.contains(name));
        Ok(self.attributes_of(&object, stored))
    }

    async fn attribute(
        &self,
        cx: &dyn Context,
        instance: &Instance,
        path: &[Value],
    ) -> Result<Value, Failure> {
        let mut attributes = instance.attributes.clone();
        let wants_show = path.first().is_some_and(|asked| asked == "show");
        let missing = Vec::from_iter(self.attribute_names().filter(|&name| {
            path.first().is_none_or(|asked| asked == name) && !attributes.contains_key(name)
        }));
        if instance.physical_id.is_some()
            && (wants_show || !missing.is_empty())
            && let Some(object) = self.show(&*cx.cloud().await?, instance).await?
        {
            attributes.extend(self.attributes_of(&object, missing.into_iter()));
            attributes.extend(wants_show.then(|| ("show".to_owned(), object)));
        }
        for &name in O::SECRETS {
            let secret =
                instance.data.get(name).filter(|_| self.kind.shows_secrets(&instance.properties));
            attributes.insert(name.to_owned(), secret.cloned().unwrap_or("".into()));
        }
        Ok(select(&attributes.into(), path))
    }
}

fn secrets<O: Object>(data: &Map) -> Map {
    O::SECRETS.iter().filter_map(|&key| Some((key.to_owned(), data.get(key)?.clone()))).collect()
}
