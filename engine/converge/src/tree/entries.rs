//! Keeping a tree's entries in step with its resources. No transition has to think of them.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;
use settle_resources::guest::{Entry as Declared, HeatGuest, Stored};
use settle_resources::{Catalog, Descriptor, Fields, reference};
use settle_schema::{
    Action, Contents, Entry, EntryId, EntryKind, Key, Keyring, Resource, ResourceId,
};
use uuid::Uuid;

use super::{Result, Tree, subjects};

type Listed = (EntryId, EntryKind, Option<String>);

impl Tree<'_> {
    /// The resources that were waiting for signals to this one when the lock was taken.
    pub(crate) fn waiters(&mut self, handle: ResourceId) -> Result<Vec<Arc<Resource>>> {
        self.need([Key::Waits(handle)])?;
        let subject = Some(handle.to_string());
        let waits = self.known.locked.entries.iter().filter(|entry| entry.subject == subject);
        let ids = Vec::from_iter(waits.map(|entry| ResourceId(entry.id.0)));
        self.need(ids.iter().copied().map(Key::Resource))?;
        Ok(ids.iter().filter_map(|id| self.known.resources.get(*id).cloned()).collect())
    }

    /// Makes entries, and what stacks and their holders note, match what has become of the resources. Call it once, in an
    /// attempt of its own that is the last.
    pub(crate) fn follow_resources(&mut self, catalog: &Catalog, keyring: &Keyring) -> Result<()> {
        let differences = self.known.resources.differences();
        self.weigh_stacks(&differences)?;
        self.follow_disturbances(&differences)?;
        self.count_protected(&differences)?;
        for (before, after) in differences {
            let [mut old, new] = [&before, &after].map(|it| {
                let all = it.iter().flat_map(|it| declared(catalog, keyring, it));
                BTreeMap::from_iter(all.map(|(id, kind, subject)| (id, (kind, subject))))
            });
            let gone = old.keys().filter(|id| !new.contains_key(id));
            self.additions.entries.removed.extend(gone);

            let Some(resource) = after else { continue };
            for (id, listed) in new {
                let was = old.remove(&id);
                if was.as_ref() == Some(&listed) {
                    continue;
                }
                let (kind, subject) = listed;
                let project = self.stack(resource.stack)?.project.clone();
                let (root, contents) = (resource.root, Contents::Resource(resource.id));
                let delta = &mut self.additions.entries;
                let list = if was.is_some() { &mut delta.updated } else { &mut delta.inserted };
                list.push(Entry { id, root, project, kind, subject, contents });
            }
        }
        Ok(())
    }
}

fn declared(catalog: &Catalog, keyring: &Keyring, resource: &Resource) -> Vec<Listed> {
    // A process that lacks a plug-in must keep the same entries as one that has it.
    let Some(kind) = catalog.stored(&resource.implementation) else { return Vec::new() };
    let (id, object) = (resource.id.0, &resource.object);
    let stored = Stored { id, physical_id: object.physical_id.as_deref(), data: &object.data };
    let listed = |entry| match entry {
        Declared::Config(config) => (EntryId(config), EntryKind::Config, None),
        Declared::Deployment(server) => (EntryId(id), EntryKind::Deployment, Some(server)),
        Declared::Server(server) => (EntryId(id), EntryKind::Server, Some(server)),
        Declared::Wait(handle) => (EntryId(id), EntryKind::Wait, Some(handle)),
    };
    let logins =
        HeatGuest::of(&object.data).map(|it| [it.user_id, it.keys.map(|(access, _)| access)]);
    let logins = (1..).zip(logins.into_iter().flatten()).filter(|(_, login)| login.is_some());
    let logins = logins.map(|(number, login)| {
        (EntryId(Uuid::from_u128(id.as_u128() ^ number)), EntryKind::HeatLogin, login)
    });
    let own = |number: u128, kind, subject: Option<String>| {
        subject.map(|it| (EntryId(Uuid::from_u128(id.as_u128() ^ number)), kind, Some(it)))
    };
    let referred =
        resource.properties.get(reference::STACK_ID).filter(|_| kind.descriptor().reads_stack);
    let imported =
        resource.options.import_id.as_deref().filter(|it| stored.physical_id == Some(it));
    let is_begun = kind.descriptor().plugin.is_some()
        && kind.descriptor().acts_outside()
        && resource.state.action != Action::Init;
    let is_plugins = is_begun && !resource.is_stale();
    let Resource { root, implementation, properties, .. } = resource;
    let called =
        |name: Option<&str>| name.filter(|_| is_plugins).map(|it| subjects::called(keyring, it));
    let name = properties.get("name").and_then(|it| it.as_str());
    // What a resource that goes has given is still there for its successor to find.
    let alike = (is_plugins || (is_begun && object.data.contains_key(Descriptor::SCOPES)))
        .then(|| subjects::alike(keyring, *root, implementation, properties, &object.data));
    let linked = match object.data.field(Descriptor::ENDS).list() {
        [Value::String(a), Value::String(b)] if is_plugins => {
            Some(subjects::linked(keyring, [a, b]))
        }
        _ => None,
    };
    let scopes =
        alike.iter().flat_map(|it| subjects::scoped(keyring, it, properties, &object.data));
    let covered = scopes.flat_map(|mut all| all.split_off(usize::from(all.len() > 1)));
    let within = object.data.field(Descriptor::WITHIN).list().iter().filter(|_| is_plugins);
    let within = within.filter_map(|it| Some(subjects::within(keyring, it.as_str()?)));
    let lists = Vec::from_iter(
        (16..).zip(within.chain(covered)).map(|(at, it)| own(at, EntryKind::Object, Some(it))),
    );
    let is_guarded =
        is_plugins && resource.is_protected() && properties.contains_key(Descriptor::PROVIDER);
    let others = [
        own(3, EntryKind::Reference, referred.and_then(|it| it.as_str()).map(str::to_owned)),
        own(4, EntryKind::Import, imported.map(|it| subjects::imported(keyring, it))),
        own(5, EntryKind::Object, called(stored.physical_id)),
        own(6, EntryKind::Object, called(name.filter(|_| name != stored.physical_id))),
        own(7, EntryKind::Object, alike),
        own(8, EntryKind::Object, is_guarded.then(|| subjects::PROTECTED.to_owned())),
        own(9, EntryKind::Object, linked),
    ];
    let guests = kind.extensions().guest.entries(stored).into_iter().map(listed);
    guests.chain(logins).chain(others.into_iter().chain(lists).flatten()).collect()
}
