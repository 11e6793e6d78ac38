//! What the running operation will do with a resource that is in another's way.

use std::collections::HashSet;

use settle_schema::{Key, PointId, Resource, Stack, StackId, SyncPoint, Task};

use super::StackContext;
use crate::text::path;
use crate::{Error, Result, plan};

#[derive(Clone, Copy)]
pub(super) enum Standing {
    /// It goes, alone or with a stack around it.
    Outgoing { is_retained: bool },
    /// Its turn is at or below this point, which can end while the asker waits.
    Pending(PointId),
    /// Its turn cannot come, or end, before the asker's has. It may have decided on a replacement.
    Waiting { is_replaced: bool },
    /// Its turn is over.
    Settled,
}

/// The sync points of a tree, as one of them sees them.
pub(super) struct Points {
    all: Vec<SyncPoint>,
    /// Those that cannot end before that one has, itself included.
    behind: HashSet<PointId>,
}

impl Points {
    /// Whether a point is there, and waiting for it cannot make a circle.
    pub(super) fn can_await(&self, id: PointId) -> bool {
        !self.behind.contains(&id) && self.all.iter().any(|point| point.id == id)
    }
}

impl StackContext {
    pub(super) async fn points_around(&self, own: &SyncPoint) -> Result<Points> {
        self.committed().await;
        let all = self.read(&[Key::PointsOfTree(own.root)]).await?.points;
        Ok(Points { behind: plan::behind(own.id, all.iter()), all })
    }

    /// A resource's standing, and its path.
    pub(super) async fn standing(
        &self,
        resource: &Resource,
        points: &Points,
    ) -> Result<(Standing, String)> {
        let mut stack = self.stack_of_tree(resource.stack).await?;
        let path = [path(&stack), std::slice::from_ref(&resource.name)].concat().join("/");
        let (mut record, mut turn) = (Some(resource.clone()), None);
        while let Some(inner) = record.take() {
            let task = Task::Converge { name: inner.name.clone() };
            let own = points
                .all
                .iter()
                .find(|it| it.stack == stack.id && it.task == task && !it.detached);
            // Its name may yet go back to it.
            let is_undecided = !inner.removed
                && inner.id == resource.id
                && own.is_some_and(|it| points.can_await(it.id));
            if inner.is_stale() && !is_undecided {
                let is_retained = inner.retains_object() || resource.retains_object();
                return Ok((Standing::Outgoing { is_retained }, path));
            }
            let (theirs, ours) = (&stack.traversal, &self.stack.traversal);
            // The stack is read after the points. If it has begun since, its parent's point tells.
            let is_known = points.all.iter().any(|it| it.traversal == theirs.id);
            if is_known && (&theirs.request, theirs.deadline) == (&ours.request, ours.deadline) {
                turn = turn.or(Some(own));
            }
            if let Some(outer) = stack.parent.as_ref().map(|it| it.stack) {
                record = self.holder_of(&stack).await?;
                stack = self.stack_of_tree(outer).await?;
            }
        }
        let standing = match turn.flatten() {
            None => Standing::Settled,
            Some(point) if points.can_await(point.id) => Standing::Pending(point.id),
            Some(point) => {
                let is_replaced = point.stack == resource.stack
                    && point.awaits.as_ref().is_some_and(|it| it.replaces);
                Standing::Waiting { is_replaced }
            }
        };
        Ok((standing, path))
    }

    /// A stack as it is now.
    pub(super) async fn stack_of_tree(&self, id: StackId) -> Result<Stack> {
        self.read(&[Key::Stack(id)]).await?.stacks.pop().ok_or_else(|| Error::no_such_stack(id))
    }
}
