//! Which members each batch of a change takes. All of them cost no more than one pass over the members.

use std::collections::VecDeque;

use settle_template::Value;

use super::batch_policy::Stage;
use super::current::Need;
use super::{BatchPolicy, CurrentMembers, Definitions};

/// Names and definitions for spare members.
pub(super) type Spares<'a> = Box<dyn Iterator<Item = (String, Value)> + 'a>;

/// The batches that are left. Each is the names of the members that it creates or updates, and one
/// without any only deletes spares.
pub(super) struct Batches<'a> {
    batching: BatchPolicy,
    target: usize,
    /// How many members are as they are to be.
    fresh: usize,
    broken: Vec<&'a str>,
    missing: VecDeque<&'a str>,
    stale: VecDeque<&'a str>,
    /// The members that are not in the goal and make up the numbers, with their definitions. The
    /// youngest is first, and goes last.
    pub(super) surplus: VecDeque<(String, String)>,
    spares: Spares<'a>,
}

impl<'a> Batches<'a> {
    pub(super) fn new(
        current: &'a CurrentMembers,
        Definitions(goal): &'a Definitions,
        spares: impl IntoIterator<Item = (String, Value)> + 'a,
        batching: BatchPolicy,
    ) -> Self {
        let (mut fresh, mut broken, mut missing, mut stale) = (0, vec![], vec![], vec![]);
        for (name, wanted) in goal {
            match current.need(name, wanted) {
                Need::Nothing => fresh += 1,
                Need::Repair => broken.push(name.as_str()),
                Need::Create => missing.push(name.as_str()),
                Need::Update => stale.push(name.as_str()),
            }
        }
        stale.reverse();
        stale.sort_by_key(|name| current.is_in_service(name));
        let others = current.members().rev().map(|member| &member.name);
        let others = others.filter(|name| !goal.contains_key(*name) && current.is_in_service(name));
        let surplus = others.filter_map(|it| Some((it.clone(), current.written(it)?.clone())));
        Self {
            batching,
            target: goal.len(),
            fresh,
            broken,
            missing: missing.into(),
            stale: stale.into(),
            surplus: surplus.collect(),
            spares: Box::new(spares.into_iter().filter(|(name, _)| !current.has(name))),
        }
    }

    pub(super) fn stage(&self) -> Stage {
        let size = self.target - self.missing.len() + self.surplus.len();
        Stage { target: self.target, size, fresh: self.fresh }
    }

    /// Whether any member has yet to be created or updated in its turn.
    pub(super) fn has_queue(&self) -> bool {
        !self.missing.is_empty() || !self.stale.is_empty()
    }

    /// Takes the next batches, for as long as the surplus stays as it is.
    pub(super) fn with_same_surplus(mut self) -> Vec<Vec<String>> {
        let outline = |it: &Self| (it.surplus.len(), it.surplus.front().map(|it| it.0.clone()));
        let first = outline(&self);
        let next = || self.next().filter(|batch| !batch.is_empty() && outline(&self) == first);
        std::iter::from_fn(next).collect()
    }

    /// Takes the members that cannot wait. They are a batch of their own, ahead of the others.
    pub(super) fn repairs(&mut self) -> Vec<String> {
        self.fresh += self.broken.len();
        self.broken.drain(..).map(str::to_owned).collect()
    }
}

impl Iterator for Batches<'_> {
    type Item = Vec<String>;

    fn next(&mut self) -> Option<Vec<String>> {
        if !self.broken.is_empty() {
            return Some(self.repairs());
        }
        if !self.has_queue() && self.surplus.is_empty() {
            return None;
        }
        let (size, changed) = self.batching.next(self.stage());
        let room = size.saturating_sub(self.fresh + self.stale.len());
        let created = self.missing.len().min(changed).min(room);
        let mut batch = Vec::from_iter(self.missing.drain(..created).map(str::to_owned));

        self.surplus.truncate(room - created);
        let lacking = (room - created - self.surplus.len()).min(changed - created);
        for (name, definition) in self.spares.by_ref().take(lacking) {
            self.surplus.push_front((name.clone(), definition.to_string()));
            batch.push(name);
        }

        let updated = self.stale.len().min(changed - batch.len());
        batch.extend(self.stale.drain(..updated).map(str::to_owned));
        self.fresh += created + updated;
        Some(batch)
    }
}
