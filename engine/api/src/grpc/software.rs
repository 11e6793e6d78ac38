//! The calls on software configs and deployments.

use serde_json::{Value, json};
use settle_converge::{DeploymentChange, NewConfig, SoftwarePage};
use settle_proto::v1;
use settle_resources::guest::{Config, Deployment};
use settle_template::Map;
use tonic::Status;

use super::{decode, gate::Scope, page, status::from_engine, token::Listing};
use crate::auth::Need;

pub(super) async fn create_config(
    scope: Scope,
    message: v1::CreateSoftwareConfigRequest,
) -> Result<v1::CreateSoftwareConfigResponse, Status> {
    let given = decode::required(message.config, "config")?;
    let new = NewConfig {
        name: some(given.name),
        group: some(given.group),
        config: decode::json("config_json", &given.config_json)?,
        inputs: decode::json("inputs_json", &given.inputs_json)?,
        outputs: decode::json("outputs_json", &given.outputs_json)?,
        options: map("options_json", &given.options_json)?.unwrap_or_default(),
    };
    let project = scope.caller.project();
    let made = scope.engine.create_software_config(project, new).await.map_err(from_engine)?;
    Ok(v1::CreateSoftwareConfigResponse { config: Some(encode_config(project, made)) })
}

pub(super) async fn config(
    scope: Scope,
    message: v1::GetSoftwareConfigRequest,
) -> Result<v1::GetSoftwareConfigResponse, Status> {
    let project = scope.caller.project();
    let found = scope.engine.software_config(project, &message.id).await.map_err(from_engine)?;
    Ok(v1::GetSoftwareConfigResponse { config: Some(encode_config(project, found)) })
}

pub(super) async fn configs(
    scope: Scope,
    message: v1::ListSoftwareConfigsRequest,
) -> Result<v1::ListSoftwareConfigsResponse, Status> {
    if message.all_projects {
        scope.admit(Need::Admin).await?;
    }
    let project = (!message.all_projects).then(|| scope.caller.project());
    let (asked, size) = asked(Listing::Configs, message.page_size, &message.page_token)?;
    let found = scope.engine.software_configs(project, asked).await.map_err(from_engine)?;
    let next = (found.len() > size).then(|| found[size - 1].1.id);
    let items = found.into_iter().take(size).map(|(project, it)| (it.id, summary(project, &it)));
    let (configs, next_page_token) = page::fill(Listing::Configs, items, next);
    Ok(v1::ListSoftwareConfigsResponse { configs, next_page_token })
}

pub(super) async fn delete_config(
    scope: Scope,
    message: v1::DeleteSoftwareConfigRequest,
) -> Result<v1::DeleteSoftwareConfigResponse, Status> {
    let deleted = scope.engine.delete_software_config(scope.caller.project(), &message.id);
    deleted.await.map(|()| v1::DeleteSoftwareConfigResponse {}).map_err(from_engine)
}

pub(super) async fn create_deployment(
    scope: Scope,
    message: v1::CreateSoftwareDeploymentRequest,
) -> Result<v1::CreateSoftwareDeploymentResponse, Status> {
    let given = decode::required(message.deployment, "deployment")?;
    let (server, change) = (given.server_id.clone(), change(given)?);
    let made = scope.engine.create_software_deployment(scope.caller.project(), &server, &change);
    let deployment = Some(encode_deployment(made.await.map_err(from_engine)?));
    Ok(v1::CreateSoftwareDeploymentResponse { deployment })
}

pub(super) async fn deployment(
    scope: Scope,
    message: v1::GetSoftwareDeploymentRequest,
) -> Result<v1::GetSoftwareDeploymentResponse, Status> {
    let found = scope.engine.software_deployment(scope.caller.project(), &message.id);
    let deployment = Some(encode_deployment(found.await.map_err(from_engine)?));
    Ok(v1::GetSoftwareDeploymentResponse { deployment })
}

pub(super) async fn deployments(
    scope: Scope,
    message: v1::ListSoftwareDeploymentsRequest,
) -> Result<v1::ListSoftwareDeploymentsResponse, Status> {
    let (asked, size) = asked(Listing::Deployments, message.page_size, &message.page_token)?;
    let server = some(message.server_id);
    let found = scope.engine.software_deployments(scope.caller.project(), server.as_deref(), asked);
    let found = found.await.map_err(from_engine)?;
    let next = (found.len() > size).then(|| found[size - 1].id);
    let items = found.into_iter().take(size).map(|it| (it.id, encode_deployment(it)));
    let (deployments, next_page_token) = page::fill(Listing::Deployments, items, next);
    Ok(v1::ListSoftwareDeploymentsResponse { deployments, next_page_token })
}

pub(super) async fn update_deployment(
    scope: Scope,
    message: v1::UpdateSoftwareDeploymentRequest,
) -> Result<v1::UpdateSoftwareDeploymentResponse, Status> {
    let given = decode::required(message.deployment, "deployment")?;
    let (id, change) = (given.id.clone(), change(given)?);
    let changed = scope.engine.update_software_deployment(scope.caller.project(), &id, &change);
    let deployment = Some(encode_deployment(changed.await.map_err(from_engine)?));
    Ok(v1::UpdateSoftwareDeploymentResponse { deployment })
}

pub(super) async fn delete_deployment(
    scope: Scope,
    message: v1::DeleteSoftwareDeploymentRequest,
) -> Result<v1::DeleteSoftwareDeploymentResponse, Status> {
    let deleted = scope.engine.delete_software_deployment(scope.caller.project(), &message.id);
    deleted.await.map(|()| v1::DeleteSoftwareDeploymentResponse {}).map_err(from_engine)
}

pub(super) async fn deployed(
    scope: Scope,
    message: v1::ListDeployedConfigsRequest,
) -> Result<v1::ListDeployedConfigsResponse, Status> {
    let (project, size) = (scope.caller.project(), page::size(message.page_size)?);
    let start: usize = Listing::Deployed.place(&message.page_token)?.unwrap_or(0);
    let found =
        scope.engine.deployed_configs(project, decode::text(&message.server_id, "server_id")?);
    let found = found.await.map_err(from_engine)?;
    let next = start.checked_add(size).filter(|&end| end < found.len());
    let items = (1..).zip(found).skip(start).take(size);
    let items = items.map(|(after, config)| (after, encode_config(project, config)));
    let (configs, next_page_token) = page::fill(Listing::Deployed, items, next);
    Ok(v1::ListDeployedConfigsResponse { configs, next_page_token })
}

/// One more than the page's size, which tells whether it is the last, and that size.
fn asked(listing: Listing, size: i32, token: &str) -> Result<(SoftwarePage, usize), Status> {
    let size = page::size(size)?;
    Ok((SoftwarePage { after: listing.place(token)?, limit: Some(size + 1) }, size))
}

fn some(text: String) -> Option<String> {
    (!text.is_empty()).then_some(text)
}

fn map(name: &str, text: &str) -> Result<Option<Map>, Status> {
    match decode::json(name, text)? {
        Value::Null => Ok(None),
        Value::Object(map) => Ok(Some(map)),
        _ => Err(decode::invalid(format!("{name} must be a JSON object"))),
    }
}

fn change(given: v1::SoftwareDeployment) -> Result<DeploymentChange, Status> {
    Ok(DeploymentChange {
        config_id: some(given.config_id),
        input_values: map("input_values_json", &given.input_values_json)?,
        output_values: map("output_values_json", &given.output_values_json)?,
        action: some(given.action),
        status: some(given.status),
        status_reason: some(given.status_reason),
    })
}

fn time(text: &str) -> Option<prost_types::Timestamp> {
    humantime::parse_rfc3339(text).ok().map(Into::into)
}

fn summary(project: String, config: &Config) -> v1::SoftwareConfig {
    v1::SoftwareConfig {
        id: config.id.to_string(),
        project,
        name: config.name.clone().unwrap_or_default(),
        group: config.group.clone().unwrap_or_default(),
        create_time: time(&config.creation_time),
        ..Default::default()
    }
}

fn encode_config(project: &str, config: Config) -> v1::SoftwareConfig {
    v1::SoftwareConfig {
        config_json: config.config.to_string(),
        inputs_json: json!(config.inputs).to_string(),
        outputs_json: json!(config.outputs).to_string(),
        options_json: json!(config.options).to_string(),
        ..summary(project.to_owned(), &config)
    }
}

fn encode_deployment(deployment: Deployment) -> v1::SoftwareDeployment {
    let text = |values: Option<Map>| super::encode::json(values.map(Value::Object));
    v1::SoftwareDeployment {
        id: deployment.id.to_string(),
        server_id: deployment.server_id,
        config_id: deployment.config_id.to_string(),
        input_values_json: text(deployment.input_values),
        output_values_json: text(deployment.output_values),
        action: deployment.action,
        status: deployment.status,
        status_reason: deployment.status_reason,
        create_time: time(&deployment.creation_time),
        update_time: deployment.updated_time.as_deref().and_then(time),
    }
}
