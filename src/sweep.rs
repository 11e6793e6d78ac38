//! `settle sweep`, and its start in the background.
//!
//! A create call that got no answer may make its object minutes later, so the engine runs an orphan
//! check long after the delete. With no server, no process would be left to run it.

use std::{os::unix::process::CommandExt, process::Stdio, time::Duration};

use clap::Args;
use settle_schema::{Key, Options, Schedule, StackId, Store, SyncPoint};
use settle_worker::{Placement, Role, Settings};

use crate::{
    error::Error,
    node::{self, IfMissing, Node},
    options::Global,
    ui::Terminal,
};

const POLL_INTERVAL: Duration = Duration::from_secs(2);
/// How many trees with overdue work one command starts sweeps for.
const MAX_TREES: usize = 64;

/// Wait until a deleted stack's last orphan check is due, and run it
#[derive(Args)]
pub(crate) struct Sweep {
    /// The stack's id
    stack: StackId,
}

impl Sweep {
    pub(crate) async fn run(self, global: &Global) -> Result<(), Error> {
        // Opened anew each time, so that it holds no connection, and ends if the database is removed.
        loop {
            let store = node::store(global, IfMissing::Refuse, Options::default()).await?;
            let points = pending_points(&store, self.stack).await?;
            let now = store.now().await?;
            let is_later = |it: &SyncPoint| matches!(it.schedule, Schedule::Due(due) if due > now);
            if points.is_empty() {
                return Ok(());
            } else if !points.iter().all(is_later) {
                break;
            }
            drop(store);
            tokio::time::sleep(POLL_INTERVAL).await;
        }
        let settings = Settings::default();
        let node =
            Node::open(global, IfMissing::Refuse, Placement::Affinity, settings, None).await?;
        let store = node.engine.store().clone();
        let worker = node.start_worker(Role::Private).await?;
        worker.serve_tree(self.stack);
        while !pending_points(&store, self.stack).await?.is_empty() {
            if let Ok(part) = tokio::time::timeout(POLL_INTERVAL, worker.died()).await {
                return Err(Error::worker_died(part));
            }
        }
        worker.shutdown().await;
        Ok(())
    }
}

/// The sync points of a deleted tree. Those of any other tree are left to its next command.
async fn pending_points(store: &Store, root: StackId) -> Result<Vec<SyncPoint>, Error> {
    let is_deleted = |it: &settle_schema::Stack| it.deleted_at.is_some();
    if !store.read(&[Key::Stack(root)]).await?.stacks.iter().any(is_deleted) {
        return Ok(Vec::new());
    }
    Ok(store.read(&[Key::PointsOfTree(root)]).await?.points)
}

/// Starts a sweep for the command's own stack if it needs one, and for any whose sweep is overdue.
pub(crate) async fn spawn_sweeps(
    store: &Store,
    own: Option<StackId>,
    global: &Global,
    terminal: &Terminal,
) -> Result<(), Error> {
    // A worker that serves every stack of the database does this itself.
    if store.peers().await?.iter().any(|peer| peer.address.is_some()) {
        return Ok(());
    }
    let mut roots = store.trees_with_backlog(MAX_TREES).await?;
    roots.extend(own.filter(|own| !roots.contains(own)));
    for root in roots {
        if pending_points(store, root).await?.is_empty() {
            continue;
        }
        let cannot =
            |error| Error::Unreachable(format!("cannot start `settle sweep {root}`: {error}"));
        let mut sweep = std::process::Command::new(std::env::current_exe().map_err(cannot)?);
        // In variables, since anyone can read a command line, and the URL may hold a password.
        sweep.env("SETTLE_DATABASE", node::database(global)?);
        sweep.env("SETTLE_KEY_FILE", node::key_file(global)?);
        sweep.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0);
        let process = sweep.args(["sweep", &root.to_string()]).spawn().map_err(cannot)?.id();
        terminal.inform(&format!(
            "a create call got no answer and may still make an object; `settle sweep {root}` looks \
             for it within ten minutes, as process {process}"
        ));
    }
    Ok(())
}
