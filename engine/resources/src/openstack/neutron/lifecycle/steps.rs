//! Creating, updating and finding an object.

use serde_json::json;
use settle_template::{Map, Value};

use super::home::Home;
use super::{Lifecycle, PARENT};
use crate::openstack::lookup::{oldest_first, unless_missing};
use crate::openstack::neutron::entity::Entity;
use crate::openstack::neutron::request;
use crate::openstack::steps::{self, physical_id, tag_set, value};
use crate::openstack::{Cloud, ownership, takeover};
use crate::schema::is_empty;
use crate::{Context, Failure, Run, Step};

/// The progress of a create without a marker, before its call.
const BEGUN: &str = "begun";
/// The progress of a create whose call may have had its effect.
const ASKED: &str = "asked";
/// The progress of a create whose id is stored.
const RECORDED: &str = "recorded";
/// The progress of an update that has sent its changes.
const SENT: &str = "sent";

/// The fields that narrow the search for an object without a marker.
const OWNERS: [&str; 1] = ["security_group_id"];

impl<E: Entity> Lifecycle<E> {
    pub(super) async fn make(
        &self,
        cx: &dyn Context,
        cloud: &Cloud,
        run: &mut Run,
    ) -> Result<Step, Failure> {
        let home = self.home(cloud, &run.instance).await?;
        if !home.parent.is_empty() {
            run.instance.data.insert(PARENT.to_owned(), json!(home.parent));
        }
        let (marker, what, mut object) = (self.entity.marker(run), E::COLLECTION.one, None);
        if run.instance.physical_id.is_none() {
            if marker.is_none() && run.progress.is_null() {
                run.progress = BEGUN.into();
                return Ok(steps::store(format!("the {what} to be made")));
            }
            let mut body = request::creation(&self.entity, &self.schema, cloud, run).await?;
            body.extend(marker.clone().map(|(field, marker)| (field.to_owned(), marker)));
            let asked_before = std::mem::replace(&mut run.progress, ASKED.into()) == ASKED;
            let (id, is_proven) = match home.create(body.clone()).await {
                Ok(made) => {
                    object = Some(made.fields);
                    (made.id, true)
                }
                Err(refusal) => match self.inherit(cx, cloud, body, &refusal).await? {
                    Some(id) => (id, true),
                    None if marker.is_none() && !asked_before => return Err(refusal),
                    None => (steps::own_or(refusal, self.search(cloud, run)).await?, false),
                },
            };
            run.instance.physical_id = Some(id);
            if is_proven && marker.is_none() {
                run.progress = RECORDED.into();
            }
        }
        if marker.is_none() && (run.progress == BEGUN || run.progress == ASKED) {
            ownership::mark_unproven(&mut run.instance);
        }
        if self.entity.after_marker(&run.instance.properties).is_some() && run.progress != RECORDED
        {
            // That takes the marker's place, and then only the id leads to the object.
            run.progress = RECORDED.into();
            return Ok(steps::store(format!("the {what} to be described")));
        }
        let object = match object {
            Some(object) => object,
            None => home.existing(&physical_id(&run.instance)?).await?,
        };
        self.settle(cx, &home, run, object).await
    }

    async fn inherit(
        &self,
        cx: &dyn Context,
        cloud: &Cloud,
        body: Map,
        refusal: &Failure,
    ) -> Result<Option<String>, Failure> {
        match refusal.kind == "Conflict" {
            true => self.entity.inherit(cx, cloud, &body.into()).await,
            false => Ok(None),
        }
    }

    pub(super) async fn amend(
        &self,
        cx: &dyn Context,
        cloud: &Cloud,
        run: &mut Run,
    ) -> Result<Step, Failure> {
        let Some(id) = run.instance.physical_id.clone() else { return Ok(Step::Replace) };
        let home = self.home(cloud, &run.instance).await?;
        let Some(mut object) = home.show(&id).await? else { return Ok(Step::Replace) };
        if run.progress != SENT {
            if let Some(status) = bad_status(&object) {
                let cause = steps::in_error(status, "Unknown");
                return Err(steps::kept_in_error(E::COLLECTION.one, &run.instance, cause));
            }
            let mut body = request::update(&self.entity, &self.schema, cloud, run, &object).await?;
            let (shared, parts) = E::SHARED_WITH;
            for &part in parts {
                let clears =
                    shared.first().and_then(|field| body.get(*field)).is_some_and(is_empty);
                if clears && takeover::is_declared(cx, part, &id).await? {
                    body.retain(|field, _| !shared.contains(&field.as_str()));
                }
            }
            if !body.is_empty() {
                object = home.update(&id, body.into()).await?;
            }
            run.progress = SENT.into();
        }
        self.settle(cx, &home, run, object).await
    }

    /// Sets what a create cannot carry, and waits for the object to be built.
    async fn settle(
        &self,
        cx: &dyn Context,
        home: &Home<'_>,
        run: &mut Run,
        object: Value,
    ) -> Result<Step, Failure> {
        let (id, properties) = (physical_id(&run.instance)?, &run.instance.properties);
        if let Some(((field, marker), wanted)) =
            self.entity.marker(run).zip(self.entity.after_marker(properties))
            && object[field] == marker
        {
            home.update(&id, json!({field: wanted})).await?;
        }
        let tags = tag_set(value(properties, "tags"));
        if (!tags.is_empty() || run.changes("tags")) && tags != tag_set(&object["tags"]) {
            home.tag(&id, json!(tags)).await?;
        }
        self.entity.complete(cx, home.cloud, run, &object).await?;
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
            if let Some((field, marker)) = self.entity.marker(run) {
                let mut objects = home.list(marker.as_str().map(|text| (field, text))).await?;
                objects.retain(|object| object[field] == marker);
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
