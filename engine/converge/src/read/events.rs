//! Reading events, a page at a time.

use settle_schema::{Event, EventQuery, Position, Stack};

use super::{Page, resources::path};
use crate::{Engine, Error, Patience};

/// Which of a stack's events to read.
#[derive(Clone, Copy, Debug)]
pub struct EventFilter {
    /// Whether those of its descendants are included.
    pub nested: bool,
    /// Only those after this position.
    pub after: Option<Position>,
    /// Only those before this position.
    pub before: Option<Position>,
    /// Whether the latest comes first.
    pub newest_first: bool,
    /// How many at most.
    pub limit: usize,
}

impl Engine {
    /// Some of a stack's events.
    pub async fn events(
        &self,
        stack: &Stack,
        filter: EventFilter,
    ) -> Result<Page<Event, Position>, Error> {
        self.events_with(Patience::Brief, stack, filter).await
    }

    pub(super) async fn events_with(
        &self,
        patience: Patience,
        stack: &Stack,
        filter: EventFilter,
    ) -> Result<Page<Event, Position>, Error> {
        let EventFilter { nested, after, before, newest_first, limit } = filter;
        let only = (!nested).then_some(stack.id);
        let query =
            EventQuery { root: stack.root, stack: only, after, before, newest_first, limit };
        let mut items = patience.retry(|| self.store().events(&query)).await?;
        let next = items.last().filter(|_| items.len() == limit).map(|last| last.position);
        items.retain(|event| event.stack_path.starts_with(path(stack)));
        Ok(Page { items, next })
    }
}
