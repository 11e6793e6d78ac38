//! The calls that tell what a change would do.

use serde_json::Value;
use settle_converge::{Effect, Error, Foreseen, Patch, Policy, Preview};
use settle_proto::v1;
use tonic::Status;

use super::{decode, encode, gate::Scope, status::from_engine};

pub(super) async fn create(
    scope: Scope,
    message: v1::PreviewCreateRequest,
) -> Result<v1::PreviewCreateResponse, Status> {
    let message = decode::required(message.create, "create")?;
    let request = scope.request(scope.call.id(), message.credentials)?;
    let spec = decode::spec(decode::fetch(&scope.settings.fetch, message.definition).await?)?;
    let policy = decode::policy(message.timeout, None, None)?;
    let foreseen = scope.engine.preview_create(&request, &message.name, &spec, &policy).await;
    Ok(v1::PreviewCreateResponse { preview: preview(foreseen)? })
}

pub(super) async fn update(
    scope: Scope,
    message: v1::PreviewUpdateRequest,
) -> Result<v1::PreviewUpdateResponse, Status> {
    let message = decode::required(message.update, "update")?;
    let stack = &message.stack;
    let request = scope.request_on(stack, scope.call.id(), message.credentials).await?;
    let parts = decode::fetch(&scope.settings.fetch, message.definition).await?;
    let parts = Patch { clear_parameters: message.clear_parameters, ..parts };
    let policy = decode::policy(message.timeout, None, None)?;
    let policy = Policy { observe: message.observe, replace: message.replace, ..policy };
    let foreseen = if message.patch {
        scope.engine.preview_patch(&request, stack, &parts, &policy).await
    } else {
        scope.engine.preview_update(&request, stack, &decode::spec(parts)?, &policy).await
    };
    Ok(v1::PreviewUpdateResponse { preview: preview(foreseen)? })
}

fn preview(foreseen: Result<Preview, Error>) -> Result<Option<v1::Preview>, Status> {
    let Preview { description, resources, outputs, under_way } = foreseen.map_err(from_engine)?;
    Ok(Some(v1::Preview {
        description: description.description.unwrap_or_default(),
        parameters: encode::parameters(description.parameters),
        changes: resources.into_iter().map(change).collect(),
        outputs: outputs.into_iter().map(encode::difference).collect(),
        under_way,
    }))
}

fn change(foreseen: Foreseen) -> v1::ResourceChange {
    let effect = match foreseen.effect {
        Effect::Added => v1::Effect::Added,
        Effect::Deleted => v1::Effect::Deleted,
        Effect::Replaced => v1::Effect::Replaced,
        Effect::Updated => v1::Effect::Updated,
        Effect::Unchanged => v1::Effect::Unchanged,
    };
    v1::ResourceChange {
        name: foreseen.name,
        r#type: foreseen.type_name,
        effect: effect.into(),
        properties_json: Value::Object(foreseen.properties).to_string(),
        required_by: foreseen.required_by,
        physical_id: foreseen.existing.and_then(|it| it.object.physical_id).unwrap_or_default(),
        uncertain: foreseen.uncertain,
        reason: foreseen.reason.unwrap_or_default().to_owned(),
        differences: foreseen.differences.into_iter().map(encode::difference).collect(),
        key_differences: foreseen.key_differences.into_iter().map(encode::difference).collect(),
        destroys: foreseen.destroys,
        expendable: foreseen.destroys && foreseen.consent.is_empty(),
        erases: foreseen.erases.unwrap_or_default(),
        deleted_with: foreseen.deleted_with,
        consent_tokens: foreseen.consent,
        retains: foreseen.retains,
        external_id: foreseen.external_id.unwrap_or_default(),
        batches: foreseen.batches.into_iter().map(|members| v1::Batch { members }).collect(),
        nested: foreseen.nested.into_iter().map(change).collect(),
    }
}
