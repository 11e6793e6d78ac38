//! The cloud as the engine and Heat's own types see it.

use std::any::Any;
use std::collections::BTreeSet;
use std::sync::Arc;

use async_trait::async_trait;
use reqwest::Method;
use serde_json::Value;
use settle_resources::{
    Connection, Context, Failure, Field, Fields, GuestLogin, Result, StoredObject,
};
use settle_template::Map;

use super::lookup::{not_found, pluck};
use super::services::SERVICES;
use super::{Call, Cloud, Collection, Feature, NOVA, SWIFT, StackUsers, ZAQAR};

#[async_trait]
impl Connection for Cloud {
    async fn has(&self, service: &str, collection: &str, id: &str) -> Result<bool> {
        let found = SERVICES.into_iter().find(|it| it.title.eq_ignore_ascii_case(service));
        let service = found.ok_or_else(|| not_found("service", service))?;
        let reply = self.get(service, &[collection, id]).json_if_present().await?;
        Ok(reply
            .is_some_and(|it| Field::from(&it).entries().all(|(_, it)| it["status"] != "DELETED")))
    }

    async fn launch_properties(&self, instance: &str) -> Result<Map> {
        let id = Collection::SERVERS.resolve(self, instance).await?;
        let call = self.get(NOVA, &["servers", &id]).needs(Feature::FLAVOR_ID);
        let server = call.object("server").await?.fields;
        if server["image"]["id"].is_null() {
            return Err(Failure::unsupported(format!("The instance {id} has no image to take")));
        }
        // Nova lists a group once for each port that has it.
        let groups = BTreeSet::from_iter(pluck(server.field("security_groups").list(), "name"));
        let all = [
            ("ImageId", server["image"]["id"].clone()),
            ("InstanceType", server["flavor"]["id"].clone()),
            ("KeyName", server["key_name"].clone()),
            ("SecurityGroups", groups.into_iter().collect()),
        ];
        let given = all.into_iter().filter(|(_, it)| Field::from(it).is_set());
        Ok(given.map(|(key, it)| (key.to_owned(), it)).collect())
    }

    async fn write_object(&self, object: StoredObject<'_>, text: &str) -> Result<()> {
        self.put(SWIFT, &[object.container]).send().await?;
        self.put(SWIFT, &[object.container]).object_name(object.name).text(text).send().await
    }

    async fn stored_signals(&self, url: &str) -> Result<Map> {
        let bodies = super::heat_guests::place(url)?.bodies(self).await?.into_iter();
        let read = |(number, body): (usize, Vec<u8>)| match body.trim_ascii() {
            [] => Some((number.to_string(), Value::Null)),
            body => Some((number.to_string(), serde_json::from_slice(body).ok()?)),
        };
        Ok(bodies.enumerate().filter_map(read).collect())
    }

    async fn delete_object(&self, object: StoredObject<'_>, proof: &str) -> Result<()> {
        let call = |method| Call::new(self, method, SWIFT, &[object.container]);
        let held = call(Method::GET).object_name(object.name).reply_if_present().await?;
        if held.is_some_and(|it| String::from_utf8_lossy(&it.body).contains(proof)) {
            call(Method::DELETE).object_name(object.name).send_if_present().await?;
        }
        if !object.owns_container {
            return Ok(());
        }
        match call(Method::DELETE).send_if_present().await {
            // It has another object.
            Err(failure) if failure.kind == "Conflict" => Ok(()),
            outcome => outcome.map(drop),
        }
    }

    async fn make_guest_user(&self, name: &str, password: &str) -> Result<GuestLogin> {
        StackUsers::get()?.make(name, password).await
    }

    async fn guest_messages(&self, guest: &GuestLogin, queue: &str) -> Result<Map> {
        self.as_guest(guest).await?.read_messages(queue).await
    }

    async fn delete_guest_user(
        &self,
        name: &str,
        guest: Option<&GuestLogin>,
        queue: &str,
    ) -> Result<()> {
        let users = StackUsers::get()?;
        if let Some(guest) = guest {
            match self.as_guest(guest).await?.delete(ZAQAR, &["queues", queue]).send().await {
                // An earlier try has got as far as the user.
                Err(failure) if failure.kind == "AuthorizationFailure" && !failure.transient => {}
                outcome => outcome?,
            }
        }
        users.remove(name).await
    }
}

impl Cloud {
    /// The login of a resource's tree.
    pub async fn of_tree(cx: &dyn Context) -> Result<Arc<Self>> {
        let connection: Arc<dyn Any + Send + Sync> = cx.cloud().await?;
        connection
            .downcast()
            .map_err(|_| Failure::new("Error", "The stack's cloud is no OpenStack"))
    }

    /// Nova's zones, which is what `Fn::GetAZs` gives.
    pub async fn availability_zones(&self) -> Result<Value> {
        let zones = self.get(NOVA, &["os-availability-zone"]).list("availabilityZoneInfo").await?;
        Ok(pluck(&zones, "zoneName").into())
    }
}
