//! Following a stack's events as they are committed.
//!
//! The stream reads the database, so it sees the commits of every process and can be resumed at any
//! of them. It reads again only when its tree has had a commit.

use futures::{Stream, stream};
use settle_schema::{Event, EventQuery, Key, Position, Stack, Task};
use tokio::sync::watch;

use crate::engine::first_events;
use crate::text::path;
use crate::{Engine, Result, Retry};

const BATCH: usize = 256;

struct Watch {
    engine: Engine,
    stack: Stack,
    query: EventQuery,
    until_settled: bool,
    commits: watch::Receiver<()>,
    ended: bool,
}

impl Engine {
    /// Every event after a position, in order, in batches.
    ///
    /// With `until_settled` the stream ends once the stack has settled and the actions that were
    /// under way when it failed have ended.
    pub fn watch(
        &self,
        stack: &Stack,
        nested: bool,
        after: Position,
        until_settled: bool,
    ) -> impl Stream<Item = Result<Vec<Event>>> + Send + use<> {
        let (only, commits) =
            ((!nested).then_some(stack.id), self.watchers().subscribe(self.store(), stack.root));
        let query =
            EventQuery { stack: only, after: Some(after), ..first_events(stack.root, BATCH) };
        let (engine, stack) = (self.clone(), stack.clone());
        let watch = Watch { engine, stack, query, until_settled, commits, ended: false };
        stream::try_unfold(watch, |mut watch| async move {
            Ok(watch.next().await?.map(|batch| (batch, watch)))
        })
    }
}

impl Watch {
    async fn next(&mut self) -> Result<Option<Vec<Event>>> {
        while !self.ended {
            self.commits.mark_unchanged();
            // State first: the events that led to a state are visible by the time it is.
            let at_rest = self.until_settled && self.is_at_rest().await?;
            let read = || self.engine.store().events(&self.query);
            let mut events = Retry::Forever.run(read).await?;
            let caught_up = events.len() < BATCH;
            self.query.after = events.last().map(|event| event.position).or(self.query.after);
            self.ended = at_rest && caught_up;
            events.retain(|event| event.stack_path.starts_with(path(&self.stack)));
            if !events.is_empty() {
                self.engine.mask_events(self.stack.root, &mut events).await?;
                return Ok(Some(events));
            }
            if caught_up && !self.ended {
                // The sender stays for as long as it has a receiver.
                let _ = self.commits.changed().await;
            }
        }
        Ok(None)
    }

    async fn is_at_rest(&self) -> Result<bool> {
        let stack = self.engine.stack_by_id(self.stack.id, Retry::Forever).await?;
        if !stack.is_settled() {
            return Ok(false);
        }
        let key = [match stack.parent {
            None => Key::PointsOfTree(stack.id),
            Some(_) => Key::PointsOfStack(stack.id),
        }];
        let points = Retry::Forever.run(|| self.engine.store().read(&key)).await?.points;
        Ok(points.iter().all(|point| matches!(point.task, Task::OrphanCheck { .. })))
    }
}
