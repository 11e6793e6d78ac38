//! `OS::Neutron::FloatingIP`.

use async_trait::async_trait;
use settle_template::{Map, Value};

use super::entity::{self, Entity, Rename};
use super::{router, router_gateway, router_interface};
use crate::openstack::compare::{as_wanted, has_unknown};
use crate::openstack::dependencies::{may_meet, pointing_at, subnets_of};
use crate::openstack::given::{Given, formatted};
use crate::openstack::lookup::Collection;
use crate::openstack::lookup::unless_missing;
use crate::openstack::steps::{text, value};
use crate::openstack::{Cloud, address, takeover};
use crate::{Context, Failure, Instance, Schema, Sibling, Siblings, Target};

const NAME: &str = "OS::Neutron::FloatingIP";

/// The types that lead a floating IP to a port, each with its property that names the address.
const ASSOCIATIONS: &[(&str, &str)] = &[
    ("OS::Neutron::FloatingIPAssociation", "floatingip_id"),
    ("OS::Nova::FloatingIPAssociation", "floating_ip"),
];

pub(super) struct FloatingIp;

#[async_trait]
impl Entity for FloatingIp {
    const COLLECTION: Collection = Collection::FLOATING_IPS;
    const RENAMES: &'static [Rename] =
        &[(&["floating_network"], "floating_network_id"), (&["floating_subnet"], "subnet_id")];
    const TOGETHER: &'static [&'static str] = &["port_id", "fixed_ip_address"];
    const LIVE: &'static [&'static str] = Self::TOGETHER;
    const SHARED_WITH: (&'static [&'static str], &'static [(&'static str, &'static str)]) =
        (Self::TOGETHER, ASSOCIATIONS);

    fn schema(&self) -> Schema {
        Schema::new(NAME, "An outside address that leads to a port.")
            .properties([
                Collection::NETWORKS
                    .property("floating_network")
                    .about("The network to take it from.")
                    .alias("floating_network_id")
                    .required(),
                Collection::SUBNETS
                    .property("floating_subnet")
                    .about("The subnet to take it from.")
                    .any_if_absent(),
                formatted("floating_ip_address", "ip_addr")
                    .about("The address to take.")
                    .any_if_absent(),
                Collection::PORTS
                    .property("port_id")
                    .about("The port that it leads to.")
                    .updatable(),
                formatted("fixed_ip_address", "ip_addr")
                    .about("Which of the port's addresses.")
                    .updatable(),
                // Neutron cannot change these. Heat accepts the change and drops it.
                formatted("dns_name", "rel_dns_name")
                    .about("Its name in DNS.")
                    .update_unsupported(),
                formatted("dns_domain", "dns_domain")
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
        let network = me.targets(&["floating_network"]);
        [
            pointing_at(&network, router::NAME, router::GATEWAY_NETWORK, siblings),
            pointing_at(&network, router_gateway::NAME, &["network"], siblings),
            subnets_of(me, &["floating_network"], siblings),
            interfaces_serving(me, siblings),
        ]
        .concat()
    }

    fn cleared(&self, _property: &str) -> Option<Value> {
        Some(Value::Null)
    }

    /// Neutron does not show the subnet that an address is from.
    async fn actual(
        &self,
        cloud: &Cloud,
        _: &Instance,
        it: &Value,
        wanted: &Map,
    ) -> Result<Map, Failure> {
        let key = "floating_subnet";
        let Some(subnet) = text(wanted, key).filter(|_| !has_unknown(value(wanted, key))) else {
            return Ok(Map::new());
        };
        let id = unless_missing(Collection::SUBNETS.resolve(cloud, subnet).await)?;
        let Some(id) = id else { return Ok(Map::new()) };
        let subnet = Collection::SUBNETS.show(cloud, &id).await?.unwrap_or_default();
        let held = it["floating_ip_address"].as_str().and_then(|text| text.parse().ok());
        let is_within = subnet["network_id"] == it["floating_network_id"]
            && subnet["cidr"]
                .as_str()
                .zip(held)
                .is_some_and(|(cidr, held)| address::contains(cidr, held));
        Ok(if is_within { as_wanted(wanted, &[key]) } else { Map::new() })
    }
}

/// Whether something other than this association says where the floating IP with this id leads.
pub(in crate::openstack) async fn is_bound_by_another(
    cx: &dyn Context,
    me: &Instance,
    id: &str,
) -> Result<bool, Failure> {
    let has_port = |properties: &Map| text(properties, "port_id").is_some();
    takeover::is_taken_over(cx, me, id, has_port, ASSOCIATIONS).await
}

/// The router interfaces that may lead to the port that `me` names as its `port_id`.
pub(super) fn interfaces_serving(me: Sibling<'_>, siblings: &Siblings<'_>) -> Vec<String> {
    let ports = me.targets(&["port_id"]);
    let serves =
        |interface: &Sibling<'_>| ports.iter().any(|&it| may_serve(*interface, it, siblings));
    siblings.of(router_interface::NAME).filter(serves).map(|it| it.name().to_owned()).collect()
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
