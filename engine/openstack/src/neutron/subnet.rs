//! `OS::Neutron::Subnet`.

use std::net::IpAddr;

use async_trait::async_trait;
use serde_json::json;
use settle_resources::{
    Claim, Descriptor, Existing, Failure, Field, Fields, Finding, Goal, Instance, Property, Result,
    Run, Step,
};
use settle_template::{Constraint, Map, Value};

use super::{blockers, common, subnet_change};
use crate::address;
use crate::claims;
use crate::client::Collection;
use crate::properties::{amount, formatted, one_of};
use crate::shape::compare::{as_wanted, fields};
use crate::shape::object::{Api, Hooks, Object};

pub(super) fn resource_type() -> Object {
    let ipv6_mode = |name| one_of(name, ["dhcpv6-stateful", "dhcpv6-stateless", "slaac"]);
    let pool = [
        formatted("start", "ip_addr").about("The first address.").required(),
        formatted("end", "ip_addr").about("The last address.").required(),
    ];
    let route = [
        formatted("destination", "net_cidr").about("The network that it leads to.").required(),
        formatted("nexthop", "ip_addr").about("The address to send by.").required(),
    ];
    let descriptor = Descriptor::new("OS::Neutron::Subnet", "A range of addresses on a network.")
        .properties([
            common::name(),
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
            common::tags(),
            common::tenant_id(),
            common::value_specs().updatable(),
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
        .part();
    Object::new(Collection::SUBNETS, descriptor)
        .rename("network", "network_id")
        .rename("subnetpool", "subnetpool_id")
        .rename("segment", "segment_id")
        .clear("allocation_pools", json!([]))
        .clear("host_routes", json!([]))
        .clear("gateway_ip", Value::Null)
        .clear("segment", Value::Null)
        .additive("host_routes", "host_routes")
        .hooks(Subnet)
}

struct Subnet;

#[async_trait]
impl Hooks for Subnet {
    fn validate(&self, given: Field<'_>) -> Result<()> {
        given.at_least_one(&["cidr", "subnetpool"])?;
        given.not_both("cidr", "subnetpool")?;
        given.not_both("cidr", "prefixlen")?;
        let modes = [given.field("ipv6_ra_mode").text(), given.field("ipv6_address_mode").text()];
        if modes != [None, None]
            && given.field("ip_version").known().is_some_and(|version| version == 4)
        {
            return Err(Failure::invalid("ipv6_ra_mode and ipv6_address_mode need ip_version 6"));
        }
        if matches!(modes, [Some(a), Some(b)] if a != b) {
            return Err(Failure::invalid("ipv6_ra_mode and ipv6_address_mode must be the same"));
        }
        match given.field("gateway_ip").text() {
            None | Some("~" | "auto") => Ok(()),
            Some(text) => text
                .parse::<IpAddr>()
                .map(drop)
                .map_err(|_| Failure::invalid("gateway_ip is not an IP address")),
        }
    }

    async fn actual(
        &self,
        _: &Api<'_>,
        _: &mut Existing,
        subnet: &Value,
        wanted: &Map,
    ) -> Result<Map> {
        let length = subnet["cidr"]
            .as_str()
            .and_then(|it| it.parse().ok())
            .map(|it: ipnet::IpNet| it.prefix_len());
        let mut actual = fields([("prefixlen", &length.into())]);
        if wanted.field("gateway_ip").value() == "auto" && subnet["gateway_ip"].is_string() {
            actual.extend(as_wanted(wanted, &["gateway_ip"]));
        }
        Ok(actual)
    }

    fn claims(&self, instance: &Instance) -> Vec<Claim> {
        let cidr =
            instance.property("cidr").text().unwrap_or(instance.attributes.field("cidr").str());
        let networks = [instance.property("network"), instance.attributes.field("network_id")];
        let ranges =
            networks.into_iter().filter_map(|network| claims::range(network.text()?, cidr));
        ranges.map(|range| range.identifying().inseparable()).collect()
    }

    async fn blockers(&self, api: &Api<'_>, run: &Run, goal: Goal) -> Result<Vec<Claim>> {
        subnet_change::blockers(api, run, goal).await
    }

    async fn preview(&self, _: &Api<'_>, run: &Run, subnet: &Value) -> Result<Finding> {
        if run.changes("segment")
            && subnet["segment_id"].is_string()
            && !run.property("segment").has_unknown()
        {
            return Err(Failure::unsupported(
                "Neutron cannot take a subnet off its segment; ask for a new subnet with --replace",
            ));
        }
        Ok(Finding::Usable)
    }

    async fn delete(&self, api: &Api<'_>, run: &mut Run) -> Result<Step> {
        blockers::delete(api, run).await
    }

    fn adjust(&self, body: &mut Map, run: &Run, held: Option<&Value>) -> Result<()> {
        let gateway = |properties| Map::get(properties, "gateway_ip").and_then(Value::as_str);
        let mut history = run.former_properties.iter().chain([&run.instance.properties]);
        if history.all(|properties| matches!(gateway(properties), None | Some("auto"))) {
            body.remove("gateway_ip");
        } else if held.is_none() || run.changes("gateway_ip") {
            if matches!(gateway(&run.instance.properties), Some("" | "~")) {
                body.insert("gateway_ip".to_owned(), Value::Null);
            }
            held.into_iter().for_each(|subnet| subnet_change::move_gateway(body, run, subnet));
        }
        body.retain(|key, value| key != "prefixlen" || value != 0);
        Ok(())
    }
}
