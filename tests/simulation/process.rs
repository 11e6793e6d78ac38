//! Processes, their deaths and pauses, and the network between them.

use std::{
    sync::{Arc, LazyLock},
    time::Duration,
};

use parking_lot::Mutex;
use rand::{Rng, seq::IndexedRandom};
use settle_converge::{Dispatch, Engine, PointRef};
use settle_resources::Catalog;
use settle_schema::{Store, SyncPoint, Timestamp, WorkerId};
use settle_worker::{Placement, Probe, Role, Router, Settings, Stage, Worker};
use tokio::time::sleep;

use crate::{
    database::Connection,
    thing::Thing,
    world::{self, Shared},
};

static STANDARD: LazyLock<Catalog> = LazyLock::new(settle_openstack::catalog);

pub(crate) struct Process {
    pub(crate) name: String,
    pub(crate) world: Shared,
    /// How far its own clock is off, in milliseconds.
    skew: i64,
    life: Mutex<Life>,
}

struct Life {
    worker: Option<Worker>,
    dead: bool,
    paused_until: Timestamp,
}

/// The workers that have been started, and the way to them.
pub(crate) struct Network {
    pub(crate) world: Shared,
    pub(crate) workers: Mutex<Vec<Arc<Process>>>,
}

impl Network {
    /// A process with an engine, and no worker yet.
    pub(crate) fn start_engine(self: &Arc<Self>, name: String) -> (Arc<Process>, Engine) {
        let skew = *[0, 0, -90_000, 90_000].choose(&mut self.world.lock().rng).unwrap();
        let life = Mutex::new(Life { worker: None, dead: false, paused_until: Timestamp(0) });
        let process = Arc::new(Process { name, world: self.world.clone(), skew, life });
        let store = Store::simulated(Arc::new(Connection(process.clone())));
        let catalog = STANDARD.clone().with(Arc::new(Thing::new(process.clone())));
        (process, Engine::new(store, catalog, self.clone(), None))
    }

    pub(crate) async fn start_worker(self: &Arc<Self>, placement: Placement, settings: &Settings) {
        let name = format!("w{}", self.workers.lock().len());
        let (process, engine) = self.start_engine(name);
        let router = Router::new(engine.store().clone(), placement);
        let settings = Settings { probe: Some(process.clone()), ..settings.clone() };
        // Its router is asked only whose turn a tree is, and never calls this address.
        let role = Role::Shared { address: "http://simulated.invalid".into() };
        if let Ok(worker) = Worker::start(engine, &router, role, settings).await {
            self.world.lock().note(format_args!("{} starts as {}", process.name, worker.id()));
            process.life.lock().worker = Some(worker);
            self.workers.lock().push(process);
        }
    }

    /// Whether no worker is paused.
    pub(crate) fn is_quiet(&self) -> bool {
        let now = self.world.lock().now();
        self.workers.lock().iter().all(|process| process.life.lock().paused_until < now)
    }

    pub(crate) fn living(&self) -> Vec<Arc<Process>> {
        self.workers.lock().iter().filter(|process| process.id().is_some()).cloned().collect()
    }
}

/// Messages are lost, repeated and overtaken, and go to any worker.
impl Dispatch for Network {
    fn dispatch(&self, tasks: Vec<PointRef>) {
        let (living, mut world) = (self.living(), self.world.lock());
        for task in tasks {
            let astray = world.strikes(|weather| weather.message_astray);
            let (copies, slowest) =
                if astray { (world.rng.random_range(0..3), 8000) } else { (1, 4) };
            for _ in 0..copies {
                let Some(process) = living.choose(&mut world.rng).cloned() else { return };
                let delay = world.span(slowest);
                tokio::spawn(async move {
                    sleep(delay).await;
                    process.hop().await;
                    process.life.lock().worker.iter().for_each(|worker| worker.offer(vec![task]));
                });
            }
        }
    }
}

impl Process {
    /// Its worker's id, while it has one.
    pub(crate) fn id(&self) -> Option<WorkerId> {
        self.life.lock().worker.as_ref().map(Worker::id)
    }

    /// Ends it as a crash would, or as SIGTERM does.
    pub(crate) fn stop(&self, gently: bool) {
        let mut life = self.life.lock();
        life.dead |= !gently;
        if let Some(worker) = life.worker.take().filter(|_| gently) {
            tokio::spawn(worker.shutdown());
        }
    }

    /// The time between the process and the outside, in either direction. It is where a process
    /// stands still while it is paused, and for ever once it is dead.
    pub(crate) async fn hop(&self) {
        let mut delay = self.world.lock().span(16) + Duration::from_millis(1);
        while !delay.is_zero() {
            sleep(delay).await;
            if self.life.lock().dead {
                std::future::pending::<()>().await;
            }
            let now = self.world.lock().now();
            delay = self.life.lock().paused_until.since(now);
            world::date_ids(now.0 + self.skew);
        }
    }

    /// A hop in the middle of something, where a kill or a pause may strike.
    pub(crate) async fn risky_hop(&self) {
        self.tempt_fate();
        self.hop().await;
    }

    fn tempt_fate(&self) {
        let mut world = self.world.lock();
        if world.weather.blows == 0 || self.life.lock().dead {
            return;
        }
        if self.id().is_some() && world.strikes(|weather| weather.kill) {
            let gently = world.rng.random_bool(0.2);
            world.note(format_args!(
                "{} is {}",
                self.name,
                if gently { "asked to stop" } else { "killed" }
            ));
            world.count(if gently { "clean stops" } else { "kills" });
            world.weather.blows -= 1;
            drop(world);
            self.stop(gently);
        } else if world.strikes(|weather| weather.pause) {
            let pause = Duration::from_millis(world.rng.random_range(500..20_000));
            world.note(format_args!("{} is paused for {pause:?}", self.name));
            world.count("pauses");
            world.weather.blows -= 1;
            self.life.lock().paused_until = world.now() + pause;
        }
    }
}

/// Bugs: errors and panics in the middle of a check.
impl Probe for Process {
    fn at(&self, stage: Stage, point: &SyncPoint) -> Result<(), String> {
        let mut world = self.world.lock();
        let claim = |point: &SyncPoint| (point.schedule, point.epoch);
        let holds = world.tables.points.get(&point.id).map(claim) == Some(claim(point));
        let in_check =
            matches!(stage, Stage::Load | Stage::Evaluate | Stage::Act | Stage::ReadAttributes);
        if !(in_check
            && holds
            && crate::judge::can_fail(point)
            && world.strikes(|weather| weather.bug))
        {
            return Ok(());
        }
        world.note(format_args!("{} meets a bug at {stage:?} of {}", self.name, point.id));
        world.count("injected errors");
        world.judge.must_fail.insert((point.id, point.epoch));
        if world.rng.random() {
            drop(world);
            // A panic that prints nothing.
            std::panic::resume_unwind(Box::new(crate::judge::BUG));
        }
        Err(crate::judge::BUG.into())
    }
}
