//! The calls on a stack's snapshots.

use settle_converge::SnapshotView;
use settle_proto::v1;
use tonic::Status;

use super::{change::operation, encode, gate::Scope, status::from_engine};

pub(super) async fn create(
    scope: Scope,
    message: v1::CreateSnapshotRequest,
) -> Result<v1::CreateSnapshotResponse, Status> {
    let request = scope.request_on(&message.stack, message.request_id, message.credentials).await?;
    let name = Some(message.name.as_str()).filter(|name| !name.is_empty());
    let accepted = scope.engine.snapshot(&request, &message.stack, name).await;
    Ok(v1::CreateSnapshotResponse { operation: operation(accepted)? })
}

pub(super) async fn get(
    scope: Scope,
    message: v1::GetSnapshotRequest,
) -> Result<v1::GetSnapshotResponse, Status> {
    let stack = scope.find(&message.stack).await?;
    let found =
        scope.engine.snapshot_of(&stack, &message.snapshot_id).await.map_err(from_engine)?;
    let export = scope.engine.snapshot_data(&found).await.map_err(from_engine)?;
    Ok(v1::GetSnapshotResponse {
        snapshot: Some(snapshot(found)),
        export: Some(encode::export(export)),
    })
}

pub(super) async fn list(
    scope: Scope,
    message: v1::ListSnapshotsRequest,
) -> Result<v1::ListSnapshotsResponse, Status> {
    let found = scope.engine.snapshots(&scope.find(&message.stack).await?).await;
    let snapshots = found.map_err(from_engine)?.into_iter().map(snapshot).collect();
    Ok(v1::ListSnapshotsResponse { snapshots })
}

pub(super) async fn restore(
    scope: Scope,
    message: v1::RestoreSnapshotRequest,
) -> Result<v1::RestoreSnapshotResponse, Status> {
    let request = scope.request_on(&message.stack, message.request_id, message.credentials).await?;
    let accepted = scope.engine.restore(&request, &message.stack, &message.snapshot_id).await;
    Ok(v1::RestoreSnapshotResponse { operation: operation(accepted)? })
}

pub(super) async fn delete(
    scope: Scope,
    message: v1::DeleteSnapshotRequest,
) -> Result<v1::DeleteSnapshotResponse, Status> {
    let request = scope.request_on(&message.stack, message.request_id, message.credentials).await?;
    let deleted =
        scope.engine.delete_snapshot(&request, &message.stack, &message.snapshot_id).await;
    deleted.map(|()| v1::DeleteSnapshotResponse {}).map_err(from_engine)
}

fn snapshot(found: SnapshotView) -> v1::Snapshot {
    v1::Snapshot {
        id: found.record.id.to_string(),
        name: found.name().unwrap_or_default().to_owned(),
        create_time: Some(encode::time(found.record.created_at)),
        state: Some(encode::state(found.reason(), found.record.state)),
    }
}
