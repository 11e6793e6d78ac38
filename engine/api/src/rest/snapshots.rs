//! The routes of a stack's snapshots.

use axum::http::StatusCode;
use serde_json::{Value, json};
use settle_converge::SnapshotView;

use super::{
    call::Call,
    fault::Fault,
    reply::{self, Answer},
    view,
};
use crate::request::{Error, Member, Operation, RequiredRole};

const MISSING: &str = "SnapshotNotFound";

pub(super) async fn create(mut call: Call<Member>) -> Answer {
    let name = call.fields().await?.text("name")?;
    let snapshot = Operation::Snapshot { name: name.as_deref() };
    let accepted = call.context.start(call.target().await?, snapshot).await?;
    let made = call.context.snapshot_of(&accepted.stack, &accepted.traversal.to_string()).await?;
    reply::ok(shown(&call, &made).await?)
}

pub(super) async fn list(call: Call) -> Answer {
    let mut snapshots = Vec::new();
    for snapshot in call.context.snapshots(&call.stack().await?).await? {
        snapshots.push(shown(&call, &snapshot).await?);
    }
    reply::ok(json!({ "snapshots": snapshots }))
}

pub(super) async fn show(call: Call) -> Answer {
    let found = call.context.snapshot_of(&call.stack().await?, call.params.get("snapshot")).await;
    let found = found.map_err(Fault::missing_as(MISSING))?;
    reply::ok(json!({ "snapshot": shown(&call, &found).await? }))
}

pub(super) async fn delete(call: Call<Member>) -> Answer {
    let deleted = call.context.delete_snapshot(call.target().await?, call.params.get("snapshot"));
    deleted.await.map_err(Fault::missing_as(MISSING))?;
    reply::empty(StatusCode::NO_CONTENT)
}

pub(super) async fn restore(call: Call<Member>) -> Answer {
    let restore = Operation::Restore { snapshot: call.params.get("snapshot") };
    call.context.start(call.target().await?, restore).await.map_err(Fault::missing_as(MISSING))?;
    reply::empty(StatusCode::ACCEPTED)
}

async fn shown<R: RequiredRole>(call: &Call<R>, snapshot: &SnapshotView) -> Result<Value, Error> {
    let record = &snapshot.record;
    Ok(json!({
        "id": record.id,
        "name": snapshot.name(),
        "action": record.state.action.as_str(),
        "status": record.state.status.phase().as_str(),
        "status_reason": snapshot.reason(),
        "creation_time": view::time(record.created_at),
        "data": call.context.snapshot_data(snapshot).await?,
    }))
}
