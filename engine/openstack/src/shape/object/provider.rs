//! An [`Object`] as the engine sees it.

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::Value;
use settle_resources::{
    Adoption, AlsoDeleted, Before, Cascade, Change, Claim, Context, CopyResource, Descriptor,
    Existing, Exported, Extensions, Failure, Fields, Finding, Health, Instance, Observe, Observed,
    Provider, Result, Run, Snapshots, Step, Suspend,
};
use settle_template::{Map, Partial, select};

use super::owner::wait_if_busy;
use super::{Api, Condition, Object, REFERENCE, fulfils};
use crate::client::Cloud;
use crate::client::lookup::{is_uuid, unless_missing};
use crate::shape::compare::{as_wanted, next_update, normalize, real_differences, require_image};
use crate::shape::steps::{kept_attributes, physical_id, vanished};
use crate::shape::{RELEASED, restore, snapshot_copy};

impl Object {
    /// The object as it is now, with the means to call about it, unless it is gone.
    async fn look<'a>(
        &'a self,
        cx: &'a dyn Context,
        instance: &Instance,
    ) -> Result<Option<(Api<'a>, Value)>> {
        let Some(api) = unless_missing(Api::new(self, cx, instance).await)? else {
            return Ok(None);
        };
        Ok(api.show(instance).await?.map(|object| (api, object)))
    }

    async fn pause(&self, cx: &dyn Context, run: &Run, is_paused: bool) -> Result<Step> {
        if let Some(api) = unless_missing(Api::new(self, cx, &run.instance).await)? {
            self.hooks.suspend(&api, run, is_paused).await?;
        }
        Ok(Step::Done)
    }

    /// The attributes that the object shows. A secret is in the resource's data instead.
    fn shown_attributes(&self) -> impl Iterator<Item = &str> {
        let names = self.descriptor.attributes.iter().map(|attribute| attribute.name.as_str());
        names.filter(|name| Some(*name) != self.descriptor.secrets.kept_under())
    }

    pub(super) fn stored_attributes(&self) -> Vec<&str> {
        self.shown_attributes().filter(|name| !self.live.contains(name)).collect()
    }

    fn secret_in(&self, data: &Map) -> Map {
        let secret = self.descriptor.secrets.kept_under().and_then(|key| data.get_key_value(key));
        Map::from_iter(secret.map(|(key, value)| (key.clone(), value.clone())))
    }

    async fn examine(
        &self,
        cx: &dyn Context,
        held: &mut Existing,
        wanted: &Map,
    ) -> Result<Finding> {
        if held.instance.data.contains_key(RELEASED) {
            // A rollback makes it again.
            let cloud = Cloud::of(cx, &held.instance).await?;
            normalize(&self.descriptor, &cloud, held, wanted, &Map::new()).await?;
            return Ok(Finding::Usable);
        }
        let Some((api, object)) = self.look(cx, &held.instance).await? else {
            return Ok(Finding::Gone);
        };
        match self.hooks.condition(&api, &held.instance, &object) {
            Condition::Deleting => return Ok(Finding::Gone),
            Condition::NeverWorked => return Ok(Finding::NeverWorked),
            Condition::Ready | Condition::Building | Condition::Broken | Condition::Impaired => {}
        }
        if let Some((_, key)) = self.copied {
            restore::reconcile(held, key, wanted);
        }
        let mut actual = self.fixed_properties(&object, wanted);
        actual.extend(self.hooks.actual(&api, held, &object, wanted).await?);
        normalize(&self.descriptor, &api.cloud, held, wanted, &actual).await?;
        match next_update(self, held, wanted) {
            Some(run) => self.hooks.preview(&api, &run, &object).await,
            None => Ok(Finding::Usable),
        }
    }

    /// The properties that no update can change, as the object has them.
    fn fixed_properties(&self, object: &Value, wanted: &Map) -> Map {
        let is_fixed =
            |key: &str| self.descriptor.property(key).is_some_and(|it| !it.is_updatable());
        let mut actual = self.in_template_terms(object.as_object().cloned().unwrap_or_default());
        actual.retain(|key, _| is_fixed(key));
        let mut specs = wanted.field("value_specs").entries();
        if is_fixed("value_specs") && specs.all(|(key, spec)| fulfils(&object[key], spec)) {
            actual.extend(as_wanted(wanted, &["value_specs"]));
        }
        actual
    }
}

#[async_trait]
impl Provider for Object {
    fn descriptor(&self) -> &Descriptor {
        &self.descriptor
    }

    fn extensions(&self) -> Extensions<'_> {
        Extensions {
            observer: self,
            cascade: self,
            hand_over: self,
            suspension: self,
            snapshots: self,
            adoption: self,
            signals: self.signals,
            ..Extensions::NONE
        }
    }

    fn validate(&self, properties: &Partial) -> Result<()> {
        self.validate_value_specs(properties.field("value_specs"))?;
        self.hooks.validate(properties.into())
    }

    fn change(&self, before: Before<'_>, properties: &Map) -> Result<Change> {
        if self.hooks.always_replaces(properties) {
            return Ok(Change::Replace);
        }
        if let Some(key) = self.hooks.restorable()
            && let Some(wanted) = properties.get(key).filter(|_| properties.field(key).is_set())
            && before.properties.iter().any(|held| held.get(key) == Some(wanted))
            && before.properties.iter().any(|held| held.field(key).is_unset())
        {
            let mut restored = before.properties.to_vec();
            for held in restored.iter_mut().filter(|held| held.field(key).is_unset()) {
                Arc::make_mut(held).insert(key.to_owned(), wanted.clone());
            }
            let rest = self.change(Before { properties: &restored, ..before }, properties)?;
            return Ok(rest.max(Change::InPlace));
        }
        Ok(self.descriptor.change(before, properties)?.max(restore::change(before, properties)))
    }

    async fn create(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        let api = Api::new(self, cx, &run.instance).await?;
        let step = api.create(run).await;
        api.cloud.store_names(&mut run.instance.data);
        wait_if_busy(run, step)
    }

    async fn find(&self, cx: &dyn Context, run: &Run) -> Result<Vec<String>> {
        match unless_missing(Api::new(self, cx, &run.instance).await)? {
            Some(api) => api.find(run).await,
            None => Ok(Vec::new()),
        }
    }

    async fn update(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        let api = Api::new(self, cx, &run.instance).await?;
        let step = api.update(run).await;
        api.cloud.store_names(&mut run.instance.data);
        wait_if_busy(run, step)
    }

    async fn delete(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        match unless_missing(Api::new(self, cx, &run.instance).await)? {
            Some(api) if !run.instance.data.contains_key(RELEASED) => {
                let step = self.hooks.delete(&api, run).await;
                wait_if_busy(run, step)
            }
            _ => Ok(Step::Done),
        }
    }

    async fn read_attributes(&self, cx: &dyn Context, run: &Run) -> Result<Map> {
        if let Some(attributes) = kept_attributes(run) {
            return Ok(attributes);
        }
        let api = Api::new(self, cx, &run.instance).await?;
        api.attributes(&api.existing(&run.instance).await?, self.stored_attributes()).await
    }

    /// Whatever is not stored is read: so all of it, for an object that came from elsewhere.
    async fn attribute(
        &self,
        cx: &dyn Context,
        instance: &Instance,
        path: &[Value],
    ) -> Result<Value> {
        let mut attributes = instance.attributes.clone();
        let mut missing = match path.first() {
            Some(asked) => {
                Vec::from_iter(self.shown_attributes().chain(["show"]).filter(|name| asked == name))
            }
            None => self.shown_attributes().collect(),
        };
        missing.retain(|name| self.live.contains(name) || !attributes.contains_key(*name));
        if !missing.is_empty() && instance.physical_id.is_some() {
            attributes.extend(match self.look(cx, instance).await? {
                Some((api, object)) => api.attributes(&object, missing).await?,
                None => missing.into_iter().map(|name| (name.to_owned(), Value::Null)).collect(),
            });
        }
        if let Some(name) = self.descriptor.secrets.kept_under() {
            let shows = self.hooks.shows_secret(&instance.properties);
            let secret = if shows { instance.data.field(name).str() } else { "" };
            attributes.insert(name.to_owned(), secret.into());
        }
        Ok(select(&attributes.into(), path))
    }

    async fn reference(&self, cx: &dyn Context, instance: &Instance) -> Result<Value> {
        let own = match (self.reference, instance.data.get(REFERENCE)) {
            (Some(field), None) => self.look(cx, instance).await?.map(|(_, it)| it[field].clone()),
            (_, stored) => stored.cloned(),
        };
        Ok(own.unwrap_or_else(|| {
            instance.physical_id.as_ref().unwrap_or(&instance.name).as_str().into()
        }))
    }
}

#[async_trait]
impl Observe for Object {
    async fn compare(
        &self,
        cx: &dyn Context,
        held: &mut Existing,
        wanted: &Map,
    ) -> Result<Finding> {
        let finding = self.examine(cx, held, wanted).await?;
        require_image(self, cx, held, wanted, finding).await
    }

    async fn observe(&self, cx: &dyn Context, instance: &Instance) -> Result<Observed> {
        let Some((api, object)) = self.look(cx, instance).await? else { return Ok(Observed::Gone) };
        if self.hooks.condition(&api, instance, &object) == Condition::Deleting {
            return Ok(Observed::Gone);
        }
        // The update is the place to fail for a name that no longer leads anywhere.
        let mut drift =
            unless_missing(self.hooks.drift(&api, instance, &object).await)?.unwrap_or_default();
        api.disregard_additions(instance, &object, &mut drift).await?;
        Ok(Observed::Differs(drift))
    }

    async fn identify(&self, cx: &dyn Context, instance: &Instance) -> Result<Observed> {
        let Some((api, object)) = self.look(cx, instance).await? else { return Ok(Observed::Gone) };
        // Under another spelling of its id, no stack could tell that it has the object already.
        let given = physical_id(instance)?;
        if let Some(id) = object["id"].as_str().filter(|id| is_uuid(id) && !given.contains(id)) {
            return Err(Failure::invalid(format!(
                "the id of that {} is {id}",
                self.collection.one
            )));
        }
        let wanted = &*instance.properties;
        let unknown = Instance { properties: Arc::default(), ..instance.clone() };
        let held = &mut Existing { instance: unknown, ..Existing::default() };
        let mut actual = self.fixed_properties(&object, wanted);
        actual.extend(self.hooks.actual(&api, held, &object, wanted).await?);
        actual.retain(|key, actual| {
            let property = self.descriptor.property(key);
            property.is_some_and(|it| !it.is_updatable() && !it.is_left_open(wanted))
                && wanted.get(key).is_some_and(|wanted| !fulfils(actual, wanted))
        });
        real_differences(&self.descriptor, &api.cloud, wanted, actual).await.map(Observed::Differs)
    }

    async fn undeclared(&self, cx: &dyn Context, instance: &Instance) -> Result<Vec<Claim>> {
        match self.look(cx, instance).await? {
            Some((api, object)) => api.undeclared(instance, &object).await,
            None => Ok(Vec::new()),
        }
    }

    async fn check(&self, cx: &dyn Context, instance: &Instance) -> Result<Health> {
        let (what, id) = (self.collection.one, physical_id(instance)?);
        let Some((api, object)) = self.look(cx, instance).await? else {
            return Ok(Health::Broken(vanished(what, &id).message));
        };
        let status = api.status(&object);
        Ok(match self.hooks.condition(&api, instance, &object) {
            Condition::Ready | Condition::Building => Health::Healthy,
            _ => Health::Broken(format!("The {what} {id} has the status {status}")),
        })
    }
}

#[async_trait]
impl Cascade for Object {
    async fn deleted_with(
        &self,
        cx: &dyn Context,
        instance: &Instance,
    ) -> Result<Vec<AlsoDeleted>> {
        match (&instance.physical_id, unless_missing(Api::new(self, cx, instance).await)?) {
            (Some(id), Some(api)) => {
                self.hooks.check_deletable(&api, id).await?;
                let words = self.hooks.deleted_with(&api, id).await?;
                Ok(words.into_iter().map(AlsoDeleted::undeclared).collect())
            }
            _ => Ok(Vec::new()),
        }
    }
}

#[async_trait]
impl Suspend for Object {
    async fn suspend(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        self.pause(cx, run, true).await
    }

    async fn resume(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        self.pause(cx, run, false).await
    }
}

impl Snapshots for Object {
    fn snapshot_copy(&self, instance: &Instance) -> Option<CopyResource> {
        snapshot_copy::of(self.copied?.0, instance)
    }

    fn restore(&self, properties: &mut Map, copy: &Instance) {
        if let Some((_, key)) = self.copied {
            restore::point_at(properties, key, copy);
        }
    }
}

impl Adoption for Object {
    fn export(&self, instance: &Instance) -> Map {
        let id = self.exported_id.zip(instance.physical_id.as_deref());
        self.secret_in(&instance.data)
            .into_iter()
            .chain(id.map(|(key, id)| (key.into(), id.into())))
            .collect()
    }

    fn import(&self, instance: &mut Instance, exported: Exported<'_>) -> Result<()> {
        instance.data.extend(self.secret_in(exported.data));
        if let Some(id) = self.exported_id.and_then(|key| exported.data.get(key)?.as_str()) {
            instance.physical_id.get_or_insert_with(|| id.to_owned());
        }
        if exported.has_worked {
            self.note_worked(instance);
        }
        crate::shape::steps::note_imported(instance, exported);
        Ok(())
    }
}
