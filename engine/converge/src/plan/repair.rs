//! What to do about a name after a hand-over that did not end, or a call that came late.

use std::sync::Arc;

use settle_resources::{Catalog, Change, Failure, Provider};
use settle_schema::{Action, Ownership, Resource, ResourceId, Work};

use super::Intent;
use super::action::{change, hand_over, has_object, release_for};

/// The next action that gives the resource which last worked all that it has handed over.
///
/// If no create has completed, that is one of the `usable` ones, whose objects work all the same.
pub fn give_back(
    catalog: &Catalog,
    named: &[Arc<Resource>],
    usable: &[ResourceId],
) -> Result<Option<Intent>, Failure> {
    let working = named.iter().filter(|it| has_worked(it) || usable.contains(&it.id));
    let Some(owner) = working.max_by_key(|it| (has_worked(it), it.current, it.created_at)) else {
        return Ok(None);
    };
    if owner.ownership == Ownership::Held {
        return Ok(None);
    }
    let others = named.iter().filter(|resource| resource.id != owner.id);
    let release = release_for(catalog, others, &owner.properties)?;
    Ok(Some(release.unwrap_or_else(|| hand_over(owner, Work::Reclaim))))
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
    working.max_by_key(|it| (it.current, it.created_at)).or(Some(current))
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
