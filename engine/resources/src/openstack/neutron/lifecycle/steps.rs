//! Creating, updating and finding an object.

use serde_json::json;
use settle_template::{Map, Value};

use super::home::Home;
use super::{Lifecycle, PARENT};
use crate::openstack::Cloud;
use crate::openstack::lookup::{oldest_first, unless_missing};
use crate::openstack::neutron::entity::Entity;
use crate::openstack::neutron::request::{self, MARKER};
use crate::openstack::steps::{self, physical_id, tag_set, value};
use crate::{Failure, Run, Step};

/// The progress of a create whose call may have had its effect.
const ASKED: &str = "asked";
/// The progress of a create whose id is stored.
const RECORDED: &str = "recorded";
/// The progress of an update that has sent its changes.
const SENT: &str = "sent";

/// The fields that narrow the search for an object without a marker.
const OWNERS: [&str; 1] = ["security_group_id"];

impl<E: Entity> Lifecycle<E> {
    pub(super) async fn make(&self, cloud: &Cloud, run: &mut Run) -> Result<Step, Failure> {
        let home = self.home(cloud, &run.instance).await?;
        if !home.parent.is_empty() {
            run.instance.data.insert(PARENT.to_owned(), json!(home.parent));
        }
        let mut object = None;
        if run.instance.physical_id.is_none() {
            let mut body = request::creation(&self.entity, &self.schema, cloud, run).await?;
            if E::MARKED {
                body.insert(MARKER.to_owned(), run.marker.as_str().into());
            }
            let asked_before = std::mem::replace(&mut run.progress, ASKED.into()) == ASKED;
            let id = match home.create(body).await {
                Ok(made) => {
                    object = Some(made.fields);
                    made.id
                }
                Err(refusal) if E::MARKED || asked_before => {
                    steps::own_or(refusal, self.search(cloud, run)).await?
                }
                Err(refusal) => return Err(refusal),
            };
            run.instance.physical_id = Some(id);
        }
        let described = E::MARKED && request::description(&run.instance.properties).is_some();
        if described && run.progress != RECORDED {
            // The description takes the marker's place, and then only the id leads to the object.
            run.progress = RECORDED.into();
            return Ok(steps::store(format!("the {} to be described", E::COLLECTION.one)));
        }
        let object = match object {
            Some(object) => object,
            None => home.existing(&physical_id(&run.instance)?).await?,
        };
        self.settle(&home, run, object).await
    }

    pub(super) async fn amend(&self, cloud: &Cloud, run: &mut Run) -> Result<Step, Failure> {
        let Some(id) = run.instance.physical_id.clone() else { return Ok(Step::Replace) };
        let home = self.home(cloud, &run.instance).await?;
        let Some(mut object) = home.show(&id).await? else { return Ok(Step::Replace) };
        if run.progress != SENT {
            if object["status"] == "ERROR" {
                return Ok(Step::Replace);
            }
            let body = request::update(&self.entity, &self.schema, cloud, run, &object).await?;
            if !body.is_empty() {
                object = home.update(&id, body.into()).await?;
            }
            run.progress = SENT.into();
        }
        self.settle(&home, run, object).await
    }

    /// Sets what a create cannot carry, and waits for the object to be built.
    async fn settle(&self, home: &Home<'_>, run: &mut Run, object: Value) -> Result<Step, Failure> {
        let (id, properties) = (physical_id(&run.instance)?, &run.instance.properties);
        if let Some(description) = request::description(properties)
            && object[MARKER] == run.marker
        {
            home.update(&id, json!({MARKER: description})).await?;
        }
        let tags = tag_set(value(properties, "tags"));
        if (!tags.is_empty() || run.changes("tags")) && tags != tag_set(&object["tags"]) {
            home.tag(&id, json!(tags)).await?;
        }
        self.entity.complete(home.cloud, run, &object).await?;
        match object["status"].as_str() {
            Some("BUILD") => Ok(steps::wait(run, format!("the {} to be built", E::COLLECTION.one))),
            _ => match bad_status(&object) {
                Some(status) => Err(steps::in_error(status, "Unknown")),
                None => Ok(steps::done(run, self.attributes_of(&object))),
            },
        }
    }

    /// The ids of the objects that this run's create may have made, oldest first.
    pub(super) async fn search(&self, cloud: &Cloud, run: &Run) -> Result<Vec<String>, Failure> {
        let search = async {
            let home = self.home(cloud, &run.instance).await?;
            if E::MARKED {
                let mut objects = home.list([(MARKER, run.marker.as_str())]).await?;
                objects.retain(|object| object[MARKER] == run.marker);
                return Ok(objects);
            }
            let body = request::creation(&self.entity, &self.schema, cloud, run).await?;
            let body = Value::Object(body);
            let owners =
                Vec::from_iter(OWNERS.iter().filter_map(|&it| Some((it, body[it].as_str()?))));
            let mut objects = home.list(owners).await?;
            objects.retain(|object| self.entity.is_like(&body, object));
            Ok(objects)
        };
        Ok(oldest_first(unless_missing(search.await)?.unwrap_or_default(), "created_at"))
    }

    pub(super) fn attributes_of(&self, object: &Value) -> Map {
        let names = self.schema.attributes.iter().map(|attribute| attribute.name);
        let stored = names.filter(|name| !E::LIVE.contains(name));
        stored.map(|name| (name.to_owned(), object[name].clone())).collect()
    }
}

/// The status of an object that is neither sound nor on its way there.
pub(super) fn bad_status(object: &Value) -> Option<&str> {
    object["status"].as_str().filter(|it| !matches!(*it, "ACTIVE" | "DOWN" | "N/A" | "BUILD"))
}
