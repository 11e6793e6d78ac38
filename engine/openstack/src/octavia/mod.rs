//! Octavia's types.
//!
//! A load balancer and all within it take one change at a time, so each change waits for its turn.
//! The marker is the description, or the name of an object that has none.

mod flavor;
mod health_monitor;
mod l7;
mod listener;
mod load_balancer;
mod member;
mod pool;
mod quota;
mod zone;

use std::sync::Arc;

use settle_resources::{Property, Provider, Result, Run, Step};

use crate::client::Collection;
use crate::properties::one_of;
use crate::shape::object::{Api, Owner};
use crate::shape::takeover;

const IN_BALANCER: &str = "/loadbalancers/0/id";

pub(crate) static BALANCER: Owner = Owner {
    collection: Collection::LOAD_BALANCERS,
    ways: &[
        (Collection::L7_POLICIES, "/listener_id", Collection::LISTENERS),
        (Collection::LISTENERS, IN_BALANCER, Collection::LOAD_BALANCERS),
        (Collection::POOLS, IN_BALANCER, Collection::LOAD_BALANCERS),
    ],
    refusals: &["is immutable", "Invalid state PENDING_"],
};

pub(super) fn types() -> Vec<Arc<dyn Provider>> {
    vec![
        flavor::flavor().into(),
        flavor::profile().into(),
        health_monitor::resource_type().into(),
        l7::policy().into(),
        l7::rule().into(),
        listener::resource_type().into(),
        load_balancer::resource_type().into(),
        member::resource_type().into(),
        pool::resource_type().into(),
        quota::QUOTA.resource_type(quota::NAME),
        zone::profile().into(),
        zone::zone().into(),
    ]
}

fn protocol() -> Property {
    one_of("protocol", ["TCP", "HTTP", "HTTPS", "TERMINATED_HTTPS", "PROXY", "UDP"]).required()
}

fn description() -> Property {
    crate::properties::description().default("")
}

/// Octavia puts whatever is within a load balancer into that one's project.
fn tenant_id() -> Property {
    Property::string("tenant_id").about("The project that has its load balancer.").any_if_absent()
}

/// One step of deleting something within a load balancer. One that is in error takes no change but
/// its own delete, so if it is to go, the object is left to go with it.
async fn delete_within(api: &Api<'_>, run: &mut Run) -> Result<Step> {
    match api.delete(run).await {
        Err(failure) if failure.kind == "ResourceInError" => {
            let Some(id) = api.owner_id().await? else { return Err(failure) };
            let balancer = Collection::LOAD_BALANCERS.show(&api.cloud, &id).await?;
            let is_left = balancer.is_some_and(|it| load_balancer::is_in_error(&it))
                && takeover::is_outgoing(api.cx, &id).await?;
            if is_left { Ok(Step::Done) } else { Err(failure) }
        }
        step => step,
    }
}
