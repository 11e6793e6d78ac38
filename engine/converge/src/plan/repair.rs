//! What to do about a name after a hand-over that did not end, or a call that came late.

use std::sync::Arc;

use settle_resources::{Catalog, Change, Failure, Provider};
use settle_schema::{Action, Ownership, Resource, ResourceId, Work};

use super::action::{change, has_object};
use super::{Intent, Obstacle, held_claims};

/// The next action that gives the resource which last worked all that it has handed over.
///
/// If no create has completed, that is one of the `usable` ones, whose objects work all the same.
pub fn give_back(
    catalog: &Catalog,
    named: &[Arc<Resource>],
    usable: &[ResourceId],
) -> Result<Option<Intent>, Failure> {
    let working = named.iter().filter(|it| has_worked(it) || usable.contains(&it.id));
    let Some(owner) = working.max_by_key(|it| (has_worked(it), recency(it))) else {
        return Ok(None);
    };
    // What has gone to another name is given back for the whole tree, in order.
    if owner.ownership == Ownership::Held
        || owner.release.as_ref().is_some_and(|it| it.across_names)
    {
        return Ok(None);
    }
    let claims = super::claims_of(catalog, owner);
    let mut others = named.iter().filter(|resource| resource.id != owner.id);
    let Some(first) = others.find_map(|it| Obstacle::of(it, &held_claims(catalog, it), &claims))
    else {
        return Ok(Some(Intent::new(Resource::clone(owner), Work::Reclaim, true)));
    };
    first.check_retention(catalog, first.holder.retains_object())?;
    Ok(Some(first.release()))
}

/// Whether a resource has an object whose create has completed.
pub fn has_worked(resource: &Resource) -> bool {
    has_object(resource) && !super::visit::is_half_made(resource)
}

/// Of the resources with one name, the one whose object does the work: the current one, or the one
/// that it replaces until its own create has completed.
pub(crate) fn in_service(named: &[Arc<Resource>]) -> Option<&Arc<Resource>> {
    let current = named.iter().find(|it| it.current)?;
    let working = named.iter().filter(|it| has_worked(it));
    working.max_by_key(|it| recency(it)).or(Some(current))
}

/// The order in which resources have had their name. After a rollback the newest is not the last.
fn recency(resource: &Resource) -> impl Ord + use<> {
    (resource.current, resource.replaced_at, resource.created_at)
}

/// The update that takes an observed resource back to its own properties, if one in place will do.
pub fn undo_drift(observed: &Resource, kind: &dyn Provider) -> Option<Intent> {
    let drifted = change(observed, kind, &observed.properties) == Ok(Change::InPlace);
    drifted.then(|| Intent::new(observed.clone(), Work::Update, true))
}

/// The suspension or resumption that a late call of the opposite one may have undone.
pub fn redo_visit(resource: &Resource, late: Work) -> Option<Intent> {
    let due = if resource.state.action == Action::Suspend { Work::Suspend } else { Work::Resume };
    (due != late).then(|| Intent::new(resource.clone(), due, true))
}
