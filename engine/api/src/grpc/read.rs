//! The calls that read one thing.

use serde_json::Value;
use settle_proto::v1;
use tonic::Status;

use super::{decode, encode, gate::Scope, status::from_engine};

pub(super) async fn stack(
    scope: Scope,
    message: v1::GetStackRequest,
) -> Result<v1::GetStackResponse, Status> {
    let stack = scope.find(&message.stack).await?;
    let mut response = v1::GetStackResponse::default();
    if message.describe {
        let described = scope.engine.describe(&stack).await.map_err(from_engine)?;
        response.parameters = encode::parameters(described.parameters);
        response.description = described.description.unwrap_or_default();
    }
    Ok(v1::GetStackResponse { stack: Some(encode::stack(stack)), ..response })
}

pub(super) async fn definition(
    scope: Scope,
    message: v1::GetDefinitionRequest,
) -> Result<v1::GetDefinitionResponse, Status> {
    let (stack, engine) = (scope.find(&message.stack).await?, &scope.engine);
    let mut response = v1::GetDefinitionResponse {
        template_json: engine.template(&stack).await.map_err(from_engine)?.to_string(),
        environment_json: engine.environment(&stack).await.map_err(from_engine)?.to_string(),
        ..Default::default()
    };
    if message.show_files {
        response.files = engine.files(&stack).await.map_err(from_engine)?;
    }
    Ok(response)
}

pub(super) async fn resource(
    scope: Scope,
    message: v1::GetResourceRequest,
) -> Result<v1::GetResourceResponse, Status> {
    let name = decode::text(&message.resource, "resource")?;
    let stack = scope.find(&message.stack).await?;
    let found = scope.engine.resource(&stack, name, &message.attributes).await;
    let found = found.map_err(from_engine)?;
    Ok(v1::GetResourceResponse {
        resource: Some(encode::resource(found.view)),
        description: found.description.unwrap_or_default(),
        attributes_json: Value::Object(found.attributes).to_string(),
        metadata_json: Value::Object(found.metadata).to_string(),
    })
}

pub(super) async fn event(
    scope: Scope,
    message: v1::GetEventRequest,
) -> Result<v1::GetEventResponse, Status> {
    let id = decode::text(&message.id, "id")?;
    let stack = scope.find(&message.stack).await?;
    let event = scope.engine.event(&stack, id).await.map_err(from_engine)?;
    Ok(v1::GetEventResponse { event: Some(encode::event(event)) })
}
