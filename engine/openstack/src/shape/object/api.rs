//! The calls on one resource's object.

use std::collections::BTreeSet;

use reqwest::Method;
use serde_json::{Value, json};
use settle_resources::{Context, Field, Instance, Result, Run, Step};
use settle_template::Map;

use super::{Created, Object, Proof};
use crate::client::{Call, Cloud, Collection};
use crate::shape::steps::{physical_id, vanished, wait, was_given};
use crate::shape::{RELEASED, ownership};

/// A type's collection, as one resource sees it.
pub(crate) struct Api<'a> {
    pub(crate) cx: &'a dyn Context,
    pub(crate) cloud: Cloud,
    pub(super) kind: &'a Object,
    /// For a child, its parent's path.
    pub(super) parent: Vec<String>,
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
        Ok(Self { cx, cloud, kind, parent })
    }

    pub(crate) fn collection(&self) -> Collection {
        self.kind.collection
    }

    fn call(&self, method: Method, rest: &[&str]) -> Call<'_> {
        let path = self.parent.iter().map(String::as_str).chain(self.collection().at(rest));
        Call::new(&self.cloud, method, self.collection().service, &Vec::from_iter(path))
    }

    /// Sends a create with these fields, and with the marker if there is one.
    pub(crate) async fn post(&self, run: &Run, fields: impl Into<Value>) -> Result<Created> {
        let mut fields = fields.into();
        if let Proof::Marker { field, value, .. } = self.kind.hooks.proof(self, run) {
            fields[field] = value;
        }
        let one = self.collection().one;
        let made = self.call(Method::POST, &[]).wrapping(one, fields).object(one).await?;
        Ok(Created { id: made.id, object: Some(made.fields) })
    }

    /// The objects whose `field` is this value. A child whose parent is gone has none.
    pub(crate) async fn having(&self, field: &'static str, value: &Value) -> Result<Vec<Value>> {
        match self.collection().filter(self.call(Method::GET, &[]), field, value).await {
            Err(failure) if failure.kind == "NotFound" && !self.parent.is_empty() => Ok(Vec::new()),
            objects => objects,
        }
    }

    /// The object with this id, unless it is gone.
    pub(crate) async fn get(&self, id: &str) -> Result<Option<Value>> {
        let object = self.call(Method::GET, &[id]).object_if_present(self.collection().one).await?;
        Ok(object.map(|object| object.fields))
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
    pub(crate) async fn put(&self, id: &str, fields: Value) -> Result<Value> {
        let one = self.collection().one;
        Ok(self.call(Method::PUT, &[id]).wrapping(one, fields).object(one).await?.fields)
    }

    pub(super) async fn put_tags(&self, id: &str, tags: BTreeSet<&str>) -> Result<()> {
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
    pub(crate) async fn delete(&self, run: &Run) -> Result<Step> {
        let (id, Collection { service, one, .. }) =
            (physical_id(&run.instance)?, self.collection());
        if ownership::is_unproven(&run.instance) && self.show(&run.instance).await?.is_some() {
            return Err(ownership::refusal(one, &id));
        }
        let lingers = self.call(Method::DELETE, &[&id]).send_if_present().await?
            && service.deletes_later
            && self.call(Method::GET, &[&id]).send_if_present().await?;
        Ok(if lingers { wait(run, format!("the {one} to go")) } else { Step::Done })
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
