//! `OS::Neutron::FloatingIP`.

use settle_template::{Map, Value};

use super::entity::{self, Entity, Link};
use super::{router, router_interface};
use crate::openstack::dependencies::{may_meet, pointing_at, subnets_of};
use crate::openstack::given::{Given, formatted};
use crate::openstack::lookup::Collection;
use crate::openstack::steps::text;
use crate::{Failure, Property, Run, Schema, Sibling, Siblings, Target};

/// Neutron takes these two only together.
const BINDING: [&str; 2] = ["port_id", "fixed_ip_address"];

pub(super) struct FloatingIp;

impl Entity for FloatingIp {
    const COLLECTION: Collection = Collection::FLOATING_IPS;
    const LINKS: &'static [Link] = &[
        Link::new(&["floating_network"], "floating_network_id", Collection::NETWORKS),
        Link::new(&["floating_subnet"], "subnet_id", Collection::SUBNETS),
        Link::new(&["port_id"], "port_id", Collection::PORTS),
    ];
    const LIVE: &'static [&'static str] = &BINDING;

    fn schema(&self) -> Schema {
        Schema::new("OS::Neutron::FloatingIP", "An outside address that leads to a port.")
            .properties([
                Property::string("floating_network")
                    .about("The name or id of the network to take it from.")
                    .alias("floating_network_id")
                    .required(),
                Property::string("floating_subnet")
                    .about("The name or id of the subnet to take it from."),
                formatted("floating_ip_address", "ip_addr").about("The address to take."),
                Property::string("port_id").about("The port that it leads to.").updatable(),
                formatted("fixed_ip_address", "ip_addr")
                    .about("Which of the port's addresses.")
                    .updatable(),
                // Neutron cannot change these. Heat accepts the change and drops it.
                Property::string("dns_name").about("Its name in DNS.").update_unsupported(),
                Property::string("dns_domain")
                    .about("The DNS domain of that name.")
                    .update_unsupported(),
                entity::value_specs(),
            ])
            .attributes([
                ("fixed_ip_address", "The address that it leads to."),
                ("floating_ip_address", "The address."),
                ("floating_network_id", "The id of its network."),
                ("port_id", "The id of the port that it leads to."),
                ("router_id", "The id of the router that carries it."),
                ("tenant_id", "The id of its project."),
            ])
    }

    fn validate(&self, given: Given<'_>) -> Result<(), Failure> {
        if given.get("fixed_ip_address").is_set() && given.get("port_id").is_unset() {
            return Err(Failure::new(
                "ResourcePropertyDependency",
                "fixed_ip_address needs port_id",
            ));
        }
        Ok(())
    }

    /// The address works only along a whole route: gateway, router, and the interface on the
    /// port's subnet. Neutron refuses to bind it before, and to take the route apart after.
    fn hidden_dependencies(&self, me: Sibling<'_>, siblings: &Siblings<'_>) -> Vec<String> {
        let network = ["floating_network"];
        let mut found =
            pointing_at(&me.targets(&network), router::NAME, router::GATEWAY_NETWORK, siblings);
        found.extend(subnets_of(me, &network, siblings));
        for port in me.targets(&["port_id"]) {
            let interfaces =
                siblings.of(router_interface::NAME).filter(|&it| may_serve(it, port, siblings));
            found.extend(interfaces.map(|interface| interface.name().to_owned()));
        }
        found
    }

    fn cleared(&self, _property: &str) -> Option<Value> {
        Some(Value::Null)
    }

    fn adjust(&self, body: &mut Map, run: &Run) -> Result<(), Failure> {
        if BINDING.iter().any(|&key| body.contains_key(key)) {
            body.extend(
                BINDING.map(|key| (key.to_owned(), text(&run.instance.properties, key).into())),
            );
        }
        Ok(())
    }
}

/// Whether a router interface may be on the port's network.
fn may_serve(interface: Sibling<'_>, port: Target<'_>, siblings: &Siblings<'_>) -> bool {
    let network_of = |target| match target {
        Target::Resource(name) => siblings.get(name).and_then(|it| it.targets(&["network"]).pop()),
        _ => None,
    };
    let joined = [interface.targets(&["subnet"]), interface.targets(&["port"])].concat();
    match (network_of(port), joined.into_iter().find_map(network_of)) {
        (Some(ours), Some(theirs)) => may_meet(&[ours], &[theirs], siblings),
        _ => true,
    }
}
