//! The service as tonic sees it: each method is its handler inside a [`Call`].

use futures::{StreamExt, stream::BoxStream};
use settle_converge::Engine;
use settle_proto::v1::{
    self,
    orchestration_server::{Orchestration, OrchestrationServer},
};
use tokio::task::spawn_blocking;
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use tonic::{Request, Response, Status};
use tracing::Span;

use super::{
    call::{self, Call},
    change, read, watch,
};

/// The size of the largest request: a template with all its files.
pub const MAX_REQUEST_BYTES: usize = 64 << 20;

type Answer<T> = Result<Response<T>, Status>;

pub(crate) struct Service {
    engine: Engine,
    closing: CancellationToken,
    changes: TaskTracker,
}

impl Service {
    pub(crate) fn new(engine: Engine, closing: CancellationToken, changes: TaskTracker) -> Self {
        Self { engine, closing, changes }
    }

    pub(crate) fn into_server(self) -> OrchestrationServer<Self> {
        OrchestrationServer::new(self).max_decoding_message_size(MAX_REQUEST_BYTES)
    }

    async fn change<T: Send + 'static>(
        &self,
        call: Call,
        handler: impl Future<Output = Result<T, Status>> + Send + 'static,
    ) -> Answer<T> {
        if self.closing.is_cancelled() {
            return call.run(async { Err(call::closing()) }).await;
        }
        call.finish(&self.changes, handler).await
    }
}

#[tonic::async_trait]
impl Orchestration for Service {
    type WatchEventsStream = BoxStream<'static, Result<v1::WatchEventsResponse, Status>>;

    async fn create_stack(
        &self,
        request: Request<v1::CreateStackRequest>,
    ) -> Answer<v1::CreateStackResponse> {
        let mut message = request.into_inner();
        let call = Call::with_id("CreateStack", &mut message.request_id);
        self.change(call, change::create(self.engine.clone(), message)).await
    }

    async fn update_stack(
        &self,
        request: Request<v1::UpdateStackRequest>,
    ) -> Answer<v1::UpdateStackResponse> {
        let mut message = request.into_inner();
        let call = Call::with_id("UpdateStack", &mut message.request_id);
        self.change(call, change::update(self.engine.clone(), message)).await
    }

    async fn delete_stack(
        &self,
        request: Request<v1::DeleteStackRequest>,
    ) -> Answer<v1::DeleteStackResponse> {
        let mut message = request.into_inner();
        let call = Call::with_id("DeleteStack", &mut message.request_id);
        self.change(call, change::delete(self.engine.clone(), message)).await
    }

    async fn cancel_operation(
        &self,
        request: Request<v1::CancelOperationRequest>,
    ) -> Answer<v1::CancelOperationResponse> {
        let mut message = request.into_inner();
        let call = Call::with_id("CancelOperation", &mut message.request_id);
        self.change(call, change::cancel(self.engine.clone(), message)).await
    }

    async fn get_stack(
        &self,
        request: Request<v1::GetStackRequest>,
    ) -> Answer<v1::GetStackResponse> {
        Call::new("GetStack").run(read::stack(&self.engine, request.into_inner())).await
    }

    async fn list_stacks(
        &self,
        request: Request<v1::ListStacksRequest>,
    ) -> Answer<v1::ListStacksResponse> {
        Call::new("ListStacks").run(read::stacks(&self.engine, request.into_inner())).await
    }

    async fn list_outputs(
        &self,
        request: Request<v1::ListOutputsRequest>,
    ) -> Answer<v1::ListOutputsResponse> {
        Call::new("ListOutputs").run(read::outputs(&self.engine, request.into_inner())).await
    }

    async fn list_resources(
        &self,
        request: Request<v1::ListResourcesRequest>,
    ) -> Answer<v1::ListResourcesResponse> {
        Call::new("ListResources").run(read::resources(&self.engine, request.into_inner())).await
    }

    async fn list_events(
        &self,
        request: Request<v1::ListEventsRequest>,
    ) -> Answer<v1::ListEventsResponse> {
        Call::new("ListEvents").run(read::events(&self.engine, request.into_inner())).await
    }

    async fn watch_events(
        &self,
        request: Request<v1::WatchEventsRequest>,
    ) -> Answer<Self::WatchEventsStream> {
        let call = Call::new("WatchEvents");
        let events = watch::events(&self.engine, self.closing.clone(), request.into_inner());
        Ok(call.clone().run(events).await?.map(|events| call.stream(events).boxed()))
    }

    async fn validate_template(
        &self,
        request: Request<v1::ValidateTemplateRequest>,
    ) -> Answer<v1::ValidateTemplateResponse> {
        let catalog = self.engine.catalog().clone();
        // A large template takes long enough to hold up the tasks that share a thread with it.
        let handler = async {
            let span = Span::current();
            let validate = move || read::validate_template(&catalog, request.into_inner());
            spawn_blocking(move || span.in_scope(validate)).await.map_err(|_| call::panicked())?
        };
        Call::new("ValidateTemplate").run(handler).await
    }
}
