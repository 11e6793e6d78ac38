//! A worker's parts, their start, and their end.

use std::{collections::HashSet, sync::Arc, time::Duration};

use futures::FutureExt;
use parking_lot::Mutex;
use settle_converge::{Engine, Error, Task, catch};
use settle_schema::{Peer, StackId, SyncPoint, WorkerId};
use tokio::sync::{Notify, watch};
use tokio_util::sync::CancellationToken;

use crate::{
    Role, Router, Service, Settings, Stage,
    claims::Claims,
    committer::Committers,
    inbox::{self, Inbox, Source},
    janitor,
    lease::Lease,
    sweep,
    timers::{self, Timers},
};

/// How long steps in flight get to commit when a worker shuts down.
const DRAIN: Duration = Duration::from_secs(5);

/// A running worker. Dropping it stops it as a crash would: its claims stand until its lease ends.
pub struct Worker(Arc<Shared>);

/// What the parts of a worker share.
pub(crate) struct Shared {
    pub(crate) id: WorkerId,
    pub(crate) engine: Engine,
    pub(crate) router: Arc<Router>,
    pub(crate) settings: Settings,
    pub(crate) lease: Lease,
    pub(crate) inbox: Inbox,
    pub(crate) claims: Claims,
    pub(crate) committers: Committers,
    pub(crate) timers: Timers,
    /// The trees that a private worker serves.
    pub(crate) adopted: Option<Mutex<HashSet<StackId>>>,
    /// Asks for a sweep ahead of its time.
    pub(crate) sweep_now: Arc<Notify>,
    /// From here on nothing is claimed, and waits are parked.
    pub(crate) draining: CancellationToken,
    stopped: CancellationToken,
    /// The name of a task that has died, without which it cannot keep its guarantees.
    dead: watch::Sender<Option<&'static str>>,
}

impl Worker {
    /// Registers a worker in the database, and sets it to work.
    pub async fn start(
        engine: Engine,
        router: &Arc<Router>,
        role: Role,
        settings: Settings,
    ) -> Result<Self, settle_schema::Error> {
        let id = WorkerId::generate();
        let (address, adopted) = match role {
            Role::Shared { address } => (Some(address), None),
            Role::Private => (None, Some(Mutex::default())),
        };
        let sweep_now = Arc::new(Notify::new());
        let heartbeat = engine.store().heartbeat(Peer { id, address }, settings.lease);
        let shared = Arc::new(Shared {
            id,
            lease: Lease::take(heartbeat, &settings, sweep_now.clone()).await?,
            engine,
            router: router.clone(),
            inbox: Inbox::default(),
            claims: Claims::new(settings.slots),
            committers: Committers::default(),
            timers: Timers::default(),
            settings,
            adopted,
            sweep_now,
            draining: CancellationToken::new(),
            stopped: CancellationToken::new(),
            dead: watch::Sender::default(),
        });
        router.attach(&shared);
        shared.spawn("inbox", inbox::pump(shared.clone()));
        shared.spawn("timer", timers::run(shared.clone()));
        shared.spawn("review of claims", sweep::look_after_claims(shared.clone()));
        shared.spawn("purge", janitor::run(shared.clone()));
        if let Some(interval) = shared.settings.sweep {
            shared.spawn("sweep", sweep::run(shared.clone(), interval));
        }
        tracing::debug!(worker = %id, "worker started");
        Ok(Self(shared))
    }

    /// Its id in the database.
    pub fn id(&self) -> WorkerId {
        self.0.id
    }

    /// The gRPC service by which other processes send it tasks.
    pub fn service(&self) -> settle_proto::worker::v1::worker_server::WorkerServer<Service> {
        Service::server(&self.0)
    }

    /// Gives it tasks, as a message from another process would.
    pub fn offer(&self, tasks: Vec<Task>) {
        self.0.offer(tasks, true);
    }

    /// Has a private worker serve a tree. A shared one serves them all already.
    pub fn adopt(&self, root: StackId) {
        self.0.adopt(root);
        self.0.sweep_now.notify_one();
    }

    /// Waits until one of its tasks has died, and names that. The worker must then be stopped: it
    /// would look alive, and leave work undone.
    pub async fn died(&self) -> &'static str {
        let mut dead = self.0.dead.subscribe();
        tokio::select! {
            biased;
            Ok(name) = dead.wait_for(Option::is_some) => name.unwrap_or_default(),
            () = self.0.lease.ended() => "heartbeat",
        }
    }

    /// Stops, and hands its work over without making anyone wait for its lease.
    pub async fn shutdown(self) {
        self.0.draining.cancel();
        if tokio::time::timeout(DRAIN, self.0.claims.all_free()).await.is_err() {
            tracing::warn!(worker = %self.0.id, "steps are still running; others will resume them");
        }
        self.0.stopped.cancel();
        self.0.lease.retire().await;
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.0.draining.cancel();
        self.0.stopped.cancel();
        self.0.lease.abandon();
    }
}

impl Shared {
    /// Runs a task until the worker stops. If it panics, the worker has [died](Worker::died).
    pub(crate) fn spawn(
        &self,
        name: &'static str,
        task: impl Future<Output = ()> + Send + 'static,
    ) {
        let dead = self.dead.clone();
        let watched = catch(task).map(move |outcome| {
            if let Err(error) = outcome {
                tracing::error!(task = name, %error, "a task of the worker has died");
                dead.send_replace(Some(name));
            }
        });
        tokio::spawn(self.stopped.clone().run_until_cancelled_owned(watched));
    }

    pub(crate) fn adopt(&self, root: StackId) {
        if let Some(adopted) = &self.adopted {
            adopted.lock().insert(root);
        }
    }

    /// Takes the tasks that it has free slots for, or with `insist` all, and returns the rest.
    pub(crate) fn offer(&self, mut tasks: Vec<Task>, insist: bool) -> Vec<Task> {
        if self.draining.is_cancelled() {
            return tasks;
        }
        tasks.iter().for_each(|task| self.claims.nudge(task.point));
        let room = self.claims.free().saturating_sub(self.inbox.len());
        let declined = if insist { Vec::new() } else { tasks.split_off(room.min(tasks.len())) };
        self.inbox.push(tasks, Source::Message);
        declined
    }

    /// Whether a tree should give up the slots that it frees or only waits in.
    pub(crate) fn should_yield(&self, root: StackId) -> bool {
        self.draining.is_cancelled() || (self.claims.free() == 0 && self.inbox.has_rival(root))
    }

    pub(crate) fn probe(&self, stage: Stage, point: &SyncPoint) -> Result<(), Error> {
        match &self.settings.probe {
            Some(probe) => probe.at(stage, point).map_err(Error::Internal),
            None => Ok(()),
        }
    }
}
