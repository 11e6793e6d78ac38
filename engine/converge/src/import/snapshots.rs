//! From Heat's snapshots, which have the form of exports, to hidden stacks of copies.

use std::collections::HashSet;

use serde_json::Value;
use settle_resources::{Exported, HeatRecord, Instance, shorten_name};
use settle_schema::{Action, Map, Origin, Resource, SnapshotOf, Stack, State, Status, heat};

use super::stacks::{Conversion, record};
use super::state;
use crate::Result;
use crate::definition::identity;
use crate::plan::{self, Node};
use crate::text::{MAX_NAME, path};
use crate::transition::NewStack;

impl Conversion<'_> {
    pub(super) fn snapshots(&mut self, root: &mut Stack) -> Result<()> {
        // A snapshot that has failed may name the copy of the one before.
        let mut taken = HashSet::new();
        for row in &self.heat.snapshots {
            let mut stack = self.snapshot(root, row)?;
            let mut of = SnapshotOf { name: row.name.clone(), ..SnapshotOf::default() };
            let mut unread = Vec::from_iter(entries(&[], row.data.get("resources")));
            while let Some((path, entry)) = unread.pop() {
                unread.extend(entries(&path, entry.get("resources")));
                let name = shorten_name(&path.join("/"), MAX_NAME);
                let id = state::derived(stack.id.0, 1 + of.origins.len() as u32);
                let blank = plan::unbuilt(
                    id,
                    root.id,
                    stack.id,
                    &Node::new(&name, "", ""),
                    stack.created_at,
                );
                let copy = self.copy(root, &path, entry, blank);
                if let Some(copy) = copy.filter(|it| taken.insert(it.object.physical_id.clone())) {
                    let physical_id = entry["resource_id"].as_str().map(str::to_owned);
                    of.origins.insert(name, Origin { path, physical_id });
                    self.records.resources.push(copy);
                }
            }
            stack.snapshot = Some(of);
            root.snapshots.push(stack.id);
            self.records.stacks.push(stack);
        }
        Ok(())
    }

    fn snapshot(&mut self, root: &Stack, row: &heat::Snapshot) -> Result<Stack> {
        let map = |key| row.data.get(key).and_then(Value::as_object).cloned().unwrap_or_default();
        let definition = match row.data.get("template") {
            Some(template) => {
                let (environment, files) =
                    (map("environment"), heat::Template::texts(map("files")));
                let stored = heat::Template { template: template.clone(), environment, files };
                let identity = identity(root.id, &root.name, &root.project);
                self.compile_own(&stored, "template", None, &identity, None)?.definition.clone()
            }
            // Before convergence, Heat stores that only at the end.
            None => root.definition.clone(),
        };
        let action = if row.action == "DELETE" { "DELETE" } else { "CREATE" };
        let state = state::state(action, &row.status, &row.status_reason)?;
        let new = NewStack::below(root, state::id(&row.id)?, &root.name, Vec::new());
        Ok(record(new, root.id, definition, state, row.created_at))
    }

    /// The image or the backup that a snapshot has made of the resource at this path, if any.
    fn copy(
        &self,
        root: &Stack,
        at: &[String],
        entry: &Value,
        blank: Resource,
    ) -> Option<Resource> {
        let (catalog, type_name) = (self.engine.catalog(), entry["type"].as_str()?);
        // An alias is known from the resource, while the stack has that.
        let kind = catalog.get(type_name).or_else(|| {
            let (name, within) = at.split_last()?;
            let stack = self.records.stacks.iter().chain([root]).rfind(|it| path(it) == within)?;
            let same = |it: &&Resource| it.stack == stack.id && it.name == *name;
            catalog.get(&self.records.resources.iter().find(same)?.implementation)
        })?;
        let physical_id = Some(entry["resource_id"].as_str()?.to_owned());
        let part = kind
            .extensions()
            .snapshots
            .snapshot_copy(&Instance { physical_id, ..Instance::default() })?;
        let mut copy = Instance { properties: part.properties.into(), ..Instance::default() };
        let record = Some(HeatRecord { physical_name: "", config: None, deployment: None });
        let exported =
            Exported { record, ..Exported::new(entry["resource_data"].as_object()?, &[]) };
        catalog.get(&part.type_name)?.extensions().adoption.import(&mut copy, exported).ok()?;
        let mut resource = Resource {
            type_name: type_name.to_owned(),
            implementation: part.type_name,
            state: State { action: Action::Create, status: Status::Complete },
            properties: copy.properties,
            ..blank
        };
        (resource.object.physical_id, resource.object.data) = (Some(copy.physical_id?), copy.data);
        Some(resource)
    }
}

/// The resources of an export, each with its path.
fn entries<'a>(within: &[String], all: Option<&'a Value>) -> Vec<(Vec<String>, &'a Value)> {
    let all = all.and_then(Value::as_object).into_iter().flat_map(Map::iter);
    all.map(|(name, entry)| ([within, std::slice::from_ref(name)].concat(), entry)).collect()
}
