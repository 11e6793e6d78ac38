//! Looking at a finished preview as a whole: what it must refuse, and what its user may have meant.

use std::collections::{HashMap, HashSet};

use settle_resources::{Before, Catalog, Change};

use super::{Effect, Preview, ResourcePreview};
use crate::plan::UNASKED_EXCHANGE;
use crate::plan::moves::Move;
use crate::text::listed;
use crate::{Error, Result};

/// How many new resources of its type a deleted one is compared with.
const MOST_CANDIDATES: usize = 200;

/// Visits each resource with its path, before those within it. It goes on into them if `each` says so.
fn visit<'a>(
    all: &'a [ResourcePreview],
    outer: &str,
    each: &mut impl FnMut(&str, &'a ResourcePreview) -> bool,
) {
    for it in all {
        let path = format!("{outer}{}", it.name);
        if each(&path, it) && !it.nested.is_empty() {
            visit(&it.nested, &format!("{path}/"), each);
        }
    }
}

impl Preview {
    /// Refuses what only an update with consent may do.
    pub(crate) fn refuse_exchanges(&self) -> Result<()> {
        let mut first = None;
        visit(&self.resources, "", &mut |path, it| {
            if it.may_exchange {
                first.get_or_insert_with(|| format!("{path}: {UNASKED_EXCHANGE}"));
            }
            first.is_none()
        });
        first.map_or(Ok(()), |it| Err(Error::Invalid(it)))
    }
}

/// Refuses a preview that may lose a protected resource, that would delete what could not be moved, or
/// that imports an object twice. `losses` are those that have been found already.
pub(super) fn check(
    resources: &[ResourcePreview],
    mut losses: Vec<String>,
    obstructed: &[Move],
) -> Result<()> {
    let (mut refusal, mut imports) = (None, HashMap::new());
    visit(resources, "", &mut |path, it| {
        let verb = match it.effect {
            Effect::Deleted => Some("deleted"),
            Effect::Replaced => Some("replaced"),
            _ if it.may_exchange => Some("exchanged for another with its id"),
            _ => it.erases.as_ref().map(|_| "erased"),
        };
        if let Some(verb) = verb.filter(|_| it.is_protected) {
            let forcing = it.differences.iter().filter(|it| it.forces_replacement);
            let why = match listed(forcing.map(|it| &it.name)) {
                names if names.is_empty() => it.erases.as_deref().or(it.reason).map(str::to_owned),
                names => Some(format!("for its {names}")),
            };
            let (would, why) =
                (if it.uncertain { "may" } else { "would" }, why.map(|it| format!(" ({it})")));
            let hint = it
                .suggested_move
                .as_ref()
                .map(|to| format!(" (`moved: {{{path}: {to}}}` would keep it)"));
            losses.push(format!("{path} {would} be {verb}{}", hint.or(why).unwrap_or_default()));
        }
        let is_lost =
            it.effect == Effect::Deleted && it.existing.as_ref().is_some_and(|it| it.current);
        if let Some(Move { to, .. }) = obstructed.iter().find(|it| is_lost && it.from == path) {
            refusal =
                Some(format!("moved: {path} cannot move to {to}, which has an object of its own"));
        }
        if let Some(id) = it.import_id.as_ref().filter(|id| *id != settle_template::MASK)
            && let Some(other) = imports.insert((id, &it.implementation), path.to_owned())
        {
            refusal = Some(format!("{other} and {path} have the same import_id"));
        }
        true
    });
    if let Some(refusal) = refusal {
        return Err(Error::Invalid(refusal));
    }
    if losses.is_empty() {
        return Ok(());
    }
    Err(Error::Precondition(format!(
        "The stack is left as it is, since it has protected resources: {}. If that is meant, drop \
         `protect: true` in an update of its own first.",
        listed(losses.iter())
    )))
}

/// Where one resource is deleted and its like is created, says how to keep the object instead.
pub(super) fn suggest_moves(catalog: &Catalog, resources: &mut [ResourcePreview]) {
    let (mut deleted, mut added) = (Vec::new(), HashMap::<_, Vec<_>>::new());
    visit(resources, "", &mut |path, it| {
        match (it.effect, &it.existing) {
            (Effect::Deleted, Some(old)) if old.current && !it.uncertain && !it.retains => {
                deleted.push((path.to_owned(), it));
            }
            (Effect::Added, _) if it.external_id.is_none() => {
                added.entry(&it.type_name).or_default().push((path.to_owned(), it));
            }
            _ => {}
        }
        true
    });
    let (mut lines, mut taken) = (HashMap::new(), HashSet::new());
    let is_within = |path: &str, all: &dyn Fn(&str) -> bool| {
        path.match_indices('/').any(|(end, _)| all(&path[..end]))
    };
    for (from, old) in deleted {
        if is_within(&from, &|outer| lines.contains_key(outer)) {
            continue;
        }
        let Some(candidates) = added.get_mut(&old.type_name) else { continue };
        let distances =
            candidates.iter().take(MOST_CANDIDATES).enumerate().filter_map(|(at, it)| {
                let is_free = !is_within(&it.0, &|outer| taken.contains(outer));
                Some((distance(catalog, old, it.1).filter(|_| is_free)?, at))
            });
        let Some((_, at)) = distances.min() else { continue };
        let (to, _) = candidates.remove(at);
        lines.insert(from, to.clone());
        taken.insert(to);
    }
    if !lines.is_empty() {
        annotate(resources, "", &lines);
    }
}

/// In how many properties two resources are known to differ, unless that would take a replacement.
fn distance(catalog: &Catalog, old: &ResourcePreview, new: &ResourcePreview) -> Option<usize> {
    let mut wanted = new.properties.clone();
    for open in new.differences.iter().filter(|it| !it.unknown.is_empty()) {
        wanted.extend(old.properties.get(&open.name).map(|it| (open.name.clone(), it.clone())));
    }
    let before = Before { properties: &[old.properties.clone().into()], failed: false };
    let change = catalog.get(&new.implementation)?.change(before, &wanted).ok()?;
    let differing = wanted.iter().filter(|(name, value)| old.properties.get(*name) != Some(value));
    (change != Change::Replace).then(|| differing.count())
}

fn annotate(all: &mut [ResourcePreview], outer: &str, lines: &HashMap<String, String>) {
    for it in all {
        let path = format!("{outer}{}", it.name);
        it.suggested_move = lines.get(&path).filter(|_| it.effect == Effect::Deleted).cloned();
        annotate(&mut it.nested, &format!("{path}/"), lines);
    }
}
