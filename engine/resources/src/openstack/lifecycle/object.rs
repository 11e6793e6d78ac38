//! The life of an object that one call makes and a few more bring into shape.
//!
//! Many such objects have no field for a marker. For those, a create first stores which objects
//! could be mistaken for its own. After an unanswered call, only another one is taken for ours.

use std::sync::Arc;

use async_trait::async_trait;
use settle_template::{Map, Partial, Value, select};

use super::{RELEASED, asks_restore, differences, note, noted, text_set};
use crate::openstack::Cloud;
use crate::openstack::given::Given;
use crate::openstack::lookup::Collection;
use crate::openstack::steps::{self, physical_id, store};
use crate::{
    Before, Change, Context, Exported, Failure, Health, Instance, Observed, Part, ResourceType,
    Run, Schema, Step,
};

/// The key, in the resource's data, of the look-alikes that were there first. A stored name.
const STRANGERS: &str = "strangers";
/// A note that the create call has been sent before.
const SENT: &str = "sent";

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

    fn schema(&self) -> Schema;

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

    /// A map of the properties that an update can change, as the object has them.
    fn actual(&self, _object: &Value, _properties: &Map) -> Value {
        Value::Null
    }

    fn attribute(&self, object: &Value, name: &str) -> Value {
        object[name].clone()
    }

    /// Whether objects with these properties cannot both exist. The old one is then deleted before
    /// its replacement is made, and made again for a rollback.
    fn collide(&self, _held: &Map, _wanted: &Map) -> bool {
        false
    }

    fn snapshot_part(&self, _instance: &Instance) -> Option<Part> {
        None
    }

    fn restore(&self, _properties: &mut Map, _part: &Instance) {}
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
        let least = if asks_restore(before, properties) { Change::InPlace } else { Change::None };
        Ok(steps::change(&self.schema, before, properties)?.max(least))
    }

    async fn create(&self, cx: &dyn Context, run: &mut Run) -> Result<Step, Failure> {
        let cloud = cx.cloud().await?;
        if run.instance.physical_id.is_none() {
            if !O::MARKED && !run.instance.data.contains_key(STRANGERS) {
                let strangers = self.kind.candidates(&cloud, run).await?;
                run.instance.data.insert(STRANGERS.to_owned(), strangers.into());
                return Ok(store(format!("the {} to be made", O::COLLECTION.one)));
            }
            // What stands in the way of a first call was made by someone else.
            let repeated = noted(run, SENT);
            note(run, SENT);
            run.instance.physical_id = Some(match self.kind.make(&cloud, run).await {
                Err(refusal) if repeated => steps::own_or(refusal, self.find(cx, run)).await?,
                outcome => outcome?,
            });
        }
        let object = self.existing(&cloud, &run.instance).await?;
        self.shape(&cloud, run, &object).await
    }

    async fn update(&self, cx: &dyn Context, run: &mut Run) -> Result<Step, Failure> {
        let cloud = cx.cloud().await?;
        match self.show(&cloud, &run.instance).await? {
            Some(object) => self.shape(&cloud, run, &object).await,
            None => Ok(Step::Replace),
        }
    }

    async fn delete(&self, cx: &dyn Context, run: &mut Run) -> Result<Step, Failure> {
        let cloud = cx.cloud().await?;
        match self.show(&cloud, &run.instance).await? {
            Some(it) => self.kind.remove(&cloud, &physical_id(&run.instance)?, run, &it).await,
            None => Ok(Step::Done),
        }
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
        let object = self.show(&*cx.cloud().await?, instance).await?;
        Ok(object.map_or(Observed::Gone, |object| {
            let actual = self.kind.actual(&object, &instance.properties);
            Observed::Differs(differences(actual, &instance.properties))
        }))
    }

    fn snapshot_part(&self, instance: &Instance) -> Option<Part> {
        self.kind.snapshot_part(instance)
    }

    fn restore(&self, properties: &mut Map, part: &Instance) {
        self.kind.restore(properties, part);
    }

    fn export(&self, instance: &Instance) -> Map {
        secrets::<O>(&instance.data)
    }

    fn import(&self, instance: &mut Instance, exported: Exported<'_>) -> Result<(), Failure> {
        instance.data.extend(secrets::<O>(exported.data));
        Ok(())
    }

    async fn find(&self, cx: &dyn Context, run: &Run) -> Result<Vec<String>, Failure> {
        let strangers = match run.instance.data.get(STRANGERS) {
            None if !O::MARKED => return Ok(Vec::new()),
            strangers => strangers.map(text_set).unwrap_or_default(),
        };
        let mut found = self.kind.candidates(&*cx.cloud().await?, run).await?;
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
        let cloud = cx.cloud().await?;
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
            attributes
                .insert(name.to_owned(), instance.data.get(name).cloned().unwrap_or("".into()));
        }
        Ok(select(&attributes.into(), path))
    }
}

fn secrets<O: Object>(data: &Map) -> Map {
    O::SECRETS.iter().filter_map(|&key| Some((key.to_owned(), data.get(key)?.clone()))).collect()
}
