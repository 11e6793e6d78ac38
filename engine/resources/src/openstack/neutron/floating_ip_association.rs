//! `OS::Neutron::FloatingIPAssociation`.

use async_trait::async_trait;
use serde_json::json;
use settle_template::{Map, Value};

use super::drift::canonical;
use super::floating_ip::{interfaces_serving, is_bound_by_another};
use super::relation::{Relation, share};
use crate::openstack::Cloud;
use crate::openstack::client::Call;
use crate::openstack::client::Service::Network;
use crate::openstack::given::formatted;
use crate::openstack::lookup::{Collection, items, unless_missing};
use crate::openstack::steps::{text, value};
use crate::{Context, Failure, Instance, Property, Run, Schema, Sibling, Siblings};

const ADDRESS: &str = "floatingip_id";

/// The key, in the resource's data, of the ids of the ports that it may have bound, the wanted one
/// last. Their names may since have changed. A stored name.
const PORTS: &str = "ports";

pub(super) struct FloatingIpAssociation;

#[async_trait]
impl Relation for FloatingIpAssociation {
    const WHAT: &'static str = "floating IP association";

    fn schema(&self) -> Schema {
        Schema::new("OS::Neutron::FloatingIPAssociation", "Leads a floating IP to a port.")
            .properties([
                Property::string(ADDRESS).about("The floating IP's id.").required().updatable(),
                Collection::PORTS.property("port_id").about("The port.").required().updatable(),
                formatted("fixed_ip_address", "ip_addr")
                    .about("Which of the port's addresses.")
                    .updatable(),
            ])
    }

    fn hidden_dependencies(&self, me: Sibling<'_>, siblings: &Siblings<'_>) -> Vec<String> {
        interfaces_serving(me, siblings)
    }

    async fn identify(&self, _: &Cloud, instance: &Instance) -> Result<String, Failure> {
        Ok(instance.id.clone())
    }

    /// It takes the place of any association that the address has.
    async fn claim(&self, cloud: &Cloud, instance: &mut Instance, _: bool) -> Result<(), Failure> {
        let mut ports = items(value(&instance.data, PORTS)).to_vec();
        ports.push(port(cloud, &instance.properties).await?.into());
        instance.data.insert(PORTS.to_owned(), ports.into());
        Ok(())
    }

    async fn holds(&self, cloud: &Cloud, instance: &Instance) -> Result<bool, Failure> {
        let address = bound(cloud, &instance.data, &instance.properties).await?;
        let Some(address) = address else { return Ok(false) };
        let fixed = text(&instance.properties, "fixed_ip_address");
        Ok(fixed.is_none_or(|fixed| address["fixed_ip_address"] == canonical(fixed)))
    }

    async fn make(&self, cloud: &Cloud, run: &mut Run) -> Result<(), Failure> {
        let (wanted, data) = (&run.instance.properties, &run.instance.data);
        // A port's address can have only one floating IP of a network.
        let mut unbound = Vec::new();
        for former in run.former_properties.iter().filter(|it| !share(it, wanted, ADDRESS)) {
            unbound.extend(unbind(cloud, data, former).await?.map(|binding| (former, binding)));
        }
        let port = items(value(data, PORTS)).last().cloned();
        let binding =
            json!({"port_id": port, "fixed_ip_address": text(wanted, "fixed_ip_address")});
        if let Err(failure) = set(cloud, wanted, binding).send().await {
            for (former, binding) in unbound {
                drop(set(cloud, former, binding).send().await);
            }
            return Err(failure);
        }
        run.instance.data.insert(PORTS.to_owned(), json!([port]));
        Ok(())
    }

    async fn undo(&self, cloud: &Cloud, run: &Run) -> Result<(), Failure> {
        for properties in run.former_properties.iter().chain([&run.instance.properties]) {
            unbind(cloud, &run.instance.data, properties).await?;
        }
        Ok(())
    }

    async fn is_taken_over(&self, cx: &dyn Context, me: &Instance) -> Result<bool, Failure> {
        is_bound_by_another(cx, me, text(&me.properties, ADDRESS).unwrap_or_default()).await
    }

    fn clashes(&self, held: &Map, wanted: &Map) -> bool {
        share(held, wanted, ADDRESS) || share(held, wanted, "port_id")
    }
}

async fn port(cloud: &Cloud, properties: &Map) -> Result<String, Failure> {
    Collection::PORTS.resolve(cloud, text(properties, "port_id").unwrap_or_default()).await
}

/// The floating IP, if it leads to a port of ours. An adopted association has only the name to go by.
async fn bound(cloud: &Cloud, data: &Map, properties: &Map) -> Result<Option<Value>, Failure> {
    let Some(id) = text(properties, ADDRESS) else { return Ok(None) };
    let Some(address) = Collection::FLOATING_IPS.show(cloud, id).await? else { return Ok(None) };
    let ours = match address["port_id"].as_str() {
        None => false,
        Some(held) if items(value(data, PORTS)).iter().any(|port| port == held) => true,
        Some(held) => unless_missing(port(cloud, properties).await)?.as_deref() == Some(held),
    };
    Ok(ours.then_some(address))
}

/// Answers with the binding that it took away. An address that has been led elsewhere since is no
/// longer ours to take back.
async fn unbind(cloud: &Cloud, data: &Map, properties: &Map) -> Result<Option<Value>, Failure> {
    let Some(it) = bound(cloud, data, properties).await? else { return Ok(None) };
    set(cloud, properties, json!({"port_id": null})).send_if_present().await?;
    Ok(Some(json!({"port_id": it["port_id"], "fixed_ip_address": it["fixed_ip_address"]})))
}

fn set<'a>(cloud: &'a Cloud, properties: &Map, binding: Value) -> Call<'a> {
    let path = Collection::FLOATING_IPS.at(&[text(properties, ADDRESS).unwrap_or_default()]);
    cloud.put(Network, &path).body(json!({"floatingip": binding}))
}
