//! `OS::Designate::Zone`.

use async_trait::async_trait;
use reqwest::Method;
use settle_resources::{Claim, Descriptor, Field, Fields, Instance, Property, Result};
use settle_template::Value;

use crate::client::Collection;
use crate::client::lookup::pluck;
use crate::properties::one_of;
use crate::shape::object::{Api, Condition, Hooks, Object};

pub(super) fn resource_type() -> Object {
    let descriptor = Descriptor::new("OS::Designate::Zone", "A domain in the DNS.")
        .properties([
            super::name().about("The domain, with a final dot.").required(),
            super::description(),
            super::ttl(),
            one_of("type", ["PRIMARY", "SECONDARY"])
                .about("Whether its records are kept here, or copied from elsewhere.")
                .default("PRIMARY"),
            Property::string("email").about("Who is responsible for a primary zone.").updatable(),
            Property::list("primaries")
                .about("The servers that a secondary zone is copied from.")
                .alias("masters")
                .unordered()
                .updatable(),
            Property::map("attributes")
                .about("Keys and values by which Designate picks its servers.")
                .any_if_absent(),
        ])
        .attributes([("serial", "The serial number of its records.")]);
    Object::new(Collection::DNS_ZONES, descriptor)
        .rename("primaries", "masters")
        .clear("description", Value::Null)
        .known_by(&["name"])
        .live(["serial"])
        .hooks(Zone)
}

/// All but Designate's own.
async fn record_sets(api: &Api<'_>, zone: &Value) -> Result<Vec<Value>> {
    let path = [zone.field("id").str(), "recordsets"];
    let mut sets = api.call(Method::GET, &path).list("recordsets").await?;
    sets.retain(|it| it["name"] != zone["name"] || !(it["type"] == "SOA" || it["type"] == "NS"));
    Ok(sets)
}

struct Zone;

#[async_trait]
impl Hooks for Zone {
    fn validate(&self, given: Field<'_>) -> Result<()> {
        match given.field("type").str() {
            "PRIMARY" => given.at_least_one(&["email"]),
            "SECONDARY" => given.at_least_one(&["primaries"]),
            _ => Ok(()),
        }
    }

    fn condition(&self, api: &Api<'_>, instance: &Instance, it: &Value) -> Condition {
        super::condition(api, instance, it)
    }

    async fn deleted_with(&self, api: &Api<'_>, id: &str) -> Result<Vec<String>> {
        let Some(zone) = api.get(id).await? else { return Ok(Vec::new()) };
        api.foreign("record set", pluck(&record_sets(api, &zone).await?, "id")).await
    }

    async fn undeclared(&self, api: &Api<'_>, _: &Instance, zone: &Value) -> Result<Vec<Claim>> {
        // A secondary zone's records are those of its primaries.
        if zone["type"] == "SECONDARY" {
            return Ok(Vec::new());
        }
        api.added_parts("record set", &record_sets(api, zone).await?).await
    }
}
