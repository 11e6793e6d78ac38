//! `OS::Nova::FloatingIP` and `OS::Nova::FloatingIPAssociation`, which date from before Neutron and
//! are now made there.

use std::net::Ipv4Addr;
use std::sync::Arc;

use async_trait::async_trait;
use serde_json::json;
use settle_resources::{
    Claim, Context, Descriptor, Failure, Fields, Instance, Property, Provider, Result, Run,
    Siblings, Step,
};
use settle_template::{Map, Value};

use crate::claims;
use crate::client::lookup::pluck;
use crate::client::{Cloud, Collection, NEUTRON, NOVA};
use crate::neutron::routing::{self, Floating};
use crate::neutron::{floating_ip_condition, is_bound_by_another};
use crate::shape::link::{Link, link};
use crate::shape::object::{Api, Condition, Created, Hooks, Object};

pub(super) fn resource_type() -> Object {
    let descriptor = Descriptor::new(
        "OS::Nova::FloatingIP",
        "An outside address. Prefer OS::Neutron::FloatingIP.",
    )
    .properties([Collection::NETWORKS
        .property("pool")
        .about("The network to take it from; else the only external one.")
        .any_if_absent()])
    .attributes([("ip", "The address."), ("pool", "The id of its network.")]);
    Object::new(Collection::FLOATING_IPS, descriptor)
        .rename("pool", "floating_network_id")
        .hooks(FloatingIp)
}

struct FloatingIp;

#[async_trait]
impl Hooks for FloatingIp {
    async fn create(&self, api: &Api<'_>, run: &Run) -> Result<Created> {
        let network = match run.property("pool").text() {
            Some(pool) => Collection::NETWORKS.resolve(&api.cloud, pool).await?,
            None => only_external_network(&api.cloud).await?,
        };
        api.post(run, json!({"floating_network_id": network})).await
    }

    fn condition(&self, _: &Api<'_>, instance: &Instance, it: &Value) -> Condition {
        floating_ip_condition(instance, it)
    }

    async fn undeclared(&self, _: &Api<'_>, _: &Instance, it: &Value) -> Result<Vec<Claim>> {
        Ok(Vec::from_iter(it["port_id"].is_string().then(|| claims::binding(it.field("id").str()))))
    }

    async fn attribute(&self, _: &Api<'_>, address: &Value, name: &str) -> Result<Value> {
        Ok(address[if name == "ip" { "floating_ip_address" } else { "floating_network_id" }]
            .clone())
    }
}

pub(crate) async fn only_external_network(cloud: &Cloud) -> Result<String> {
    let call = cloud.get(NEUTRON, &["networks"]).query("router:external", "true");
    match pluck(&call.list("networks").await?, "id")[..] {
        [id] => Ok(id.to_owned()),
        ref ids => {
            let message = format!(
                "There are {} external networks, and it must be clear which is meant",
                ids.len()
            );
            Err(Failure::new("Error", message))
        }
    }
}

pub(super) fn association() -> Arc<dyn Provider> {
    let about = "Leads a floating IP to a server. Prefer OS::Neutron::FloatingIPAssociation.";
    let descriptor = Descriptor::new("OS::Nova::FloatingIPAssociation", about)
        .properties([
            Property::string("floating_ip").about("The floating IP's id.").required().updatable(),
            Property::string("server_id")
                .about("The id of the server, whose first IPv4 address it leads to.")
                .required()
                .updatable(),
        ])
        .part()
        .depends_on(|_, siblings| routes(siblings));
    link(NEUTRON, descriptor, Association)
}

struct Association;

#[async_trait]
impl Link for Association {
    const NOUN: &'static str = "association";
    const MOVES: bool = true;

    /// The cloud gives it no id, so it keeps the first that it had, also through an adoption.
    async fn id(&self, _: &Cloud, instance: &Instance) -> Result<String> {
        Ok(instance.physical_id.as_ref().unwrap_or(&instance.id).clone())
    }

    /// It takes the place of any association that the address has.
    async fn reserve(&self, _: &Cloud, _: &mut Instance, _: bool) -> Result<()> {
        Ok(())
    }

    async fn exists(&self, cloud: &Cloud, instance: &Instance) -> Result<bool> {
        Ok(self.show(cloud, &instance.properties).await?.is_some())
    }

    fn claims(&self, instance: &Instance) -> Vec<Claim> {
        vec![claims::binding(instance.property("floating_ip").str()).identifying().yielding()]
    }

    async fn needs(&self, cloud: &Cloud, run: &Run, needs: &mut Vec<Claim>) -> Result<()> {
        let known = |key| run.property(key).text().filter(|_| !run.property(key).has_unknown());
        if let Some(server) = known("server_id")
            && let Some((port, address)) = first_address(cloud, server).await?
        {
            let own = Floating { id: known("floating_ip"), network: None };
            routing::insist_on_binding(cloud, own.id, &port, needs).await?;
            needs.extend(routing::rivals(cloud, own, &port, Some(&address)).await?);
            needs.extend(routing::stranded(cloud, &port).await?);
        }
        Ok(())
    }

    async fn show(&self, cloud: &Cloud, properties: &Map) -> Result<Option<Value>> {
        let Some(id) = properties.field("floating_ip").text() else { return Ok(None) };
        let Some(address) = Collection::FLOATING_IPS.show(cloud, id).await? else {
            return Ok(None);
        };
        let Some(port) = address["port_id"].as_str() else { return Ok(None) };
        let port = Collection::PORTS.show(cloud, port).await?.unwrap_or_default();
        // A port that is between two servers still has the address that we gave it.
        let device = port.field("device_id").text();
        Ok(device
            .is_none_or(|it| Some(it) == properties.field("server_id").text())
            .then_some(address))
    }

    async fn is_left(&self, cx: &dyn Context, me: &Instance) -> Result<bool> {
        is_bound_by_another(cx, me, me.property("floating_ip").str()).await
    }

    async fn connect(&self, cloud: &Cloud, run: &mut Run) -> Result<Step> {
        let given = |key| run.property(key).str();
        let (port, address) = first_address(cloud, given("server_id")).await?.ok_or_else(|| {
            let message = format!("The server {} has no IPv4 address", given("server_id"));
            Failure::new("InterfaceNotFound", message)
        })?;
        let binding = json!({"port_id": port, "fixed_ip_address": address});
        let call = cloud.put(NEUTRON, &["floatingips", given("floating_ip")]);
        call.body(json!({"floatingip": binding})).send().await.map(|()| Step::Done)
    }

    async fn disconnect(&self, cloud: &Cloud, _: &mut Run, held: &Map) -> Result<Step> {
        if let Some(it) = self.show(cloud, held).await? {
            routing::unbind(cloud, &it).await?;
        }
        Ok(Step::Done)
    }
}

/// A server's first IPv4 address, after the id of its port.
pub(crate) async fn first_address(cloud: &Cloud, server: &str) -> Result<Option<(String, String)>> {
    let body = cloud
        .get(NOVA, &["servers", server, "os-interface"])
        .json_if_present()
        .await?
        .unwrap_or_default();
    Ok(body.field("interfaceAttachments").list().iter().find_map(|nic| {
        let mut addresses = pluck(nic.field("fixed_ips").list(), "ip_address").into_iter();
        let address = addresses.find(|address| address.parse::<Ipv4Addr>().is_ok())?;
        Some((nic.field("port_id").str().to_owned(), address.to_owned()))
    }))
}

/// What may be part of the route from outside to a server. Neutron refuses to bind a floating IP
/// before the route is whole, and to take it apart after.
pub(crate) fn routes(siblings: &Siblings<'_>) -> Vec<String> {
    let kinds = ["OS::Neutron::RouterInterface", "OS::Neutron::RouterGateway"];
    kinds.into_iter().flat_map(|kind| siblings.of(kind)).map(|it| it.name().to_owned()).collect()
}
