//! One history: a storm of requests and faults, and then a calm in which everything must settle.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use rand::{Rng, seq::IndexedRandom};
use serde_json::json;
use settle_converge::{Engine, Error, Policy, Request, Spec, Visit};
use settle_schema::{Action, Schedule, Stack, Task};
use settle_worker::{Placement, Settings};
use tokio::{
    task::JoinSet,
    time::{Instant, sleep, timeout},
};

use crate::{
    losses,
    process::{Network, Process},
    templates,
    thing::A_SIGNAL,
    world::{Outcome, Shared, Weather, World},
};

const NAME: &str = "s";

/// Far less than an operation's timeout, and than the sleep of a wait for a signal.
const SETTLES_WITHIN: Duration = Duration::from_secs(300);

/// The third guarantee's figure.
const TAKEOVER: Duration = Duration::from_secs(10);

const LOOK: Duration = Duration::from_millis(500);

#[derive(Clone)]
enum Ask {
    Create(Spec, Policy),
    Update(Spec, Policy),
    Cancel { rollback: bool },
    Check,
    Delete,
    Signal(Box<Stack>, String),
}

#[derive(Clone)]
struct History {
    world: Shared,
    network: Arc<Network>,
    engines: [Engine; 2],
    requests: Arc<Mutex<u32>>,
}

pub(crate) fn run(seed: u64, tracing: bool) -> Outcome {
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build();
    runtime.unwrap().block_on(async {
        let world = Arc::new(Mutex::new(World::new(seed, tracing)));
        let network = Arc::new(Network { world: world.clone(), workers: Mutex::default() });
        let engines = ["e0", "e1"].map(|name| network.start_engine(name.into()).1);
        let history = History { world, network, engines, requests: Arc::default() };
        tokio::spawn(history.clone().keep_workers());

        history.storm().await;
        if let Err(what) = history.calm().await {
            history.world.lock().violate(what);
        }
        // A process and its worker hold each other.
        history.network.living().iter().for_each(|process| process.stop(false));
        history.network.workers.lock().clear();
        std::mem::take(&mut history.world.lock().outcome)
    })
}

impl History {
    /// Replaces the workers that die, as a service manager would.
    async fn keep_workers(self) {
        let (count, placement, settings) = {
            let world = &mut *self.world.lock();
            let (weather, rng) = (format!("{:?}", world.weather), &mut world.rng);
            let (slots, create_retries) =
                (*[1, 2, 64].choose(rng).unwrap(), rng.random_range(0..2));
            let placement = *[Placement::Affinity, Placement::Spread].choose(rng).unwrap();
            let count = rng.random_range(1..=3);
            world.note(format_args!("{count} workers of {slots} slots, {placement:?}, {weather}"));
            (count, placement, Settings { slots, create_retries, ..Settings::default() })
        };
        loop {
            while self.network.living().len() < count {
                self.network.start_worker(placement, &settings).await;
            }
            sleep(LOOK).await;
        }
    }

    async fn storm(&self) {
        let mut asked = JoinSet::new();
        let (count, longest_wait) = {
            let rng = &mut self.world.lock().rng;
            (rng.random_range(2..9), *[2000, 16_000, 40_000].choose(rng).unwrap())
        };
        for _ in 0..count {
            let (id, ask) = self.draw();
            asked.spawn(self.clone().ask(id, ask));
            let pause = self.world.lock().span(longest_wait);
            sleep(pause).await;
            if self.world.lock().rng.random() {
                self.signals()
                    .into_iter()
                    .for_each(|ask| drop(asked.spawn(self.clone().ask(self.next_id(), ask))));
            }
        }
        asked.join_all().await;
        let pause = self.world.lock().span(20_000);
        sleep(pause).await;
    }

    fn next_id(&self) -> String {
        let mut count = self.requests.lock();
        *count += 1;
        format!("r{count}")
    }

    fn draw(&self) -> (String, Ask) {
        let (id, world) = (self.next_id(), &mut *self.world.lock());
        let exists = world.tables.live_root(NAME).is_some();
        let ask = match world.rng.random_range(if exists { 0..20 } else { 0..1 }) {
            kind @ 0..13 => {
                let (spec, contents, shapes) = templates::draw(&mut world.rng, false);
                world.losses.wanted.insert(id.clone(), shapes);
                let is_unwilling = kind > 0 && world.rng.random_bool(0.15);
                world.losses.unwilling.extend(is_unwilling.then(|| id.clone()));
                let short = world
                    .rng
                    .random_bool(0.05)
                    .then(|| Duration::from_secs(world.rng.random_range(1..10)));
                world.judge.hurried |= short.is_some();
                world.judge.wanted.insert(id.clone(), contents);
                let policy = Policy {
                    rollback: Some(world.rng.random()),
                    timeout: short,
                    consent: is_unwilling.then(Vec::new),
                    ..Policy::DEFAULT
                };
                if kind == 0 { Ask::Create(spec, policy) } else { Ask::Update(spec, policy) }
            }
            13..16 => Ask::Cancel { rollback: world.rng.random() },
            16..18 => Ask::Check,
            _ => Ask::Delete,
        };
        (id, ask)
    }

    /// One for each resource that waits for one.
    fn signals(&self) -> Vec<Ask> {
        let tables = &self.world.lock().tables;
        let actions = tables
            .points
            .values()
            .filter(|it| !matches!(it.task, Task::OrphanCheck { .. }))
            .filter_map(|it| it.begun.as_ref());
        let waiting = actions.map(|begun| (begun, &tables.resources[&begun.resource])).filter(
            |(begun, it)| {
                it.inbox.is_empty()
                    && (begun.waiting_for.as_deref() == Some(A_SIGNAL)
                        || it.properties.get("listens") == Some(&json!(true)))
            },
        );
        waiting
            .map(|(_, it)| Ask::Signal(Box::new(tables.stacks[&it.stack].clone()), it.name.clone()))
            .collect()
    }

    /// Makes a request as a client would: at any engine, and again if that dies or does not answer.
    async fn ask(self, id: String, ask: Ask) -> bool {
        let request = Request { project: "p".into(), id, ..Request::default() };
        loop {
            let (engine, longest_wait) = {
                let world = &mut *self.world.lock();
                let dies = world.strikes(|weather| weather.kill * 10.0);
                (
                    self.engines.choose(&mut world.rng).unwrap(),
                    if dies { world.span(100) } else { SETTLES_WITHIN },
                )
            };
            let answer = timeout(longest_wait, send(engine, &request, &ask)).await;
            let world = &mut *self.world.lock();
            let id = &request.id;
            world.note(format_args!("{id} is answered {answer:?}"));
            let is_stored = world.tables.receipts.contains_key(id);
            match answer {
                Err(_) | Ok(Err(Error::Unavailable(_))) => continue,
                Ok(Ok(())) if !is_stored => {
                    world.violate(format!("{id} is acknowledged, and not stored"))
                }
                Ok(Ok(())) if matches!(ask, Ask::Signal(..)) => world.count("signals"),
                Ok(Ok(())) => {}
                Ok(Err(error))
                    if is_stored
                        || matches!(
                            error,
                            Error::Internal(_) | Error::Invalid(_) | Error::Template(_)
                        ) =>
                {
                    world.violate(format!("{id} is refused: {error}"));
                }
                Ok(Err(_)) => {}
            }
            return is_stored;
        }
    }

    /// Whatever the storm has left can be updated and deleted, and then nothing at all remains.
    async fn calm(&self) -> Result<(), String> {
        self.world.lock().weather = Weather::default();
        self.world.lock().note(format_args!("calm"));
        self.settle().await?;
        // Paused workers have yet to make their late calls, and to tell of them.
        while !self.network.is_quiet() {
            sleep(LOOK).await;
        }
        sleep(TAKEOVER).await;
        self.settle().await?;
        let living = self.network.living();
        let is_alive = |name: &str| living.iter().any(|process| process.name == name);
        losses::spoiled(&self.world.lock(), is_alive).map_or(Ok(()), Err)?;
        let root = self.world.lock().tables.live_root(NAME).cloned();
        if root.as_ref().is_some_and(|root| root.state.action != Action::Delete)
            && self.world.lock().rng.random()
        {
            if self.world.lock().rng.random() {
                self.clone().ask(self.next_id(), Ask::Check).await;
                self.settle().await?;
            }
            let (id, (spec, contents, shapes)) =
                (self.next_id(), templates::draw(&mut self.world.lock().rng, true));
            let count = contents.len();
            self.world.lock().losses.wanted.insert(id.clone(), shapes);
            self.world.lock().judge.wanted.insert(id.clone(), contents);
            let policy = Policy { timeout: Some(Duration::from_secs(3600)), ..Policy::DEFAULT };
            self.complete(id, Ask::Update(spec, policy), count).await?;
        }
        if root.is_some() {
            self.complete(self.next_id(), Ask::Delete, 0).await?;
        }
        self.drain(0).await
    }

    async fn complete(&self, id: String, ask: Ask, objects: usize) -> Result<(), String> {
        if !self.clone().ask(id.clone(), ask).await {
            return Err(format!("{id} is refused in the calm"));
        }
        self.settle().await?;
        let stack = {
            let tables = &self.world.lock().tables;
            tables.stacks[&tables.receipts[&id].stack].clone()
        };
        match stack.state.failure() {
            None if stack.state.action != Action::Rollback => self.drain(objects).await,
            _ => Err(format!("{id} ends {} in the calm: {}", stack.state, stack.reason())),
        }
    }

    /// Waits until nothing is in progress, and no claim has outlived its worker for long.
    async fn settle(&self) -> Result<(), String> {
        let (began, mut orphaned) = (Instant::now(), Duration::ZERO);
        loop {
            for ask in self.signals() {
                self.clone().ask(self.next_id(), ask).await;
            }
            let (living, is_quiet) = (self.network.living(), self.network.is_quiet());
            {
                let world = self.world.lock();
                if let Some(what) = &world.outcome.violation {
                    return Err(what.clone());
                }
                let Some(point) = world
                    .tables
                    .points
                    .values()
                    .find(|it| !matches!(it.task, Task::OrphanCheck { .. }))
                else {
                    return Ok(());
                };
                let is_orphan = |holder| living.iter().all(|process| process.id() != Some(holder));
                let has_orphan = world
                    .tables
                    .points
                    .values()
                    .any(|it| matches!(it.schedule, Schedule::Claimed(id) if is_orphan(id)));
                let is_idle = |process: &Arc<Process>| {
                    world
                        .tables
                        .points
                        .values()
                        .all(|it| Some(it.schedule) != process.id().map(Schedule::Claimed))
                };
                let can_take = is_quiet && world.now() > world.outage && living.iter().any(is_idle);
                orphaned = if has_orphan && can_take { orphaned + LOOK } else { Duration::ZERO };
                if orphaned > TAKEOVER {
                    return Err("a dead worker's claim is not taken over".into());
                }
                if began.elapsed() > SETTLES_WITHIN {
                    return Err(format!("stuck at {point:?}"));
                }
            }
            sleep(LOOK).await;
        }
    }

    /// Waits for the late orphan checks, after which the cloud has this many objects.
    async fn drain(&self, objects: usize) -> Result<(), String> {
        let began = Instant::now();
        while began.elapsed() < SETTLES_WITHIN {
            let is_quiet = self.network.is_quiet();
            {
                let world = &mut *self.world.lock();
                let (now, points) = (world.now(), world.tables.points.values());
                let due = |schedule| if let Schedule::Due(time) = schedule { time } else { now };
                match points.map(|point| due(point.schedule)).min() {
                    _ if world.cloud.in_flight > 0 || !is_quiet => {}
                    Some(next) => world.skip(next.since(now)),
                    None if world.cloud.objects.len() == objects => return Ok(()),
                    None => {
                        return Err(format!(
                            "{objects} objects are wanted: {:?}",
                            world.cloud.objects
                        ));
                    }
                }
            }
            sleep(LOOK).await;
        }
        Err("the orphan checks do not end".into())
    }
}

async fn send(engine: &Engine, request: &Request, ask: &Ask) -> Result<(), Error> {
    match ask {
        Ask::Create(spec, policy) => {
            engine.create(request, NAME, spec, policy.clone()).await.map(drop)
        }
        Ask::Update(spec, policy) => {
            engine.update(request, NAME, spec, policy.clone(), false).await.map(drop)
        }
        Ask::Cancel { rollback } => engine.cancel(request, NAME, *rollback).await.map(drop),
        Ask::Check => engine.visit(request, NAME, Visit::Check).await.map(drop),
        Ask::Delete => engine.delete(request, NAME).await.map(drop),
        Ask::Signal(stack, name) => engine.signal(request, stack, name, &json!({})).await,
    }
}
