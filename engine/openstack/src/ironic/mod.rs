//! Ironic's one type, `OS::Ironic::Port`. Its marker is a key of `extra`, until its id is stored.

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::json;
use settle_resources::{Descriptor, Fields, Property, Provider, Result, Run};
use settle_template::{Map, Value};

use crate::address::normalize;
use crate::client::{Collection, IRONIC};
use crate::shape::object::{Api, Hooks, Object, Proof};
use crate::shape::steps::was_given;

const PORTS: Collection = Collection::new(IRONIC, &["ports"], "port", "ports").detailed();
const MARKER: &str = "settle_marker";

pub(super) fn types() -> Vec<Arc<dyn Provider>> {
    let properties = [
        Collection::NODES.property("node").about("Its machine.").required(),
        Property::string("address").about("Its MAC address.").normalized_by(normalize).required(),
        Collection::PORT_GROUPS.property("portgroup").about("The group that it is bonded in."),
        Property::map("local_link_connection")
            .about("The switch and the port that it is wired to."),
        Property::boolean("pxe_enabled").about("Whether the machine can boot from it."),
        Property::string("physical_network").about("The physical network that it is on."),
        Property::map("extra").about("Keys and values of your own."),
        Property::boolean("is_smartnic").about("Whether it is a smart NIC."),
    ];
    let descriptor = Descriptor::new("OS::Ironic::Port", "A network card of a bare machine.")
        .properties(properties.map(Property::updatable))
        .attributes([
            ("address", "Its MAC address."),
            ("node_uuid", "The id of its machine."),
            ("portgroup_uuid", "The id of its group."),
            ("local_link_connection", "What it is wired to."),
            ("pxe_enabled", "Whether the machine can boot from it."),
            ("physical_network", "Its physical network."),
            ("internal_info", "What Ironic keeps about it."),
            ("extra", "Its keys and values."),
            ("is_smartnic", "Whether it is a smart NIC."),
        ]);
    let port = Object::new(PORTS, descriptor)
        .rename("node", "node_uuid")
        .rename("portgroup", "portgroup_uuid")
        .clear("portgroup", Value::Null)
        .clear("physical_network", Value::Null)
        .clear("local_link_connection", Map::new())
        .clear("extra", Map::new())
        .clear("pxe_enabled", true)
        .clear("is_smartnic", false)
        .additive("extra", "extra")
        .known_by(&["address"])
        .live(["internal_info"])
        .hooks(Port);
    vec![port.into()]
}

struct Port;

#[async_trait]
impl Hooks for Port {
    fn proof(&self, _: &Api<'_>, run: &Run) -> Proof {
        let own = run.property("extra").known().cloned().unwrap_or(json!({}));
        let mut value = own.clone();
        value[MARKER] = run.marker.as_str().into();
        Proof::Marker { field: "extra", value, then: Some(own) }
    }

    async fn candidates(&self, api: &Api<'_>, run: &Run) -> Result<Vec<Value>> {
        let address = run.property("address").str().to_lowercase();
        let mut ports = api.having("address", &address.into()).await?;
        ports.retain(|port| port["extra"][MARKER] == run.marker);
        Ok(ports)
    }

    /// Inspection and deployment keep keys of their own in `extra`.
    fn adjust(&self, body: &mut Map, run: &Run, held: Option<&Value>) -> Result<()> {
        if let Some((Value::Object(extra), held)) = body.get_mut("extra").zip(held) {
            let others = held.field("extra").entries();
            let others = others.filter(|(key, _)| !was_given(run, "extra", key));
            extra.extend(others.map(|(key, it)| (key.clone(), it.clone())));
        }
        // Ironic refuses to remove what is not there.
        body.retain(|key, it| !it.is_null() || held.is_some_and(|held| !held[key].is_null()));
        Ok(())
    }
}
