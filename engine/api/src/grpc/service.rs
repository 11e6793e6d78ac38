//! The service as tonic sees it: a table of each method's need and handler.

use settle_proto::v1::{
    self,
    orchestration_server::{Orchestration, OrchestrationServer},
};
use settle_template::Limits;
use tonic::{Request, Response, Status};

use super::{
    Service, call::Call, catalog, change, explain, lifecycle, list, preview, read, snapshots,
    software, validate, watch,
};
use crate::auth::Need;

impl Service {
    pub(crate) fn into_server(self) -> OrchestrationServer<Self> {
        OrchestrationServer::new(self).max_decoding_message_size(Limits::get().request)
    }
}

/// Begins a call, under the id in a field of its message if it has one.
macro_rules! call {
    ($method:expr, $request:expr) => {
        (Call::new($method), $request)
    };
    ($method:expr, $request:expr, $id:ident) => {{
        let mut request = $request;
        (Call::with_id($method, &mut request.get_mut().$id), request)
    }};
}

/// The project that a message names, in a field of its own or of a message within it.
macro_rules! project {
    ($message:expr;) => {
        String::new()
    };
    ($message:expr; $field:ident) => {
        $message.$field.clone()
    };
    ($message:expr; $inner:ident.$field:ident) => {
        $message.$inner.as_ref().map(|inner| inner.$field.clone()).unwrap_or_default()
    };
}

/// Each entry is `method(Message [as id]) -> Answer: Need [in project] => handler;`, where `id` and
/// `project` are the message's fields for the call's id and for the project to act in.
macro_rules! methods {
    ($(
        $method:ident($message:ident $(as $id:ident)?) -> $answer:ty:
            $need:ident $(in $($project:ident).+)? => $handler:path;
    )*) => {
        #[tonic::async_trait]
        impl Orchestration for Service {
            type WatchEventsStream = watch::Events;

            $(async fn $method(
                &self,
                request: Request<v1::$message>,
            ) -> Result<Response<$answer>, Status> {
                let method = stringify!($message).trim_end_matches("Request");
                let (call, request) = call!(method, request $(, $id)?);
                let project = project!(request.get_ref(); $($($project).+)?);
                self.answer(call, (Need::$need, project), request, $handler).await
            })*
        }
    };
}

methods! {
    create_stack(CreateStackRequest as request_id) -> v1::CreateStackResponse:
        Write in project => change::create;
    update_stack(UpdateStackRequest as request_id) -> v1::UpdateStackResponse:
        Write in project => change::update;
    delete_stack(DeleteStackRequest as request_id) -> v1::DeleteStackResponse:
        Write in project => change::delete;
    cancel_operation(CancelOperationRequest as request_id) -> v1::CancelOperationResponse:
        Write in project => change::cancel;
    mark_resource(MarkResourceRequest) -> v1::MarkResourceResponse:
        Write in project => change::mark;
    suspend_stack(SuspendStackRequest as request_id) -> v1::SuspendStackResponse:
        Write in project => lifecycle::suspend;
    resume_stack(ResumeStackRequest as request_id) -> v1::ResumeStackResponse:
        Write in project => lifecycle::resume;
    check_stack(CheckStackRequest as request_id) -> v1::CheckStackResponse:
        Write in project => lifecycle::check;
    signal_resource(SignalResourceRequest as request_id) -> v1::SignalResourceResponse:
        Write in project => lifecycle::signal;
    export_stack(ExportStackRequest) -> v1::ExportStackResponse:
        Read in project => lifecycle::export;
    abandon_stack(AbandonStackRequest as request_id) -> v1::AbandonStackResponse:
        Write in project => lifecycle::abandon;
    create_snapshot(CreateSnapshotRequest as request_id) -> v1::CreateSnapshotResponse:
        Write in project => snapshots::create;
    get_snapshot(GetSnapshotRequest) -> v1::GetSnapshotResponse:
        Read in project => snapshots::get;
    list_snapshots(ListSnapshotsRequest) -> v1::ListSnapshotsResponse:
        Read in project => snapshots::list;
    restore_snapshot(RestoreSnapshotRequest as request_id) -> v1::RestoreSnapshotResponse:
        Write in project => snapshots::restore;
    delete_snapshot(DeleteSnapshotRequest as request_id) -> v1::DeleteSnapshotResponse:
        Write in project => snapshots::delete;
    preview_create(PreviewCreateRequest) -> v1::PreviewCreateResponse:
        Read in create.project => preview::create;
    preview_update(PreviewUpdateRequest) -> v1::PreviewUpdateResponse:
        Write in update.project => preview::update;
    explain_stack(ExplainStackRequest) -> v1::ExplainStackResponse:
        Read in project => explain::explain;
    detect_drift(DetectDriftRequest) -> v1::DetectDriftResponse:
        Read in project => explain::drift;
    get_stack(GetStackRequest) -> v1::GetStackResponse:
        Read in project => read::stack;
    list_stacks(ListStacksRequest) -> v1::ListStacksResponse:
        Read in project => list::stacks;
    get_definition(GetDefinitionRequest) -> v1::GetDefinitionResponse:
        Read in project => read::definition;
    list_outputs(ListOutputsRequest) -> v1::ListOutputsResponse:
        Read in project => list::outputs;
    get_resource(GetResourceRequest) -> v1::GetResourceResponse:
        Read in project => read::resource;
    list_resources(ListResourcesRequest) -> v1::ListResourcesResponse:
        Read in project => list::resources;
    get_event(GetEventRequest) -> v1::GetEventResponse:
        Read in project => read::event;
    list_events(ListEventsRequest) -> v1::ListEventsResponse:
        Read in project => list::events;
    watch_events(WatchEventsRequest) -> watch::Events:
        Read in project => watch::events;
    create_software_config(CreateSoftwareConfigRequest) -> v1::CreateSoftwareConfigResponse:
        Write in project => software::create_config;
    get_software_config(GetSoftwareConfigRequest) -> v1::GetSoftwareConfigResponse:
        Read in project => software::config;
    list_software_configs(ListSoftwareConfigsRequest) -> v1::ListSoftwareConfigsResponse:
        Read in project => software::configs;
    delete_software_config(DeleteSoftwareConfigRequest) -> v1::DeleteSoftwareConfigResponse:
        Write in project => software::delete_config;
    create_software_deployment(CreateSoftwareDeploymentRequest) -> v1::CreateSoftwareDeploymentResponse:
        Write in project => software::create_deployment;
    get_software_deployment(GetSoftwareDeploymentRequest) -> v1::GetSoftwareDeploymentResponse:
        Read in project => software::deployment;
    list_software_deployments(ListSoftwareDeploymentsRequest) -> v1::ListSoftwareDeploymentsResponse:
        Read in project => software::deployments;
    update_software_deployment(UpdateSoftwareDeploymentRequest) -> v1::UpdateSoftwareDeploymentResponse:
        Write in project => software::update_deployment;
    delete_software_deployment(DeleteSoftwareDeploymentRequest) -> v1::DeleteSoftwareDeploymentResponse:
        Write in project => software::delete_deployment;
    list_deployed_configs(ListDeployedConfigsRequest) -> v1::ListDeployedConfigsResponse:
        Read in project => software::deployed;
    validate_template(ValidateTemplateRequest) -> v1::ValidateTemplateResponse:
        Read => validate::template;
    get_resource_type(GetResourceTypeRequest) -> v1::GetResourceTypeResponse:
        Read => catalog::resource_type;
    list_resource_types(ListResourceTypesRequest) -> v1::ListResourceTypesResponse:
        Read => catalog::resource_types;
    list_template_versions(ListTemplateVersionsRequest) -> v1::ListTemplateVersionsResponse:
        Read => catalog::template_versions;
    list_workers(ListWorkersRequest) -> v1::ListWorkersResponse:
        Admin => catalog::workers;
    get_build_info(GetBuildInfoRequest) -> v1::GetBuildInfoResponse:
        Read => catalog::build_info;
}
