//! Naming the ports and subnets that keep an object from being deleted. They are never touched.

use std::time::Duration;

use settle_resources::{Failure, Fields, Result, Run, Step};
use settle_template::Value;

use crate::client::{Cloud, Collection, NEUTRON};
use crate::shape::object::Api;
use crate::shape::steps::{physical_id, wait};

/// How long a port is given to go by itself, as that of a server being deleted does.
const GRACE: Duration = Duration::from_secs(20);

/// How long a subnet is given that the same operation deletes, and that may have servers to wait for.
const OWN_SUBNET_GRACE: Duration = Duration::from_secs(600);

const MAX_NAMED: usize = 5;

/// The owners of the ports that Neutron deletes along with what they are on.
const NEUTRONS_OWN: [&str; 2] = ["network:dhcp", "network:distributed"];

/// One step of deleting an object that ports may still use.
pub(crate) async fn delete(api: &Api<'_>, run: &mut Run) -> Result<Step> {
    let refusal = match api.delete(run).await {
        Err(refusal) if refusal.kind == "Conflict" => refusal,
        step => return step,
    };
    let (collection, id) = (api.collection(), physical_id(&run.instance)?);
    let ports = ports_using(&api.cloud, collection, &id).await?;
    if ports.is_empty() {
        return Err(refusal);
    }
    let mut named = Vec::from_iter(ports.iter().take(MAX_NAMED).map(describe));
    if ports.len() > MAX_NAMED {
        named.push(format!("{} more", ports.len() - MAX_NAMED));
    }
    let (named, what) = (named.join(", "), collection.one.replace('_', " "));
    if run.elapsed < GRACE {
        return Ok(wait(run, format!("{named} to let go of the {what}")));
    }
    Err(Failure::new(
        "Conflict",
        format!("The {what} {id} is still in use by {named}. Remove that, and delete again"),
    ))
}

/// The same for a network, which waits for its subnets, since Neutron would delete them too.
pub(crate) async fn delete_network(api: &Api<'_>, run: &mut Run) -> Result<Step> {
    let (id, network) =
        (physical_id(&run.instance)?, api.show(&run.instance).await?.unwrap_or_default());
    let subnets = Vec::from_iter(network.field("subnets").texts());
    let Some(first) = subnets.first() else { return delete(api, run).await };
    let is_leaving = api.cx.peers(first).await?.iter().any(|peer| !peer.stays);
    let named = subnets[..subnets.len().min(MAX_NAMED)].join(", ");
    if run.elapsed < if is_leaving { OWN_SUBNET_GRACE } else { GRACE } {
        return Ok(wait(run, format!("the subnet {named} to go")));
    }
    let message = format!(
        "The network {id} still has the subnet {named}, which Neutron would delete with it. Remove \
         that and delete again, or retain the network"
    );
    Err(Failure::new("Conflict", message))
}

pub(crate) async fn ports_using(
    cloud: &Cloud,
    collection: Collection,
    id: &str,
) -> Result<Vec<Value>> {
    type Uses = fn(&Value, &str) -> bool;
    let (field, filter, uses): (_, _, Uses) = match () {
        _ if collection == Collection::NETWORKS => {
            ("network_id", id.to_owned(), |port, id| port["network_id"] == id)
        }
        _ if collection == Collection::ROUTERS => ("device_id", id.to_owned(), |port, id| {
            port["device_id"] == id && port["device_owner"] != "network:router_gateway"
        }),
        _ if collection == Collection::SECURITY_GROUPS => {
            ("security_groups", id.to_owned(), |port, id| {
                port.field("security_groups").list().iter().any(|group| group == id)
            })
        }
        _ if collection == Collection::SUBNETS => {
            ("fixed_ips", format!("subnet_id={id}"), |port, id| {
                port.field("fixed_ips").list().iter().any(|address| address["subnet_id"] == id)
            })
        }
        _ => return Ok(Vec::new()),
    };
    let call = cloud.get(NEUTRON, Collection::PORTS.path).query(field, &filter);
    let mut ports = call.list(Collection::PORTS.many).await?;
    ports.retain(|port| {
        uses(port, id) && !NEUTRONS_OWN.iter().any(|own| port["device_owner"] == *own)
    });
    ports.sort_by(|a, b| a["id"].as_str().cmp(&b["id"].as_str()));
    Ok(ports)
}

fn describe(port: &Value) -> String {
    let text = |field: &str| port[field].as_str().filter(|text| !text.is_empty());
    let name = text("name").map(|name| format!(" {name:?}")).unwrap_or_default();
    let device = text("device_id").map(|id| format!(" of device {id}")).unwrap_or_default();
    format!("port {}{name}{device}", text("id").unwrap_or_default())
}
