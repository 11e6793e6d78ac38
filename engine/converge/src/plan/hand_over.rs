//! What a record claims, and what it must give up for another.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;
use settle_resources::{Catalog, Claim, Failure, Instance};
use settle_schema::{Ownership, Resource, Work};

use super::{Intent, Target, has_object, instance};

/// Claims from their stored form.
pub fn decode_claims(stored: &[Value]) -> Vec<Claim> {
    stored.iter().filter_map(|claim| Claim::deserialize(claim).ok()).collect()
}

/// What a resource claimed before any update that has not completed.
pub(crate) fn claims_of(catalog: &Catalog, resource: &Resource) -> Vec<Claim> {
    let properties = resource.former_properties.first().unwrap_or(&resource.properties).clone();
    ask(catalog, resource, &Instance { properties, ..instance(resource) })
}

/// What only a delete would take from a resource that stays, though its target does not ask for it.
pub(crate) fn unstated_claims(resource: &Resource, target: &Target<'_>) -> Vec<Claim> {
    let instance = Instance { properties: target.properties.clone(), ..instance(resource) };
    let mut claims = target.implementation.extensions().hand_over.claims(&instance);
    claims.retain(|claim| claim.unstated);
    claims
}

/// Why a resource cannot have what the object at the path `holder` keeps without asking for it.
pub(crate) fn refuse_unstated(wanter: &str, claim: &Claim, holder: &str) -> Failure {
    Failure::invalid(format!(
        "{wanter} needs {claim}, which the object of {holder} keeps until it is deleted; ask for a \
         new one with --replace {holder}"
    ))
}

/// What its properties alone claim.
pub(crate) fn declared_claims(catalog: &Catalog, resource: &Resource) -> Vec<Claim> {
    ask(
        catalog,
        resource,
        &Instance { properties: resource.properties.clone(), ..Instance::default() },
    )
}

/// All that its object may have now.
pub(crate) fn held_claims(catalog: &Catalog, resource: &Resource) -> Vec<Claim> {
    // What is half deleted may still have them, and its clean-up would take them from the other.
    let may_hold = has_object(resource) || resource.object.physical_id.is_some();
    let is_deleted = resource.ownership == Ownership::Released
        && (is_released_by_deletion(catalog, resource)
            || released(resource).iter().any(|it| it.deletes));
    let is_outside =
        catalog.get(&resource.implementation).is_some_and(|it| it.descriptor().acts_outside());
    if !may_hold || is_deleted || !is_outside || resource.options.external_id.is_some() {
        return Vec::new();
    }
    let (mut instance, mut claims) = (instance(resource), Vec::new());
    for properties in resource.former_properties.iter().chain([&resource.properties]) {
        instance.properties = properties.clone();
        claims.extend(ask(catalog, resource, &instance));
    }
    claims
}

fn ask(catalog: &Catalog, resource: &Resource, instance: &Instance) -> Vec<Claim> {
    let kind = catalog.get(&resource.implementation);
    kind.map(|kind| kind.extensions().hand_over.claims(instance)).unwrap_or_default()
}

fn released(resource: &Resource) -> Vec<Claim> {
    let release = resource.release.as_ref().filter(|_| resource.ownership == Ownership::Released);
    release.map(|release| decode_claims(&release.claims)).unwrap_or_default()
}

fn is_released_by_deletion(catalog: &Catalog, resource: &Resource) -> bool {
    catalog.get(&resource.implementation).is_some_and(|kind| kind.descriptor().release_deletes)
}

/// A resource that has what another needs.
#[derive(Clone)]
pub(crate) struct Obstacle {
    pub(crate) holder: Arc<Resource>,
    /// What is asked of it. Never empty. Each says what giving it up means for the holder.
    pub(crate) claims: Vec<Claim>,
}

impl Obstacle {
    /// A resource that has these `held` claims, if it has yet to give up some that are `wanted`.
    pub(crate) fn of(holder: &Arc<Resource>, held: &[Claim], wanted: &[Claim]) -> Option<Self> {
        let (mut given_up, mut claims) = (released(holder), Vec::new());
        for wanted in wanted {
            let own = Vec::from_iter(held.iter().filter(|own| own.overlaps(wanted)));
            let is_same = |it: &Claim| (&it.what, it.addresses) == (&wanted.what, wanted.addresses);
            if !own.is_empty() && !given_up.iter().any(is_same) {
                given_up.push(wanted.clone());
                claims.push(Claim {
                    identifies: own.iter().any(|own| own.identifies),
                    deletes: own.iter().any(|own| own.deletes),
                    provisional: own.iter().all(|own| own.provisional),
                    unstated: own.iter().all(|own| own.unstated),
                    ..wanted.clone()
                });
            }
        }
        (!claims.is_empty()).then(|| Self { holder: holder.clone(), claims })
    }

    /// The claim that its release would lose the holder's object for, if there is one.
    pub(crate) fn loss(&self) -> Option<&Claim> {
        self.claims.iter().find(|claim| claim.deletes)
    }

    /// Whether its release deletes the holder's object, with or without a loss.
    pub(crate) fn deletes(&self, catalog: &Catalog) -> bool {
        self.loss().is_some() || is_released_by_deletion(catalog, &self.holder)
    }

    pub(crate) fn identifies(&self) -> bool {
        self.claims.iter().any(|claim| claim.identifies)
    }

    /// Whether its holder has asked for none of it, and can have something else.
    pub(crate) fn is_by_chance(&self) -> bool {
        self.claims.iter().all(|claim| claim.instead.is_some())
    }

    pub(crate) fn yields(&self) -> bool {
        self.claims.iter().all(|claim| claim.yields)
    }

    /// Refuses to delete the object of a holder that goes, if that object `is_retained`.
    pub(crate) fn check_retention(
        &self,
        catalog: &Catalog,
        is_retained: bool,
    ) -> Result<(), Failure> {
        if self.holder.removed && self.deletes(catalog) {
            self.check_unprotected()?;
        }
        if is_retained && self.deletes(catalog) {
            let (name, claim) = (&self.holder.name, self.loss().unwrap_or(&self.claims[0]));
            return Err(Failure::unsupported(format!(
                "the old object of {name} has {claim}, which only its delete frees, and it is to be retained"
            )));
        }
        Ok(())
    }

    /// Refuses to delete an object that only an operation which did not complete has imported.
    pub(crate) fn check_import(&self, catalog: &Catalog, is_recent: bool) -> Result<(), Failure> {
        if is_recent && self.deletes(catalog) {
            let (name, claim) = (&self.holder.name, self.loss().unwrap_or(&self.claims[0]));
            return Err(Failure::unsupported(format!(
                "the old object of {name} has {claim}, which only its delete frees, and no update has \
                 completed since it was imported. Complete one that keeps it first"
            )));
        }
        Ok(())
    }

    fn check_unprotected(&self) -> Result<(), Failure> {
        if !self.holder.is_protected() {
            return Ok(());
        }
        let refusal = super::refuse_protected("delete");
        let message = format!("{} is in the way, but {}", self.holder.name, refusal.message);
        Err(Failure { message, ..refusal })
    }

    /// Refuses a step in which the cloud would delete the object of a protected holder.
    pub(crate) fn check_not_remade(&self) -> Result<(), Failure> {
        match self.claims.iter().any(|claim| claim.remakes_holder) {
            true => self.check_unprotected(),
            false => Ok(()),
        }
    }

    /// Why a holder that stays cannot make way, if it cannot.
    pub(crate) fn check_lossless(&self) -> Result<(), Failure> {
        self.check_not_remade()?;
        let Some(claim) = self.loss() else { return Ok(()) };
        Err(Failure::unsupported(claim.refusal.clone().unwrap_or_else(|| {
            let name = &self.holder.name;
            format!("{name} has {claim}. Only its delete would free that, and it is not to be deleted first")
        })))
    }

    pub(crate) fn release(self) -> Intent {
        let resource = Arc::unwrap_or_clone(self.holder);
        Intent { claims: self.claims, ..Intent::new(resource, Work::Release, true) }
    }
}
