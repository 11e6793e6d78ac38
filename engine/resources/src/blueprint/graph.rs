//! Dependencies between the resources of one stack, by index.
//!
//! Nothing here recurses, since a chain may be as long as the stack is large.

use std::collections::HashSet;

pub(super) struct Graph {
    dependencies: Vec<Vec<usize>>,
    dependents: Vec<Vec<usize>>,
}

impl Graph {
    /// From what each node depends on.
    pub(super) fn new(dependencies: Vec<Vec<usize>>) -> Self {
        let mut dependents = vec![Vec::new(); dependencies.len()];
        for (node, before) in dependencies.iter().enumerate() {
            before.iter().for_each(|&other| dependents[other].push(node));
        }
        Self { dependencies, dependents }
    }

    /// The nodes of some cycle, each depending on the next and the last on the first.
    pub(super) fn cycle(&self) -> Option<Vec<usize>> {
        #[derive(Clone, Copy)]
        enum Mark {
            Unseen,
            OnPath(usize),
            Cleared,
        }
        let mut marks = vec![Mark::Unseen; self.dependencies.len()];
        let mut path: Vec<(usize, std::slice::Iter<'_, usize>)> = Vec::new();
        let mut roots = 0..self.dependencies.len();
        loop {
            let next = match path.last_mut() {
                None => roots.next()?,
                Some((node, unvisited)) => match unvisited.next() {
                    Some(&next) => next,
                    None => {
                        marks[*node] = Mark::Cleared;
                        path.pop();
                        continue;
                    }
                },
            };
            match marks[next] {
                Mark::Cleared => {}
                Mark::OnPath(start) => {
                    return Some(path[start..].iter().map(|(node, _)| *node).collect());
                }
                Mark::Unseen => {
                    marks[next] = Mark::OnPath(path.len());
                    path.push((next, self.dependencies[next].iter()));
                }
            }
        }
    }

    /// Makes `node` depend on each candidate that does not already come after it.
    pub(super) fn add_unless_circular(
        &mut self,
        node: usize,
        candidates: impl Iterator<Item = usize>,
    ) {
        let mut later = HashSet::from([node]);
        let mut pending = vec![node];
        while let Some(next) = pending.pop() {
            pending.extend(self.dependents[next].iter().filter(|&&other| later.insert(other)));
        }
        for other in candidates.filter(|other| !later.contains(other)) {
            self.dependencies[node].push(other);
            self.dependents[other].push(node);
        }
    }

    /// What each node depends on, in order and without repeats.
    pub(super) fn into_dependencies(self) -> impl Iterator<Item = Vec<usize>> {
        self.dependencies.into_iter().map(|mut before| {
            before.sort_unstable();
            before.dedup();
            before
        })
    }
}
