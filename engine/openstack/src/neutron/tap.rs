//! `OS::Neutron::TaaS::TapService` and `OS::Neutron::TaaS::TapFlow`.

use settle_resources::{Descriptor, Property};
use settle_template::Constraint;

use super::common;
use crate::client::Collection;
use crate::properties::one_of;
use crate::shape::object::Object;

const VLANS: &str = "^([0-9]+(-[0-9]+)?)(,([0-9]+(-[0-9]+)?))*$";

pub(super) fn service() -> Object {
    let descriptor = Descriptor::new(
        "OS::Neutron::TaaS::TapService",
        "A port that gets copies of other ports' traffic.",
    )
    .properties([
        common::name().default(""),
        common::description().default(""),
        Collection::PORTS.property("port").about("The port.").required(),
    ]);
    Object::new(Collection::TAP_SERVICES, descriptor.part())
        .rename("port", "port_id")
        .clear("description", "")
        .holds_all(Collection::TAP_FLOWS, "tap_service_id")
}

pub(super) fn flow() -> Object {
    let filter = Property::string("vlan_filter").about("The VLANs to copy, as in 9,18-27.");
    let descriptor =
        Descriptor::new("OS::Neutron::TaaS::TapFlow", "Copies a port's traffic to a tap service.")
            .properties([
                common::name().default(""),
                common::description().default(""),
                Collection::PORTS.property("port").about("The port.").required(),
                Collection::TAP_SERVICES
                    .property("tap_service")
                    .about("The tap service.")
                    .required(),
                one_of("direction", ["IN", "OUT", "BOTH"])
                    .about("The traffic to copy.")
                    .default("BOTH"),
                Constraint::allowed_pattern(VLANS).into_iter().fold(filter, Property::constraint),
            ]);
    Object::new(Collection::TAP_FLOWS, descriptor.part())
        .rename("port", "source_port")
        .rename("tap_service", "tap_service_id")
        .clear("description", "")
}
