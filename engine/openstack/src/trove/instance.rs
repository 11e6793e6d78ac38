//! `OS::Trove::Instance`. Its name holds the marker until its id is stored.

use async_trait::async_trait;
use serde_json::json;
use settle_resources::{
    Claim, Descriptor, Existing, Failure, Field, Fields, Finding, Instance, Property, Result, Run,
    SecretFlow, Step,
};
use settle_template::{Map, Value, python};

use super::{Readiness, contents};
use crate::claims;
use crate::client::{Collection, TROVE};
use crate::properties;
use crate::shape::compare::fields;
use crate::shape::object::{Api, Condition, Created, Hooks, Object};
use crate::shape::steps::{has_lasted, is_due, name, note, noted, physical_id, wait};

const INSTANCES: Collection = Collection::new(TROVE, &["instances"], "instance", "instances");
/// How long an instance may look idle and unchanged after a resize that Trove has accepted.
const TO_BEGIN: std::time::Duration = std::time::Duration::from_secs(60);

pub(super) fn resource_type() -> Object {
    let descriptor = Descriptor::new("OS::Trove::Instance", "A database server.")
        .properties([
            super::short(properties::name()),
            Collection::FLAVORS.property("flavor").about("Its flavor.").required().updatable(),
            super::volume_size("size").updatable(),
            super::networks(),
            Property::string("availability_zone").about("Its zone.").any_if_absent(),
            Property::string("restore_point")
                .about("The id of a backup to fill it from.")
                .any_if_absent(),
            Property::string("replica_of").about("The id of the instance that it follows."),
            Property::integer("replica_count")
                .about("Only 1. For more replicas, put it in a group.")
                .implied(1),
        ])
        .properties(super::datastore().map(Property::any_if_absent))
        .properties(contents::properties())
        .attributes([
            ("hostname", "Its name in DNS, or else its address."),
            ("href", "Where Trove serves it."),
        ])
        .secrets(SecretFlow::makes(["show.password"]).password("users.password"))
        .depends_on(|me, siblings| {
            super::dependencies(me, &["networks", "*", "network"], siblings)
        });
    Object::new(INSTANCES, descriptor).marked_in("name").hooks(Database)
}

async fn flavor(api: &Api<'_>, given: &Instance) -> Result<String> {
    Collection::FLAVORS.resolve(&api.cloud, given.property("flavor").str()).await
}

struct Database;

#[async_trait]
impl Hooks for Database {
    fn validate(&self, given: Field<'_>) -> Result<()> {
        if given.field("replica_count").count().is_some_and(|count| count > 1) {
            return Err(Failure::unsupported(
                "replica_count above 1 is not supported, since a resource has one object; put the \
                 replica in an OS::Heat::ResourceGroup",
            ));
        }
        if given.field("datastore_version").is_set() && given.field("datastore_type").is_unset() {
            return Err(Failure::invalid("datastore_version needs datastore_type"));
        }
        given.not_both("replica_of", "databases")?;
        super::validate_networks(given)?;
        contents::validate(given)
    }

    async fn create(&self, api: &Api<'_>, run: &Run) -> Result<Created> {
        let given = |key| run.property(key);
        // A replica starts as its source is, and is resized afterwards.
        let mut body = match given("replica_of").text() {
            Some(source) => json!({"replica_of": source}),
            None => json!({
                "flavorRef": flavor(api, &run.instance).await?,
                "volume": {"size": given("size").value()},
                "databases": given("databases").value(),
                "users": Vec::from_iter(given("users").list().iter().map(contents::user)),
            }),
        };
        for (key, field) in [("datastore_type", "type"), ("datastore_version", "version")] {
            if given(key).is_set() && given("replica_of").is_unset() {
                body["datastore"][field] = given(key).value().clone();
            }
        }
        if given("networks").is_set() {
            body["nics"] = super::nics(&api.cloud, given("networks")).await?;
        }
        if let Some(backup) = given("restore_point").text() {
            body["restorePoint"]["backupRef"] = backup.into();
        }
        if let Some(zone) = given("availability_zone").text() {
            body["availability_zone"] = zone.into();
        }
        api.post(run, body).await
    }

    async fn actual(&self, _: &Api<'_>, _: &mut Existing, it: &Value, _: &Map) -> Result<Map> {
        let datastore = &it["datastore"];
        Ok(fields([
            ("datastore_type", &datastore["type"]),
            ("datastore_version", &datastore["version"]),
        ]))
    }

    async fn preview(&self, api: &Api<'_>, run: &Run, it: &Value) -> Result<Finding> {
        api.refuse_if_in_error(run, it)?;
        let sizes = run.property("size").count().zip(it["volume"]["size"].as_u64());
        if let Some((wanted, held)) = sizes.filter(|it| it.0 < it.1 && run.changes("size")) {
            return Err(Failure::unsupported(format!(
                "Trove cannot shrink a volume from {held} to {wanted} GiB"
            )));
        }
        contents::preview(run)
    }

    async fn change(&self, _: &Api<'_>, _: &Run, _: &Value) -> Result<Value> {
        Ok(Value::Null)
    }

    /// Trove takes one change at a time.
    async fn configure(&self, api: &Api<'_>, run: &mut Run, it: &mut Value) -> Result<Step> {
        if self.condition(api, &run.instance, it) != Condition::Ready {
            return Ok(Step::Done);
        }
        let id = physical_id(&run.instance)?;
        if run.changes("name") && it["name"] != name(run) {
            api.put(&id, json!({"name": name(run)})).await?;
        }
        let (flavor, size) = (flavor(api, &run.instance).await?, run.property("size").count());
        let (what, resize) =
            if is_due(run, "flavor") && python::to_text(&it["flavor"]["id"]) != flavor {
                ("flavor", json!({"flavorRef": flavor}))
            } else if is_due(run, "size")
                && it["volume"]["size"].as_u64().is_some_and(|it| Some(it) < size)
            {
                ("size", json!({"volume": {"size": size}}))
            } else {
                return contents::update(api, run, &id).await.map(|()| Step::Done);
            };
        if !noted(run, what) {
            api.act(&id, json!({"resize": resize})).await?;
            note(run, what);
        } else if has_lasted(run, what, TO_BEGIN) {
            return Err(Failure::new(
                "Error",
                format!("Trove has not changed the instance's {what}"),
            ));
        }
        Ok(wait(run, format!("Trove to change the instance's {what}")))
    }

    async fn delete(&self, api: &Api<'_>, run: &mut Run) -> Result<Step> {
        let readiness = |it: &Value| match api.status(it) {
            "BUILD" | "NEW" => Readiness::Busy,
            "ERROR" | "FAILED" => Readiness::Failed(api.in_error(it)),
            _ => Readiness::Idle,
        };
        super::delete(api, run, readiness).await
    }

    async fn drift(&self, api: &Api<'_>, me: &Instance, it: &Value) -> Result<Map> {
        let mut actual = json!({"flavor": python::to_text(&it["flavor"]["id"])});
        if me.property("name").is_set() {
            actual["name"] = it["name"].clone();
        }
        if let Some(size) = it["volume"].get("size") {
            actual["size"] = size.clone();
        }
        let mut drift = api.drift_from(me, actual).await?;
        if self.condition(api, me, it) == Condition::Ready {
            drift.extend(contents::drift(api, me).await?);
        }
        Ok(drift)
    }

    fn claims(&self, instance: &Instance) -> Vec<Claim> {
        let address =
            |it: &Value| claims::address(it.field("network").str(), it.field("fixed_ip").str());
        instance
            .property("networks")
            .list()
            .iter()
            .filter_map(address)
            .map(Claim::inseparable)
            .collect()
    }

    async fn attribute(&self, _: &Api<'_>, it: &Value, name: &str) -> Result<Value> {
        let own = it.field("links").list().iter().find(|link| link["rel"] == "self");
        Ok(match name {
            "href" => own.map(|link| link["href"].clone()).into(),
            _ => it.get("hostname").unwrap_or(&it["ip"][0]).clone(),
        })
    }
}
