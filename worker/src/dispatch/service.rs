//! The receiving end.

use std::sync::{Arc, Weak};

use settle_proto::worker::v1::{
    CheckResourceRequest, CheckResourceResponse,
    worker_server::{Worker, WorkerServer},
};
use tonic::{Request, Response, Status};

use super::{TOKEN_HEADER, decode, encode};
use crate::worker::Shared;

/// The `Worker` gRPC service. It queues tasks and answers at once.
pub struct Service(Weak<Shared>);

impl Service {
    pub(crate) fn server(worker: &Arc<Shared>) -> WorkerServer<Self> {
        WorkerServer::new(Self(Arc::downgrade(worker)))
    }
}

#[tonic::async_trait]
impl Worker for Service {
    async fn check_resource(
        &self,
        request: Request<CheckResourceRequest>,
    ) -> Result<Response<CheckResourceResponse>, Status> {
        let worker =
            self.0.upgrade().ok_or_else(|| Status::unavailable("The worker has stopped."))?;
        let token = request.metadata().get(TOKEN_HEADER);
        let keyring = worker.engine.store().keyring();
        if !token.is_some_and(|token| keyring.is_worker_token(token.as_bytes())) {
            let why = "Only the processes of this deployment may call its workers.";
            return Err(Status::unauthenticated(why));
        }
        let CheckResourceRequest { tasks, insist } = request.into_inner();
        let tasks = decode(&tasks).map_err(|_| Status::invalid_argument("An id has 16 bytes."))?;
        let offered = tasks.len();
        let declined = worker.offer(tasks, insist);
        tracing::debug!(worker = %worker.id, taken = offered - declined.len(), "CheckResource");
        Ok(Response::new(CheckResourceResponse { declined: encode(&declined) }))
    }
}
