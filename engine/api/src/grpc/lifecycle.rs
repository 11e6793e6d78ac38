//! The calls that act on what a stack holds, and those that hand it over.

use settle_converge::Visit;
use settle_proto::v1;
use tonic::Status;

use super::{change::operation, decode, encode, gate::Scope, status::from_engine};

pub(super) async fn suspend(
    scope: Scope,
    message: v1::SuspendStackRequest,
) -> Result<v1::SuspendStackResponse, Status> {
    let request = scope.request_on(&message.stack, message.request_id, message.credentials).await?;
    let accepted = scope.engine.visit(&request, &message.stack, Visit::Suspend).await;
    Ok(v1::SuspendStackResponse { operation: operation(accepted)? })
}

pub(super) async fn resume(
    scope: Scope,
    message: v1::ResumeStackRequest,
) -> Result<v1::ResumeStackResponse, Status> {
    let request = scope.request_on(&message.stack, message.request_id, message.credentials).await?;
    let accepted = scope.engine.visit(&request, &message.stack, Visit::Resume).await;
    Ok(v1::ResumeStackResponse { operation: operation(accepted)? })
}

pub(super) async fn check(
    scope: Scope,
    message: v1::CheckStackRequest,
) -> Result<v1::CheckStackResponse, Status> {
    let request = scope.request_on(&message.stack, message.request_id, message.credentials).await?;
    let accepted = scope.engine.visit(&request, &message.stack, Visit::Check).await;
    Ok(v1::CheckStackResponse { operation: operation(accepted)? })
}

pub(super) async fn signal(
    scope: Scope,
    message: v1::SignalResourceRequest,
) -> Result<v1::SignalResourceResponse, Status> {
    let resource = decode::text(&message.resource, "resource")?;
    let stack = scope.find(&message.stack).await?;
    let details = decode::json("details_json", &message.details_json)?;
    let mut request = scope.request(message.request_id, None)?;
    request.project.clone_from(&stack.project);
    scope.engine.signal(&request, &stack, resource, &details).await.map_err(from_engine)?;
    Ok(v1::SignalResourceResponse {})
}

pub(super) async fn export(
    scope: Scope,
    message: v1::ExportStackRequest,
) -> Result<v1::ExportStackResponse, Status> {
    let export = scope.engine.export(&scope.find(&message.stack).await?).await;
    Ok(v1::ExportStackResponse { export: Some(encode::export(export.map_err(from_engine)?)) })
}

pub(super) async fn abandon(
    scope: Scope,
    message: v1::AbandonStackRequest,
) -> Result<v1::AbandonStackResponse, Status> {
    let request = scope.request_on(&message.stack, message.request_id, message.credentials).await?;
    let abandoned = scope.engine.abandon(&request, &message.stack).await;
    let (accepted, export) = abandoned.map_err(from_engine)?;
    Ok(v1::AbandonStackResponse {
        operation: Some(encode::operation(accepted)),
        export: export.map(encode::export),
    })
}
