//! The table of methods. The role that each needs is in the type of its handler's context.

use std::sync::Arc;

use settle_proto::v1::{
    orchestration_server::{Orchestration, OrchestrationServer},
    *,
};
use settle_template::Limits;
use tonic::{Request, Response, Status};

use super::{call::Call, catalog, change, explain, history, read, software, validate, watch};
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

/// Each entry is `method(Message [as id] [in inner]) -> Answer as "actions" => handler;`. The actions are
/// the policy's names for it. `id` is the message's
/// field for the request id. `inner` is the field that has the `project`, if the message does not.
macro_rules! methods {
    ($(
        $method:ident($message:ident $(as $id:ident)? $(in $inner:ident)?)
            -> $answer:ty as $actions:literal => $handler:path;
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
                    actions: $actions,
                    project: project!(request.get_ref() $(, $inner)?),
                };
                call.answer(self.0.clone(), request, $handler).await
            })*
        }
    };
}

methods! {
    create_stack(CreateStackRequest as request_id) -> CreateStackResponse
        as "stacks:create" => change::create;
    update_stack(UpdateStackRequest as request_id) -> UpdateStackResponse
        as "stacks:update stacks:update_patch stacks:update_no_change" => change::update;
    delete_stack(DeleteStackRequest as request_id) -> DeleteStackResponse
        as "stacks:delete" => change::delete;
    apply_plan(ApplyPlanRequest as request_id) -> ApplyPlanResponse
        as "stacks:create stacks:update" => change::apply;
    protect_stack(ProtectStackRequest) -> ProtectStackResponse
        as "stacks:update stacks:delete" => change::protect;
    cancel_operation(CancelOperationRequest as request_id) -> CancelOperationResponse
        as "actions:cancel_update actions:cancel_without_rollback" => change::cancel;
    mark_resource(MarkResourceRequest) -> MarkResourceResponse
        as "resource:mark_unhealthy" => change::mark;
    suspend_stack(SuspendStackRequest as request_id) -> SuspendStackResponse
        as "actions:suspend" => change::suspend;
    resume_stack(ResumeStackRequest as request_id) -> ResumeStackResponse
        as "actions:resume" => change::resume;
    check_stack(CheckStackRequest as request_id) -> CheckStackResponse
        as "actions:check" => change::check;
    signal_resource(SignalResourceRequest as request_id) -> SignalResourceResponse
        as "resource:signal" => change::signal;
    export_stack(ExportStackRequest) -> ExportStackResponse
        as "stacks:export" => read::export;
    abandon_stack(AbandonStackRequest as request_id) -> AbandonStackResponse
        as "stacks:abandon" => change::abandon;
    create_snapshot(CreateSnapshotRequest as request_id) -> CreateSnapshotResponse
        as "stacks:snapshot" => change::snapshot;
    get_snapshot(GetSnapshotRequest) -> GetSnapshotResponse
        as "stacks:show_snapshot" => read::snapshot;
    list_snapshots(ListSnapshotsRequest) -> ListSnapshotsResponse
        as "stacks:list_snapshots" => read::snapshots;
    restore_snapshot(RestoreSnapshotRequest as request_id) -> RestoreSnapshotResponse
        as "stacks:restore_snapshot" => change::restore;
    delete_snapshot(DeleteSnapshotRequest as request_id) -> DeleteSnapshotResponse
        as "stacks:delete_snapshot" => change::delete_snapshot;
    preview_create(PreviewCreateRequest in create) -> PreviewCreateResponse
        as "stacks:preview" => explain::preview_create;
    preview_update(PreviewUpdateRequest in update) -> PreviewUpdateResponse
        as "stacks:preview_update stacks:preview_update_patch" => explain::preview_update;
    explain_stack(ExplainStackRequest) -> ExplainStackResponse
        as "stacks:show" => explain::explain;
    detect_drift(DetectDriftRequest) -> DetectDriftResponse
        as "resource:show" => explain::drift;
    get_stack(GetStackRequest) -> GetStackResponse
        as "stacks:show" => read::stack;
    list_stacks(ListStacksRequest) -> ListStacksResponse
        as "stacks:index stacks:global_index" => read::stacks;
    get_definition(GetDefinitionRequest) -> GetDefinitionResponse
        as "stacks:template" => read::definition;
    list_revisions(ListRevisionsRequest) -> ListRevisionsResponse
        as "stacks:template" => history::revisions;
    list_outputs(ListOutputsRequest) -> ListOutputsResponse
        as "stacks:list_outputs" => read::outputs;
    get_resource(GetResourceRequest) -> GetResourceResponse
        as "resource:show" => read::resource;
    list_resources(ListResourcesRequest) -> ListResourcesResponse
        as "resource:index" => read::resources;
    get_event(GetEventRequest) -> GetEventResponse
        as "events:show" => read::event;
    list_events(ListEventsRequest) -> ListEventsResponse
        as "events:index" => read::events;
    watch_events(WatchEventsRequest) -> watch::Events
        as "events:index" => watch::events;
    create_software_config(CreateSoftwareConfigRequest) -> CreateSoftwareConfigResponse
        as "software_configs:create" => software::create_config;
    get_software_config(GetSoftwareConfigRequest) -> GetSoftwareConfigResponse
        as "software_configs:show" => software::config;
    list_software_configs(ListSoftwareConfigsRequest) -> ListSoftwareConfigsResponse
        as "software_configs:index software_configs:global_index" => software::configs;
    delete_software_config(DeleteSoftwareConfigRequest) -> DeleteSoftwareConfigResponse
        as "software_configs:delete" => software::delete_config;
    create_software_deployment(CreateSoftwareDeploymentRequest) -> CreateSoftwareDeploymentResponse
        as "software_deployments:create" => software::create_deployment;
    get_software_deployment(GetSoftwareDeploymentRequest) -> GetSoftwareDeploymentResponse
        as "software_deployments:show" => software::deployment;
    list_software_deployments(ListSoftwareDeploymentsRequest) -> ListSoftwareDeploymentsResponse
        as "software_deployments:index" => software::deployments;
    update_software_deployment(UpdateSoftwareDeploymentRequest) -> UpdateSoftwareDeploymentResponse
        as "software_deployments:update" => software::update_deployment;
    delete_software_deployment(DeleteSoftwareDeploymentRequest) -> DeleteSoftwareDeploymentResponse
        as "software_deployments:delete" => software::delete_deployment;
    list_deployed_configs(ListDeployedConfigsRequest) -> ListDeployedConfigsResponse
        as "software_deployments:metadata" => software::deployed;
    validate_template(ValidateTemplateRequest in no_project) -> ValidateTemplateResponse
        as "stacks:validate_template" => validate::template;
    get_resource_type(GetResourceTypeRequest in no_project) -> GetResourceTypeResponse
        as "stacks:resource_schema" => catalog::resource_type;
    list_resource_types(ListResourceTypesRequest in no_project) -> ListResourceTypesResponse
        as "stacks:list_resource_types" => catalog::resource_types;
    get_template_schema(GetTemplateSchemaRequest in no_project) -> GetTemplateSchemaResponse
        as "stacks:resource_schema" => catalog::template_schema;
    list_template_versions(ListTemplateVersionsRequest in no_project) -> ListTemplateVersionsResponse
        as "stacks:list_template_versions" => catalog::template_versions;
    list_workers(ListWorkersRequest in no_project) -> ListWorkersResponse
        as "service:index" => catalog::workers;
    get_build_info(GetBuildInfoRequest in no_project) -> GetBuildInfoResponse
        as "build_info:build_info" => catalog::build_info;
}
