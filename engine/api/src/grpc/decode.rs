//! From messages to the engine's terms. Only their shape is checked here.

use std::time::Duration;

use serde_json::Value;
use settle_converge::{Document, Policy, Request, Spec};
use settle_proto::v1;
use tonic::Status;

use super::credentials;

pub(super) fn project(project: String) -> String {
    if project.is_empty() { "default".to_owned() } else { project }
}

pub(super) fn request(
    project: String,
    id: String,
    credentials: Option<v1::Credentials>,
) -> Result<Request, Status> {
    let credentials = credentials.map(credentials::decode).transpose()?;
    Ok(Request { project: self::project(project), id, credentials })
}

pub(super) fn spec(definition: Option<v1::Definition>) -> Result<Spec, Status> {
    let v1::Definition { template, environments, files, parameters } =
        required(definition, "definition")?;
    let document = |v1::Document { name, text }, unnamed: &str| Document {
        name: if name.is_empty() { unnamed.to_owned() } else { name },
        text,
    };
    Ok(Spec {
        template: document(required(template, "definition.template")?, "template"),
        environments: environments.into_iter().map(|each| document(each, "environment")).collect(),
        files,
        parameters: parameters.into_iter().map(|(key, text)| (key, Value::String(text))).collect(),
    })
}

pub(super) fn policy(
    timeout: Option<prost_types::Duration>,
    rollback: Option<bool>,
) -> Result<Policy, Status> {
    let timeout = timeout.map(Duration::try_from).transpose();
    let timeout = timeout.map_err(|_| Status::invalid_argument("timeout must not be negative"))?;
    Ok(Policy { timeout, rollback })
}

pub(super) fn required<T>(field: Option<T>, name: &str) -> Result<T, Status> {
    field.ok_or_else(|| Status::invalid_argument(format!("{name} is required")))
}

pub(super) fn stack(stack: &str) -> Result<&str, Status> {
    required(Some(stack).filter(|stack| !stack.is_empty()), "stack")
}
