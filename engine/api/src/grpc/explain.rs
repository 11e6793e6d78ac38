//! The calls that explain: what a change would do, why a stack has failed, and how it has drifted.

use serde_json::Value;
use settle_converge::{Drift, Effect, Preview, ResourcePreview, RootCause, Wait};
use settle_proto::v1;

use super::{change::target, decode, encode};
use crate::{
    request::{Context, Error, Member},
    text::cut,
};

const MAX_MESSAGE_BYTES: usize = 64 << 10;

pub(super) async fn explain(
    context: Context,
    message: v1::ExplainStackRequest,
) -> Result<v1::ExplainStackResponse, Error> {
    let stack = context.stack(&message.stack).await?;
    let explanation = context.explain(&stack).await?;
    Ok(v1::ExplainStackResponse {
        stack: Some(encode::stack(stack.summary())),
        causes: explanation.causes.into_iter().map(cause).collect(),
        more_causes: explanation.more_causes as u64,
        waits: explanation.waits.into_iter().map(wait).collect(),
        more_waits: explanation.more_waits as u64,
    })
}

pub(super) async fn drift(
    context: Context,
    message: v1::DetectDriftRequest,
) -> Result<v1::DetectDriftResponse, Error> {
    let stack = context.stack(&message.stack).await?;
    let report = context.drift(&stack).await?;
    let drifts = report.drifts.into_iter().map(|(view, drift)| {
        let blank = v1::Drift { resource: Some(encode::resource(view)), ..Default::default() };
        match drift {
            Drift::Gone => v1::Drift { gone: true, ..blank },
            Drift::Changed { differences, undeclared } => v1::Drift {
                differences: differences.into_iter().map(encode::difference).collect(),
                undeclared,
                ..blank
            },
            Drift::Unread(why) => v1::Drift { error: cut(why, MAX_MESSAGE_BYTES), ..blank },
        }
    });
    Ok(v1::DetectDriftResponse { compared: report.compared as u64, drifts: drifts.collect() })
}

fn cause(cause: RootCause) -> v1::RootCause {
    let settle_schema::FailureReason { kind, path, message, action } = cause.failure;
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

pub(super) async fn preview_create(
    context: Context,
    message: v1::PreviewCreateRequest,
) -> Result<v1::PreviewCreateResponse, Error> {
    let mut create = decode::present(message.create, "create")?;
    let (found, saved_plan) = if !message.save {
        create.tags.clear();
        (context.preview_create(decode::create(create)?).await?, Vec::new())
    } else if create.adopt.is_some() {
        return Err(Error::malformed("an adoption cannot be saved"));
    } else {
        context.save_create(decode::create(create)?).await?
    };
    Ok(v1::PreviewCreateResponse { preview: Some(preview(found)), saved_plan })
}

pub(super) async fn preview_update(
    context: Context<Member>,
    message: v1::PreviewUpdateRequest,
) -> Result<v1::PreviewUpdateResponse, Error> {
    let mut update = decode::present(message.update, "update")?;
    let target = target(&context, update.stack.clone(), update.credentials.take()).await?;
    // The interface says that these do not count in a preview.
    (update.join, update.consent) = (false, None);
    let (found, saved_plan) = if message.save {
        context.save_update(target, decode::update(update)?).await?
    } else {
        (update.tags, update.rollback_on_failure) = (None, None);
        (context.preview_update(target, decode::update(update)?).await?, Vec::new())
    };
    Ok(v1::PreviewUpdateResponse { preview: Some(preview(found)), saved_plan })
}

fn preview(
    Preview { description, resources, outputs, under_way, warnings }: Preview,
) -> v1::Preview {
    v1::Preview {
        description: description.description.unwrap_or_default(),
        parameters: encode::parameters(description.parameters),
        changes: resources.into_iter().map(change).collect(),
        outputs: outputs.into_iter().map(encode::difference).collect(),
        under_way,
        warnings: encode::warnings(warnings),
    }
}

fn change(planned: ResourcePreview) -> v1::ResourceChange {
    let effect = match planned.effect {
        Effect::Added => v1::Effect::Added,
        Effect::Deleted => v1::Effect::Deleted,
        Effect::Replaced => v1::Effect::Replaced,
        Effect::Updated => v1::Effect::Updated,
        Effect::Unchanged => v1::Effect::Unchanged,
    };
    v1::ResourceChange {
        name: planned.name,
        r#type: planned.type_name,
        effect: effect.into(),
        properties_json: Value::Object(planned.properties).to_string(),
        required_by: planned.required_by,
        physical_id: planned.existing.and_then(|it| it.object.physical_id).unwrap_or_default(),
        uncertain: planned.uncertain,
        reason: planned.reason.unwrap_or_default().to_owned(),
        differences: planned.differences.into_iter().map(encode::difference).collect(),
        key_differences: planned.key_differences.into_iter().map(encode::difference).collect(),
        destroys: planned.destroys,
        expendable: planned.destroys && planned.consent.is_empty(),
        erases: planned.erases.unwrap_or_default(),
        deleted_with: planned.deleted_with,
        remarks: planned.remarks,
        undeclared: planned.undeclared,
        consent_tokens: planned.consent,
        retains: planned.retains,
        external_id: planned.external_id.unwrap_or_default(),
        moved_from: planned.moved_from.unwrap_or_default(),
        import_id: planned.import_id.unwrap_or_default(),
        suggested_move: planned.suggested_move.unwrap_or_default(),
        batches: planned.batches.into_iter().map(|members| v1::Batch { members }).collect(),
        nested: planned.nested.into_iter().map(change).collect(),
    }
}
