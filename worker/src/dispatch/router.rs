//! The sending end: choosing a worker for each task, and trying the next if that one declines.

use std::{
    collections::HashMap,
    sync::{Arc, OnceLock, Weak},
    time::Duration,
};

use futures::future::join_all;
use settle_converge::{Dispatch, PointRef};
use settle_proto::worker::v1::CheckResourceRequest;
use settle_schema::Store;
use settle_tls::Verifier;
use tokio::{sync::Mutex, time::Instant};
use tonic::{Request, metadata::AsciiMetadataValue};

use super::{
    IfFull, LocalWorker, TOKEN_HEADER, decode, encode,
    ring::{Member, REPLY_TIMEOUT, Ring},
};

/// How long a list of the workers is used before it is read again.
const RING_TTL: Duration = Duration::from_millis(500);

/// The most tasks in one message.
const MESSAGE_TASKS: usize = 8192;

/// Where tasks go.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Placement {
    /// A tree prefers one worker, which keeps its tasks unless they wait for slots alone.
    /// Its results then share commits, and its templates are compiled once.
    #[default]
    Affinity,
    /// Every task goes to a peer, if there is one.
    Spread,
}

/// Sends tasks to the workers that the database lists, this process's own included.
pub struct Router {
    this: Weak<Self>,
    store: Store,
    placement: Placement,
    verifier: Arc<Verifier>,
    token: AsciiMetadataValue,
    local: OnceLock<Weak<dyn LocalWorker>>,
    ring: Mutex<(Arc<Ring>, Option<Instant>)>,
}

impl Dispatch for Router {
    fn dispatch(&self, tasks: Vec<PointRef>) {
        if let Some(private) = self.local().filter(|worker| worker.is_private()) {
            tasks.iter().for_each(|task| private.serve_tree(task.root));
            private.offer(tasks, IfFull::Keep);
        } else {
            self.route_later(
                tasks,
                if self.keeps_tasks() { IfFull::Hold } else { IfFull::Decline },
            );
        }
    }
}

impl Router {
    /// A router that has no worker of its own until one is started with it.
    pub fn new(store: Store, placement: Placement) -> Arc<Self> {
        Self::with_tls(store, placement, Verifier::system().into())
    }

    /// The same, with its own choice of whom to trust at an `https` address.
    pub fn with_tls(store: Store, placement: Placement, verifier: Arc<Verifier>) -> Arc<Self> {
        let mut token: AsciiMetadataValue =
            store.keyring().worker_token().parse().expect("base64 is ASCII");
        token.set_sensitive(true);
        Arc::new_cyclic(|this| Self {
            this: this.clone(),
            store,
            placement,
            verifier,
            token,
            local: OnceLock::new(),
            ring: Mutex::default(),
        })
    }

    pub(crate) fn attach(&self, worker: Weak<dyn LocalWorker>) {
        self.local.get_or_init(|| worker);
    }

    /// Whether a worker goes on with the points that its own commits make ready.
    pub(crate) fn keeps_tasks(&self) -> bool {
        self.placement == Placement::Affinity
    }

    /// The live workers. If they cannot be read, those last seen.
    pub(crate) async fn ring(&self) -> Arc<Ring> {
        let (ring, read_at) = &mut *self.ring.lock().await;
        if ring.0.is_empty() || read_at.is_none_or(|time| time.elapsed() > RING_TTL) {
            if let Ok(peers) = self.store.peers().await {
                *ring = Arc::new(ring.refreshed(peers, &self.verifier));
            }
            *read_at = Some(Instant::now());
        }
        ring.clone()
    }

    fn local(&self) -> Option<Arc<dyn LocalWorker>> {
        self.local.get().and_then(Weak::upgrade)
    }

    /// Divides tasks among the workers that have room.
    pub(crate) fn spill(&self, tasks: Vec<PointRef>) {
        self.route_later(tasks, IfFull::Decline);
    }

    fn route_later(&self, tasks: Vec<PointRef>, if_full: IfFull) {
        if let Some(this) = self.this.upgrade().filter(|_| !tasks.is_empty()) {
            tokio::spawn(async move { this.route(tasks, if_full).await });
        }
    }

    async fn route(&self, tasks: Vec<PointRef>, if_full: IfFull) {
        let ring = self.ring().await;
        let own = self.local().map(|worker| worker.id());
        let mut routes: HashMap<_, (Vec<&Member>, Vec<PointRef>)> = HashMap::new();
        for task in tasks {
            let members = match self.placement {
                Placement::Affinity => ring.ranked(task.root.0),
                Placement::Spread => {
                    let mut members = ring.ranked(task.point.0);
                    members.sort_by_key(|member| Some(member.id) == own);
                    members
                }
            };
            // Tasks with the same first choice share a message, and with it their next choices.
            let first = members.first().map(|member| member.id);
            routes.entry(first).or_insert((members, Vec::new())).1.push(task);
        }
        let deliveries = routes.values().flat_map(|(members, tasks)| {
            tasks
                .chunks(MESSAGE_TASKS)
                .map(|message| self.deliver(members, message.to_vec(), if_full))
        });
        join_all(deliveries.collect::<Vec<_>>()).await;
    }

    /// Offers tasks to each worker in turn. If all are full, the rest is divided among those that
    /// answered. The sweep finds any task that none of them takes.
    async fn deliver(&self, members: &[&Member], mut tasks: Vec<PointRef>, if_full: IfFull) {
        let mut full = Vec::new();
        for member in members {
            if let Some(declined) = self.send(member, &tasks, if_full).await {
                tasks = declined;
                full.push(member);
            }
            if tasks.is_empty() {
                return;
            }
        }
        for (sent, member) in full.iter().enumerate() {
            let share = tasks.split_off(tasks.len() - tasks.len().div_ceil(full.len() - sent));
            if !share.is_empty() {
                tasks.extend(self.send(member, &share, IfFull::Keep).await.unwrap_or(share));
            }
        }
        if let Some(worker) = self.local() {
            worker.offer(tasks, IfFull::Keep);
        }
    }

    /// Answers with the tasks that a worker declined, or `None` if it did not answer.
    async fn send(
        &self,
        member: &Member,
        tasks: &[PointRef],
        if_full: IfFull,
    ) -> Option<Vec<PointRef>> {
        if let Some(worker) = self.local().filter(|worker| worker.id() == member.id) {
            return Some(worker.offer(tasks.to_vec(), if_full));
        }
        let mut request = Request::new(CheckResourceRequest {
            tasks: encode(tasks),
            insist: if_full != IfFull::Decline,
            may_spill: if_full == IfFull::Hold,
        });
        request.metadata_mut().insert(TOKEN_HEADER, self.token.clone());
        let mut client = member.client.clone();
        let reply = tokio::time::timeout(REPLY_TIMEOUT, client.check_resource(request)).await;
        match reply.unwrap_or_else(|_| Err(tonic::Status::deadline_exceeded("no answer"))) {
            Ok(reply) => decode(&reply.get_ref().declined).ok(),
            Err(status) => {
                member.first_failure.call_once(|| {
                    let why = status.message();
                    tracing::warn!(worker = %member.id, why, "cannot send tasks to a worker");
                });
                tracing::debug!(worker = %member.id, %status, "CheckResource was not delivered");
                None
            }
        }
    }
}
