//! Reading events, a page at a time.

use std::collections::{BTreeSet, HashMap};
use std::fmt;

use settle_schema::{Action, Event, EventQuery, Key, Phase, Position, Rows, Stack, StackId};
use uuid::Uuid;

use super::resources::drop_large_values;
use super::{Page, passes, within};
use crate::engine::first_events;
use crate::memory::{BATCH, COPIES, Level, reserve};
use crate::text::{path, physical_name};
use crate::{BoxResult, Engine, Error, Result, Retry};

/// The type by which a filter finds the events of stacks themselves.
pub const STACK_TYPE: &str = "OS::Heat::Stack";

/// Which of a stack's events to read. A list that is empty filters nothing.
#[derive(Clone, Debug, Default)]
pub struct EventFilter {
    /// How many levels of nested stacks are included.
    pub depth: usize,
    /// Only those of resources with these names or paths, also from before they moved. A stack's own
    /// events go by its name.
    pub names: Vec<String>,
    /// Only those of resources of these types. A stack's own events go by [`STACK_TYPE`].
    pub types: Vec<String>,
    /// Only those with these actions.
    pub actions: Vec<Action>,
    /// Only those with these phases.
    pub phases: Vec<Phase>,
    /// Only those after this position.
    pub after: Option<Position>,
    /// Only those before this position.
    pub before: Option<Position>,
    /// Whether the latest comes first.
    pub newest_first: bool,
    /// How many at most, if there is a limit.
    pub limit: Option<usize>,
}

/// An event's name for clients that want a UUID. It is a mark of the tree and then the position,
/// so it keeps its place in the order whether or not the event is still there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EventId(Uuid);

impl EventId {
    /// All but the two bits that tell a UUID's variant.
    const POSITION: u64 = u64::MAX >> 2;

    /// The id of an event.
    pub fn of(event: &Event) -> Self {
        event.heat_id.map_or_else(|| Self::new(event.root, event.position), Self)
    }

    /// The position that an id stands for, unless it is no id of this tree's.
    fn position(root: StackId, id: &str) -> Option<Position> {
        let id: Uuid = id.parse().ok()?;
        let position = Position((id.as_u64_pair().1 & Self::POSITION).cast_signed());
        (Self::new(root, position).0 == id).then_some(position)
    }

    fn new(root: StackId, position: Position) -> Self {
        // The low half of a UUIDv7 is the random one.
        let bits = Uuid::from_u64_pair(root.0.as_u64_pair().1, position.0.cast_unsigned());
        Self(uuid::Builder::from_custom_bytes(bits.into_bytes()).into_uuid())
    }
}

impl fmt::Display for EventId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Engine {
    /// Some of a stack's events.
    pub fn events<'a>(
        &'a self,
        stack: &'a Stack,
        filter: &'a EventFilter,
    ) -> BoxResult<'a, Page<Event, Position>> {
        Box::pin(async move {
            let limit = filter.limit.unwrap_or(usize::MAX);
            let EventFilter { after, before, newest_first, .. } = *filter;
            let places = self.places_of(stack, &filter.names).await?;
            let only = (filter.depth == 0 && places.is_empty()).then_some(stack.id);
            let first = first_events(stack.root, limit.clamp(1, BATCH));
            let mut query = EventQuery { stack: only, after, before, newest_first, ..first };
            let mut items = Vec::new();
            loop {
                let level = Level::now();
                let batch = Retry::Brief.run(|| self.store().events(&query)).await?;
                let more =
                    batch.last().filter(|_| batch.len() == query.limit).map(|it| it.position);
                let kept = self.filter_events(stack, filter, &places, batch).await?;
                level.restore();
                reserve(
                    kept.iter().map(|it| COPIES * (size_of::<Event>() + it.reason.len())).sum(),
                )
                .await?;
                items.extend(kept);
                if items.len() >= limit || more.is_none() {
                    let goes_on = items.len() > limit || more.is_some();
                    items.truncate(limit);
                    let next = items.last().filter(|_| goes_on).map(|last: &Event| last.position);
                    self.mask_events(stack.root, &mut items).await?;
                    return Ok(Page { items, next });
                }
                *(if newest_first { &mut query.before } else { &mut query.after }) = more;
                query.limit = BATCH;
            }
        })
    }

    /// The position that an event's id stands for in a stack's tree, if any.
    pub fn event_position<'a>(
        &'a self,
        stack: &'a Stack,
        id: &'a str,
    ) -> BoxResult<'a, Option<Position>> {
        Box::pin(async move {
            let from_heat = id.parse::<Uuid>().ok().filter(|id| id.get_version_num() == 4);
            if from_heat.is_none() {
                return Ok(EventId::position(stack.root, id));
            }
            // Heat's events come before all others.
            let (mut query, level) = (first_events(stack.root, BATCH), Level::now());
            loop {
                let batch = Retry::Brief.run(|| self.store().events(&query)).await?;
                level.restore();
                let found = batch.iter().find(|it| it.heat_id == from_heat).map(|it| it.position);
                query.after = batch.last().filter(|it| it.heat_id.is_some()).map(|it| it.position);
                if found.is_some() || query.after.is_none() {
                    return Ok(found);
                }
            }
        })
    }

    /// One event of a stack or of a stack within it, by its [`EventId`].
    pub fn event<'a>(&'a self, stack: &'a Stack, id: &'a str) -> BoxResult<'a, Event> {
        Box::pin(async move {
            let missing = || Error::no_such("Event", id);
            let position = self.event_position(stack, id).await?.ok_or_else(missing)?;
            let (after, before) = (Some(Position(position.0 - 1)), Some(position.next()));
            let query = EventQuery { after, before, ..first_events(stack.root, 1) };
            let mut found = Retry::Brief.run(|| self.store().events(&query)).await?;
            self.mask_events(stack.root, &mut found).await?;
            found
                .pop()
                .filter(|it| it.stack == stack.id || it.stack_path.starts_with(path(stack)))
                .ok_or_else(missing)
        })
    }

    /// The names of the stacks in which these events happened, as far as they are still stored.
    pub fn stack_names<'a>(
        &'a self,
        events: &'a [Event],
    ) -> BoxResult<'a, HashMap<StackId, String>> {
        Box::pin(async move {
            let keys: BTreeSet<_> = events.iter().map(|event| Key::Stack(event.stack)).collect();
            let mut names = HashMap::new();
            let note =
                |rows: Rows| names.extend(rows.stacks.into_iter().map(|it| (it.id, it.name)));
            self.read_in_batches(&Vec::from_iter(keys), note).await?;
            Ok(names)
        })
    }

    /// Gives the start of a create its resource's generated name in place of a physical id, as Heat
    /// does. A nested stack has that name, by which heatclient ties its events to their parent.
    pub fn fill_physical_names<'a>(&'a self, events: &'a mut [Event]) -> BoxResult<'a, ()> {
        let create_start = |event: &Event| {
            let begins = (event.action, event.phase) == (Action::Create, Phase::InProgress);
            let name = event
                .resource
                .clone()
                .filter(|_| begins && event.physical_id.is_none() && event.heat_id.is_none())?;
            Some((event.stack, name))
        };
        Box::pin(async move {
            let keys = events.iter().filter_map(create_start);
            let keys = keys.flat_map(|(id, name)| [Key::Stack(id), Key::ResourcesNamed(id, name)]);
            let keys = Vec::from_iter(BTreeSet::from_iter(keys));
            let (mut stacks, mut latest) = (HashMap::new(), HashMap::new());
            let note = |rows: Rows| {
                stacks.extend(rows.stacks.into_iter().map(|it| (it.id, it.name)));
                for mut resource in rows.resources {
                    drop_large_values(&mut resource);
                    latest.insert((resource.stack, resource.name.clone()), resource);
                }
            };
            self.read_in_batches(&keys, note).await?;
            for event in events {
                // An older event is that of a resource which has been replaced.
                if let Some(resource) = create_start(event).and_then(|key| latest.get(&key))
                    && resource.created_at <= event.time
                {
                    event.physical_id =
                        stacks.get(&event.stack).map(|stack| physical_name(stack, resource));
                }
            }
            Ok(())
        })
    }

    /// Where else the events of the resources with these names are.
    async fn places_of(&self, top: &Stack, names: &[String]) -> Result<Vec<Place>> {
        let has_moves = !names.is_empty()
            && self.stack_by_id(top.root, Retry::Brief).await?.history.last_move.is_some();
        let mut places = Vec::new();
        for path in names.iter().filter(|path| has_moves || path.contains('/')) {
            let (stack, name) = self.locate(top, path).await?;
            if stack.id != top.id {
                places.push(Place::Named { stack: stack.id, name: name.to_owned(), until: None });
            }
            let named =
                self.read(&[Key::ResourcesNamed(stack.id, name.to_owned())]).await?.resources;
            for moved in named.iter().filter(|it| it.current).flat_map(|it| &it.moves) {
                let (stack, name) = (moved.stack, moved.name().to_owned());
                places.extend([
                    Place::Named { stack, name, until: Some(moved.at) },
                    Place::At(moved.at),
                ]);
            }
        }
        Ok(places)
    }

    async fn filter_events(
        &self,
        stack: &Stack,
        filter: &EventFilter,
        places: &[Place],
        mut events: Vec<Event>,
    ) -> Result<Vec<Event>> {
        let is_placed = |event: &Event| places.iter().any(|place| place.has(event));
        events.retain(|event| {
            let type_name = event.resource.as_ref().and(event.type_name.as_deref());
            (event.stack == stack.id
                || within(stack, filter.depth, &event.stack_path)
                || is_placed(event))
                && passes(&filter.types, type_name.unwrap_or(STACK_TYPE))
                && passes(&filter.actions, event.action)
                && passes(&filter.phases, event.phase)
        });
        if !filter.names.is_empty() {
            let stacks = self.stack_names(&events).await?;
            events.retain(|event| {
                let name = event.resource.as_ref().or_else(|| stacks.get(&event.stack));
                name.is_some_and(|name| filter.names.contains(name)) || is_placed(event)
            });
        }
        Ok(events)
    }
}

/// Some of the events of one resource.
enum Place {
    /// Those under a name that it has, or had until a move.
    Named { stack: StackId, name: String, until: Option<Position> },
    /// That of a move.
    At(Position),
}

impl Place {
    fn has(&self, event: &Event) -> bool {
        match self {
            Self::Named { stack, name, until } => {
                (event.stack, event.resource.as_ref()) == (*stack, Some(name))
                    && until.is_none_or(|until| event.position < until)
            }
            Self::At(position) => event.position == *position,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_gives_its_position_back_in_its_own_tree_only() {
        let root = StackId::generate();
        for position in [Position(0), Position::before(7).next(), Position::before(1 << 37)] {
            let id = EventId::new(root, position).to_string();
            assert_eq!(EventId::position(root, &id), Some(position));
            assert_eq!(EventId::position(StackId::generate(), &id), None);
        }
        assert_eq!(EventId::position(root, "nonsense"), None);
    }
}
