//! Sparing the objects of plug-ins that would be deleted with another, in an update or in a delete.

use std::collections::{HashMap, HashSet};

use settle_resources::Names;
use settle_schema::{EntryKind, EntryQuery, Key, Resource, Stack};

use crate::plan::{Contents, Named, cannot_stay, lost_with};
use crate::tree::subjects;
use crate::{Engine, Error, Result, Retry, StackContext, instance};

/// A plug-in's object that a tree has, and what an operation would do with it.
pub(super) struct Object {
    pub(super) path: String,
    /// The name of the type that carries it out.
    pub(super) kind: String,
    pub(super) names: Names,
    pub(super) is_deleted: bool,
    pub(super) is_renamed: bool,
    pub(super) is_retained: bool,
}

/// An object of another stack of the project.
struct Foreign {
    resource: Resource,
    /// The name of its root.
    stack: String,
    names: Names,
}

impl Object {
    /// Whether its id will no longer lead to it.
    fn loses_id(&self) -> bool {
        self.is_deleted || self.is_renamed
    }
}

/// Each part with a chosen whole that it names, as indexes among the parts and among a tree's objects.
fn pairs<'a>(
    parts: impl Iterator<Item = Named<'a, usize>>,
    all: &'a [Object],
    is_chosen: fn(&Object) -> bool,
) -> Vec<(usize, usize)> {
    let mut parts = parts.peekable();
    if parts.peek().is_none() {
        return Vec::new();
    }
    let named = Vec::from_iter(all.iter().enumerate().map(named));
    let contents = Contents::new(parts, &named);
    let mut found = Vec::new();
    for whole in named.iter().filter(|it| is_chosen(&all[it.resource])) {
        found.extend(contents.of(*whole).map(|part| (part.resource, whole.resource)));
    }
    found.dedup();
    found
}

fn named((resource, it): (usize, &Object)) -> Named<'_, usize> {
    Named { resource, kind: &it.kind, names: &it.names }
}

/// Refuses to delete an object that a retained one names, or that lies in a retained one by its id.
fn spare_retained(all: &[Object]) -> Result<()> {
    let those = |is_chosen: fn(&Object) -> bool| {
        all.iter().enumerate().filter(move |it| is_chosen(it.1)).map(named)
    };
    if those(|it| it.is_retained).next().is_none() {
        return Ok(());
    } else if let Some(&(part, whole)) =
        pairs(those(|it| it.is_retained), all, |it| it.is_deleted).first()
    {
        return Err(cannot_stay(&all[part].path, &all[whole].path));
    }
    for (part, whole) in pairs(those(|it| it.is_deleted), all, |it| it.is_retained) {
        let (part, whole) = (&all[part], &all[whole]);
        if part.names.parts.iter().skip(1).any(|it| whole.names.id.as_ref() == Some(it)) {
            return Err(Error::Invalid(format!(
                "{} is to stay, and would lose {}, which lies in it. Retain that too, or remove it in an update first.",
                whole.path, part.path
            )));
        }
    }
    Ok(())
}

impl Engine {
    /// Refuses to take anything from a retained object, and to delete or rename one in which that of
    /// another stack lies. It answers with the protected objects of other stacks that would be lost, in words.
    pub(super) async fn spare_contents(
        &self,
        context: &StackContext,
        all: &[Object],
    ) -> Result<Vec<String>> {
        if !all.iter().any(Object::loses_id) {
            return Ok(Vec::new());
        }
        spare_retained(all)?;
        let foreign = self.foreign_objects(context.record(), all).await?;
        let parts = foreign.iter().enumerate().map(|(resource, it)| Named {
            resource,
            kind: &it.resource.implementation,
            names: &it.names,
        });
        let own = HashSet::<_>::from_iter(
            all.iter().map(|it| (&it.kind, &it.names.server, &it.names.id)),
        );
        let (mut losses, mut lost_with_it) = (Vec::new(), None);
        for (part, at) in pairs(parts, all, Object::loses_id) {
            let (Foreign { resource, stack, names }, whole) = (&foreign[part], &all[at]);
            // One server may have two addresses. No two stacks have one object, so an equal one of
            // this stack's own shows that these are two.
            let has_equal =
                own.contains(&(&resource.implementation, &whole.names.server, &names.id));
            let is_within = lost_with_it != Some(at)
                && (names.server == whole.names.server
                    || (!has_equal && self.is_found_beside(context, resource, whole).await?));
            if is_within {
                let part = format!("{} of stack {stack}", resource.name);
                let loss = match whole.is_deleted {
                    true => lost_with(&part, &whole.path),
                    false => format!(
                        "{part} would lose track of its object with the rename of {}",
                        whole.path
                    ),
                };
                if !resource.is_protected() {
                    return Err(Error::Precondition(format!(
                        "{loss}. Remove it from that stack first."
                    )));
                }
                losses.push(loss);
                lost_with_it = Some(at);
            }
        }
        Ok(losses)
    }

    async fn is_found_beside(
        &self,
        context: &StackContext,
        part: &Resource,
        whole: &Object,
    ) -> Result<bool> {
        let Some(kind) = self.catalog().get(&part.implementation) else { return Ok(true) };
        let (cascade, own) = (kind.extensions().cascade, instance(part));
        let found = cascade.is_found_through(context, &own, &whole.names.configuration).await;
        // The plug-in's words may quote the other stack's secrets.
        found.map_err(|_| {
            Error::Unavailable(format!("the provider of {} cannot be asked", whole.path))
        })
    }

    /// Those that are protected, or may lie in one of a tree's objects that loses its id.
    async fn foreign_objects(&self, root: &Stack, all: &[Object]) -> Result<Vec<Foreign>> {
        let named = all.iter().filter(|it| it.loses_id() && !it.names.parts.is_empty());
        let names = HashSet::<_>::from_iter(named.flat_map(|it| it.names.keys()));
        let mut all_subjects = vec![subjects::PROTECTED.to_owned()];
        all_subjects.extend(names.iter().map(|it| subjects::within(self.store().keyring(), it)));
        let (mut keys, mut roots, mut ids) = (Vec::new(), HashSet::new(), HashSet::new());
        for subject in all_subjects {
            let query = EntryQuery::new(Some(&root.project), EntryKind::Object).about(&subject);
            for entry in Retry::Brief.run(|| self.store().entries(&query)).await? {
                if let settle_schema::Contents::Resource(id) = entry.contents
                    && entry.root != root.id
                {
                    keys.extend(ids.insert(id).then_some(Key::Resource(id)));
                    keys.extend(roots.insert(entry.root).then_some(Key::Stack(entry.root)));
                }
            }
        }
        let rows = Retry::Brief.run(|| self.store().read(&keys)).await?;
        let stacks = HashMap::<_, _>::from_iter(rows.stacks.into_iter().map(|it| (it.id, it.name)));
        let foreign = |resource: Resource| {
            let kind = self.catalog().get(&resource.implementation)?;
            let names = kind.extensions().cascade.names(&instance(&resource))?;
            Some(Foreign { stack: stacks.get(&resource.root)?.clone(), resource, names })
        };
        Ok(rows.resources.into_iter().filter_map(foreign).collect())
    }
}
