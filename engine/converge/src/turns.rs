//! Turns by project, at something that only a few may use at once.

use std::collections::{HashMap, VecDeque};
use std::hash::Hash;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::oneshot;

/// A project's id.
pub type Project = Arc<str>;

/// A queue for each key. The keys take turns.
pub struct Rotation<K, V> {
    order: VecDeque<K>,
    /// None is empty.
    queues: HashMap<K, VecDeque<V>>,
}

impl<K, V> Default for Rotation<K, V> {
    fn default() -> Self {
        Self { order: VecDeque::new(), queues: HashMap::new() }
    }
}

impl<K: Clone + Eq + Hash, V> Rotation<K, V> {
    /// Adds a value at the end of its key's queue.
    pub fn push(&mut self, key: K, value: V) {
        self.order.extend((!self.queues.contains_key(&key)).then(|| key.clone()));
        self.queues.entry(key).or_default().push_back(value);
    }

    /// Takes the next value of the first key that `may_go`. That key is then the last.
    pub fn pop(&mut self, may_go: impl FnMut(&K) -> bool) -> Option<(K, V)> {
        let key = self.order.remove(self.order.iter().position(may_go)?)?;
        let queue = self.queues.get_mut(&key)?;
        let value = queue.pop_front()?;
        if queue.is_empty() {
            self.queues.remove(&key);
        } else {
            self.order.push_back(key.clone());
        }
        Some((key, value))
    }

    /// A key's values, in order.
    pub fn of(&self, key: &K) -> impl Iterator<Item = &V> + use<'_, K, V> {
        self.queues.get(key).into_iter().flatten()
    }

    /// Drops every other value.
    pub fn retain(&mut self, keeps: impl Fn(&V) -> bool) {
        self.queues.retain(|_, queue| {
            queue.retain(&keeps);
            !queue.is_empty()
        });
        self.order.retain(|key| self.queues.contains_key(key));
    }

    /// Takes all of a key's values.
    pub fn remove(&mut self, key: &K) -> VecDeque<V> {
        self.order.retain(|other| other != key);
        self.queues.remove(key).unwrap_or_default()
    }
}

/// Grants a number of turns at once, to the waiting projects in rotation.
///
/// A turn may be long. So a project that has none need not wait for another's to end: it gets one
/// beyond the limit, up to twice the limit in all.
#[derive(Clone)]
pub struct Turns(Arc<Mutex<State>>);

struct State {
    limit: usize,
    running: usize,
    held: HashMap<Project, usize>,
    waiting: Rotation<Project, oneshot::Sender<Turn>>,
}

/// It ends when it is dropped.
pub struct Turn {
    /// `None` once it has ended.
    turns: Option<Turns>,
    project: Option<Project>,
}

impl State {
    fn next(&mut self) -> Option<(Project, oneshot::Sender<Turn>)> {
        let Self { limit, running, held, waiting } = self;
        if *running >= 2 * *limit {
            return None;
        }
        let (project, waiter) = waiting.pop(|it| running < limit || !held.contains_key(it))?;
        *running += 1;
        *held.entry(project.clone()).or_default() += 1;
        Some((project, waiter))
    }
}

impl Turns {
    /// Grants this many at once, and at least one.
    pub fn new(limit: usize) -> Self {
        let (running, held, waiting) = Default::default();
        Self(Arc::new(Mutex::new(State { limit: limit.max(1), running, held, waiting })))
    }

    /// A turn, if one is free. It spares the caller from finding out whose it is.
    pub fn try_take(&self) -> Option<Turn> {
        let mut state = self.0.lock();
        let is_free = state.running < state.limit;
        state.running += usize::from(is_free);
        is_free.then(|| Turn { turns: Some(self.clone()), project: None })
    }

    /// Waits for a project's turn.
    pub async fn take(&self, project: Project) -> Turn {
        let (waiter, granted) = oneshot::channel();
        self.0.lock().waiting.push(project, waiter);
        self.grant();
        granted.await.expect("a waiter is kept until it has its turn")
    }

    /// Not by recursion from [`Turn::drop`], since thousands of waiters may have given up.
    fn grant(&self) {
        loop {
            let Some((project, waiter)) = self.0.lock().next() else { return };
            let turn = Turn { turns: Some(self.clone()), project: Some(project) };
            if let Err(mut unwanted) = waiter.send(turn) {
                unwanted.end();
            }
        }
    }
}

impl Turn {
    fn end(&mut self) -> Option<Turns> {
        let turns = self.turns.take()?;
        let mut state = turns.0.lock();
        state.running -= 1;
        if let Some(project) = self.project.take()
            && let Some(held @ 2..) = state.held.remove(&project)
        {
            state.held.insert(project, held - 1);
        }
        drop(state);
        Some(turns)
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        self.end().inspect(Turns::grant);
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;
    use futures::future::BoxFuture;

    use super::*;

    fn waiting<'a>(turns: &'a Turns, project: &str) -> BoxFuture<'a, Turn> {
        let mut waiter = turns.take(project.into()).boxed();
        assert!((&mut waiter).now_or_never().is_none(), "{project} did not have to wait");
        waiter
    }

    #[test]
    fn a_project_that_has_no_turn_passes_the_queue_of_one_that_has_them_all() {
        let turns = Turns::new(1);
        let first = turns.take("a".into()).now_or_never().unwrap();
        let mut second = waiting(&turns, "a");
        let other = turns.take("b".into()).now_or_never().unwrap();
        let third = waiting(&turns, "c");
        drop(other);
        let third = third.now_or_never().unwrap();
        assert!((&mut second).now_or_never().is_none());
        drop((first, third));
        assert!(second.now_or_never().is_some());
    }

    #[test]
    fn keys_take_turns_however_many_values_each_has() {
        let mut rotation = Rotation::default();
        [(1, 1), (1, 2), (1, 3), (2, 4), (2, 5)].into_iter().for_each(|(k, v)| rotation.push(k, v));
        let order = Vec::from_iter(std::iter::from_fn(|| Some(rotation.pop(|_| true)?.1)));
        assert_eq!(order, [1, 4, 2, 5, 3]);
    }

    #[test]
    fn waiters_that_give_up_leave_their_turns_to_others() {
        let turns = Turns::new(1);
        let first = turns.take("a".into()).now_or_never().unwrap();
        (0..100_000).for_each(|_| drop(waiting(&turns, "a")));
        let (granted, last) = (waiting(&turns, "a"), waiting(&turns, "a"));
        drop(first);
        drop(granted);
        assert!(last.now_or_never().is_some());
        assert!(turns.try_take().is_some());
    }
}
