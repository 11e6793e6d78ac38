//! The part of validation that only a cloud can answer.

use futures::future::join_all;
use settle_template::{CustomCheck, python};

use super::Cloud;
use super::client::Service;
use super::lookup::{Collection, not_found};
use crate::{Failure, Needs};

const KEYPAIR: &str = "nova.keypair";

/// The custom constraints that hold if a name or id is in a collection.
const COLLECTIONS: [(&str, Collection); 10] = [
    ("glance.image", Collection::IMAGES),
    ("neutron.network", Collection::NETWORKS),
    ("neutron.port", Collection::PORTS),
    ("neutron.qos_policy", Collection::QOS_POLICIES),
    ("neutron.router", Collection::ROUTERS),
    ("neutron.security_group", Collection::SECURITY_GROUPS),
    ("neutron.segment", Collection::SEGMENTS),
    ("neutron.subnet", Collection::SUBNETS),
    ("neutron.subnetpool", Collection::SUBNET_POOLS),
    ("nova.flavor", Collection::FLAVORS),
];

impl Cloud {
    /// Refuses, by name, a service that the catalog lacks, and a custom constraint that does not
    /// hold or that we cannot check.
    pub async fn check(&self, needs: &Needs) -> Result<(), Failure> {
        for service in &needs.services {
            self.require(service).await?;
        }
        join_all(needs.constraints.iter().map(|check| self.satisfy(check)))
            .await
            .into_iter()
            .collect()
    }

    async fn satisfy(&self, check: &CustomCheck) -> Result<(), Failure> {
        let CustomCheck { parameter, constraint, .. } = check;
        let collection = COLLECTIONS.iter().find(|(name, _)| name == constraint);
        if collection.is_none() && constraint != KEYPAIR {
            let message = format!(
                "Parameter '{parameter}': the custom constraint {constraint} is not supported"
            );
            return Err(Failure::new("NotSupported", message));
        }
        let text = python::to_text(&check.value);
        let outcome = match collection {
            Some((_, collection)) => collection.verify(self, &text).await,
            None => self.verify_keypair(&text).await,
        };
        outcome.map_err(|failure| explain(check, failure))
    }

    /// No name means no key, which is allowed.
    async fn verify_keypair(&self, name: &str) -> Result<(), Failure> {
        if name.is_empty() {
            return Ok(());
        }
        let keypairs = self.get(Service::Compute, &["os-keypairs"]).list("keypairs").await?;
        let found = keypairs.iter().any(|item| item["keypair"]["name"] == name);
        found.then_some(()).ok_or_else(|| not_found("keypair", name))
    }
}

fn explain(check: &CustomCheck, failure: Failure) -> Failure {
    // The cause may quote the value, in any spelling.
    let cause = if check.hidden { &*failure.kind } else { &failure.message };
    let CustomCheck { parameter, constraint, .. } = check;
    if failure.transient {
        let message =
            format!("Parameter '{parameter}' cannot be checked against {constraint}: {cause}");
        Failure { message, ..failure }
    } else {
        Failure::new(
            "StackValidationFailed",
            format!("Parameter '{parameter}' is not a valid {constraint}: {cause}"),
        )
    }
}
