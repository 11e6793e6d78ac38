//! Reading snapshots.

use serde_json::{Value, json};
use settle_schema::{Action, Key, Map, Origin, Resource, Stack, StackId, Status};

use crate::text::{MAX_NAME, abridge};
use crate::{BoxResult, Engine, Error, Result, instance};

/// A snapshot of a stack.
#[derive(Clone, Debug)]
pub struct SnapshotView {
    /// Its own stack, whose action is CREATE or DELETE.
    pub record: Stack,
    /// What it has copied, or tried to.
    pub parts: Vec<SnapshotPart>,
}

/// The copy of one resource's contents.
#[derive(Clone, Debug)]
pub struct SnapshotPart {
    /// The resource.
    pub origin: Origin,
    /// The copy. Its type name is the resource's.
    pub copy: Resource,
    /// What Heat would have put into the resource's `resource_data`.
    pub resource_data: Map,
}

impl SnapshotView {
    /// What the user calls it.
    pub fn name(&self) -> Option<&str> {
        self.record.snapshot.as_ref()?.name.as_deref()
    }

    /// The reason for its state.
    pub fn reason(&self) -> String {
        let action = match self.record.state.action {
            Action::Create => "Stack SNAPSHOT",
            _ => "Snapshot delete",
        };
        match &self.record.state.status {
            Status::InProgress => format!("{action} started"),
            Status::Complete => format!("{action} completed successfully"),
            Status::Failed(failure) => format!("{action} failed: {failure}"),
        }
    }
}

impl Engine {
    /// A stack's snapshots, oldest first.
    pub fn snapshots<'a>(&'a self, stack: &'a Stack) -> BoxResult<'a, Vec<SnapshotView>> {
        Box::pin(async move { self.snapshot_views(&stack.snapshots).await })
    }

    /// One of a stack's snapshots, by id.
    pub fn snapshot_of<'a>(&'a self, stack: &'a Stack, id: &'a str) -> BoxResult<'a, SnapshotView> {
        Box::pin(async move {
            let own = Vec::from_iter(id.parse().ok().filter(|id| stack.snapshots.contains(id)));
            self.snapshot_views(&own).await?.pop().ok_or_else(|| {
                let (id, stack) = (abridge(id, MAX_NAME), &stack.name);
                Error::NotFound(format!(
                    "The Snapshot ({id}) for Stack ({stack}) could not be found."
                ))
            })
        })
    }

    /// What a snapshot has kept, in the form of an export. Its resources are those that were
    /// copied, each under its path from the root.
    pub fn snapshot_data<'a>(&'a self, snapshot: &'a SnapshotView) -> BoxResult<'a, Value> {
        Box::pin(async move {
            let record = &snapshot.record;
            let part = |SnapshotPart { origin, copy, resource_data }: &SnapshotPart| {
                let shown = json!({
                    "name": copy.name,
                    "resource_id": origin.physical_id,
                    "type": copy.type_name,
                    "action": Action::Snapshot.as_str(),
                    "status": copy.state.status.phase().as_str(),
                    "metadata": {},
                    "resource_data": resource_data,
                });
                (copy.name.clone(), shown)
            };
            Ok(json!({
                "name": record.name,
                "id": record.root,
                "action": Action::Snapshot.as_str(),
                "status": record.state.status.phase().as_str(),
                "project_id": record.project,
                "template": self.template(record).await?,
                "environment": self.environment(record).await?,
                "resources": snapshot.parts.iter().map(part).collect::<Map>(),
            }))
        })
    }

    async fn snapshot_views(&self, ids: &[StackId]) -> Result<Vec<SnapshotView>> {
        let keys: Vec<_> =
            ids.iter().flat_map(|&id| [Key::Stack(id), Key::ResourcesOfStack(id)]).collect();
        let rows = self.read(&keys).await?;
        let view = |record: Stack| {
            let part = |copy: &Resource| {
                let origin = record.snapshot.as_ref()?.origins.get(&copy.name)?.clone();
                let kind = self.catalog().get(&copy.implementation)?;
                let resource_data = kind.extensions().adoption.export(&instance(copy));
                Some(SnapshotPart { origin, copy: copy.clone(), resource_data })
            };
            let parts = rows.resources.iter().filter(|it| it.stack == record.id).filter_map(part);
            SnapshotView { parts: parts.collect(), record }
        };
        let mut views = Vec::new();
        for record in rows.stacks.into_iter().filter(|it| it.deleted_at.is_none()) {
            views.push(view(self.shown_stack(record).await?));
        }
        Ok(views)
    }
}
