//! The calls on one resource's object.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use reqwest::Method;
use serde_json::{Value, json};
use settle_resources::{Context, Field, Fields, Finding, Instance, Result, Run, Step};
use settle_template::Map;

use super::{Condition, Created, Object, Parts, Proof};
use crate::client::lookup::pluck;
use crate::client::{Call, Cloud, Collection, Deletion, Update};
use crate::shape::steps::{
    has_lasted, in_error, kept_in_error, name, note, noted, physical_id, vanished, wait, was_given,
};
use crate::shape::{RELEASED, ownership};

/// A note that the service has accepted the delete.
const DELETING: &str = "deleting";
/// How long a status may lag behind a delete that has been accepted.
const STATUS_LAG: Duration = Duration::from_secs(10);

/// A type's collection, as one resource sees it.
pub(crate) struct Api<'a> {
    pub(crate) cx: &'a dyn Context,
    pub(crate) cloud: Cloud,
    pub(super) kind: &'a Object,
    /// For a child, its parent's path.
    pub(crate) parent: Vec<String>,
    /// The id of the resource's record.
    pub(crate) record: String,
    pub(super) properties: Arc<Map>,
    pub(super) physical_id: Option<String>,
}

impl<'a> Api<'a> {
    /// Fails as not found if the resource is a child whose parent's name leads nowhere.
    pub(super) async fn new(
        kind: &'a Object,
        cx: &'a dyn Context,
        instance: &Instance,
    ) -> Result<Self> {
        let cloud = Cloud::of(cx, instance).await?;
        let parent = match kind.parent {
            Some(parent) => parent.path(&cloud, instance).await?,
            None => Vec::new(),
        };
        let (properties, physical_id) = (instance.properties.clone(), instance.physical_id.clone());
        Ok(Self { cx, cloud, kind, parent, record: instance.id.clone(), properties, physical_id })
    }

    pub(crate) fn collection(&self) -> Collection {
        self.kind.collection
    }

    /// A call on something within the collection.
    pub(crate) fn call(&self, method: Method, rest: &[&str]) -> Call<'_> {
        self.collection().call(&self.cloud, method, &self.parent, rest)
    }

    /// One of the resource's properties.
    pub(crate) fn property(&self, name: &str) -> Field<'_> {
        self.properties.field(name)
    }

    /// Refuses to update an object that is in error.
    pub(crate) fn refuse_if_in_error(&self, run: &Run, object: &Value) -> Result<Finding> {
        match self.kind.hooks.condition(self, &run.instance, object) {
            Condition::Broken | Condition::NeverWorked => {
                Err(kept_in_error(self.collection().one, &run.instance, self.in_error(object)))
            }
            _ => Ok(Finding::Usable),
        }
    }

    /// The object's status.
    pub(crate) fn status<'o>(&self, object: &'o Value) -> &'o str {
        object.field(self.collection().service.status).str()
    }

    /// The failure of an action that finds the object in error.
    pub(crate) fn in_error(&self, object: &Value) -> settle_resources::Failure {
        let reason =
            self.collection().service.reason.split('.').fold(object.into(), Field::field).text();
        in_error(self.status(object), reason.unwrap_or("Unknown"))
    }

    /// Sends a create with these fields, and with the marker if there is one.
    pub(crate) async fn post(&self, run: &Run, fields: impl Into<Value>) -> Result<Created> {
        let mut fields = fields.into();
        if let Proof::Marker { field, value, .. } = self.kind.hooks.proof(self, run) {
            fields[field] = value;
        }
        let one = self.collection().one;
        let made = self.in_turn(self.call(Method::POST, &[]).wrapping(one, fields).object(one));
        let (made, is_whole) = (made.await?, self.collection().service.answers_in_full);
        Ok(Created { id: made.id, object: is_whole.then_some(made.fields) })
    }

    /// The objects whose `field` is this value. A child whose parent is gone has none.
    pub(crate) async fn having(&self, field: &'static str, value: &Value) -> Result<Vec<Value>> {
        let list = self.call(Method::GET, self.collection().listing);
        match self.collection().filter(list, field, value).await {
            Err(failure) if failure.kind == "NotFound" && !self.parent.is_empty() => Ok(Vec::new()),
            objects => objects,
        }
    }

    /// The objects that have the name of this run's create, and its marker if it has one.
    pub(crate) async fn marked_namesakes(&self, run: &Run) -> Result<Vec<Value>> {
        let mut found = self.having("name", &name(run).into()).await?;
        if let Proof::Marker { field, value, .. } = self.kind.hooks.proof(self, run) {
            found.retain(|object| object[field] == value);
        }
        Ok(found)
    }

    /// The object with this id, unless it is gone.
    pub(crate) async fn get(&self, id: &str) -> Result<Option<Value>> {
        let object = self.call(Method::GET, &[id]).object_if_present(self.collection().one).await?;
        let deletion = self.collection().service.deletion;
        let is_deleted = |object: &Value| matches!(deletion, Deletion::ByStatus { deleted, .. } if self.status(object) == deleted);
        Ok(object.map(|object| object.fields).filter(|object| !is_deleted(object)))
    }

    /// The resource's object, unless it is gone.
    pub(crate) async fn show(&self, instance: &Instance) -> Result<Option<Value>> {
        match &instance.physical_id {
            Some(id) if !instance.data.contains_key(RELEASED) => {
                self.kind.hooks.show(self, id, instance).await
            }
            _ => Ok(None),
        }
    }

    pub(crate) async fn existing(&self, instance: &Instance) -> Result<Value> {
        let id = physical_id(instance)?;
        self.show(instance).await?.ok_or_else(|| vanished(self.collection().one, &id))
    }

    /// Changes fields, and answers with the object.
    pub(crate) async fn put(&self, id: &str, mut fields: Value) -> Result<Value> {
        for (field, name) in &self.kind.renames_in_update {
            if let Some(value) = fields.as_object_mut().and_then(|all| all.remove(*field)) {
                fields[name] = value;
            }
        }
        let Collection { one, update, service, .. } = self.collection();
        let call = match update {
            Update::Put => self.call(Method::PUT, &[id]).wrapping(one, fields),
            Update::Patch => self.call(Method::PATCH, &[id]).wrapping(one, fields),
            Update::JsonPatch { op, content_type } => {
                let patch = Field::from(&fields).entries().map(|(key, value)| {
                    let path = format!("/{}", key.replace('~', "~0").replace('/', "~1"));
                    match value {
                        Value::Null => json!({"op": "remove", "path": path}),
                        value => json!({"op": op, "path": path, "value": value}),
                    }
                });
                let call = self.call(Method::PATCH, &[id]).body(patch.collect());
                call.header("Content-Type", content_type)
            }
        };
        if service.answers_in_full {
            return Ok(self.in_turn(call.object(one)).await?.fields);
        }
        self.in_turn(call.send()).await?;
        self.get(id).await?.ok_or_else(|| vanished(one, id))
    }

    pub(crate) async fn put_tags(&self, id: &str, tags: BTreeSet<&str>) -> Result<()> {
        self.call(Method::PUT, &[id, "tags"]).body(json!({"tags": tags})).send().await
    }

    /// Asks for one of the object's actions.
    pub(crate) async fn act(&self, id: &str, action: Value) -> Result<()> {
        self.call(Method::POST, &[id, "action"]).body(action).send().await
    }

    /// Gives the object the extra specs of one of the run's properties. They are at this path, and
    /// are `held` now. Keys that the template has never given stay.
    pub(crate) async fn set_specs(
        &self,
        path: [&str; 2],
        held: &Value,
        run: &Run,
        property: &str,
    ) -> Result<()> {
        let specs = run.property(property).text_map();
        for (key, _) in Vec::from_iter(Field::from(held).entries()) {
            if !specs.contains_key(key) && was_given(run, property, key) {
                self.call(Method::DELETE, &[path[0], path[1], key]).send_if_present().await?;
            }
        }
        if specs.iter().all(|(key, spec)| held[key] == *spec) {
            return Ok(());
        }
        self.call(Method::POST, &path).body(json!({"extra_specs": specs})).send().await
    }

    /// One step of deleting the resource's object.
    pub(crate) async fn delete(&self, run: &mut Run) -> Result<Step> {
        let id = physical_id(&run.instance)?;
        self.delete_by(self.call(Method::DELETE, &[&id]), run).await
    }

    /// The same, with a call that says more.
    pub(crate) async fn delete_by(&self, delete: Call<'_>, run: &mut Run) -> Result<Step> {
        let (id, Collection { service, one, .. }) =
            (physical_id(&run.instance)?, self.collection());
        if ownership::is_unproven(&run.instance) && self.show(&run.instance).await?.is_some() {
            return Err(ownership::refusal(one, &id));
        }
        let lingers = match service.deletion {
            Deletion::AtOnce => delete.send_if_present().await.map(|_| false)?,
            Deletion::Lingers => {
                delete.send_if_present().await?
                    && self.call(Method::GET, &[&id]).send_if_present().await?
            }
            Deletion::ByStatus { .. } => {
                let Some(object) = self.get(&id).await? else { return Ok(Step::Done) };
                match self.kind.hooks.condition(self, &run.instance, &object) {
                    Condition::Deleting => true,
                    _ if !noted(run, DELETING) => {
                        let was_there = self.in_turn(delete.send_if_present()).await?;
                        note(run, DELETING);
                        was_there
                    }
                    Condition::Ready | Condition::Building => true,
                    _ if has_lasted(run, DELETING, STATUS_LAG) => {
                        return Err(self.in_error(&object));
                    }
                    _ => true,
                }
            }
        };
        Ok(if lingers { wait(run, format!("the {one} to go")) } else { Step::Done })
    }

    /// Those of its parts that no resource of the tree stands for.
    pub(crate) async fn foreign_parts(&self, id: &str) -> Result<Vec<String>> {
        let mut found = Vec::new();
        for parts in &self.kind.parts {
            let (noun, objects) = match *parts {
                Parts::Listed(field, noun) => {
                    (noun, self.get(id).await?.unwrap_or_default().field(field).list().to_vec())
                }
                Parts::Naming(among, field) => {
                    (among.one, among.having(&self.cloud, field, id).await?)
                }
            };
            found.extend(self.foreign(noun, pluck(&objects, "id")).await?);
        }
        Ok(found)
    }

    /// In words, those of these objects that no resource of the tree stands for.
    pub(crate) async fn foreign(&self, noun: &str, ids: Vec<&str>) -> Result<Vec<String>> {
        Ok(self.foreign_ids(ids).await?.iter().map(|id| format!("its {noun} {id}")).collect())
    }

    pub(super) async fn foreign_ids<'i>(&self, ids: Vec<&'i str>) -> Result<Vec<&'i str>> {
        let mut found = Vec::new();
        for id in ids {
            if self.cx.peers(id).await?.is_empty() {
                found.push(id);
            }
        }
        Ok(found)
    }

    /// These attributes of the object.
    pub(super) async fn attributes(&self, object: &Value, names: Vec<&str>) -> Result<Map> {
        let mut attributes = Map::new();
        for name in names {
            let value = match name {
                "show" => object.clone(),
                _ => self.kind.hooks.attribute(self, object, name).await?,
            };
            attributes.insert(name.to_owned(), value);
        }
        Ok(attributes)
    }
}
