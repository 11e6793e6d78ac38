//! The processes of one engine: shared within a tree, and bounded in number.
//!
//! A caller has one [`Turn`] at a time, so those who wait for a process can hold up none who have one.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{Notify, OnceCell, OwnedSemaphorePermit, Semaphore};
use tokio::time::Instant;

/// How many processes one project may have.
const PER_PROJECT: usize = 8;
/// How many there are at most. Half are only for projects that have none, so that a few projects
/// whose plug-ins hang cannot keep all others waiting.
const IN_ALL: usize = 128;
/// How many resources one process works on at once, as in OpenTofu.
const TURNS: usize = 10;
const LONGEST_IDLE: Duration = Duration::from_secs(30);

/// What callers must have in common to share a process.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Key {
    pub(crate) project: String,
    pub(crate) root: String,
    pub(crate) plugin: String,
    /// Without one, the process is not configured and can only validate.
    pub(crate) configuration: Option<Vec<u8>>,
    /// See [`crate::session::Sharing::Guesses`].
    pub(crate) is_for_guesses: bool,
}

pub(crate) struct Pool<P> {
    places: Mutex<Vec<Entry<P>>>,
    idle: Notify,
}

struct Entry<P> {
    place: Arc<Place<P>>,
    users: usize,
    used: Instant,
}

/// The room for one process.
pub(crate) struct Place<P> {
    key: Key,
    /// The first caller starts it.
    pub(crate) process: OnceCell<P>,
    turns: Arc<Semaphore>,
    is_retired: AtomicBool,
}

/// The right to call a process.
pub(crate) struct Turn<P> {
    pool: Arc<Pool<P>>,
    pub(crate) place: Arc<Place<P>>,
    permit: Option<OwnedSemaphorePermit>,
}

impl<P: Send + Sync + 'static> Pool<P> {
    pub(crate) fn new() -> Arc<Self> {
        Arc::new(Self { places: Mutex::default(), idle: Notify::new() })
    }

    /// Waits for a turn, at a process of the caller's own if it is to be `alone`.
    pub(crate) async fn turn(self: &Arc<Self>, key: &Key, alone: bool) -> Turn<P> {
        loop {
            let idle = self.idle.notified();
            let Some(mut turn) = self.enter(key, alone) else {
                idle.await;
                continue;
            };
            turn.permit = turn.place.turns.clone().acquire_owned().await.ok();
            if alone || !turn.place.is_retired.load(Relaxed) {
                return turn;
            }
        }
    }

    fn enter(self: &Arc<Self>, key: &Key, alone: bool) -> Option<Turn<P>> {
        let mut all = self.places.lock();
        let fits =
            |it: &Entry<P>| !alone && it.place.key == *key && !it.place.is_retired.load(Relaxed);
        let at = match all.iter().position(fits) {
            Some(at) => at,
            None => {
                make_room(&mut all, &key.project)?;
                let (process, turns) = (OnceCell::new(), Semaphore::new(TURNS).into());
                let place =
                    Arc::new(Place { key: key.clone(), process, turns, is_retired: alone.into() });
                all.push(Entry { place, users: 0, used: Instant::now() });
                tokio::spawn(self.clone().end_when_idle(Arc::downgrade(&all.last()?.place)));
                all.len() - 1
            }
        };
        all[at].users += 1;
        Some(Turn { pool: self.clone(), place: all[at].place.clone(), permit: None })
    }

    async fn end_when_idle(self: Arc<Self>, place: std::sync::Weak<Place<P>>) {
        while place.strong_count() > 0 {
            tokio::time::sleep(LONGEST_IDLE / 4).await;
            self.places.lock().retain(|it| it.users > 0 || it.used.elapsed() < LONGEST_IDLE);
        }
    }
}

/// Ends an idle process if the project may not have one more otherwise. `None` if it must wait.
fn make_room<P>(all: &mut Vec<Entry<P>>, project: &str) -> Option<()> {
    let is_own = |it: &Entry<P>| it.place.key.project == project;
    let own = all.iter().filter(|it| is_own(it)).count();
    if own < PER_PROJECT && all.len() < if own == 0 { IN_ALL } else { IN_ALL / 2 } {
        return Some(());
    }
    let may_end = |it: &Entry<P>| it.users == 0 && (own < PER_PROJECT || is_own(it));
    let (at, _) = all.iter().enumerate().filter(|it| may_end(it.1)).min_by_key(|it| it.1.used)?;
    all.swap_remove(at);
    Some(())
}

impl<P> Turn<P> {
    /// Gives the process no more work. It ends with the last turn that it has given.
    pub(crate) fn retire(&self) {
        self.place.is_retired.store(true, Relaxed);
    }
}

impl<P> Drop for Turn<P> {
    fn drop(&mut self) {
        let mut all = self.pool.places.lock();
        let Some(at) = all.iter().position(|it| Arc::ptr_eq(&it.place, &self.place)) else {
            return;
        };
        (all[at].users, all[at].used) = (all[at].users - 1, Instant::now());
        if all[at].users == 0 {
            if self.place.is_retired.load(Relaxed) {
                all.swap_remove(at);
            }
            self.pool.idle.notify_waiters();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn turn(pool: &Arc<Pool<()>>, project: usize, root: usize) -> Option<Turn<()>> {
        let (project, root) = (project.to_string(), root.to_string());
        let key =
            Key { project, root, plugin: "p".into(), configuration: None, is_for_guesses: false };
        tokio::time::timeout(Duration::from_millis(1), pool.turn(&key, false)).await.ok()
    }

    #[tokio::test(start_paused = true)]
    async fn a_process_is_shared_within_a_tree_until_it_is_retired_or_idle() {
        let (pool, mut turns) = (Pool::new(), Vec::new());
        for _ in 0..TURNS {
            turns.push(turn(&pool, 0, 0).await.unwrap());
        }
        assert!(turn(&pool, 0, 0).await.is_none());
        assert_eq!(pool.places.lock().len(), 1);
        let other_project = turn(&pool, 1, 0).await.unwrap();
        turns[0].retire();
        let fresh = turn(&pool, 0, 0).await.unwrap();
        assert_eq!(pool.places.lock().len(), 3);
        drop((turns, other_project));
        assert_eq!(pool.places.lock().len(), 2);
        tokio::time::sleep(LONGEST_IDLE * 2).await;
        assert!(Arc::ptr_eq(&pool.places.lock()[0].place, &fresh.place));
        assert_eq!(pool.places.lock().len(), 1);
    }

    #[tokio::test(start_paused = true)]
    async fn busy_projects_leave_room_for_others_and_the_number_is_bounded() {
        let (pool, mut turns) = (Pool::new(), Vec::new());
        for project in 0..IN_ALL {
            let before = turns.len();
            for root in 0..=PER_PROJECT {
                turns.extend(turn(&pool, project, root).await);
            }
            let least = usize::from(before < IN_ALL);
            assert!((least..=PER_PROJECT).contains(&(turns.len() - before)));
        }
        assert_eq!((turns.len(), pool.places.lock().len()), (IN_ALL, IN_ALL));
        turns.pop();
        assert!(turn(&pool, IN_ALL, 0).await.is_some());
        assert_eq!(pool.places.lock().len(), IN_ALL);
    }
}
