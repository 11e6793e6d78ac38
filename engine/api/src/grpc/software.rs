//! The calls on software configs and deployments.

use serde_json::{Value, json};
use settle_converge::{DeploymentChange, NewConfig, SoftwarePage};
use settle_proto::v1;
use settle_resources::guest::{Config, Deployment};
use settle_template::Map;

use super::{
    decode::{non_empty, present},
    page::{self, Listing},
};
use crate::request::{Context, Error, Member, parse_json, required};

pub(super) async fn create_config(
    context: Context<Member>,
    message: v1::CreateSoftwareConfigRequest,
) -> Result<v1::CreateSoftwareConfigResponse, Error> {
    let given = present(message.config, "config")?;
    let new = NewConfig {
        name: non_empty(given.name),
        group: non_empty(given.group),
        config: parse_json("config_json", given.config_json.into()).await?,
        inputs: parse_json("inputs_json", given.inputs_json.into()).await?,
        outputs: parse_json("outputs_json", given.outputs_json.into()).await?,
        options: map("options_json", given.options_json).await?.unwrap_or_default(),
    };
    let config = encode_config(context.project(), context.create_software_config(new).await?);
    Ok(v1::CreateSoftwareConfigResponse { config: Some(config) })
}

pub(super) async fn config(
    context: Context,
    message: v1::GetSoftwareConfigRequest,
) -> Result<v1::GetSoftwareConfigResponse, Error> {
    let config = encode_config(context.project(), context.software_config(&message.id).await?);
    Ok(v1::GetSoftwareConfigResponse { config: Some(config) })
}

pub(super) async fn configs(
    context: Context,
    message: v1::ListSoftwareConfigsRequest,
) -> Result<v1::ListSoftwareConfigsResponse, Error> {
    let (asked, size) = asked(Listing::Configs, message.page_size, &message.page_token)?;
    let found = context.software_configs(message.all_projects, asked).await?;
    let items = found.into_iter().map(|(project, it)| (it.id, summary(project, &it)));
    let (configs, next_page_token) = page::first(Listing::Configs, items, size);
    Ok(v1::ListSoftwareConfigsResponse { configs, next_page_token })
}

pub(super) async fn delete_config(
    context: Context<Member>,
    message: v1::DeleteSoftwareConfigRequest,
) -> Result<v1::DeleteSoftwareConfigResponse, Error> {
    context.delete_software_config(&message.id).await?;
    Ok(v1::DeleteSoftwareConfigResponse {})
}

pub(super) async fn create_deployment(
    context: Context<Member>,
    message: v1::CreateSoftwareDeploymentRequest,
) -> Result<v1::CreateSoftwareDeploymentResponse, Error> {
    let given = present(message.deployment, "deployment")?;
    let (server, change) = (given.server_id.clone(), change(given).await?);
    let made = context.create_software_deployment(&server, &change).await?;
    Ok(v1::CreateSoftwareDeploymentResponse { deployment: Some(encode_deployment(made)) })
}

pub(super) async fn deployment(
    context: Context,
    message: v1::GetSoftwareDeploymentRequest,
) -> Result<v1::GetSoftwareDeploymentResponse, Error> {
    let found = context.software_deployment(&message.id).await?;
    Ok(v1::GetSoftwareDeploymentResponse { deployment: Some(encode_deployment(found)) })
}

pub(super) async fn deployments(
    context: Context,
    message: v1::ListSoftwareDeploymentsRequest,
) -> Result<v1::ListSoftwareDeploymentsResponse, Error> {
    let (asked, size) = asked(Listing::Deployments, message.page_size, &message.page_token)?;
    let found =
        context.software_deployments(non_empty(message.server_id).as_deref(), asked).await?;
    let items = found.into_iter().map(|it| (it.id, encode_deployment(it)));
    let (deployments, next_page_token) = page::first(Listing::Deployments, items, size);
    Ok(v1::ListSoftwareDeploymentsResponse { deployments, next_page_token })
}

pub(super) async fn update_deployment(
    context: Context<Member>,
    message: v1::UpdateSoftwareDeploymentRequest,
) -> Result<v1::UpdateSoftwareDeploymentResponse, Error> {
    let given = present(message.deployment, "deployment")?;
    let (id, change) = (given.id.clone(), change(given).await?);
    let changed = context.update_software_deployment(&id, &change).await?;
    Ok(v1::UpdateSoftwareDeploymentResponse { deployment: Some(encode_deployment(changed)) })
}

pub(super) async fn delete_deployment(
    context: Context<Member>,
    message: v1::DeleteSoftwareDeploymentRequest,
) -> Result<v1::DeleteSoftwareDeploymentResponse, Error> {
    context.delete_software_deployment(&message.id).await?;
    Ok(v1::DeleteSoftwareDeploymentResponse {})
}

pub(super) async fn deployed(
    context: Context,
    message: v1::ListDeployedConfigsRequest,
) -> Result<v1::ListDeployedConfigsResponse, Error> {
    let (project, size) = (context.project(), page::size(message.page_size)?);
    let start: usize = Listing::Deployed.place(&message.page_token)?.unwrap_or(0);
    let found = context.deployed_configs(required(&message.server_id, "server_id")?).await?;
    let items = (1..).zip(found).skip(start);
    let items = items.map(|(after, config): (usize, _)| (after, encode_config(project, config)));
    let (configs, next_page_token) = page::first(Listing::Deployed, items, size);
    Ok(v1::ListDeployedConfigsResponse { configs, next_page_token })
}

/// The page to read and its size. One more item is read, to learn whether the page is the last.
fn asked(listing: Listing, size: i32, token: &str) -> Result<(SoftwarePage, usize), Error> {
    let size = page::size(size)?;
    Ok((SoftwarePage { after: listing.place(token)?, limit: Some(size + 1) }, size))
}

async fn map(name: &'static str, text: String) -> Result<Option<Map>, Error> {
    match parse_json(name, text.into()).await? {
        Value::Null => Ok(None),
        Value::Object(map) => Ok(Some(map)),
        _ => Err(Error::malformed(format!("{name} must be a JSON object"))),
    }
}

async fn change(given: v1::SoftwareDeployment) -> Result<DeploymentChange, Error> {
    Ok(DeploymentChange {
        config_id: non_empty(given.config_id),
        input_values: map("input_values_json", given.input_values_json).await?,
        output_values: map("output_values_json", given.output_values_json).await?,
        action: non_empty(given.action),
        status: non_empty(given.status),
        status_reason: non_empty(given.status_reason),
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
