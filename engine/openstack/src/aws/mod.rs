//! The types that bear CloudFormation's names. They make the same objects as OpenStack's own.

mod address;
mod bucket;
mod gateway;
mod instance;
mod interface;
mod load_balancer;
mod pools;
mod route_table;
mod security_group;
mod subnet;
mod tags;
mod volume;
mod vpc;

use std::sync::Arc;

use settle_resources::{Provider, Siblings};
use settle_template::Value;

pub(super) fn types() -> Vec<Arc<dyn Provider>> {
    vec![
        address::association(),
        address::resource_type().into(),
        bucket::resource_type().into(),
        gateway::attachment(),
        Arc::new(gateway::InternetGateway::new()),
        instance::resource_type().into(),
        interface::resource_type().into(),
        load_balancer::resource_type().into(),
        route_table::association(),
        route_table::resource_type().into(),
        security_group::resource_type().into(),
        subnet::resource_type().into(),
        volume::attachment().into(),
        volume::resource_type().into(),
        vpc::resource_type().into(),
    ]
}

/// For a property that no drift is found in.
fn as_given(_: &str, given: &Value, _: &Value) -> Value {
    given.clone()
}

/// What may be part of the route from outside to an instance. Neutron refuses to bind an address
/// before the route is whole, and to take it apart after.
fn routes(siblings: &Siblings<'_>) -> Vec<String> {
    let kinds = [gateway::ATTACHMENT, route_table::ASSOCIATION, subnet::NAME];
    let own = kinds.into_iter().flat_map(|kind| siblings.of(kind)).map(|it| it.name().to_owned());
    own.chain(crate::nova::routes(siblings)).collect()
}
