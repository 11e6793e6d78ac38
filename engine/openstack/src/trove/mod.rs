//! Trove's types, and what they share.

mod cluster;
mod contents;
mod instance;

use std::sync::Arc;

use reqwest::Method;
use serde_json::json;
use settle_resources::{
    Failure, Field, Fields, Property, Provider, Result, Run, Sibling, Siblings, Step,
};
use settle_template::{Constraint, Value};

use crate::address;
use crate::client::{Cloud, Collection};
use crate::nova;
use crate::properties::{bounded, formatted};
use crate::shape::dependencies::subnets_of;
use crate::shape::object::Api;
use crate::shape::ownership;
use crate::shape::steps::{has_lasted, note, noted, physical_id, wait};

/// A note that Trove has accepted the delete.
const DELETING: &str = "deleting";
/// How long an error from before a delete may still show.
const STATUS_LAG: std::time::Duration = std::time::Duration::from_secs(60);

pub(super) fn types() -> Vec<Arc<dyn Provider>> {
    vec![cluster::resource_type().into(), instance::resource_type().into()]
}

fn short(property: Property) -> Property {
    property.constraint(Constraint::length(None, Some(255)))
}

fn datastore() -> [Property; 2] {
    [
        Property::string("datastore_type").about("The kind of database, such as mysql."),
        Property::string("datastore_version").about("Its version."),
    ]
    .map(short)
}

fn volume_size(name: &'static str) -> Property {
    bounded(name, 1, 150).about("The size of its volume, in GiB.").required()
}

fn networks() -> Property {
    let keys = [
        Collection::NETWORKS.property("network").about("The network."),
        formatted("fixed_ip", "ip_addr").about("Its address there."),
        // Trove makes its ports itself, and refuses one that exists.
        Property::string("port").unsupported(),
    ];
    Property::list_of_maps("networks", keys).about("Where it is reached.").default(json!([]))
}

/// Trove refuses a subnet that has no router.
fn dependencies(me: Sibling<'_>, path: &[&str], siblings: &Siblings<'_>) -> Vec<String> {
    [subnets_of(me, path, siblings), nova::routes(siblings)].concat()
}

fn validate_networks(given: Field<'_>) -> Result<()> {
    given.field("networks").items().iter().try_for_each(|it| it.at_least_one(&["network"]))
}

/// `networks` in Trove's terms, which for an address include its subnet.
async fn nics(cloud: &Cloud, networks: Field<'_>) -> Result<Value> {
    let mut nics = Vec::new();
    for item in networks.list() {
        let network = Collection::NETWORKS.resolve(cloud, item.field("network").str()).await?;
        let mut nic = json!({"network_id": network});
        if let Ok(ip) = item.field("fixed_ip").str().parse() {
            let subnets = Collection::SUBNETS.having(cloud, "network_id", &network).await?;
            let subnet = subnets.iter().find(|it| address::contains(it.field("cidr").str(), ip));
            let subnet = subnet.ok_or_else(|| {
                Failure::invalid(format!("no subnet of the network {network} has {ip}"))
            })?;
            (nic["subnet_id"], nic["ip_address"]) = (subnet["id"].clone(), ip.to_string().into());
        }
        nics.push(nic);
    }
    Ok(nics.into())
}

/// What a delete can tell from an object.
enum Readiness {
    Idle,
    /// Trove takes no delete now, or has one.
    Busy,
    Failed(Failure),
}

/// One step of a delete. Trove's statuses do not tell a delete from a stop, so it is sent once, and
/// then the object is waited for.
async fn delete(api: &Api<'_>, run: &mut Run, of: impl Fn(&Value) -> Readiness) -> Result<Step> {
    let (id, what) = (physical_id(&run.instance)?, api.collection().one);
    let Some(object) = api.get(&id).await? else { return Ok(Step::Done) };
    if ownership::is_unproven(&run.instance) {
        return Err(ownership::refusal(what, &id));
    }
    match of(&object) {
        Readiness::Busy => {}
        _ if !noted(run, DELETING) => {
            api.call(Method::DELETE, &[&id]).send_if_present().await?;
            note(run, DELETING);
        }
        Readiness::Failed(failure) if has_lasted(run, DELETING, STATUS_LAG) => return Err(failure),
        _ => {}
    }
    Ok(wait(run, format!("the {what} to go")))
}
