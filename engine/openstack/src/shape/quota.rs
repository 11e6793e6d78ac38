//! A project's limits in one service.
//!
//! A resource sets only the limits that it names. When it goes, or drops one, that limit gets back
//! the value that it had before, and the others stay as they are.

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::json;
use settle_resources::{
    Claim, Descriptor, Field, Fields, Instance, Observed, Property, Provider, Result, Run, Step,
};
use settle_template::{Map, Value};

use super::link::{Link, link};
use crate::client::lookup::unless_missing;
use crate::client::{Cloud, Collection};
use crate::properties::at_least;

const PROJECT: &str = "project";
/// The key, in the resource's data, of what each limit was before the resource set it. A stored name.
const FORMER: &str = "former_limits";

/// One service's quotas.
pub(crate) struct Quota {
    /// Its objects are the projects' limits, by the projects' ids.
    pub(crate) collection: Collection,
    /// The path of the default limits within it. An empty segment stands for the project.
    pub(crate) defaults: &'static [&'static str],
    /// Each a property, its field, and what it limits.
    pub(crate) limits: &'static [(&'static str, &'static str, &'static str)],
    /// Properties that the service no longer has.
    pub(crate) retired: &'static [&'static str],
}

impl Quota {
    pub(crate) fn resource_type(self, name: &str) -> Arc<dyn Provider> {
        let service = self.collection.service;
        let project = Collection::PROJECTS.property(PROJECT).about("The project.").required();
        let limits = self.limits.iter().map(|(key, _, what)| {
            at_least(key, -1).about(format!("The most {what}, or -1 for any.")).updatable()
        });
        let retired = self.retired.iter().map(|key| Property::integer(*key).unsupported());
        let descriptor = Descriptor::new(name, format!("A project's limits in {}.", service.title));
        let descriptor = descriptor.properties([project]).properties(limits).properties(retired);
        link(service, descriptor.role("admin"), self)
    }

    /// By their fields, the limits that properties give.
    fn given(&self, properties: &Map) -> Map {
        let given = |&(key, field, _): &(&str, &str, &str)| {
            Some((field.to_owned(), properties.get(key)?.clone()))
        };
        self.limits.iter().filter_map(given).collect()
    }

    async fn read(&self, cloud: &Cloud, rest: &[&str]) -> Result<Value> {
        let Collection { service, one, .. } = self.collection;
        Ok(cloud.get(service, &self.collection.at(rest)).json().await?[one].take())
    }

    async fn set(&self, cloud: &Cloud, project: &str, limits: Map) -> Result<()> {
        let Collection { service, one, .. } = self.collection;
        cloud
            .put(service, &self.collection.at(&[project]))
            .wrapping(one, limits.into())
            .send()
            .await
    }

    async fn defaults(&self, cloud: &Cloud, project: &str) -> Result<Value> {
        let path = self.defaults.iter().map(|it| if it.is_empty() { project } else { it });
        self.read(cloud, &Vec::from_iter(path)).await
    }

    /// What to set these fields back to. An adopted resource knows only the defaults.
    async fn former<'a>(
        &self,
        cloud: &Cloud,
        instance: &Instance,
        fields: impl Iterator<Item = &'a String>,
    ) -> Result<Map> {
        let (stored, mut former) = (instance.data.field(FORMER).value(), Map::new());
        for field in fields {
            let value = match stored.get(field) {
                Some(value) => value.clone(),
                None => self.defaults(cloud, &project(cloud, instance).await?).await?[field].take(),
            };
            former.insert(field.clone(), value);
        }
        Ok(former)
    }

    /// The fields that an earlier version of the resource may have set, or this one.
    fn touched(&self, run: &Run) -> Map {
        super::steps::all_properties(run).iter().flat_map(|it| self.given(it)).collect()
    }

    async fn differences(&self, cloud: &Cloud, instance: &Instance) -> Result<Map> {
        let held = self.read(cloud, &[&project(cloud, instance).await?]).await?;
        let differs = |&&(key, field, _): &&(&str, &str, &str)| {
            instance.properties.get(key).is_some_and(|given| *given != held[field])
        };
        Ok(self.limits.iter().filter(differs).map(|it| (it.0.into(), held[it.1].clone())).collect())
    }
}

async fn project(cloud: &Cloud, instance: &Instance) -> Result<String> {
    Collection::PROJECTS.resolve(cloud, instance.property(PROJECT).str()).await
}

#[async_trait]
impl Link for Quota {
    const NOUN: &'static str = "quota";

    fn validate(&self, given: Field<'_>) -> Result<()> {
        given.at_least_one(&Vec::from_iter(self.limits.iter().map(|it| it.0))).or_else(|failure| {
            // Zero is a limit too.
            self.limits
                .iter()
                .any(|it| given.field(it.0).known().is_some())
                .then_some(())
                .ok_or(failure)
        })
    }

    async fn id(&self, _: &Cloud, instance: &Instance) -> Result<String> {
        Ok(instance.id.clone())
    }

    async fn exists(&self, cloud: &Cloud, instance: &Instance) -> Result<bool> {
        Ok(self.differences(cloud, instance).await?.is_empty())
    }

    async fn reserve(&self, cloud: &Cloud, instance: &mut Instance, is_new: bool) -> Result<()> {
        // An adopted resource has set its limits already.
        if !is_new && !instance.data.contains_key(FORMER) {
            return Ok(());
        }
        let held = self.read(cloud, &[&project(cloud, instance).await?]).await?;
        let stored = instance.data.field(FORMER).value().as_object().filter(|_| !is_new);
        let mut former = stored.cloned().unwrap_or_default();
        for field in self.given(&instance.properties).keys() {
            former.entry(field).or_insert_with(|| held[field].clone());
        }
        instance.data.insert(FORMER.to_owned(), former.into());
        Ok(())
    }

    async fn connect(&self, cloud: &Cloud, run: &mut Run) -> Result<Step> {
        let (given, touched) = (self.given(&run.instance.properties), self.touched(run));
        let dropped = touched.keys().filter(|field| !given.contains_key(*field));
        let mut limits = self.former(cloud, &run.instance, dropped).await?;
        limits.extend(given.clone());
        self.set(cloud, &project(cloud, &run.instance).await?, limits).await?;
        if let Some(Value::Object(former)) = run.instance.data.get_mut(FORMER) {
            former.retain(|field, _| given.contains_key(field));
        }
        Ok(Step::Done)
    }

    async fn disconnect(&self, cloud: &Cloud, run: &mut Run, _: &Map) -> Result<Step> {
        let Some(project) = unless_missing(project(cloud, &run.instance).await)? else {
            return Ok(Step::Done);
        };
        let former = self.former(cloud, &run.instance, self.touched(run).keys()).await?;
        let (held, defaults) =
            (self.read(cloud, &[&project]).await?, self.defaults(cloud, &project).await?);
        let is_default = |(field, default): (&String, &Value)| {
            let then = former.get(field).unwrap_or(&held[field]);
            field == "id" || then.is_null() || then == default
        };
        // The project then follows the defaults again, also when those change.
        if Field::from(&defaults).entries().all(is_default) {
            let path = self.collection.at(&[&project]);
            cloud.delete(self.collection.service, &path).send_if_present().await?;
        } else {
            self.set(cloud, &project, former).await?;
        }
        Ok(Step::Done)
    }

    fn claims(&self, instance: &Instance) -> Vec<Claim> {
        let (service, project) = (self.collection.service.title, instance.property(PROJECT).str());
        let claim =
            |field| Claim::new(format!("{service}'s limit {field} of the project {project}"));
        self.given(&instance.properties)
            .keys()
            .map(|field| claim(field.clone()).identifying())
            .collect()
    }

    async fn observe(&self, cloud: &Cloud, instance: &Instance) -> Result<Observed> {
        self.differences(cloud, instance).await.map(Observed::Differs)
    }

    async fn show(&self, cloud: &Cloud, properties: &Map) -> Result<Option<Value>> {
        let project = Collection::PROJECTS.resolve(cloud, properties.field(PROJECT).str()).await?;
        self.read(cloud, &[&project]).await.map(|limits| Some(json!(limits)))
    }
}
