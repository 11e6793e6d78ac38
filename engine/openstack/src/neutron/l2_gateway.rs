//! `OS::Neutron::L2Gateway` and `OS::Neutron::L2GatewayConnection`.

use async_trait::async_trait;
use settle_resources::{Descriptor, Property, Result, Run};
use settle_template::Value;

use crate::client::{Collection, NEUTRON};
use crate::shape::object::{Api, Hooks, Object, Proof};

const GATEWAY: &str = "l2_gateway_id";

/// Its name is the marker until its id is stored.
pub(super) fn gateway() -> Object {
    let interface = [
        Property::string("name").about("Its name.").required(),
        Property::list("segmentation_id").about("Its VLANs."),
    ];
    let device = [
        Property::string("device_name").about("The switch's name.").required(),
        Property::list_of_maps("interfaces", interface).about("Its interfaces.").required(),
    ];
    let descriptor = Descriptor::new(
        "OS::Neutron::L2Gateway",
        "Switches that can join a network to a VLAN outside the cloud.",
    )
    .properties([
        Property::string("name").about("Its name.").required().updatable(),
        Property::list_of_maps("devices", device).about("Its switches.").required().updatable(),
    ])
    .role("admin");
    Object::new(Collection::new(NEUTRON, &["l2-gateways"], "l2_gateway", "l2_gateways"), descriptor)
        .marked_in("name")
}

pub(super) fn connection() -> Object {
    let descriptor =
        Descriptor::new("OS::Neutron::L2GatewayConnection", "Joins a network to an L2 gateway.")
            .properties([
                Property::string(GATEWAY).about("The id of the gateway.").required(),
                Collection::NETWORKS.property("network_id").about("The network.").required(),
                Property::string("segmentation_id")
                    .about("The VLAN, unless the gateway has its own."),
            ])
            .role("admin");
    let collection = Collection::new(
        NEUTRON,
        &["l2-gateway-connections"],
        "l2_gateway_connection",
        "l2_gateway_connections",
    );
    Object::new(collection, descriptor.part())
        .unmarked()
        .exclusive(&[GATEWAY, "network_id"])
        .hooks(Connection)
}

struct Connection;

#[async_trait]
impl Hooks for Connection {
    fn proof(&self, _: &Api<'_>, _: &Run) -> Proof {
        Proof::Ambiguous
    }

    async fn candidates(&self, api: &Api<'_>, run: &Run) -> Result<Vec<Value>> {
        let (body, mut found) =
            (api.creation(run).await?, api.having(GATEWAY, run.property(GATEWAY).value()).await?);
        found.retain(|it| it["network_id"] == body["network_id"]);
        Ok(found)
    }
}
