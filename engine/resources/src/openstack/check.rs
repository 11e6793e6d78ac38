//! The part of validation that only a cloud can answer.

use futures::future::join_all;
use settle_template::{CustomCheck, python};

use super::Cloud;
use super::client::Service;
use super::lookup::{Collection, not_found};
use crate::{Failure, Needs};

const KEYPAIR: &str = "nova.keypair";

impl Cloud {
    /// The kind of [`Self::check`]'s failure for a role that the login lacks.
    pub const ROLE_MISSING: &str = "RoleMissing";

    /// Refuses, by name, a type whose service the catalog lacks or whose role the login lacks, and
    /// a custom constraint that does not hold or that we cannot check.
    pub async fn check(&self, needs: &Needs) -> Result<(), Failure> {
        let identity = self.identity().await?;
        if let Some((role, kind)) = needs.roles.iter().find(|(role, _)| !identity.has_role(role)) {
            let message =
                format!("You are not authorized to use {kind}: it needs the {role} role.");
            return Err(Failure::new(Self::ROLE_MISSING, message));
        }
        for (remote, inherited) in &needs.remotes {
            self.vet(remote, inherited).await?;
        }
        // Remote stacks need that service in their own regions, not in ours.
        let vetted =
            |service| service == Service::Orchestration.catalog_type() && !needs.remotes.is_empty();
        for (service, kind) in needs.services.iter().filter(|(service, _)| !vetted(**service)) {
            self.require(service, None).await.map_err(|failure| {
                let message = format!("{kind} cannot be used. {}", failure.message);
                Failure { message, ..failure }
            })?;
        }
        join_all(needs.constraints.iter().map(|check| self.satisfy(check)))
            .await
            .into_iter()
            .collect()
    }

    async fn satisfy(&self, check: &CustomCheck) -> Result<(), Failure> {
        let CustomCheck { parameter, constraint, .. } = check;
        let collection = Collection::of_constraint(constraint);
        if collection.is_none() && constraint != KEYPAIR {
            let message = format!(
                "Parameter '{parameter}': the custom constraint {constraint} is not supported"
            );
            return Err(Failure::new("NotSupported", message));
        }
        let text = python::to_text(&check.value);
        let outcome = match collection {
            Some(collection) => collection.verify(self, &text).await,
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
