//! The calls that change a stack.

use settle_converge::{Accepted, Engine, Error};
use settle_proto::v1;
use tonic::Status;

use super::{decode, encode, status};

pub(super) async fn create(
    engine: Engine,
    message: v1::CreateStackRequest,
) -> Result<v1::CreateStackResponse, Status> {
    let request = decode::request(message.project, message.request_id, message.credentials)?;
    let spec = decode::spec(message.definition)?;
    let policy = decode::policy(message.timeout, Some(message.rollback_on_failure))?;
    let accepted = engine.create(&request, &message.name, &spec, policy).await;
    Ok(v1::CreateStackResponse { operation: Some(operation(accepted)?) })
}

pub(super) async fn update(
    engine: Engine,
    message: v1::UpdateStackRequest,
) -> Result<v1::UpdateStackResponse, Status> {
    let request = decode::request(message.project, message.request_id, message.credentials)?;
    let stack = decode::stack(&message.stack)?;
    let spec = decode::spec(message.definition)?;
    let policy = decode::policy(message.timeout, message.rollback_on_failure)?;
    let accepted = engine.update(&request, stack, &spec, policy, message.join).await;
    Ok(v1::UpdateStackResponse { operation: Some(operation(accepted)?) })
}

pub(super) async fn delete(
    engine: Engine,
    message: v1::DeleteStackRequest,
) -> Result<v1::DeleteStackResponse, Status> {
    let request = decode::request(message.project, message.request_id, message.credentials)?;
    let accepted = engine.delete(&request, decode::stack(&message.stack)?).await;
    Ok(v1::DeleteStackResponse { operation: Some(operation(accepted)?) })
}

pub(super) async fn cancel(
    engine: Engine,
    message: v1::CancelOperationRequest,
) -> Result<v1::CancelOperationResponse, Status> {
    let request = decode::request(message.project, message.request_id, message.credentials)?;
    let accepted = engine.cancel(&request, decode::stack(&message.stack)?, message.rollback).await;
    Ok(v1::CancelOperationResponse { operation: Some(operation(accepted)?) })
}

fn operation(accepted: Result<Accepted, Error>) -> Result<v1::Operation, Status> {
    let accepted = accepted.map_err(status::from_engine)?;
    Ok(encode::operation(accepted))
}
