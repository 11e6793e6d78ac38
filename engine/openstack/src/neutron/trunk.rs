//! `OS::Neutron::Trunk`.

use async_trait::async_trait;
use serde_json::json;
use settle_resources::{Descriptor, Fields, Property, Result, Run, Step};
use settle_template::{Constraint, Map, Value};

use super::common;
use crate::client::{Cloud, Collection, NEUTRON};
use crate::properties::one_of;
use crate::shape::object::{Api, Hooks, Object, fulfils};
use crate::shape::steps::physical_id;

const TRUNKS: Collection = Collection::new(NEUTRON, &["trunks"], "trunk", "trunks");

pub(super) fn resource_type() -> Object {
    let port = || Collection::PORTS.property("port").required();
    let sub_port = [
        port().about("The port."),
        one_of("segmentation_type", ["vlan"]).about("How its traffic is told apart.").required(),
        Property::integer("segmentation_id")
            .about("Its VLAN.")
            .constraint(Constraint::range(Some(1.0), Some(4094.0)))
            .required(),
    ];
    let descriptor =
        Descriptor::new("OS::Neutron::Trunk", "Carries the traffic of several ports over one.")
            .properties([
                common::name(),
                common::description(),
                port().about("The port that a server is given.").immutable(),
                Property::list_of_maps("sub_ports", sub_port)
                    .about("The ports that it carries.")
                    .updatable(),
                Property::boolean("admin_state_up")
                    .about("Whether its ports can be changed.")
                    .updatable(),
            ])
            .attributes([("port_id", "The id of the port that a server is given.")]);
    Object::new(TRUNKS, descriptor)
        .rename("port", "port_id")
        .rename("sub_ports.port", "port_id")
        .clear("admin_state_up", true)
        .clear("description", "")
        .hooks(Trunk)
}

struct Trunk;

#[async_trait]
impl Hooks for Trunk {
    fn adjust(&self, body: &mut Map, _: &Run, held: Option<&Value>) -> Result<()> {
        body.retain(|key, _| key != "sub_ports" || held.is_none());
        Ok(())
    }

    async fn configure(&self, api: &Api<'_>, run: &mut Run, trunk: &mut Value) -> Result<Step> {
        if !run.changes("sub_ports") {
            return Ok(Step::Done);
        }
        let mut wanted = Vec::new();
        for given in run.property("sub_ports").list() {
            let port = given.field("port").str();
            wanted.push(json!({
                "port_id": Collection::PORTS.resolve(&api.cloud, port).await?,
                "segmentation_type": given["segmentation_type"],
                "segmentation_id": given["segmentation_id"],
            }));
        }
        let held = trunk.field("sub_ports").list();
        let stale = held.iter().filter(|held| !wanted.iter().any(|wanted| fulfils(held, wanted)));
        let stale = Vec::from_iter(stale.cloned());
        wanted.retain(|wanted| !held.iter().any(|held| fulfils(held, wanted)));
        let id = physical_id(&run.instance)?;
        act(&api.cloud, &id, "remove_subports", &stale).await?;
        let added = act(&api.cloud, &id, "add_subports", &wanted).await;
        if added.is_err() {
            drop(act(&api.cloud, &id, "add_subports", &stale).await);
        }
        added.map(|()| Step::Done)
    }
}

async fn act(cloud: &Cloud, id: &str, action: &str, ports: &[Value]) -> Result<()> {
    if ports.is_empty() {
        return Ok(());
    }
    let call = cloud.put(NEUTRON, &TRUNKS.at(&[id, action]));
    call.body(json!({"sub_ports": ports})).send().await
}
