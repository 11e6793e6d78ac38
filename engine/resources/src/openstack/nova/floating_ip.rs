//! `OS::Nova::FloatingIP` and `OS::Nova::FloatingIPAssociation`, which date from before Neutron and
//! are now made there.

use std::net::Ipv4Addr;

use async_trait::async_trait;
use serde_json::json;
use settle_template::{Map, Value};

use crate::openstack::Cloud;
use crate::openstack::client::Service::{self, Compute, Network};
use crate::openstack::compare::fields;
use crate::openstack::lifecycle::{Bond, Object};
use crate::openstack::lookup::{Collection, items, oldest_first, texts};
use crate::openstack::neutron::is_bound_by_another;
use crate::openstack::steps::text;
use crate::{Context, Failure, Held, Instance, Property, Run, Schema, Sibling, Siblings, Step};

pub(super) struct FloatingIp;

#[async_trait]
impl Object for FloatingIp {
    const COLLECTION: Collection = Collection::FLOATING_IPS;
    const MARKED: bool = true;

    fn schema(&self) -> Schema {
        Schema::new("OS::Nova::FloatingIP", "An outside address. Prefer OS::Neutron::FloatingIP.")
            .properties([Collection::NETWORKS
                .property("pool")
                .about("The network to take it from; else the only external one.")
                .any_if_absent()])
            .attributes([("ip", "The address."), ("pool", "The id of its network.")])
    }

    async fn make(&self, cloud: &Cloud, run: &mut Run) -> Result<String, Failure> {
        let network = match text(&run.instance.properties, "pool") {
            Some(pool) => Collection::NETWORKS.resolve(cloud, pool).await?,
            None => only_external_network(cloud).await?,
        };
        let body =
            json!({"floatingip": {"floating_network_id": network, "description": run.marker}});
        Ok(cloud.post(Network, Self::COLLECTION.path).body(body).object("floatingip").await?.id)
    }

    async fn candidates(&self, cloud: &Cloud, run: &Run) -> Result<Vec<String>, Failure> {
        let marked = Self::COLLECTION.having(cloud, "description", &run.marker).await?;
        Ok(oldest_first(marked, "created_at"))
    }

    async fn fixed(
        &self,
        _: &Cloud,
        address: &Value,
        _: &mut Held,
        _: &Map,
    ) -> Result<Map, Failure> {
        Ok(fields([("pool", &address["floating_network_id"])]))
    }

    fn attribute(&self, address: &Value, name: &str) -> Value {
        address[if name == "ip" { "floating_ip_address" } else { "floating_network_id" }].clone()
    }
}

async fn only_external_network(cloud: &Cloud) -> Result<String, Failure> {
    let call = cloud.get(Network, &["networks"]).query("router:external", "true");
    match texts(&call.list("networks").await?, "id")[..] {
        [id] => Ok(id.to_owned()),
        ref ids => {
            let message = format!("There are {} external networks; give a pool", ids.len());
            Err(Failure::new("Error", message))
        }
    }
}

pub(super) struct Association;

#[async_trait]
impl Bond for Association {
    const SERVICE: Service = Network;
    const SUBJECT: &'static str = "floating_ip";
    const NOUN: &'static str = "association";
    const PART: bool = true;

    fn schema(&self) -> Schema {
        let about = "Leads a floating IP to a server. Prefer OS::Neutron::FloatingIPAssociation.";
        Schema::new("OS::Nova::FloatingIPAssociation", about).properties([
            Property::string("floating_ip").about("The floating IP's id.").required().updatable(),
            Property::string("server_id")
                .about("The id of the server, whose first IPv4 address it leads to.")
                .required()
                .updatable(),
        ])
    }

    fn hidden_dependencies(&self, _: Sibling<'_>, siblings: &Siblings<'_>) -> Vec<String> {
        routes(siblings)
    }

    /// The cloud gives it no id, so it keeps the first that it had, also through an adoption.
    async fn id(&self, _: &Cloud, instance: &Instance) -> Result<String, Failure> {
        Ok(instance.physical_id.as_ref().unwrap_or(&instance.id).clone())
    }

    async fn show(&self, cloud: &Cloud, properties: &Map) -> Result<Option<Value>, Failure> {
        let Some(id) = text(properties, "floating_ip") else { return Ok(None) };
        let Some(address) = Collection::FLOATING_IPS.show(cloud, id).await? else {
            return Ok(None);
        };
        let Some(port) = address["port_id"].as_str() else { return Ok(None) };
        let port = Collection::PORTS.show(cloud, port).await?.unwrap_or_default();
        // A port that is between two servers still has the address that we gave it.
        let device = port["device_id"].as_str().filter(|device| !device.is_empty());
        Ok(device.is_none_or(|it| Some(it) == text(properties, "server_id")).then_some(address))
    }

    async fn is_taken_over(&self, cx: &dyn Context, me: &Instance) -> Result<bool, Failure> {
        is_bound_by_another(cx, me, text(&me.properties, Self::SUBJECT).unwrap_or_default()).await
    }

    async fn tie(&self, cloud: &Cloud, run: &mut Run) -> Result<Step, Failure> {
        let given = |key| text(&run.instance.properties, key).unwrap_or_default();
        let call = cloud.get(Compute, &["servers", given("server_id"), "os-interface"]);
        let cards = call.list("interfaceAttachments").await?;
        let binding = cards.iter().find_map(|card| {
            let mut addresses = texts(items(&card["fixed_ips"]), "ip_address").into_iter();
            let address = addresses.find(|address| address.parse::<Ipv4Addr>().is_ok())?;
            Some(json!({"port_id": card["port_id"], "fixed_ip_address": address}))
        });
        let binding = binding.ok_or_else(|| {
            let message = format!("The server {} has no IPv4 address", given("server_id"));
            Failure::new("InterfaceNotFound", message)
        })?;
        let call = cloud.put(Network, &["floatingips", given("floating_ip")]);
        call.body(json!({"floatingip": binding})).send().await.map(|()| Step::Done)
    }

    async fn untie(&self, cloud: &Cloud, _: &mut Run, held: &Map) -> Result<Step, Failure> {
        if let Some(id) = self.show(cloud, held).await?.as_ref().and_then(|it| it["id"].as_str()) {
            let call = cloud.put(Network, &["floatingips", id]);
            call.body(json!({"floatingip": {"port_id": null}})).send_if_present().await?;
        }
        Ok(Step::Done)
    }
}

/// What may be part of the route from outside to a server. Neutron refuses to bind a floating IP
/// before the route is whole, and to take it apart after.
pub(super) fn routes(siblings: &Siblings<'_>) -> Vec<String> {
    let kinds = ["OS::Neutron::RouterInterface", "OS::Neutron::RouterGateway"];
    kinds.into_iter().flat_map(|kind| siblings.of(kind)).map(|it| it.name().to_owned()).collect()
}
