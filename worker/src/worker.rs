//! Starting and stopping a worker.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use settle_converge::{Engine, PointRef, Turns};
use settle_schema::{Peer, StackId, WorkerId};
use tokio::sync::{Notify, mpsc, watch};
use tokio_util::sync::CancellationToken;

use crate::{
    Role, Router, Service, Settings,
    claims::Claims,
    committer,
    dispatch::{IfFull, LocalWorker},
    inbox::Inbox,
    jobs::{Job, JobQueues},
    lease::Lease,
    purge,
    shared::{Shared, Trees},
    slots::SlotPool,
    spill, sweep, timers,
};

/// How long steps in flight get to commit when a worker shuts down.
const DRAIN: Duration = Duration::from_secs(5);

/// A running worker. Dropping it stops it as a crash would: its claims stand until its lease ends.
pub struct Worker(Arc<Shared>);

impl Worker {
    /// Registers a worker in the database, and sets it to work.
    pub async fn start(
        engine: Engine,
        router: &Arc<Router>,
        role: Role,
        settings: Settings,
    ) -> Result<Self, settle_schema::Error> {
        let id = WorkerId::generate();
        let (address, trees) = match role {
            Role::Shared { address } => (Some(address), Trees::All),
            Role::Private => (None, Trees::Only(Mutex::default())),
        };
        let (timers, parked) = mpsc::unbounded_channel();
        let (overflowing, overflows) = mpsc::unbounded_channel();
        let sweep_now = Arc::new(Notify::new());
        let heartbeat = engine.store().heartbeat(Peer { id, address }, settings.lease);
        let shared = Arc::new(Shared {
            id,
            lease: Lease::take(heartbeat, &settings, sweep_now.clone()).await?,
            // One connection is left for requests. With two turns, a lone one is never idle.
            commits: Turns::new((engine.store().writers() - 1).max(2)),
            engine,
            router: router.clone(),
            inbox: Inbox::default(),
            claims: Claims::default(),
            slots: SlotPool::new(settings.slots),
            jobs: JobQueues::default(),
            start_committer: committer::start,
            timers,
            overflowing,
            settings,
            trees,
            sweep_now,
            draining: CancellationToken::new(),
            unrepeatable: Default::default(),
            stopped: CancellationToken::new(),
            dead: watch::Sender::default(),
        });
        router.attach(Arc::<Shared>::downgrade(&shared));
        shared.spawn("inbox", claim_tasks(shared.clone()));
        shared.spawn("timer", timers::run(shared.engine.clone(), parked));
        shared.spawn("review of claims", sweep::release_lost_claims(shared.clone()));
        shared.spawn("spill", spill::run(shared.clone(), overflows));
        shared.spawn("purge", purge::run(shared.clone()));
        shared.spawn("purge of templates", purge::drop_unused_contents(shared.clone()));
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
        Service::server(Arc::<Shared>::downgrade(&self.0), self.0.engine.store().keyring().clone())
    }

    /// Gives it tasks, as a message from another process would.
    pub fn offer(&self, tasks: Vec<PointRef>) {
        self.0.offer(tasks, IfFull::Keep);
    }

    /// Has a private worker serve a tree. A shared one serves them all already.
    pub fn serve_tree(&self, root: StackId) {
        self.0.serve_tree(root);
        self.0.sweep_now.notify_one();
    }

    /// Waits until one of its loops has died, and names that. The worker must then be stopped: it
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
        if !self.0.unrepeatable.is_empty() {
            tracing::error!(
                "waiting for a provider to end its create; a kill would lose the outcome"
            );
        }
        if tokio::time::timeout(DRAIN, self.0.slots.all_free()).await.is_err() {
            tracing::warn!(worker = %self.0.id, "steps are still running; others will resume them");
        }
        self.0.unrepeatable.close();
        tokio::select! {
            () = self.0.unrepeatable.wait() => {}
            _ = self.died() => {}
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

/// Pairs tasks with free slots, and has them claimed.
async fn claim_tasks(worker: Arc<Shared>) {
    let work = async {
        loop {
            worker.inbox.not_empty().await;
            worker.lease.wait_until_safe().await;
            let freed = worker.slots.freed();
            if worker.slots.free() == 0 {
                freed.await;
                continue;
            }
            // Whose they are matters only if some must wait.
            if worker.inbox.len() > worker.slots.free() {
                let roots = worker.inbox.trees_without_project();
                worker.inbox.assign(worker.engine.projects_of(&roots).await);
            }
            // All that can go now goes together, so that it shares a commit.
            let taken =
                worker.inbox.take(|| worker.slots.free() > 0, |root| worker.slots.try_take(root));
            let claim = |(task, source, slot): (PointRef, _, _)| {
                (task.root, Job::Claim(task.point, slot, source))
            };
            worker.submit(taken.into_iter().map(claim));
            if worker.inbox.len() > 0 {
                tokio::select! {
                    biased;
                    () = freed => {}
                    () = worker.inbox.arrival() => {}
                }
            }
        }
    };
    worker.draining.run_until_cancelled(work).await;
    worker.engine.dispatch(worker.inbox.take_all());
}
