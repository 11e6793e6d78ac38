//! The part of validation that only a cloud can answer.

use std::collections::HashSet;

use futures::future::join_all;
use settle_resources::{Descriptor, Failure, Field, GuestLogin, NameUse, Needs, Result};
use settle_template::{CustomCheck, Map, python};

use crate::client::lookup::{NOT_FOUND, not_found};
use crate::client::{
    AODH, BLAZAR, COMPUTE_HOST, COMPUTE_ZONE, Cloud, Collection, HEAT, KEYPAIR, MAGNUM,
    MAX_QUEUE_NAME, MISTRAL, NOVA, QUEUE, StackUsers, ZAQAR,
};
use crate::shape::restore;

/// The names of other objects that a tree's records have. Those objects may since have been renamed
/// or retired, which is no reason to refuse an update.
#[derive(Default)]
pub struct NamesInUse {
    /// Each with its constraint.
    names: HashSet<(String, String)>,
    /// Whether a restore has written over an image's or a backup's name, and not kept it.
    lacks_some: bool,
}

impl NamesInUse {
    /// Adds those in the properties of one record.
    pub fn add(&mut self, descriptor: &Descriptor, properties: &Map) {
        self.lacks_some |= properties.contains_key(restore::RESTORED)
            && restore::own_values(properties).is_empty();
        for mut properties in [properties.clone(), restore::own_values(properties)] {
            let names = descriptor.names_in(&mut properties).into_iter();
            self.names.extend(names.map(|name| (name.constraint, name.text.clone())));
        }
    }

    fn has(&self, constraint: &str, text: &str) -> bool {
        let among = Collection::of_constraint(constraint);
        let usual = among.and_then(Collection::constraint);
        let is_restored = |among| [Collection::IMAGES, Collection::VOLUME_BACKUPS].contains(&among);
        (self.lacks_some && among.is_some_and(is_restored))
            || self.names.contains(&(usual.unwrap_or(constraint).to_owned(), text.to_owned()))
    }
}

impl Cloud {
    /// Whether the service with this type lets an admin read and delete any project's object by its id.
    pub fn shows_admins_every_project(service: &str) -> bool {
        use crate::client::{CINDER, GLANCE, KEYSTONE, NEUTRON, NOVA, OCTAVIA};
        [CINDER, GLANCE, KEYSTONE, NEUTRON, NOVA, OCTAVIA]
            .iter()
            .any(|it| it.catalog_type == service)
    }
    /// The kind of [`Self::check`]'s failure for a role that the login lacks.
    pub const ROLE_MISSING: &str = "RoleMissing";

    /// Whether a tree uses a service that makes a trust of its own from the tree's, to act later.
    pub fn passes_trust_on(needs: &Needs) -> bool {
        let services = [AODH, BLAZAR, HEAT, MAGNUM, MISTRAL, ZAQAR];
        services.iter().any(|service| needs.services.contains_key(service.catalog_type))
    }

    /// Refuses, by name, a type whose service the catalog lacks or whose role the login lacks, a
    /// custom constraint that does not hold or that we cannot check, and a name that leads to no
    /// one object. `in_use` is awaited only if a name is missing.
    pub async fn check(
        &self,
        needs: &Needs,
        in_use: impl Future<Output = Result<NamesInUse>>,
    ) -> Result<()> {
        let identity = self.identity().await?;
        if let Some((role, kind)) = needs.roles.iter().find(|(role, _)| !identity.has_role(role)) {
            let message =
                format!("You are not authorized to use {kind}: it needs the {role} role.");
            return Err(Failure::new(Self::ROLE_MISSING, message));
        }
        for (remote, inherited) in &needs.remotes {
            self.validate_remote(remote, inherited).await?;
        }
        // Remote stacks need that service in their own regions, not in ours.
        let is_validated =
            |service: &str| service == HEAT.catalog_type && !needs.remotes.is_empty();
        for (service, kind) in needs.services.iter().filter(|(service, _)| !is_validated(service)) {
            self.require_for_stack(service).await.map_err(|failure| {
                let message = format!("{kind} cannot be used. {}", failure.message);
                Failure { message, ..failure }
            })?;
        }
        let constraints = join_all(needs.constraints.iter().map(|check| self.satisfy(check)));
        let names =
            join_all(needs.names().map(|name| self.find_name(name, needs.has_hidden_values)));
        let (constraints, names) = tokio::join!(constraints, names);
        let unmet = Vec::from_iter(constraints.into_iter().chain(names).flatten());
        if unmet.is_empty() {
            return Ok(());
        }
        let in_use = in_use.await?;
        let mut unmet = unmet.into_iter().filter(|it| !in_use.has(it.constraint, &it.text));
        unmet.next().map_or(Ok(()), |unmet| Err(unmet.failure))
    }

    async fn require_for_stack(&self, mut service: &str) -> Result<()> {
        if service == GuestLogin::SERVICE {
            StackUsers::get()?;
            service = ZAQAR.catalog_type;
        }
        self.require(service, None).await
    }

    async fn satisfy<'a>(&self, check: &'a CustomCheck) -> Option<Unmet<'a>> {
        let CustomCheck { parameter, constraint, .. } = check;
        let text = python::to_text(&check.value);
        let failure = match self.verify_name(constraint, &text).await {
            Some(outcome) => explain(check, outcome.err()?),
            None => {
                let message = format!(
                    "Parameter '{parameter}': the custom constraint {constraint} is not supported"
                );
                Failure::unsupported(message)
            }
        };
        Some(Unmet { constraint, text, failure })
    }

    async fn find_name<'a>(&self, name: &'a NameUse, may_be_hidden: bool) -> Option<Unmet<'a>> {
        let NameUse { constraint, text, place } = name;
        let failure = self.verify_name(constraint, text).await?.err()?;
        // Any other trouble is for the resource to meet, which can try again.
        if failure.kind != NOT_FOUND && failure.kind != "PhysicalResourceNameAmbiguity" {
            return None;
        }
        let cause = match may_be_hidden {
            true => format!("it is not a valid {constraint}: {}", failure.kind),
            false => failure.message,
        };
        let failure = Failure::invalid(format!("{place}: {cause}"));
        Some(Unmet { constraint, text: text.clone(), failure })
    }

    /// `None` for a constraint that we cannot check.
    async fn verify_name(&self, constraint: &str, text: &str) -> Option<Result<()>> {
        Some(match constraint {
            KEYPAIR => self.verify_keypair(text).await,
            COMPUTE_ZONE => self.verify_zone(text).await,
            QUEUE if (1..=MAX_QUEUE_NAME).contains(&text.chars().count()) => Ok(()),
            QUEUE => Err(not_found("queue", text)),
            COMPUTE_HOST => self.verify_host(text).await,
            _ => Collection::of_constraint(constraint)?.verify(self, text).await,
        })
    }

    /// A zone may be followed by a host, as in `ZONE:HOST`, and may then be empty.
    async fn verify_zone(&self, text: &str) -> Result<()> {
        let zone = text.split(':').next().unwrap_or_default();
        let exists = zone.is_empty()
            || Field::from(&self.availability_zones().await?).texts().contains(zone);
        exists.then_some(()).ok_or_else(|| not_found(COMPUTE_ZONE, zone))
    }

    async fn verify_host(&self, name: &str) -> Result<()> {
        let services =
            self.get(NOVA, &["os-services"]).query("host", name).list("services").await?;
        let found = services.iter().any(|it| it["host"] == name && it["binary"] == "nova-compute");
        found.then_some(()).ok_or_else(|| not_found("host", name))
    }

    /// No name means no key, which is allowed.
    async fn verify_keypair(&self, name: &str) -> Result<()> {
        if name.is_empty() {
            return Ok(());
        }
        let keypairs = self.get(NOVA, &["os-keypairs"]).list("keypairs").await?;
        let found = keypairs.iter().any(|item| item["keypair"]["name"] == name);
        found.then_some(()).ok_or_else(|| not_found("keypair", name))
    }
}

/// A name that does not meet its constraint.
struct Unmet<'a> {
    constraint: &'a str,
    text: String,
    failure: Failure,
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
        Failure::invalid(format!("Parameter '{parameter}' is not a valid {constraint}: {cause}"))
    }
}
