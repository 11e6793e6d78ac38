//! The routes of a stack's snapshots.

use axum::http::StatusCode;
use serde_json::{Value, json};
use settle_converge::{Error, SnapshotView};

use super::{
    call::Call,
    fault::Fault,
    reply::{self, Answer},
    view,
};

const MISSING: &str = "SnapshotNotFound";

pub(super) async fn create(mut call: Call) -> Answer {
    let name = call.fields().await?.text("name")?;
    let stack = call.stack().await?;
    let (request, id) = (call.request_on(&stack)?, stack.id.to_string());
    let accepted = call.engine.snapshot(&request, &id, name.as_deref()).await?;
    let made = call.engine.snapshot_of(&accepted.stack, &accepted.traversal.to_string()).await?;
    reply::ok(shown(&call, &made).await?)
}

pub(super) async fn list(call: Call) -> Answer {
    let mut snapshots = Vec::new();
    for snapshot in call.engine.snapshots(&call.stack().await?).await? {
        snapshots.push(shown(&call, &snapshot).await?);
    }
    reply::ok(json!({ "snapshots": snapshots }))
}

pub(super) async fn show(call: Call) -> Answer {
    let found = call.engine.snapshot_of(&call.stack().await?, call.names.get("snapshot")).await;
    reply::ok(
        json!({ "snapshot": shown(&call, &found.map_err(Fault::missing_as(MISSING))?).await? }),
    )
}

pub(super) async fn delete(call: Call) -> Answer {
    let stack = call.stack().await?;
    let (request, id) = (call.request_on(&stack)?, stack.id.to_string());
    let deleted = call.engine.delete_snapshot(&request, &id, call.names.get("snapshot")).await;
    deleted.map_err(Fault::missing_as(MISSING))?;
    reply::empty(StatusCode::NO_CONTENT)
}

pub(super) async fn restore(call: Call) -> Answer {
    let stack = call.stack().await?;
    let (request, id) = (call.request_on(&stack)?, stack.id.to_string());
    let restored = call.engine.restore(&request, &id, call.names.get("snapshot")).await;
    restored.map_err(Fault::missing_as(MISSING))?;
    reply::empty(StatusCode::ACCEPTED)
}

async fn shown(call: &Call, snapshot: &SnapshotView) -> Result<Value, Error> {
    let record = &snapshot.record;
    Ok(json!({
        "id": record.id,
        "name": snapshot.name(),
        "action": record.state.action.as_str(),
        "status": record.state.status.phase().as_str(),
        "status_reason": snapshot.reason(),
        "creation_time": view::time(record.created_at),
        "data": call.engine.snapshot_data(snapshot).await?,
    }))
}
