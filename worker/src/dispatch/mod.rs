//! `CheckResource`: carrying tasks between processes.
//!
//! Every call carries a token that only a process with the database and its key can know, so the
//! service may share a port with the public API.

mod ring;
mod router;
mod service;

pub use router::{Placement, Router};
pub use service::Service;
use settle_converge::PointRef;
use settle_proto::worker::v1 as wire;
use settle_schema::{StackId, WorkerId};
use uuid::Uuid;

/// The worker of this process, as the router and the service see it.
pub(crate) trait LocalWorker: Send + Sync {
    fn id(&self) -> WorkerId;
    fn is_private(&self) -> bool;
    /// Adds a tree to those that a private worker serves.
    fn serve_tree(&self, root: StackId);
    /// Queues tasks, and returns those that it declines.
    fn offer(&self, tasks: Vec<PointRef>, if_full: IfFull) -> Vec<PointRef>;
}

/// What a worker does with the tasks that it has no slots for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum IfFull {
    Decline,
    /// It queues them, and may spill them later.
    Hold,
    /// It queues them for good, because no other worker would take them.
    Keep,
}

const TOKEN_HEADER: &str = "x-settle-worker-token";

fn encode(tasks: &[PointRef]) -> Vec<wire::Task> {
    let task = |task: &PointRef| wire::Task {
        root_stack_id: task.root.0.as_bytes().to_vec(),
        sync_point_id: task.point.0.as_bytes().to_vec(),
    };
    tasks.iter().map(task).collect()
}

fn decode(tasks: &[wire::Task]) -> Result<Vec<PointRef>, uuid::Error> {
    let task = |task: &wire::Task| {
        Ok(PointRef {
            root: Uuid::from_slice(&task.root_stack_id)?.into(),
            point: Uuid::from_slice(&task.sync_point_id)?.into(),
        })
    };
    tasks.iter().map(task).collect()
}
