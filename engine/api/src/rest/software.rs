//! The routes of software configs and deployments.

use axum::http::StatusCode;
use serde_json::{Value, json};
use settle_converge::{DeploymentChange, NewConfig, SoftwarePage};

use super::{
    body::Fields,
    call::Call,
    fault::Fault,
    reply::{self, Answer},
};
use crate::request::{Error, Member};

fn fault(error: Error) -> Fault {
    Fault::missing_as("NotFound")(error)
}

pub(super) async fn configs(call: Call) -> Answer {
    let all_projects = call.query.flag("global_tenant", false)?;
    let after = call.query.one("marker").and_then(|id| id.parse().ok());
    let page = SoftwarePage { after, limit: call.query.number("limit")? };
    let found = call.context.software_configs(all_projects, page).await?;
    let views = found.into_iter().map(|(project, it)| {
        let mut view = json!({
            "id": it.id, "name": it.name, "group": it.group, "creation_time": it.creation_time,
        });
        if call.context.caller.is_admin() {
            view["project"] = project.into();
        }
        view
    });
    reply::ok(json!({ "software_configs": views.collect::<Value>() }))
}

pub(super) async fn config(call: Call) -> Answer {
    let found = call.context.software_config(call.params.get("config"));
    reply::ok(json!({ "software_config": found.await.map_err(fault)? }))
}

pub(super) async fn create_config(mut call: Call<Member>) -> Answer {
    let mut fields = call.fields().await?;
    let new = NewConfig {
        name: fields.text("name")?,
        group: fields.text("group")?,
        config: fields.take("config").unwrap_or_default(),
        inputs: fields.take("inputs").unwrap_or_default(),
        outputs: fields.take("outputs").unwrap_or_default(),
        options: fields.map("options")?,
    };
    let config = call.context.create_software_config(new).await?;
    reply::ok(json!({ "software_config": config }))
}

pub(super) async fn delete_config(call: Call<Member>) -> Answer {
    call.context.delete_software_config(call.params.get("config")).await.map_err(fault)?;
    reply::empty(StatusCode::NO_CONTENT)
}

pub(super) async fn deployments(call: Call) -> Answer {
    let server = call.query.one("server_id");
    let mut all = call.context.software_deployments(server, SoftwarePage::default()).await?;
    all.reverse();
    reply::ok(json!({ "software_deployments": all }))
}

pub(super) async fn metadata(call: Call) -> Answer {
    let configs = call.context.deployed_configs(call.params.get("server"));
    reply::ok(json!({ "metadata": configs.await? }))
}

pub(super) async fn deployment(call: Call) -> Answer {
    let found = call.context.software_deployment(call.params.get("deployment"));
    reply::ok(json!({ "software_deployment": found.await.map_err(fault)? }))
}

pub(super) async fn create_deployment(mut call: Call<Member>) -> Answer {
    let mut fields = call.fields().await?;
    let (server, change) = (fields.text("server_id")?.unwrap_or_default(), change(fields)?);
    let made = call.context.create_software_deployment(&server, &change);
    reply::ok(json!({ "software_deployment": made.await.map_err(fault)? }))
}

pub(super) async fn update_deployment(mut call: Call<Member>) -> Answer {
    let change = change(call.fields().await?)?;
    let changed = call.context.update_software_deployment(call.params.get("deployment"), &change);
    reply::ok(json!({ "software_deployment": changed.await.map_err(fault)? }))
}

pub(super) async fn delete_deployment(call: Call<Member>) -> Answer {
    call.context.delete_software_deployment(call.params.get("deployment")).await.map_err(fault)?;
    reply::empty(StatusCode::NO_CONTENT)
}

/// As in Heat, a field that is empty changes nothing.
fn change(mut fields: Fields) -> Result<DeploymentChange, Fault> {
    let mut values = |name| fields.map(name).map(|map| Some(map).filter(|map| !map.is_empty()));
    let (input_values, output_values) = (values("input_values")?, values("output_values")?);
    let mut text = |name| fields.text(name).map(|text| text.filter(|text| !text.is_empty()));
    Ok(DeploymentChange {
        config_id: text("config_id")?,
        input_values,
        output_values,
        action: text("action")?,
        status: text("status")?,
        status_reason: text("status_reason")?,
    })
}
