//! The calls that tell what is wrong with a stack.

use settle_converge::{Drift, RootCause, Wait};
use settle_proto::v1;
use tonic::Status;

use super::{encode, gate::Scope, status::from_engine};
use crate::text::cut;

const MAX_MESSAGE_BYTES: usize = 64 << 10;

pub(super) async fn explain(
    scope: Scope,
    message: v1::ExplainStackRequest,
) -> Result<v1::ExplainStackResponse, Status> {
    let stack = scope.find(&message.stack).await?;
    let told = scope.engine.explain(&stack).await.map_err(from_engine)?;
    Ok(v1::ExplainStackResponse {
        stack: Some(encode::stack(stack)),
        causes: told.causes.into_iter().map(cause).collect(),
        more_causes: told.more_causes as u64,
        waits: told.waits.into_iter().map(wait).collect(),
        more_waits: told.more_waits as u64,
    })
}

pub(super) async fn drift(
    scope: Scope,
    message: v1::DetectDriftRequest,
) -> Result<v1::DetectDriftResponse, Status> {
    let stack = scope.find(&message.stack).await?;
    let report = scope.engine.drift(&stack).await.map_err(from_engine)?;
    let drifts = report.drifts.into_iter().map(|(view, drift)| {
        let blank = v1::Drift { resource: Some(encode::resource(view)), ..Default::default() };
        match drift {
            Drift::Gone => v1::Drift { gone: true, ..blank },
            Drift::Changed(all) => v1::Drift {
                differences: all.into_iter().map(encode::difference).collect(),
                ..blank
            },
            Drift::Unread(why) => v1::Drift { error: cut(why, MAX_MESSAGE_BYTES), ..blank },
        }
    });
    Ok(v1::DetectDriftResponse { compared: report.compared as u64, drifts: drifts.collect() })
}

fn cause(cause: RootCause) -> v1::RootCause {
    let settle_schema::Failure { kind, path, message, action } = cause.failure;
    let (file, position) = cause.place.unzip();
    v1::RootCause {
        failure: Some(v1::Failure { kind, path, message: cut(message, MAX_MESSAGE_BYTES) }),
        action: encode::action(action).into(),
        r#type: cause.type_name.unwrap_or_default(),
        physical_id: cause.physical_id.unwrap_or_default(),
        tries: cause.tries,
        fail_time: cause.time.map(encode::time),
        file: file.unwrap_or_default(),
        line: position.map_or(0, |position| position.line),
        column: position.map_or(0, |position| position.column),
        advice: cause.advice,
    }
}

fn wait(wait: Wait) -> v1::Wait {
    v1::Wait {
        path: wait.path,
        waiting_for: wait.waiting_for,
        worker_id: wait.worker.map(|worker| worker.to_string()).unwrap_or_default(),
        start_time: wait.since.map(encode::time),
        due_time: wait.due.map(encode::time),
        deadline_time: Some(encode::time(wait.deadline)),
        failed_tries: wait.failed_tries,
    }
}
