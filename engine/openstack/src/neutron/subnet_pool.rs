//! `OS::Neutron::SubnetPool`.

use async_trait::async_trait;
use settle_resources::{Descriptor, Failure, Field, Fields, Finding, Property, Result, Run};
use settle_template::{Constraint, Value};

use super::common;
use crate::address;
use crate::client::Collection;
use crate::properties::{amount, formatted};
use crate::shape::object::{Api, Hooks, Object};

/// In the order in which they must rise.
const LENGTHS: [&str; 3] = ["min_prefixlen", "default_prefixlen", "max_prefixlen"];

pub(super) fn resource_type() -> Object {
    let [least, usual, most] = LENGTHS.map(|name| amount(name).updatable());
    let descriptor =
        Descriptor::new("OS::Neutron::SubnetPool", "Ranges of addresses for subnets to take from.")
            .properties([
                common::name(),
                Property::list_of("prefixes", formatted("", "net_cidr"))
                    .about("Its ranges. An update may only add to them.")
                    .constraint(Constraint::length(Some(1), None))
                    .required()
                    .updatable(),
                least.about("The shortest prefix that a subnet may take."),
                usual.about("The length of a prefix, where a subnet names none."),
                most.about("The longest prefix that a subnet may take."),
                amount("default_quota")
                    .about("How much a project may take: addresses in IPv4, /64 networks in IPv6.")
                    .updatable(),
                Collection::ADDRESS_SCOPES
                    .property("address_scope")
                    .about("The scope within which its addresses are unique.")
                    .updatable(),
                Property::boolean("is_default")
                    .about("Whether it is the cloud's default pool.")
                    .default(false)
                    .updatable(),
                common::shared(false),
                common::tags(),
                common::tenant_id(),
            ]);
    Object::new(Collection::SUBNET_POOLS, descriptor)
        .rename("address_scope", "address_scope_id")
        .clear("address_scope", Value::Null)
        .hooks(SubnetPool)
}

struct SubnetPool;

#[async_trait]
impl Hooks for SubnetPool {
    fn validate(&self, given: Field<'_>) -> Result<()> {
        let length = |key| Some((key, given.field(key).count().filter(|it| *it > 0)?));
        let lengths = Vec::from_iter(LENGTHS.into_iter().filter_map(length));
        match lengths.windows(2).find(|pair| pair[0].1 > pair[1].1) {
            Some(pair) => Err(Failure::invalid(format!("{} is above {}", pair[0].0, pair[1].0))),
            None => Ok(()),
        }
    }

    async fn preview(&self, _: &Api<'_>, run: &Run, pool: &Value) -> Result<Finding> {
        let wanted = run.property("prefixes");
        let is_within = |held: ipnet::IpNet| {
            wanted.texts().iter().any(|it| address::contains(it, held.network()))
        };
        let mut held = pool.field("prefixes").texts().into_iter().filter_map(|it| it.parse().ok());
        if !run.changes("prefixes") || wanted.has_unknown() || held.all(is_within) {
            return Ok(Finding::Usable);
        }
        Err(Failure::unsupported("An update may only add to the prefixes of a subnet pool"))
    }
}
