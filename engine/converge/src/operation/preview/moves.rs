//! What a preview says of moves. It makes them among its own copies of the records.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use parking_lot::Mutex;
use settle_resources::Blueprint;
use settle_schema::{Action, Key, Resource, ResourceId, StackId};

use super::walk::Walk;
use crate::plan::moves::{Move, beneath, relocate, split};
use crate::{Error, Result};

/// A stack's records by name.
pub(super) type Existing = BTreeMap<String, Vec<Arc<Resource>>>;

/// The moves of a whole preview.
#[derive(Default)]
pub(super) struct Moves {
    /// Those that the operation takes back.
    pub(super) undo: Vec<Move>,
    /// For each record that has left its place, its path from the root until now.
    from: Mutex<HashMap<ResourceId, String>>,
    /// The moves that find a resource at both paths, from the root.
    pub(super) obstructed: Mutex<Vec<Move>>,
}

impl Moves {
    pub(super) fn undoing(undo: Vec<Move>) -> Self {
        Self { undo, ..Self::default() }
    }

    pub(super) fn origin(&self, id: ResourceId) -> Option<String> {
        self.from.lock().get(&id).cloned()
    }

    pub(super) fn count(&self) -> usize {
        self.from.lock().len()
    }
}

impl Walk<'_> {
    /// A stack's records, but for those that have moved away.
    pub(super) async fn records_of(&self, stack: StackId) -> Result<Vec<Arc<Resource>>> {
        let mut all = self.context().read(&[Key::ResourcesOfStack(stack)]).await?.resources;
        all.retain(|it| self.settings.moves.origin(it.id).is_none());
        all.iter().for_each(|it| self.context().note(it));
        Ok(all.into_iter().map(Arc::new).collect())
    }

    /// Takes in what has been moved to the stack, and makes the moves of its own template.
    pub(super) async fn make_moves(
        &self,
        blueprint: &Blueprint,
        existing: &mut Existing,
    ) -> Result<()> {
        for resource in self.arriving.iter() {
            if !blueprint.resources().contains_key(split(&resource.name).0) {
                return Err(Error::Invalid(format!(
                    "moved: a resource cannot move to {}, since its nested stack has no such resource",
                    self.path_to(&resource.name)
                )));
            }
        }
        place(existing, self.arriving.to_vec());
        let (moves, declared) = (&self.settings.moves, Move::all_of(blueprint));
        let undo = if self.depth == 0 { &moves.undo[..] } else { &[] };
        if undo.is_empty() && declared.is_empty() {
            return Ok(());
        }
        let (catalog, mut within) = (self.settings.engine.catalog(), HashMap::new());
        let found = loop {
            let own = existing.values().flatten().cloned().collect();
            let read = &mut |stack| within.get(&stack).cloned().ok_or(stack);
            match relocate(catalog, own, (undo, &declared), read) {
                Ok(found) => break found,
                Err(unread) => drop(within.insert(unread, self.records_of(unread).await?)),
            }
        };
        let from_root = |it: Move| Move::new(self.path_to(&it.from), self.path_to(&it.to));
        moves.obstructed.lock().extend(found.obstructed.into_iter().map(from_root));
        let mut moved = Vec::new();
        for it in found.records {
            moves.from.lock().entry(it.resource.id).or_insert_with(|| self.path_to(&it.from));
            existing.entry(it.from).or_default().retain(|other| other.id != it.resource.id);
            moved.push(renamed(&it.resource, &it.to));
        }
        place(existing, moved);
        Ok(())
    }

    pub(super) fn path_to(&self, name: &str) -> String {
        [&self.path, name].concat()
    }
}

/// Takes out the records that are on their way into a holder's stack, with the names that they get there.
pub(super) fn bound_for(holder: &str, existing: &mut Existing) -> Vec<Arc<Resource>> {
    let within = existing.extract_if(format!("{holder}/")..format!("{holder}0"), |_, _| true);
    let within = within.flat_map(|(_, named)| named);
    within.filter_map(|it| Some(renamed(&it, beneath(holder, &it.name)?))).collect()
}

fn renamed(resource: &Resource, name: &str) -> Arc<Resource> {
    Arc::new(Resource { name: name.to_owned(), removed: false, ..resource.clone() })
}

fn place(existing: &mut Existing, arriving: Vec<Arc<Resource>>) {
    for resource in arriving {
        let named = existing.entry(resource.name.clone()).or_default();
        named.retain(|it| it.state.action != Action::Init);
        for other in named.iter_mut().filter(|it| it.current && resource.current) {
            Arc::make_mut(other).current = false;
        }
        named.push(resource);
    }
}
