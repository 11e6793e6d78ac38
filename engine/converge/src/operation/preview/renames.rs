//! Refusing a rename after which a record would mean no object, or another one.
//!
//! A plug-in finds a schema by the name of its database. Once that has changed, the schema's record
//! leads nowhere, or into whatever has the name by then.

use std::collections::HashMap;

use settle_resources::Names;

use super::Effect;
use super::contents::{Object, Objects};
use crate::plan::{Contents, Named};
use crate::{Error, Result};

/// Its old name and its new one, if an update in place changes that.
pub(super) fn renaming<'a>(it: &Object<'a>) -> Option<(&'a str, &'a str)> {
    let (own, old, new) = (it.resource.own, it.names.parts.first()?, it.names.name.as_ref()?);
    let may_stay = own.uncertain && !own.differences.iter().any(|it| it.forces_replacement);
    (old != new && (own.effect == Effect::Updated || may_stay)).then_some((old, new))
}

/// Whether an object with the same name would have the same id, as in the same database.
fn is_beside(other: &Names, own: &Names) -> bool {
    let mut rest = own.parts.iter().filter(|it| Some(*it) != own.parts.first());
    rest.all(|part| other.mentions.iter().any(|it| it.1 == *part))
}

pub(super) fn check(Objects { held, wanted }: &Objects<'_>) -> Result<()> {
    let mut renamed = wanted.iter().filter_map(|it| Some((*it, renaming(it)?))).peekable();
    if renamed.peek().is_none() {
        return Ok(());
    }
    let contents = Contents::new(held.iter().copied(), held);
    let arriving = wanted.iter().filter(|it| it.resource.own.effect == Effect::Added);
    let arriving = Contents::new(arriving.copied(), held);
    let mut by_name: HashMap<_, Vec<_>> = HashMap::new();
    let had = held.iter().filter_map(|it| Some((it, it.names.parts.first()?, false)));
    for (it, name, is_new) in
        had.chain(wanted.iter().filter_map(|it| Some((it, it.names.name.as_ref()?, true))))
    {
        by_name.entry((it.kind, &it.names.server, name.as_str(), is_new)).or_default().push(it);
    }
    for (whole, (old, new)) in renamed {
        let path = &whole.resource.path;
        let rivals = [(new, false), (old, true)].into_iter().filter_map(|(name, is_new)| {
            by_name.get(&(whole.kind, &whole.names.server, name, is_new))
        });
        let mut rivals = rivals.flatten().filter(|it| it.resource.path != *path);
        if let Some(other) = rivals.find(|it| is_beside(it.names, whole.names)) {
            return Err(Error::Invalid(format!(
                "{path} is renamed, and a name would pass between it and {}. Free the name in one \
                 update, and take it in the next",
                other.resource.path
            )));
        }
        // A rollback would give the old name back first, and then not find what it has to delete.
        let mut names = whole.names.clone();
        (names.id, names.parts[0]) = (names.id.map(|it| it.replace(old, new)), new.to_owned());
        if let Some(part) = arriving.of(Named { names: &names, ..whole }).next() {
            return Err(Error::Invalid(format!(
                "{path} is renamed, and the new resource {} names it. Add that in a later update",
                part.resource.path
            )));
        }
        for part in contents.of(whole) {
            // A link, such as a grant, holds nothing, and so is simply made again under the new name.
            let (own, other) = (part.resource.own, &part.resource.path);
            let follows = own.differences.len() == 1
                && own.names.as_ref().is_some_and(|it| it.mention_of(whole.names).is_none());
            let remedy = match part.names.parts.is_empty() {
                true if follows => continue,
                true => format!(
                    "Make the rename in an update of its own, in which {other} stays, takes this new name, and changes in nothing else, nor by another rename"
                ),
                false => format!(
                    "Give {other} deletion_policy: Retain, remove it, rename {path}, and add {other} \
                     with its new id as import_id, each in an update of its own"
                ),
            };
            return Err(Error::Invalid(format!(
                "{path} is renamed, and its provider would lose track of {other}, which names it. {remedy}"
            )));
        }
    }
    Ok(())
}
