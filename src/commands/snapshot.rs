//! `settle snapshot`.

use std::time::Duration;

use clap::Subcommand;
use settle_proto::v1;
use tonic::Code;

use super::{
    consent::{self, Confirmation},
    outcome,
};
use crate::{
    client::{Client, Session, Stub, request_id},
    error::Error,
    node::IfMissing,
    options::Global,
    ui::{Terminal, json, state, views},
};

/// The deletion of a snapshot is no operation of its stack, so it has no events to follow.
const POLL_INTERVAL: Duration = Duration::from_millis(500);

/// Create, list, restore and delete a stack's snapshots
#[derive(Subcommand)]
pub(crate) enum SnapshotCommand {
    /// Save a stack's definition and the contents of its servers and volumes, and wait
    Create {
        /// The stack's name or id
        stack: String,

        /// What to call the snapshot
        #[arg(long)]
        name: Option<String>,
    },
    /// List a stack's snapshots, oldest first
    List {
        /// The stack's name or id
        stack: String,
    },
    /// Restore a stack from a snapshot, and wait
    Restore {
        /// The stack's name or id
        stack: String,

        /// The snapshot's id
        snapshot: String,
        #[command(flatten)]
        confirmation: Confirmation,
    },
    /// Delete a snapshot with its images and backups, and wait
    Delete {
        /// The stack's name or id
        stack: String,

        /// The snapshot's id
        snapshot: String,
    },
}

impl SnapshotCommand {
    pub(super) async fn run(self, global: &Global, terminal: &Terminal) -> Result<(), Error> {
        let stack = match &self {
            Self::List { stack } => return list(stack.clone(), global, terminal).await,
            Self::Create { stack, .. }
            | Self::Restore { stack, .. }
            | Self::Delete { stack, .. } => stack.clone(),
        };
        let advice = outcome::advice(&stack);
        Session::run(global, terminal, IfMissing::Refuse, advice, async |session| {
            let (client, credentials) = (&session.client, session.credentials.clone());
            let (project, request_id) = (client.project(), request_id());
            let operation = match self {
                Self::Create { name, .. } => {
                    let name = name.unwrap_or_default();
                    let request =
                        v1::CreateSnapshotRequest { project, stack, credentials, request_id, name };
                    let operation = client.call(request, Stub::create_snapshot).await?.operation;
                    if let (false, Some(operation)) = (global.json, &operation) {
                        terminal.print(&views::fields([("snapshot", operation.id.clone())]))?;
                    }
                    operation
                }
                Self::Restore { snapshot: snapshot_id, confirmation, .. } => {
                    if confirmation.should_ask(terminal) {
                        let question = format!(
                            "This erases all that the servers and volumes of stack {stack} have \
                                 gained since the snapshot, and deletes newer resources."
                        );
                        consent::ask(terminal, "", &question, &stack).await?;
                    }
                    let request = v1::RestoreSnapshotRequest {
                        project,
                        stack,
                        credentials,
                        request_id,
                        snapshot_id,
                    };
                    client.call(request, Stub::restore_snapshot).await?.operation
                }
                Self::Delete { snapshot, .. } => {
                    delete(session, stack, snapshot.clone()).await?;
                    let deleted = serde_json::json!({ "id": snapshot });
                    return terminal.print_json_if(global.json, &deleted);
                }
                Self::List { .. } => return Ok(()),
            };
            outcome::wait_for_completion(session, operation, global, terminal).await
        })
        .await
    }
}

async fn list(stack: String, global: &Global, terminal: &Terminal) -> Result<(), Error> {
    let client = Client::open(global, terminal).await?;
    let request = v1::ListSnapshotsRequest { project: client.project(), stack };
    let snapshots = client.call(request, Stub::list_snapshots).await?.snapshots;
    if global.json {
        return terminal.print_json(&snapshots.iter().map(json::snapshot).collect());
    }
    let row =
        |it: v1::Snapshot| [it.id, it.name, state::name(&it.state), views::time(it.create_time)];
    terminal.print(&views::table(["ID", "NAME", "STATUS", "MADE"], snapshots.into_iter().map(row)))
}

async fn delete(session: &Session, stack: String, snapshot_id: String) -> Result<(), Error> {
    let client = &session.client;
    let asked = v1::GetSnapshotRequest { project: client.project(), stack, snapshot_id };
    let v1::GetSnapshotRequest { project, stack, snapshot_id } = asked.clone();
    let (credentials, request_id) = (session.credentials.clone(), request_id());
    let request =
        v1::DeleteSnapshotRequest { project, stack, credentials, request_id, snapshot_id };
    client.call(request, Stub::delete_snapshot).await?;
    session.wait_for_tree(client.stack(&asked.stack).await?).await?;
    loop {
        let state = match client.call(asked.clone(), Stub::get_snapshot).await {
            Err(status) if status.code() == Code::NotFound => return Ok(()),
            found => found?.snapshot.and_then(|snapshot| snapshot.state),
        };
        if state::status(&state) == v1::Status::Failed {
            return Err(Error::Failed(state::reason(&state).to_owned()));
        }
        tokio::time::sleep(POLL_INTERVAL).await;
    }
}
