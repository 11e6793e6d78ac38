//! Which records change their paths. Operations and previews both ask here.
//!
//! Every record that moves goes to the stack whose template has the entry, under its new path as
//! its name. A nested stack may not exist yet, so it takes its own in when its operation begins.

use std::collections::BTreeMap;
use std::sync::Arc;

use settle_resources::{Blueprint, Catalog};
use settle_schema::{Action, Resource, StackId};

/// A change of path, from one stack down.
#[derive(Clone, Debug)]
pub(crate) struct Move {
    pub(crate) from: String,
    pub(crate) to: String,
    /// The type that the template now has at `from`, if it has a nested stack there.
    successor: Option<String>,
}

impl Move {
    pub(crate) fn new(from: String, to: String) -> Self {
        Self { from, to, successor: None }
    }

    /// Those of a template's `moved` section.
    pub(crate) fn all_of(blueprint: &Blueprint) -> Vec<Self> {
        let own = |it: settle_template::Move| Self {
            successor: blueprint.resources().get(&it.from).map(|it| it.type_name.clone()),
            ..Self::new(it.from, it.to)
        };
        blueprint.moves().into_iter().map(own).collect()
    }
}

/// A record, and where it goes.
#[derive(Clone)]
pub(crate) struct Relocation {
    pub(crate) resource: Arc<Resource>,
    /// The resources whose stacks it leaves, outermost first.
    pub(crate) holders: Vec<Arc<Resource>>,
    /// Its path until now.
    pub(crate) from: String,
    pub(crate) to: String,
}

/// What comes of some moves.
#[derive(Default)]
pub(crate) struct Relocations {
    /// Those with the shortest new paths come first.
    pub(crate) records: Vec<Relocation>,
    /// The moves that are not made, since both paths have a resource.
    pub(crate) obstructed: Vec<Move>,
}

/// The first name of a path, and the rest of it.
pub(crate) fn split(path: &str) -> (&str, Option<&str>) {
    path.split_once('/').map_or((path, None), |(first, rest)| (first, Some(rest)))
}

/// The rest of a path that leads into `holder`.
pub(crate) fn beneath<'a>(holder: &str, path: &'a str) -> Option<&'a str> {
    path.strip_prefix(holder)?.strip_prefix('/')
}

/// The stack that a resource holds.
pub(crate) fn held_stack(catalog: &Catalog, resource: &Resource) -> Option<StackId> {
    catalog.get(&resource.implementation).filter(|kind| kind.descriptor().holds_stack())?;
    resource.object.physical_id.as_deref()?.parse().ok()
}

/// Makes the moves in `undo` one after the other, and then those of the template that are not done.
/// `own` are the stack's records, and `read` gives those of a stack within it.
pub(crate) fn relocate<E>(
    catalog: &Catalog,
    own: Vec<Arc<Resource>>,
    (undo, declared): (&[Move], &[Move]),
    read: &mut dyn FnMut(StackId) -> Result<Vec<Arc<Resource>>, E>,
) -> Result<Relocations, E> {
    let mut paths = Paths { catalog, read, by_path: BTreeMap::new() };
    paths.add(own, None);
    for change in undo {
        paths.try_move(change, |occupant| !occupant.is_protected())?;
    }
    // What leaves a nested stack does so before that stack moves.
    let mut open = Vec::from_iter(declared);
    open.sort_by_key(|it| std::cmp::Reverse(it.from.matches('/').count()));
    let mut obstructed = Vec::new();
    loop {
        let mut absent = Vec::new();
        for &change in &open {
            match paths.try_move(change, |occupant| !occupant.is_made())? {
                Tried::Moved => {}
                Tried::Absent => absent.push(change),
                Tried::Obstructed => obstructed.push(change.clone()),
            }
        }
        if std::mem::replace(&mut open, absent).len() == open.len() {
            break;
        }
    }
    let all = paths.by_path.into_values().flatten();
    let mut records = Vec::from_iter(all.filter(|it| it.is_lifted).map(|it| it.relocation));
    let moved = Vec::from_iter(records.iter().map(|it| it.resource.id));
    records.retain(|it| it.from != it.to || it.holders.iter().any(|it| moved.contains(&it.id)));
    records.sort_by_key(|it| (it.to.matches('/').count(), it.resource.id));
    Ok(Relocations { records, obstructed })
}

enum Tried {
    Moved,
    Absent,
    Obstructed,
}

struct Placed {
    relocation: Relocation,
    /// Whether it moves itself, and not only with a stack that holds it.
    is_lifted: bool,
    /// Whether its path stands for it.
    is_current: bool,
    /// Whether the records of its nested stack have been read.
    is_open: bool,
}

/// Records by the paths that they have after the moves so far.
struct Paths<'a, E> {
    catalog: &'a Catalog,
    read: &'a mut dyn FnMut(StackId) -> Result<Vec<Arc<Resource>>, E>,
    by_path: BTreeMap<String, Vec<Placed>>,
}

impl<E> Paths<'_, E> {
    fn add(&mut self, resources: Vec<Arc<Resource>>, holder: Option<&Relocation>) {
        for resource in resources.into_iter().filter(|it| it.state.action != Action::Init) {
            let below = |outer: Option<&String>| match outer {
                Some(outer) => format!("{outer}/{}", resource.name),
                None => resource.name.clone(),
            };
            let (from, to) = (below(holder.map(|it| &it.from)), below(holder.map(|it| &it.to)));
            let holders = holder.iter().flat_map(|it| it.holders.iter().chain([&it.resource]));
            let (holders, is_current) = (holders.cloned().collect(), resource.current);
            let relocation = Relocation { resource, holders, from, to: to.clone() };
            let placed = Placed { relocation, is_lifted: false, is_current, is_open: false };
            self.by_path.entry(to).or_default().push(placed);
        }
    }

    /// The record that a path stands for.
    fn find(&mut self, path: &str) -> Result<Option<Relocation>, E> {
        for (end, _) in path.match_indices('/') {
            let mut all = self.by_path.get_mut(&path[..end]).into_iter().flatten();
            let Some(holder) = all.find(|it| it.is_current && !it.is_open) else { continue };
            holder.is_open = true;
            let holder = holder.relocation.clone();
            if let Some(stack) = held_stack(self.catalog, &holder.resource) {
                let within = (self.read)(stack)?;
                self.add(within, Some(&holder));
            }
        }
        // One that is on its way there comes before one that it is to displace.
        let all = self.by_path.get(path).into_iter().flatten().filter(|it| it.is_current);
        Ok(all.min_by_key(|it| it.relocation.holders.len()).map(|it| it.relocation.clone()))
    }

    fn try_move(&mut self, change: &Move, gives_way: fn(&Resource) -> bool) -> Result<Tried, E> {
        let Move { from, to, successor } = change;
        let found = self.find(from)?.filter(|it| it.resource.state.action != Action::Delete);
        let Some(Relocation { resource, holders, .. }) = found else { return Ok(Tried::Absent) };
        if successor.as_ref() == Some(&resource.type_name) {
            return Ok(Tried::Absent);
        }
        if let Some(occupant) = self.find(to)?.filter(|_| beneath(from, to).is_none()) {
            let is_left = holders.iter().any(|holder| holder.id == occupant.resource.id);
            if !is_left && !gives_way(&occupant.resource) {
                return Ok(Tried::Obstructed);
            }
        }
        let holds_stack = held_stack(self.catalog, &resource).is_some();
        let within = self.by_path.range(format!("{from}/")..format!("{from}0"));
        let within = Vec::from_iter(within.filter(|_| holds_stack).map(|(path, _)| path.clone()));
        let mut going = Vec::new();
        for path in within {
            going.extend(self.by_path.remove(&path).into_iter().flatten().map(|mut it| {
                it.is_lifted |= !it.relocation.holders.iter().any(|it| it.id == resource.id);
                it
            }));
        }
        // The old versions that await clean-up go along, since a rollback may want them back.
        let is_version = |it: &mut Placed| {
            let other = &it.relocation.resource;
            other.id == resource.id
                || (!other.current
                    && (other.stack, &other.implementation)
                        == (resource.stack, &resource.implementation))
        };
        let versions = self.by_path.entry(from.clone()).or_default().extract_if(.., is_version);
        going.extend(versions.map(|it| Placed { is_lifted: true, ..it }));
        self.by_path.get_mut(to).into_iter().flatten().for_each(|it| it.is_current = false);
        for mut placed in going {
            placed.relocation.to.replace_range(..from.len(), to);
            self.by_path.entry(placed.relocation.to.clone()).or_default().push(placed);
        }
        Ok(Tried::Moved)
    }
}
