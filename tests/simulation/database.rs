//! One process's way to the simulated database: delays, locks, outages and lost replies.

use std::{collections::HashMap, sync::Arc, time::Duration};

use settle_schema::{
    Backlog, Changes, Digest, DuePoint, Error, Event, EventQuery, Key, Options, Peer, PointId,
    Resource, ResourceQuery, Rows, Schedule, Stack, StackId, Timestamp, WorkerId,
    testing::{Answer, Lock, SimulatedDatabase},
};
use tokio::time::sleep;

use crate::{judge, process::Process, world::World};

const LOCK_POLL: Duration = Duration::from_millis(20);

pub(crate) struct Connection(pub(crate) Arc<Process>);

struct Transaction {
    process: Arc<Process>,
    root: StackId,
    number: u64,
}

fn away() -> Error {
    Error::Unavailable("simulated".into())
}

fn reach(world: &World) -> Result<(), Error> {
    if world.now() < world.outage { Err(away()) } else { Ok(()) }
}

impl Connection {
    fn ask<'a, T: Send + 'a>(
        &'a self,
        query: impl FnOnce(&mut World) -> T + Send + 'a,
    ) -> Answer<'a, T> {
        Box::pin(async move {
            self.0.hop().await;
            let answer = {
                let world = &mut *self.0.world.lock();
                reach(world).map(|()| query(world))
            };
            self.0.hop().await;
            answer
        })
    }

    fn try_lock(&self, root: StackId) -> Result<Option<(Transaction, i64, Timestamp)>, Error> {
        let world = &mut *self.0.world.lock();
        reach(world)?;
        let now = world.now();
        match world.tables.locks.get(&root) {
            Some((_, heard)) if now.since(*heard) < Options::default().idle_in_transaction => {
                return Ok(None);
            }
            Some(_) => world.count("locks taken from the paused"),
            None => {}
        }
        let tables = &mut world.tables;
        tables.transactions += 1;
        tables.locks.insert(root, (tables.transactions, now));
        let transaction =
            Transaction { process: self.0.clone(), root, number: tables.transactions };
        Ok(Some((transaction, tables.revisions.get(&root).unwrap_or(&0) + 1, now)))
    }
}

impl SimulatedDatabase for Connection {
    fn now(&self) -> Answer<'_, Timestamp> {
        self.ask(|world| world.now())
    }

    fn begin_new(&self, root: StackId) -> Answer<'_, (Box<dyn Lock>, i64, Timestamp)> {
        Box::pin(async move {
            self.0.risky_hop().await;
            loop {
                if let Some((transaction, revision, now)) = self.try_lock(root)? {
                    self.0.hop().await;
                    return Ok((Box::new(transaction) as Box<dyn Lock>, revision, now));
                }
                sleep(LOCK_POLL).await;
            }
        })
    }

    fn read<'a>(&'a self, keys: &'a [Key]) -> Answer<'a, Rows> {
        self.ask(|world| world.tables.read(keys))
    }

    fn resources<'a>(&'a self, query: &'a ResourceQuery) -> Answer<'a, Vec<Resource>> {
        self.ask(|world| {
            let is_asked = |it: &&Resource| {
                it.root == query.root
                    && query.stack.is_none_or(|id| id == it.stack)
                    && Some(it.id) > query.after
            };
            world.tables.resources.values().filter(is_asked).take(query.limit).cloned().collect()
        })
    }

    fn events<'a>(&'a self, query: &'a EventQuery) -> Answer<'a, Vec<Event>> {
        assert!(
            query.stack.is_none() && query.before.is_none() && !query.newest_first,
            "not simulated"
        );
        self.ask(|world| {
            let is_asked = |it: &&Event| it.root == query.root && Some(it.position) > query.after;
            world.tables.events.iter().filter(is_asked).take(query.limit).cloned().collect()
        })
    }

    fn stack_named<'a>(&'a self, _: &'a str, name: &'a str) -> Answer<'a, Option<Stack>> {
        self.ask(|world| world.tables.live_root(name).cloned())
    }

    fn content<'a>(
        &'a self,
        root: StackId,
        digests: &'a [Digest],
    ) -> Answer<'a, HashMap<Digest, Arc<str>>> {
        self.ask(move |world| {
            let text = |digest: &Digest| {
                Some((*digest, world.tables.contents.get(&(root, *digest))?.clone()))
            };
            digests.iter().filter_map(text).collect()
        })
    }

    fn credential(&self, _: StackId) -> Answer<'_, Option<String>> {
        self.ask(|_| None)
    }

    fn backlog(&self, _: Option<StackId>, _: usize) -> Answer<'_, Backlog> {
        self.ask(|world| {
            let (mut backlog, now) = (Backlog::default(), world.now());
            for point in world.tables.points.values() {
                match point.schedule {
                    Schedule::Due(time) if time <= now => {
                        backlog.due.push(DuePoint {
                            root: point.root,
                            id: point.id,
                            overdue: now.since(time),
                        });
                    }
                    Schedule::Claimed(holder) if !world.tables.workers.contains_key(&holder) => {
                        backlog.orphaned.push((point.root, point.id));
                    }
                    _ => {}
                }
            }
            backlog
        })
    }

    fn claims_of(&self, worker: WorkerId) -> Answer<'_, Vec<(StackId, PointId)>> {
        self.ask(move |world| {
            let held =
                world.tables.points.values().filter(|it| it.schedule == Schedule::Claimed(worker));
            held.map(|point| (point.root, point.id)).collect()
        })
    }

    fn revisions<'a>(&'a self, roots: &'a [StackId]) -> Answer<'a, HashMap<StackId, i64>> {
        self.ask(move |world| {
            let revision = |root: &StackId| Some((*root, *world.tables.revisions.get(root)?));
            roots.iter().filter_map(revision).collect()
        })
    }

    /// A history has one project, so its turns need no order.
    fn projects<'a>(&'a self, _: &'a [StackId]) -> Answer<'a, HashMap<StackId, String>> {
        Box::pin(async { Ok(HashMap::new()) })
    }

    fn limits<'a>(&'a self, _: &'a str) -> Answer<'a, [settle_schema::SetLimits; 2]> {
        let none = settle_converge::Limit::ALL.map(|limit| (limit.name().to_owned(), None));
        Box::pin(async { Ok([[].into(), none.into()]) })
    }

    fn peers(&self) -> Answer<'_, Vec<Peer>> {
        self.ask(|world| {
            let alive = world.tables.workers.values().filter(|(_, expiry)| *expiry > world.now());
            alive.map(|(peer, _)| peer.clone()).collect()
        })
    }

    fn renew<'a>(&'a self, peer: &'a Peer, lease: Duration) -> Answer<'a, bool> {
        self.ask(move |world| {
            let row = (peer.clone(), world.now() + lease);
            world.tables.workers.insert(peer.id, row).is_some()
        })
    }

    fn evict_expired(&self) -> Answer<'_, usize> {
        self.ask(|world| {
            let (now, before) = (world.now(), world.tables.workers.len());
            world.tables.workers.retain(|_, (_, expiry)| *expiry > now);
            let evicted = before - world.tables.workers.len();
            if evicted > 0 {
                world.note(format_args!("{} evicts {evicted}", self.0.name));
            }
            evicted
        })
    }

    fn retire(&self, worker: WorkerId) -> Answer<'_, ()> {
        self.ask(move |world| drop(world.tables.workers.remove(&worker)))
    }
}

impl Transaction {
    /// Runs a statement, if the transaction still has its lock.
    fn run<T>(&self, statement: impl FnOnce(&mut World) -> Result<T, Error>) -> Result<T, Error> {
        let world = &mut *self.process.world.lock();
        let now = world.now();
        if world.strikes(|weather| weather.outage) {
            let length = world.span(30_000);
            world.note(format_args!("the database is away for {length:?}"));
            world.count("outages");
            world.outage = now + length;
            world.tables.locks.clear();
        }
        let lock =
            world.tables.locks.get_mut(&self.root).filter(|(number, _)| *number == self.number);
        lock.ok_or_else(away)?.1 = now;
        statement(world)
    }

    fn unlock(&self, world: &mut World) {
        world.tables.locks.retain(|_, (number, _)| *number != self.number);
    }
}

impl Lock for Transaction {
    fn read<'a>(&'a self, keys: &'a [Key]) -> Answer<'a, Rows> {
        Box::pin(async move {
            self.process.hop().await;
            self.run(|world| Ok(world.tables.read(keys)))
        })
    }

    fn commit<'a>(&'a self, changes: &'a Changes) -> Answer<'a, ()> {
        Box::pin(async move {
            self.process.risky_hop().await;
            let answer = self.run(|world| {
                self.unlock(world);
                if let Some(error) = world.tables.refusal(changes) {
                    world.count(if matches!(error, Error::Refused(_)) {
                        "refused reasons"
                    } else {
                        "clashes"
                    });
                    return Err(error);
                }
                judge::commit(world, &self.process, self.root, changes);
                if world.strikes(|weather| weather.commit_reply_lost) {
                    world.note(format_args!("{} does not hear of that", self.process.name));
                    world.count("lost replies to commits");
                    return Err(away());
                }
                Ok(())
            });
            self.process.risky_hop().await;
            answer
        })
    }
}

impl Drop for Transaction {
    fn drop(&mut self) {
        self.unlock(&mut self.process.world.lock());
    }
}
