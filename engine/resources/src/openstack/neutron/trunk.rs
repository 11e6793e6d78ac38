//! `OS::Neutron::Trunk`.

use async_trait::async_trait;
use serde_json::json;
use settle_template::{Constraint, Map, Value};

use super::drift::fulfils;
use super::entity::{self, Entity, Rename};
use crate::openstack::Cloud;
use crate::openstack::client::Service::Network;
use crate::openstack::given::one_of;
use crate::openstack::lookup::{Collection, items};
use crate::openstack::steps::{physical_id, value};
use crate::{Context, Failure, Property, Run, Schema};

pub(super) struct Trunk;

#[async_trait]
impl Entity for Trunk {
    const COLLECTION: Collection = Collection::new(Network, &["trunks"], "trunk", "trunks");
    const RENAMES: &'static [Rename] =
        &[(&["port"], "port_id"), (&["sub_ports", "port"], "port_id")];

    fn schema(&self) -> Schema {
        let port = || Collection::PORTS.property("port").required();
        let sub_port = [
            port().about("The port."),
            one_of("segmentation_type", ["vlan"])
                .about("How its traffic is told apart.")
                .required(),
            Property::integer("segmentation_id")
                .about("Its VLAN.")
                .constraint(Constraint::range(Some(1.0), Some(4094.0)))
                .required(),
        ];
        Schema::new("OS::Neutron::Trunk", "Carries the traffic of several ports over one.")
            .properties([
                entity::name(),
                entity::description(),
                port().about("The port that a server is given.").immutable(),
                Property::list_of_maps("sub_ports", sub_port)
                    .about("The ports that it carries.")
                    .updatable(),
                Property::boolean("admin_state_up")
                    .about("Whether its ports can be changed.")
                    .updatable(),
            ])
            .attributes([("port_id", "The id of the port that a server is given.")])
    }

    fn cleared(&self, property: &str) -> Option<Value> {
        match property {
            "admin_state_up" => Some(true.into()),
            "description" => Some("".into()),
            _ => None,
        }
    }

    fn adjust(&self, body: &mut Map, _: &Run, held: Option<&Value>) -> Result<(), Failure> {
        body.retain(|key, _| key != "sub_ports" || held.is_none());
        Ok(())
    }

    async fn complete(
        &self,
        _: &dyn Context,
        cloud: &Cloud,
        run: &mut Run,
        trunk: &Value,
    ) -> Result<(), Failure> {
        if !run.changes("sub_ports") {
            return Ok(());
        }
        let mut wanted = Vec::new();
        for given in items(value(&run.instance.properties, "sub_ports")) {
            let port = given["port"].as_str().unwrap_or_default();
            wanted.push(json!({
                "port_id": Collection::PORTS.resolve(cloud, port).await?,
                "segmentation_type": given["segmentation_type"],
                "segmentation_id": given["segmentation_id"],
            }));
        }
        let held = items(&trunk["sub_ports"]);
        let stale = held.iter().filter(|held| !wanted.iter().any(|wanted| fulfils(held, wanted)));
        let stale = Vec::from_iter(stale.cloned());
        wanted.retain(|wanted| !held.iter().any(|held| fulfils(held, wanted)));
        let id = physical_id(&run.instance)?;
        act(cloud, &id, "remove_subports", &stale).await?;
        let added = act(cloud, &id, "add_subports", &wanted).await;
        if added.is_err() {
            drop(act(cloud, &id, "add_subports", &stale).await);
        }
        added
    }
}

async fn act(cloud: &Cloud, id: &str, action: &str, ports: &[Value]) -> Result<(), Failure> {
    if ports.is_empty() {
        return Ok(());
    }
    let call = cloud.put(Network, &Trunk::COLLECTION.at(&[id, action]));
    call.body(json!({"sub_ports": ports})).send().await
}
