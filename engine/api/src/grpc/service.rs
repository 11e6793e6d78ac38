//! The table of methods. The role that each needs is in the type of its handler's context.

use std::sync::Arc;

use settle_proto::v1::{
    orchestration_server::{Orchestration, OrchestrationServer},
    *,
};
use settle_template::Limits;
use tonic::{Request, Response, Status};

use super::{call::Call, catalog, change, explain, read, software, validate, watch};
use crate::request::{RequestId, RequestLayer};

pub(crate) struct Service(Arc<RequestLayer>);

pub(crate) fn server(layer: Arc<RequestLayer>) -> OrchestrationServer<Service> {
    OrchestrationServer::new(Service(layer)).max_decoding_message_size(Limits::get().request)
}

macro_rules! project {
    ($message:expr) => {
        $message.project.clone()
    };
    ($message:expr, no_project) => {
        String::new()
    };
    ($message:expr, $inner:ident) => {
        $message.$inner.as_ref().map(|inner| inner.project.clone()).unwrap_or_default()
    };
}

/// Each entry is `method(Message [as id] [in inner]) -> Answer => handler;`. `id` is the message's
/// field for the request id. `inner` is the field that has the `project`, if the message does not.
macro_rules! methods {
    ($(
        $method:ident($message:ident $(as $id:ident)? $(in $inner:ident)?)
            -> $answer:ty => $handler:path;
    )*) => {
        #[tonic::async_trait]
        impl Orchestration for Service {
            type WatchEventsStream = watch::Events;

            $(async fn $method(
                &self,
                request: Request<$message>,
            ) -> Result<Response<$answer>, Status> {
                let call = Call {
                    method: stringify!($message).trim_end_matches("Request"),
                    id: RequestId::new(None$(.or(Some(&*request.get_ref().$id)))?),
                    project: project!(request.get_ref() $(, $inner)?),
                };
                call.answer(self.0.clone(), request, $handler).await
            })*
        }
    };
}

methods! {
    create_stack(CreateStackRequest as request_id) -> CreateStackResponse => change::create;
    update_stack(UpdateStackRequest as request_id) -> UpdateStackResponse => change::update;
    delete_stack(DeleteStackRequest as request_id) -> DeleteStackResponse => change::delete;
    cancel_operation(CancelOperationRequest as request_id)
        -> CancelOperationResponse => change::cancel;
    mark_resource(MarkResourceRequest) -> MarkResourceResponse => change::mark;
    suspend_stack(SuspendStackRequest as request_id) -> SuspendStackResponse => change::suspend;
    resume_stack(ResumeStackRequest as request_id) -> ResumeStackResponse => change::resume;
    check_stack(CheckStackRequest as request_id) -> CheckStackResponse => change::check;
    signal_resource(SignalResourceRequest as request_id)
        -> SignalResourceResponse => change::signal;
    export_stack(ExportStackRequest) -> ExportStackResponse => read::export;
    abandon_stack(AbandonStackRequest as request_id) -> AbandonStackResponse => change::abandon;
    create_snapshot(CreateSnapshotRequest as request_id)
        -> CreateSnapshotResponse => change::snapshot;
    get_snapshot(GetSnapshotRequest) -> GetSnapshotResponse => read::snapshot;
    list_snapshots(ListSnapshotsRequest) -> ListSnapshotsResponse => read::snapshots;
    restore_snapshot(RestoreSnapshotRequest as request_id)
        -> RestoreSnapshotResponse => change::restore;
    delete_snapshot(DeleteSnapshotRequest as request_id)
        -> DeleteSnapshotResponse => change::delete_snapshot;
    preview_create(PreviewCreateRequest in create)
        -> PreviewCreateResponse => explain::preview_create;
    preview_update(PreviewUpdateRequest in update)
        -> PreviewUpdateResponse => explain::preview_update;
    explain_stack(ExplainStackRequest) -> ExplainStackResponse => explain::explain;
    detect_drift(DetectDriftRequest) -> DetectDriftResponse => explain::drift;
    get_stack(GetStackRequest) -> GetStackResponse => read::stack;
    list_stacks(ListStacksRequest) -> ListStacksResponse => read::stacks;
    get_definition(GetDefinitionRequest) -> GetDefinitionResponse => read::definition;
    list_outputs(ListOutputsRequest) -> ListOutputsResponse => read::outputs;
    get_resource(GetResourceRequest) -> GetResourceResponse => read::resource;
    list_resources(ListResourcesRequest) -> ListResourcesResponse => read::resources;
    get_event(GetEventRequest) -> GetEventResponse => read::event;
    list_events(ListEventsRequest) -> ListEventsResponse => read::events;
    watch_events(WatchEventsRequest) -> watch::Events => watch::events;
    create_software_config(CreateSoftwareConfigRequest)
        -> CreateSoftwareConfigResponse => software::create_config;
    get_software_config(GetSoftwareConfigRequest) -> GetSoftwareConfigResponse => software::config;
    list_software_configs(ListSoftwareConfigsRequest)
        -> ListSoftwareConfigsResponse => software::configs;
    delete_software_config(DeleteSoftwareConfigRequest)
        -> DeleteSoftwareConfigResponse => software::delete_config;
    create_software_deployment(CreateSoftwareDeploymentRequest)
        -> CreateSoftwareDeploymentResponse => software::create_deployment;
    get_software_deployment(GetSoftwareDeploymentRequest)
        -> GetSoftwareDeploymentResponse => software::deployment;
    list_software_deployments(ListSoftwareDeploymentsRequest)
        -> ListSoftwareDeploymentsResponse => software::deployments;
    update_software_deployment(UpdateSoftwareDeploymentRequest)
        -> UpdateSoftwareDeploymentResponse => software::update_deployment;
    delete_software_deployment(DeleteSoftwareDeploymentRequest)
        -> DeleteSoftwareDeploymentResponse => software::delete_deployment;
    list_deployed_configs(ListDeployedConfigsRequest)
        -> ListDeployedConfigsResponse => software::deployed;
    validate_template(ValidateTemplateRequest in no_project)
        -> ValidateTemplateResponse => validate::template;
    get_resource_type(GetResourceTypeRequest in no_project)
        -> GetResourceTypeResponse => catalog::resource_type;
    list_resource_types(ListResourceTypesRequest in no_project)
        -> ListResourceTypesResponse => catalog::resource_types;
    list_template_versions(ListTemplateVersionsRequest in no_project)
        -> ListTemplateVersionsResponse => catalog::template_versions;
    list_workers(ListWorkersRequest in no_project) -> ListWorkersResponse => catalog::workers;
    get_build_info(GetBuildInfoRequest in no_project)
        -> GetBuildInfoResponse => catalog::build_info;
}
