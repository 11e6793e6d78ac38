//! The calls that change a stack.

use settle_converge::{Accepted, Document, Error, Patch, Policy};
use settle_proto::v1;
use tonic::Status;

use super::{decode, encode, gate::Scope, status::from_engine};

pub(super) async fn create(
    scope: Scope,
    message: v1::CreateStackRequest,
) -> Result<v1::CreateStackResponse, Status> {
    let request = scope.request(message.request_id, message.credentials)?;
    let rollback = Some(message.rollback_on_failure);
    let policy = decode::policy(message.timeout, rollback, Some(message.tags))?;
    let parts = decode::fetch(&scope.settings.fetch, message.definition).await?;
    let accepted = match message.adopt {
        Some(v1::Document { name, text }) => {
            scope
                .engine
                .adopt(&request, &message.name, Document { name, text }, parts, policy)
                .await
        }
        None => scope.engine.create(&request, &message.name, &decode::spec(parts)?, policy).await,
    };
    Ok(v1::CreateStackResponse { operation: operation(accepted)? })
}

pub(super) async fn update(
    scope: Scope,
    message: v1::UpdateStackRequest,
) -> Result<v1::UpdateStackResponse, Status> {
    let stack = &message.stack;
    let request = scope.request_on(stack, message.request_id, message.credentials).await?;
    let tags = message.tags.map(|tags| tags.values);
    let policy = decode::policy(message.timeout, message.rollback_on_failure, tags)?;
    let consent = message.consent.map(|consent| consent.tokens);
    let policy = Policy { observe: message.observe, replace: message.replace, consent, ..policy };
    let parts = decode::fetch(&scope.settings.fetch, message.definition).await?;
    let parts = Patch { clear_parameters: message.clear_parameters, ..parts };
    let accepted = match (message.patch, message.join) {
        (true, true) => return Err(decode::invalid("a patch cannot join an operation")),
        (true, false) => scope.engine.patch(&request, stack, &parts, policy).await,
        (false, join) => {
            scope.engine.update(&request, stack, &decode::spec(parts)?, policy, join).await
        }
    };
    Ok(v1::UpdateStackResponse { operation: operation(accepted)? })
}

pub(super) async fn delete(
    scope: Scope,
    message: v1::DeleteStackRequest,
) -> Result<v1::DeleteStackResponse, Status> {
    let stack = &message.stack;
    let request = scope.request_on(stack, message.request_id, message.credentials).await?;
    let accepted = scope.engine.delete_except(&request, stack, &message.retain).await;
    Ok(v1::DeleteStackResponse { operation: operation(accepted)? })
}

pub(super) async fn cancel(
    scope: Scope,
    message: v1::CancelOperationRequest,
) -> Result<v1::CancelOperationResponse, Status> {
    let stack = &message.stack;
    let request = scope.request_on(stack, message.request_id, message.credentials).await?;
    let accepted = scope.engine.cancel(&request, stack, message.rollback).await;
    Ok(v1::CancelOperationResponse { operation: operation(accepted)? })
}

pub(super) async fn mark(
    scope: Scope,
    message: v1::MarkResourceRequest,
) -> Result<v1::MarkResourceResponse, Status> {
    let resource = decode::text(&message.resource, "resource")?;
    let stack = scope.find(&message.stack).await?;
    let mut request = scope.request(scope.call.id(), None)?;
    request.project.clone_from(&stack.project);
    let reason = if message.reason.is_empty() { "marked as unhealthy" } else { &message.reason };
    let reason = message.unhealthy.then_some(reason);
    scope.engine.mark_unhealthy(&request, &stack, resource, reason).await.map_err(from_engine)?;
    Ok(v1::MarkResourceResponse {})
}

pub(super) fn operation(
    accepted: Result<Accepted, Error>,
) -> Result<Option<v1::Operation>, Status> {
    Ok(Some(encode::operation(accepted.map_err(from_engine)?)))
}
