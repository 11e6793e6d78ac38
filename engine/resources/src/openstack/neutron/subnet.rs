//! `OS::Neutron::Subnet`.

use std::net::IpAddr;

use async_trait::async_trait;
use serde_json::json;
use settle_template::{Constraint, Map, Value};

use super::entity::{self, Entity, Rename, amount};
use crate::openstack::compare::{as_wanted, fields};
use crate::openstack::given::{Given, formatted, invalid, one_of, unsupported};
use crate::openstack::lookup::Collection;
use crate::openstack::steps::value;
use crate::openstack::{Cloud, address};
use crate::{Failure, Instance, Property, Run, Schema};

pub(super) struct Subnet;

#[async_trait]
impl Entity for Subnet {
    const PART: bool = true;
    const COLLECTION: Collection = Collection::SUBNETS;
    const RENAMES: &'static [Rename] = &[
        (&["network"], "network_id"),
        (&["subnetpool"], "subnetpool_id"),
        (&["segment"], "segment_id"),
    ];

    fn schema(&self) -> Schema {
        let ipv6_mode = |name| one_of(name, ["dhcpv6-stateful", "dhcpv6-stateless", "slaac"]);
        let pool = [
            formatted("start", "ip_addr").about("The first address.").required(),
            formatted("end", "ip_addr").about("The last address.").required(),
        ];
        let route = [
            formatted("destination", "net_cidr").about("The network that it leads to.").required(),
            formatted("nexthop", "ip_addr").about("The address to send by.").required(),
        ];
        Schema::new("OS::Neutron::Subnet", "A range of addresses on a network.")
            .properties([
                entity::name(),
                Collection::NETWORKS
                    .property("network")
                    .about("Its network.")
                    .alias("network_id")
                    .required(),
                formatted("cidr", "net_cidr").about("Its range.").any_if_absent(),
                Collection::SUBNET_POOLS
                    .property("subnetpool")
                    .about("A pool to take its range from.")
                    .any_if_absent(),
                amount("prefixlen")
                    .about("The length of the prefix to take from the pool.")
                    .implied(0)
                    .any_if_absent(),
                Property::integer("ip_version")
                    .about("4 or 6.")
                    .default(4)
                    .constraint(Constraint::allowed_values([4, 6])),
                Property::string("gateway_ip")
                    .about("The gateway's address: empty for none, `auto` for the first.")
                    .empty_counts()
                    .normalized_by(address::normalize)
                    .updatable(),
                Property::list_of_maps("allocation_pools", pool)
                    .about("The addresses to hand out.")
                    .empty_counts()
                    .unordered()
                    .updatable(),
                Property::boolean("enable_dhcp")
                    .about("Whether DHCP runs on it.")
                    .default(true)
                    .updatable(),
                Property::list("dns_nameservers")
                    .about("The name servers that DHCP announces.")
                    .default(json!([]))
                    .updatable(),
                Property::list_of_maps("host_routes", route)
                    .about("The routes that DHCP announces.")
                    .updatable(),
                ipv6_mode("ipv6_ra_mode").about("What IPv6 router advertisements say."),
                ipv6_mode("ipv6_address_mode").about("How ports get IPv6 addresses."),
                Collection::SEGMENTS.property("segment").about("Its network segment.").updatable(),
                entity::tags(),
                entity::tenant_id(),
                entity::value_specs().updatable(),
            ])
            .attributes([
                ("allocation_pools", "The addresses that it hands out."),
                ("cidr", "Its range."),
                ("dns_nameservers", "The name servers that DHCP announces."),
                ("enable_dhcp", "Whether DHCP runs on it."),
                ("gateway_ip", "The gateway's address."),
                ("host_routes", "The routes that DHCP announces."),
                ("ip_version", "4 or 6."),
                ("name", "Its name."),
                ("network_id", "The id of its network."),
                ("tenant_id", "The id of its project."),
            ])
    }

    fn validate(&self, given: Given<'_>) -> Result<(), Failure> {
        given.at_least_one(&["cidr", "subnetpool"])?;
        given.not_both("cidr", "subnetpool")?;
        given.not_both("cidr", "prefixlen")?;
        let modes = [given.get("ipv6_ra_mode").text(), given.get("ipv6_address_mode").text()];
        if modes != [None, None]
            && given.get("ip_version").known().is_some_and(|version| version == 4)
        {
            return Err(invalid("ipv6_ra_mode and ipv6_address_mode need ip_version 6"));
        }
        if matches!(modes, [Some(a), Some(b)] if a != b) {
            return Err(invalid("ipv6_ra_mode and ipv6_address_mode must be the same"));
        }
        match given.get("gateway_ip").text() {
            None | Some("" | "~" | "auto") => Ok(()),
            Some(text) => text
                .parse::<IpAddr>()
                .map(drop)
                .map_err(|_| invalid("gateway_ip is not an IP address")),
        }
    }

    fn cleared(&self, property: &str) -> Option<Value> {
        match property {
            "allocation_pools" | "host_routes" => Some(json!([])),
            "gateway_ip" | "segment" => Some(Value::Null),
            _ => None,
        }
    }

    async fn actual(
        &self,
        _: &Cloud,
        _: &Instance,
        subnet: &Value,
        wanted: &Map,
    ) -> Result<Map, Failure> {
        let length = subnet["cidr"].as_str().and_then(address::network).map(|(_, length)| length);
        let mut actual = fields([("prefixlen", &length.into())]);
        if value(wanted, "gateway_ip") == "auto" && subnet["gateway_ip"].is_string() {
            actual.extend(as_wanted(wanted, &["gateway_ip"]));
        }
        Ok(actual)
    }

    fn validate_update(&self, run: &Run, subnet: &Value) -> Result<(), Failure> {
        self.adjust(&mut Map::new(), run, Some(subnet))
    }

    fn adjust(&self, body: &mut Map, run: &Run, held: Option<&Value>) -> Result<(), Failure> {
        let gateway = |properties| value(properties, "gateway_ip").as_str();
        let mut history = run.former_properties.iter().chain([&run.instance.properties]);
        if history.all(|properties| matches!(gateway(properties), None | Some("auto"))) {
            body.remove("gateway_ip");
        } else if held.is_none() || run.changes("gateway_ip") {
            match gateway(&run.instance.properties) {
                Some("auto") => {
                    return Err(unsupported("gateway_ip of a subnet cannot be changed to auto"));
                }
                Some("" | "~") => drop(body.insert("gateway_ip".to_owned(), Value::Null)),
                _ => {}
            }
        }
        body.retain(|key, value| key != "prefixlen" || value != 0);
        Ok(())
    }
}
