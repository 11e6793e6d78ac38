//! What a port claims, and how it makes way.
//!
//! It gives up an address and lives on. Only an administrator can change a MAC address, so for that
//! it is deleted.

use serde_json::json;
use settle_resources::{Claim, Fields, Goal, Instance, Result, Run, Step};
use settle_template::{Map, Value};

use super::{addresses, routing};
use crate::claims::{self, id_if_known};
use crate::client::lookup::pluck;
use crate::client::{Cloud, Collection};
use crate::shape::object::Api;
use crate::shape::steps::store;

/// The key, in the resource's data, of the addresses that it had before it gave any up. A stored name.
const RELEASED: &str = "released_fixed_ips";

pub(super) fn claims(instance: &Instance) -> Vec<Claim> {
    let network = instance.property("network").str();
    let mut all = Vec::from_iter(instance.physical_id.as_deref().map(claims::addresses_of));
    for entry in instance.property("fixed_ips").list() {
        let scopes = [network, entry.field("subnet").str()].into_iter().filter(|it| !it.is_empty());
        all.extend(
            scopes.filter_map(|scope| claims::address(scope, entry.field("ip_address").str())),
        );
    }
    all.extend(
        instance
            .property("mac_address")
            .text()
            .map(|it| claims::mac_address(network, it).inseparable()),
    );
    all.into_iter().map(Claim::identifying).collect()
}

/// Whoever has come by one of its new addresses without asking for it.
pub(super) async fn needs(cloud: &Cloud, run: &Run) -> Result<Vec<Claim>> {
    let mut needs = Vec::new();
    let wanted = pluck(run.property("fixed_ips").list(), "ip_address");
    if !wanted.is_empty()
        && let Some(network) =
            id_if_known(cloud, Collection::NETWORKS, run.property("network").str()).await?
    {
        for address in wanted {
            needs.extend(
                addresses::holders(cloud, &network, address, run.instance.physical_id.as_deref())
                    .await?,
            );
        }
    }
    Ok(needs)
}

pub(super) async fn blockers(api: &Api<'_>, run: &Run, goal: Goal) -> Result<Vec<Claim>> {
    let readdresses =
        goal == Goal::Converge && (run.changes("fixed_ips") || run.changes("no_fixed_ips"));
    let is_unplugged = match goal {
        Goal::Converge => run.changes("binding:vnic_type"),
        Goal::Release => api.is_deleted_by(run),
        Goal::Delete => false,
    };
    let matters = readdresses || is_unplugged || (goal == Goal::Release && !run.claims.is_empty());
    let Some(port) = (if matters { api.show(&run.instance).await? } else { None }) else {
        return Ok(Vec::new());
    };
    let asked = asked(&api.cloud, &run.instance.properties).await?;
    let kept = addresses::of(&keep_addresses(&asked, &port).into());
    let is_lost = |address| match goal {
        Goal::Converge if asked.is_empty() => run.property("no_fixed_ips").is_set(),
        Goal::Converge => readdresses && !kept.contains(&address),
        _ => is_unplugged || addresses::is_asked_for(run, address),
    };
    let id = port.field("id").str();
    let mut all = routing::bindings(&api.cloud, ("port_id", id), is_lost).await?;
    all.extend(
        (is_unplugged && port.field("device_owner").str().starts_with("compute:"))
            .then(|| claims::port(id)),
    );
    Ok(all)
}

pub(super) async fn release(api: &Api<'_>, run: &mut Run) -> Result<Step> {
    let Some(port) = api.show(&run.instance).await? else { return Ok(Step::Done) };
    if !run.instance.data.contains_key(RELEASED) {
        // A step of its own, so that the addresses are stored before they are lost.
        run.instance.data.insert(RELEASED.to_owned(), port["fixed_ips"].clone());
        return Ok(store("the port to give up its addresses"));
    }
    match api.is_deleted_by(run) {
        true => api.delete(run).await,
        false => addresses::give_up(&api.cloud, run, &port).await.map(|()| Step::Done),
    }
}

pub(super) async fn reclaim(api: &Api<'_>, run: &mut Run, port: &Value) -> Result<Step> {
    let former = run.instance.data.get(RELEASED).unwrap_or(&port["fixed_ips"]);
    if run.property("no_fixed_ips").is_set() {
        addresses::set(&api.cloud, port, Vec::new()).await?;
    } else {
        addresses::restore(
            api.cx,
            &api.cloud,
            port,
            &asked(&api.cloud, &run.instance.properties).await?,
            former,
        )
        .await?;
    }
    run.instance.data.remove(RELEASED);
    Ok(Step::Done)
}

/// The `fixed_ips` that properties ask for, in Neutron's terms.
async fn asked(cloud: &Cloud, properties: &Map) -> Result<Vec<Value>> {
    let mut entries = Vec::new();
    for given in properties.field("fixed_ips").list() {
        let mut entry = json!({});
        if let Some(name) = given.field("subnet").text() {
            entry["subnet_id"] = id_if_known(cloud, Collection::SUBNETS, name)
                .await?
                .as_deref()
                .unwrap_or(name)
                .into();
        }
        if let Some(address) = given.field("ip_address").text() {
            entry["ip_address"] = address.into();
        }
        entries.push(entry);
    }
    Ok(entries)
}

/// Names, in each entry that gives only a subnet, an address that the port has there. Neutron would
/// keep that anyway, but refuses a list that does not name the address under a floating IP.
pub(super) fn keep_addresses(entries: &[Value], port: &Value) -> Vec<Value> {
    let (mut entries, named) = (entries.to_vec(), addresses::of(&entries.into()));
    let mut spare = port.field("fixed_ips").list().to_vec();
    spare.retain(|it| {
        it.field("ip_address").str().parse().is_ok_and(|address| !named.contains(&address))
    });
    for entry in entries.iter_mut().filter(|entry| entry["ip_address"].is_null()) {
        if let Some(place) = spare.iter().position(|it| it["subnet_id"] == entry["subnet_id"]) {
            *entry = spare.remove(place);
        }
    }
    entries
}
