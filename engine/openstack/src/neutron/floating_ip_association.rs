//! `OS::Neutron::FloatingIPAssociation`.

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::json;
use settle_resources::{
    Claim, Context, Descriptor, Fields, Instance, Property, Provider, Result, Run, Step,
};
use settle_template::{Map, Value};

use super::floating_ip::interfaces_serving;
use super::is_bound_by_another;
use super::routing::{self, Floating};
use crate::address::canonical;
use crate::claims::{self, id_if_known};
use crate::client::lookup::unless_missing;
use crate::client::{Call, Cloud, Collection, NEUTRON};
use crate::properties::formatted;
use crate::shape::link::{Link, link, share};
use crate::shape::steps::all_properties;

const ADDRESS: &str = "floatingip_id";

/// The key, in the resource's data, of the ids of the ports that it may have bound, the wanted one
/// last. Their names may since have changed. A stored name.
const PORTS: &str = "ports";

pub(super) fn resource_type() -> Arc<dyn Provider> {
    let descriptor =
        Descriptor::new("OS::Neutron::FloatingIPAssociation", "Leads a floating IP to a port.")
            .properties([
                Property::string(ADDRESS).about("The floating IP's id.").required().updatable(),
                Collection::PORTS.property("port_id").about("The port.").required().updatable(),
                formatted("fixed_ip_address", "ip_addr")
                    .about("Which of the port's addresses.")
                    .updatable(),
            ])
            .part()
            .depends_on(interfaces_serving);
    link(NEUTRON, descriptor, FloatingIpAssociation)
}

struct FloatingIpAssociation;

#[async_trait]
impl Link for FloatingIpAssociation {
    const NOUN: &'static str = "floating IP association";

    async fn id(&self, _: &Cloud, instance: &Instance) -> Result<String> {
        Ok(instance.id.clone())
    }

    /// It takes the place of any association that the address has.
    async fn reserve(&self, cloud: &Cloud, instance: &mut Instance, _: bool) -> Result<()> {
        let mut ports = instance.data.field(PORTS).list().to_vec();
        ports.push(port(cloud, &instance.properties).await?.into());
        instance.data.insert(PORTS.to_owned(), ports.into());
        Ok(())
    }

    async fn exists(&self, cloud: &Cloud, instance: &Instance) -> Result<bool> {
        let address = bound(cloud, &instance.data, &instance.properties).await?;
        let Some(address) = address else { return Ok(false) };
        let fixed = instance.property("fixed_ip_address").text();
        Ok(fixed.is_none_or(|fixed| address["fixed_ip_address"] == canonical(fixed)))
    }

    async fn connect(&self, cloud: &Cloud, run: &mut Run) -> Result<Step> {
        let (wanted, data) = (&run.instance.properties, &run.instance.data);
        // A port's address can have only one floating IP of a network.
        let mut unbound = Vec::new();
        for former in run.former_properties.iter().filter(|it| !share(it, wanted, ADDRESS)) {
            unbound.extend(unbind(cloud, data, former).await?.map(|binding| (former, binding)));
        }
        let port = data.field(PORTS).list().last().cloned();
        let binding =
            json!({"port_id": port, "fixed_ip_address": wanted.field("fixed_ip_address").text()});
        if let Err(failure) = set(cloud, wanted, binding).send().await {
            for (former, binding) in unbound {
                drop(set(cloud, former, binding).send().await);
            }
            return Err(failure);
        }
        run.instance.data.insert(PORTS.to_owned(), json!([port]));
        Ok(Step::Done)
    }

    async fn disconnect(&self, cloud: &Cloud, run: &mut Run, _: &Map) -> Result<Step> {
        for held in all_properties(run) {
            unbind(cloud, &run.instance.data, &held).await?;
        }
        Ok(Step::Done)
    }

    async fn is_left(&self, cx: &dyn Context, me: &Instance) -> Result<bool> {
        is_bound_by_another(cx, me, me.property(ADDRESS).str()).await
    }

    fn claims(&self, instance: &Instance) -> Vec<Claim> {
        vec![claims::binding(instance.property(ADDRESS).str()).identifying().yielding()]
    }

    async fn needs(&self, cloud: &Cloud, run: &Run, needs: &mut Vec<Claim>) -> Result<()> {
        if let Some(port) =
            id_if_known(cloud, Collection::PORTS, run.property("port_id").str()).await?
        {
            let own = Floating {
                id: run.property(ADDRESS).text().filter(|_| !run.property(ADDRESS).has_unknown()),
                network: None,
            };
            routing::insist_on_binding(cloud, own.id, &port, needs).await?;
            needs.extend(
                routing::rivals(cloud, own, &port, run.property("fixed_ip_address").text()).await?,
            );
        }
        Ok(())
    }
}

async fn port(cloud: &Cloud, properties: &Map) -> Result<String> {
    Collection::PORTS.resolve(cloud, properties.field("port_id").str()).await
}

/// The floating IP, if it leads to a port of ours. An adopted association has only the name to go by.
async fn bound(cloud: &Cloud, data: &Map, properties: &Map) -> Result<Option<Value>> {
    let Some(id) = properties.field(ADDRESS).text() else { return Ok(None) };
    let Some(address) = Collection::FLOATING_IPS.show(cloud, id).await? else { return Ok(None) };
    let ours = match address["port_id"].as_str() {
        None => false,
        Some(held) if data.field(PORTS).list().iter().any(|port| port == held) => true,
        Some(held) => unless_missing(port(cloud, properties).await)?.as_deref() == Some(held),
    };
    Ok(ours.then_some(address))
}

/// Answers with the binding that it took away. An address that has been led elsewhere since is no
/// longer ours to take back.
async fn unbind(cloud: &Cloud, data: &Map, properties: &Map) -> Result<Option<Value>> {
    let Some(it) = bound(cloud, data, properties).await? else { return Ok(None) };
    routing::unbind(cloud, &it).await?;
    Ok(Some(json!({"port_id": it["port_id"], "fixed_ip_address": it["fixed_ip_address"]})))
}

fn set<'a>(cloud: &'a Cloud, properties: &Map, binding: Value) -> Call<'a> {
    let path = Collection::FLOATING_IPS.at(&[properties.field(ADDRESS).str()]);
    cloud.put(NEUTRON, &path).body(json!({"floatingip": binding}))
}
