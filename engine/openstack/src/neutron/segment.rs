//! `OS::Neutron::Segment`.

use settle_resources::{Claim, Descriptor, Failure, Field, Instance, Property, Result};
use settle_template::Constraint;

use super::common;
use crate::claims;
use crate::client::Collection;
use crate::properties::one_of;
use crate::shape::object::{Hooks, Object};

const PHYSICAL: &str = "physical_network";
const ID: &str = "segmentation_id";

pub(super) fn resource_type() -> Object {
    let descriptor = Descriptor::new("OS::Neutron::Segment", "One layer 2 domain of a network.")
        .properties([
            common::name(),
            common::description(),
            Collection::NETWORKS.property("network").about("Its network.").required(),
            one_of("network_type", ["local", "vlan", "vxlan", "gre", "geneve", "flat"])
                .about("How its traffic is carried.")
                .required(),
            Property::string(PHYSICAL).about("The physical network, which flat and vlan need."),
            Property::integer(ID)
                .about("Its VLAN, which vlan needs, or its tunnel's id.")
                .constraint(Constraint::range(Some(1.0), None))
                .any_if_absent(),
        ]);
    Object::new(Collection::SEGMENTS, descriptor.role("admin").part())
        .rename("network", "network_id")
        .clear("description", "")
        .released_by_deletion()
        .hooks(Segment)
}

struct Segment;

impl Hooks for Segment {
    fn validate(&self, given: Field<'_>) -> Result<()> {
        let Some(kind) = given.field("network_type").text() else { return Ok(()) };
        let (physical, id) = (given.field(PHYSICAL), given.field(ID));
        let fault = match kind {
            "flat" | "vlan" if physical.is_unset() => "needs a physical_network",
            "vxlan" | "gre" | "geneve" if physical.is_set() => "has no physical_network",
            "flat" | "local" if id.is_set() => "has no segmentation_id",
            "vlan" if id.is_unset() || id.count() > Some(4094) => {
                "needs a segmentation_id of at most 4094"
            }
            _ => return Ok(()),
        };
        Err(Failure::invalid(format!("a {kind} segment {fault}")))
    }

    fn claims(&self, instance: &Instance) -> Vec<Claim> {
        Vec::from_iter(claims::segment(&instance.properties))
    }
}
