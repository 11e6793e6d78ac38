//! The calls that change a stack.

use settle_converge::{Document, Protect};
use settle_proto::v1;

use super::{credentials, decode, encode};
use crate::request::{Context, Error, Member, Operation::*, Target, parse_json};

pub(super) async fn create(
    context: Context<Member>,
    mut message: v1::CreateStackRequest,
) -> Result<v1::CreateStackResponse, Error> {
    let export = message.adopt.take().map(|v1::Document { name, text }| Document { name, text });
    let accepted = context.create(decode::create(message)?, export).await?;
    Ok(v1::CreateStackResponse { operation: Some(encode::operation(accepted)) })
}

pub(super) async fn update(
    context: Context<Member>,
    mut message: v1::UpdateStackRequest,
) -> Result<v1::UpdateStackResponse, Error> {
    let target = target(&context, message.stack.clone(), message.credentials.take()).await?;
    let accepted = context.update(target, decode::update(message)?).await?;
    Ok(v1::UpdateStackResponse { operation: Some(encode::operation(accepted)) })
}

pub(super) async fn apply(
    context: Context<Member>,
    message: v1::ApplyPlanRequest,
) -> Result<v1::ApplyPlanResponse, Error> {
    let credentials = message.credentials.map(credentials::decode).transpose()?;
    let accepted = context.apply(message.saved_plan, credentials).await?;
    Ok(v1::ApplyPlanResponse { operation: Some(encode::operation(accepted)) })
}

pub(super) async fn protect(
    context: Context<Member>,
    message: v1::ProtectStackRequest,
) -> Result<v1::ProtectStackResponse, Error> {
    let what = match (message.protect, message.resource.as_str()) {
        (is_set, "") => Protect::Stack(is_set),
        (false, path) => Protect::LiftResource(path),
        (true, _) => return Err(Error::malformed("only its template protects a resource")),
    };
    let stack = context.protect(target(&context, message.stack, None).await?, what).await?;
    Ok(v1::ProtectStackResponse { stack: Some(encode::stack(stack.summary())) })
}

/// Handlers that only start an operation. Each entry is `name(Message { fields }) -> Answer =>
/// operation;`, where the operation may use those fields.
macro_rules! operations {
    ($($name:ident($message:ident { $($field:ident),* }) -> $answer:ident => $what:expr;)*) => {$(
        pub(super) async fn $name(
            context: Context<Member>,
            v1::$message { stack, credentials, $($field,)* .. }: v1::$message,
        ) -> Result<v1::$answer, Error> {
            let accepted = context.start(target(&context, stack, credentials).await?, $what).await?;
            Ok(v1::$answer { operation: Some(encode::operation(accepted)) })
        }
    )*};
}

operations! {
    delete(DeleteStackRequest { retain }) -> DeleteStackResponse => Delete { retain: &retain };
    cancel(CancelOperationRequest { rollback }) -> CancelOperationResponse => Cancel { rollback };
    suspend(SuspendStackRequest {}) -> SuspendStackResponse => Suspend;
    resume(ResumeStackRequest {}) -> ResumeStackResponse => Resume;
    check(CheckStackRequest {}) -> CheckStackResponse => Check;
    snapshot(CreateSnapshotRequest { name }) -> CreateSnapshotResponse
        => Snapshot { name: decode::non_empty(name).as_deref() };
    restore(RestoreSnapshotRequest { snapshot_id }) -> RestoreSnapshotResponse
        => Restore { snapshot: &snapshot_id };
}

pub(super) async fn abandon(
    context: Context<Member>,
    message: v1::AbandonStackRequest,
) -> Result<v1::AbandonStackResponse, Error> {
    let target = target(&context, message.stack, message.credentials).await?;
    let (accepted, export) = context.abandon(target).await?;
    let operation = Some(encode::operation(accepted));
    Ok(v1::AbandonStackResponse { operation, export: export.map(encode::export) })
}

pub(super) async fn delete_snapshot(
    context: Context<Member>,
    message: v1::DeleteSnapshotRequest,
) -> Result<v1::DeleteSnapshotResponse, Error> {
    let target = target(&context, message.stack, message.credentials).await?;
    context.delete_snapshot(target, &message.snapshot_id).await?;
    Ok(v1::DeleteSnapshotResponse {})
}

pub(super) async fn mark(
    context: Context<Member>,
    message: v1::MarkResourceRequest,
) -> Result<v1::MarkResourceResponse, Error> {
    let stack = context.stack(&message.stack).await?;
    context.mark(&stack, &message.resource, message.unhealthy, &message.reason).await?;
    Ok(v1::MarkResourceResponse {})
}

pub(super) async fn signal(
    context: Context<Member>,
    message: v1::SignalResourceRequest,
) -> Result<v1::SignalResourceResponse, Error> {
    let stack = context.stack(&message.stack).await?;
    let details = parse_json("details_json", message.details_json.into()).await?;
    context.signal(&stack, &message.resource, &details).await?;
    Ok(v1::SignalResourceResponse {})
}

pub(super) async fn target(
    context: &Context<Member>,
    stack: String,
    offered: Option<v1::Credentials>,
) -> Result<Target, Error> {
    context.target(stack, offered.map(credentials::decode).transpose()?).await
}
