//! `OS::Neutron::FloatingIPPortForward`.

use settle_resources::{Descriptor, Property};

use super::floating_ip::interfaces_reaching;
use crate::client::{Collection, NEUTRON};
use crate::properties::{formatted, one_of, port_number};
use crate::shape::object::Object;

pub(super) fn resource_type() -> Object {
    let about = "Leads one port number of a floating IP to a private address.";
    let descriptor = Descriptor::new("OS::Neutron::FloatingIPPortForward", about)
        .properties([
            Property::string("floating_ip").about("The id of the floating IP.").required(),
            one_of("protocol", ["tcp", "udp", "icmp", "icmp6", "sctp", "dccp"])
                .about("The protocol.")
                .required()
                .updatable(),
            port_number("external_port")
                .about("The port number on the floating IP.")
                .required()
                .updatable(),
            Collection::PORTS
                .property("internal_port")
                .about("The port that it leads to.")
                .required()
                .updatable(),
            formatted("internal_ip_address", "ip_addr")
                .about("The address of that port.")
                .required()
                .updatable(),
            port_number("internal_port_number").about("The port number there.").updatable(),
        ])
        .depends_on(|me, siblings| interfaces_reaching(&me.targets(&["internal_port"]), siblings));
    let collection =
        Collection::new(NEUTRON, &["port_forwardings"], "port_forwarding", "port_forwardings");
    Object::new(collection.filtered(crate::client::Filter::None), descriptor)
        .child_of("floating_ip", Collection::FLOATING_IPS)
        .rename("internal_port", "internal_port_id")
        .rename("internal_port_number", "internal_port")
        .exclusive(&["floating_ip", "protocol", "external_port"])
}
