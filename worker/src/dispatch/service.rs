//! The receiving end.

use std::sync::Weak;

use settle_proto::worker::v1::{
    CheckResourceRequest, CheckResourceResponse,
    worker_server::{Worker, WorkerServer},
};
use settle_schema::Keyring;
use tonic::{Request, Response, Status};

use super::{IfFull, LocalWorker, TOKEN_HEADER, decode, encode};

/// The `Worker` gRPC service. It queues tasks and answers at once.
pub struct Service {
    worker: Weak<dyn LocalWorker>,
    keyring: Keyring,
}

impl Service {
    pub(crate) fn server(worker: Weak<dyn LocalWorker>, keyring: Keyring) -> WorkerServer<Self> {
        WorkerServer::new(Self { worker, keyring })
    }
}

#[tonic::async_trait]
impl Worker for Service {
    async fn check_resource(
        &self,
        request: Request<CheckResourceRequest>,
    ) -> Result<Response<CheckResourceResponse>, Status> {
        let worker =
            self.worker.upgrade().ok_or_else(|| Status::unavailable("The worker has stopped."))?;
        let token = request.metadata().get(TOKEN_HEADER);
        if !token.is_some_and(|token| self.keyring.is_worker_token(token.as_bytes())) {
            let why = "Only the processes of this deployment may call its workers.";
            return Err(Status::unauthenticated(why));
        }
        let CheckResourceRequest { tasks, insist, may_spill } = request.into_inner();
        let if_full = match (insist, may_spill) {
            (false, _) => IfFull::Decline,
            (true, true) => IfFull::Hold,
            (true, false) => IfFull::Keep,
        };
        let tasks = decode(&tasks).map_err(|_| Status::invalid_argument("An id has 16 bytes."))?;
        let offered = tasks.len();
        let declined = worker.offer(tasks, if_full);
        tracing::debug!(worker = %worker.id(), taken = offered - declined.len(), "CheckResource");
        Ok(Response::new(CheckResourceResponse { declined: encode(&declined) }))
    }
}
