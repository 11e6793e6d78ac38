//! `OS::Designate::RecordSet`.

use async_trait::async_trait;
use settle_resources::{Descriptor, Existing, Fields, Instance, Property, Result, Run};
use settle_template::{Map, Value};

use crate::client::{Collection, DESIGNATE};
use crate::properties::one_of;
use crate::shape::compare::as_wanted;
use crate::shape::object::{Api, Condition, Created, Hooks, Object};
use crate::shape::steps::{generated_name, vanished};

const TYPES: [&str; 14] = [
    "A", "AAAA", "CNAME", "MX", "SRV", "TXT", "SPF", "NS", "PTR", "SSHFP", "SOA", "CAA", "CERT",
    "NAPTR",
];
const MAX_LABEL_CHARS: usize = 63;

pub(super) fn resource_type() -> Object {
    let about = "The records of one name and type in a zone.";
    let descriptor = Descriptor::new("OS::Designate::RecordSet", about).properties([
        Collection::DNS_ZONES.property("zone").about("Its zone.").required(),
        super::name().about("Its name: whole, with a final dot, or else within the zone."),
        one_of("type", TYPES).about("The type of its records.").required(),
        Property::list("records").about("Its records.").required().unordered().updatable(),
        super::ttl(),
        super::description(),
    ]);
    Object::new(Collection::new(DESIGNATE, &["recordsets"], "recordset", "recordsets"), descriptor)
        .child_of("zone", Collection::DNS_ZONES)
        .clear("ttl", Value::Null)
        .clear("description", Value::Null)
        .exclusive(&["zone", "name", "type"])
        .hooks(RecordSet)
}

fn whole_name(name: &str, zone: &str) -> String {
    if name.ends_with('.') { name.to_owned() } else { format!("{name}.{zone}") }
}

struct RecordSet;

#[async_trait]
impl Hooks for RecordSet {
    async fn create(&self, api: &Api<'_>, run: &Run) -> Result<Created> {
        let id = api.parent.last().map_or("", String::as_str);
        let zone = Collection::DNS_ZONES
            .show(&api.cloud, id)
            .await?
            .ok_or_else(|| vanished("zone", id))?;
        let name = run
            .property("name")
            .text()
            .map_or_else(|| generated_name(run, MAX_LABEL_CHARS), str::to_owned);
        let mut body = api.creation(run).await?;
        body.insert("name".to_owned(), whole_name(&name, zone.field("name").str()).into());
        api.post(run, body).await
    }

    fn condition(&self, api: &Api<'_>, instance: &Instance, it: &Value) -> Condition {
        super::condition(api, instance, it)
    }

    /// A name within the zone is the same as the whole one.
    async fn actual(&self, _: &Api<'_>, _: &mut Existing, it: &Value, wanted: &Map) -> Result<Map> {
        let whole = whole_name(wanted.field("name").str(), it.field("zone_name").str());
        let is_same = whole.eq_ignore_ascii_case(it.field("name").str());
        Ok(if is_same { as_wanted(wanted, &["name"]) } else { Map::new() })
    }
}
