//! A capacity that no project can take from the others.
//!
//! One project may use all of it. Beyond it lies a reserve of the same size, for the projects that
//! hold little.

use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;

/// A project holds little while it has at most the capacity divided by this.
const LITTLE: usize = 16;

#[derive(Clone)]
pub(super) struct Shares(Arc<Mutex<Held>>);

struct Held {
    capacity: usize,
    total: usize,
    by_project: HashMap<String, usize>,
}

/// What one request holds. It is given back when this is dropped.
pub(super) struct Share {
    shares: Shares,
    project: String,
    amount: usize,
}

impl Shares {
    pub(super) fn new(capacity: usize) -> Self {
        Self(Arc::new(Mutex::new(Held { capacity, total: 0, by_project: HashMap::new() })))
    }

    /// A share that holds nothing yet.
    pub(super) fn empty(&self, project: &str) -> Share {
        Share { shares: self.clone(), project: project.to_owned(), amount: 0 }
    }

    pub(super) fn take_one(&self, project: &str) -> Option<Share> {
        let mut share = self.empty(project);
        share.grow(1).then_some(share)
    }
}

impl Share {
    /// Takes this much more, if there is room.
    pub(super) fn grow(&mut self, amount: usize) -> bool {
        let Held { capacity, total, by_project } = &mut *self.shares.0.lock();
        let own = by_project.get(&self.project).unwrap_or(&0) + amount;
        let room = if own <= *capacity / LITTLE { capacity.saturating_mul(2) } else { *capacity };
        let fits = amount == 0 || *total + amount <= room;
        if fits {
            by_project.insert(self.project.clone(), own);
            *total += amount;
            self.amount += amount;
        }
        fits
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        let Held { total, by_project, .. } = &mut *self.shares.0.lock();
        *total -= self.amount;
        if let Some((project, own)) = by_project.remove_entry(&self.project)
            && own > self.amount
        {
            by_project.insert(project, own - self.amount);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_project_that_holds_everything_leaves_others_a_reserve_which_has_an_end() {
        let shares = Shares::new(32);
        let all = |project: &str| Vec::from_iter(std::iter::from_fn(|| shares.take_one(project)));
        let greedy = all("greedy");
        let others = Vec::from_iter((0..17).map(|project| all(&project.to_string())));
        assert_eq!(greedy.len(), 32);
        assert_eq!(Vec::from_iter(others.iter().map(Vec::len)), [&[2; 16][..], &[0]].concat());
        drop((greedy, others));
        assert!(shares.0.lock().by_project.is_empty());
        assert_eq!(all("next").len(), 32);
    }
}
