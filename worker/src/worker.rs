//! Starting and stopping a worker.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use settle_converge::{Engine, PointRef};
use settle_schema::{Peer, StackId, WorkerId};
use tokio::sync::{Notify, mpsc, watch};
use tokio_util::sync::CancellationToken;

use crate::{
    Role, Router, Service, Settings,
    claims::Claims,
    committer,
    dispatch::LocalWorker,
    inbox::Inbox,
    jobs::{Job, JobQueues},
    lease::Lease,
    purge,
    shared::{Shared, Trees},
    sweep, timers,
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
        let sweep_now = Arc::new(Notify::new());
        let heartbeat = engine.store().heartbeat(Peer { id, address }, settings.lease);
        let shared = Arc::new(Shared {
            id,
            lease: Lease::take(heartbeat, &settings, sweep_now.clone()).await?,
            engine,
            router: router.clone(),
            inbox: Inbox::default(),
            claims: Claims::new(settings.slots),
            jobs: JobQueues::default(),
            start_committer: committer::start,
            timers,
            settings,
            trees,
            sweep_now,
            draining: CancellationToken::new(),
            stopped: CancellationToken::new(),
            dead: watch::Sender::default(),
        });
        router.attach(Arc::<Shared>::downgrade(&shared));
        shared.spawn("inbox", claim_tasks(shared.clone()));
        shared.spawn("timer", timers::run(shared.engine.clone(), parked));
        shared.spawn("review of claims", sweep::release_lost_claims(shared.clone()));
        shared.spawn("purge", purge::run(shared.clone()));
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
        self.0.offer(tasks, true);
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

/// Pairs tasks with free slots, and has them claimed.
async fn claim_tasks(worker: Arc<Shared>) {
    let work = async {
        loop {
            worker.inbox.not_empty().await;
            worker.lease.wait_until_safe().await;
            let mut slot = worker.claims.slot().await;
            // All that can go now goes together, so that it shares a commit.
            let mut jobs = Vec::new();
            while let Some((free, (task, source))) =
                slot.and_then(|free| Some((free, worker.inbox.pop()?)))
            {
                jobs.push((task.root, Job::Claim(task.point, free, source)));
                slot = worker.claims.try_slot();
            }
            worker.submit(jobs);
        }
    };
    worker.draining.run_until_cancelled(work).await;
    worker.engine.dispatch(std::iter::from_fn(|| Some(worker.inbox.pop()?.0)).collect());
}
