//! `OS::Neutron::SubnetPool`.

use settle_template::{Constraint, Value};

use super::entity::{self, Entity, Rename, amount};
use crate::openstack::address;
use crate::openstack::compare::has_unknown;
use crate::openstack::given::{Given, formatted, invalid, unsupported};
use crate::openstack::lookup::Collection;
use crate::openstack::steps::{tag_set, value};
use crate::{Failure, Property, Run, Schema};

/// In the order in which they must rise.
const LENGTHS: [&str; 3] = ["min_prefixlen", "default_prefixlen", "max_prefixlen"];

pub(super) struct SubnetPool;

impl Entity for SubnetPool {
    const COLLECTION: Collection = Collection::SUBNET_POOLS;
    const RENAMES: &'static [Rename] = &[(&["address_scope"], "address_scope_id")];

    fn schema(&self) -> Schema {
        let [least, usual, most] = LENGTHS.map(|name| amount(name).updatable());
        Schema::new("OS::Neutron::SubnetPool", "Ranges of addresses for subnets to take from.")
            .properties([
                entity::name(),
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
                entity::shared(false),
                entity::tags(),
                entity::tenant_id(),
            ])
    }

    fn validate(&self, given: Given<'_>) -> Result<(), Failure> {
        let length = |key| Some((key, given.get(key).known()?.as_u64().filter(|it| *it > 0)?));
        let lengths = Vec::from_iter(LENGTHS.into_iter().filter_map(length));
        match lengths.windows(2).find(|pair| pair[0].1 > pair[1].1) {
            Some(pair) => Err(invalid(format!("{} is above {}", pair[0].0, pair[1].0))),
            None => Ok(()),
        }
    }

    fn validate_update(&self, run: &Run, pool: &Value) -> Result<(), Failure> {
        let wanted = value(&run.instance.properties, "prefixes");
        let is_kept = |held: &&str| {
            let is_within =
                |(first, _)| tag_set(wanted).iter().any(|it| address::contains(it, first));
            address::network(held).is_none_or(is_within)
        };
        if !run.changes("prefixes")
            || has_unknown(wanted)
            || tag_set(&pool["prefixes"]).iter().all(is_kept)
        {
            return Ok(());
        }
        Err(unsupported("An update may only add to the prefixes of a subnet pool"))
    }

    fn cleared(&self, property: &str) -> Option<Value> {
        (property == "address_scope").then_some(Value::Null)
    }
}
