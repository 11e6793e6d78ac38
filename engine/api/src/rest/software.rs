//! The routes of software configs and deployments.

use axum::http::StatusCode;
use serde_json::{Value, json};
use settle_converge::{DeploymentChange, Error, NewConfig, SoftwarePage};
use settle_template::Map;

use super::{
    body::{Fields, must_be},
    call::Call,
    fault::Fault,
    reply::{self, Answer},
};

fn fault(error: Error) -> Fault {
    Fault::missing_as("NotFound")(error)
}

pub(super) async fn configs(call: Call) -> Answer {
    let everywhere = call.query.flag("global_tenant", false)?;
    if everywhere && !call.caller.is_admin() {
        let message = "Listing the configs of all projects needs the admin role.";
        return Err(Fault::new(StatusCode::FORBIDDEN, "Forbidden", message));
    }
    let after = call.query.one("marker").and_then(|id| id.parse().ok());
    let page = SoftwarePage { after, limit: call.query.number("limit")? };
    let project = (!everywhere).then(|| call.caller.project());
    let views =
        call.engine.software_configs(project, page).await?.into_iter().map(|(project, it)| {
            let mut view = json!({
                "id": it.id, "name": it.name, "group": it.group, "creation_time": it.creation_time,
            });
            if call.caller.is_admin() {
                view["project"] = project.into();
            }
            view
        });
    reply::ok(json!({ "software_configs": views.collect::<Value>() }))
}

pub(super) async fn config(call: Call) -> Answer {
    let found = call.engine.software_config(call.caller.project(), call.names.get("config"));
    reply::ok(json!({ "software_config": found.await.map_err(fault)? }))
}

pub(super) async fn create_config(mut call: Call) -> Answer {
    let mut fields = call.fields().await?;
    let new = NewConfig {
        name: fields.text("name")?,
        group: fields.text("group")?,
        config: fields.take("config").unwrap_or_default(),
        inputs: fields.take("inputs").unwrap_or_default(),
        outputs: fields.take("outputs").unwrap_or_default(),
        options: fields.map("options")?,
    };
    let config = call.engine.create_software_config(call.caller.project(), new).await?;
    reply::ok(json!({ "software_config": config }))
}

pub(super) async fn delete_config(call: Call) -> Answer {
    let id = call.names.get("config");
    call.engine.delete_software_config(call.caller.project(), id).await.map_err(fault)?;
    reply::empty(StatusCode::NO_CONTENT)
}

pub(super) async fn deployments(call: Call) -> Answer {
    let (project, server) = (call.caller.project(), call.query.one("server_id"));
    let mut all =
        call.engine.software_deployments(project, server, SoftwarePage::default()).await?;
    all.reverse();
    reply::ok(json!({ "software_deployments": all }))
}

pub(super) async fn metadata(call: Call) -> Answer {
    let configs = call.engine.deployed_configs(call.caller.project(), call.names.get("server"));
    reply::ok(json!({ "metadata": configs.await? }))
}

pub(super) async fn deployment(call: Call) -> Answer {
    let found =
        call.engine.software_deployment(call.caller.project(), call.names.get("deployment"));
    reply::ok(json!({ "software_deployment": found.await.map_err(fault)? }))
}

pub(super) async fn create_deployment(mut call: Call) -> Answer {
    let mut fields = call.fields().await?;
    let (server, change) = (fields.text("server_id")?.unwrap_or_default(), change(fields)?);
    let made = call.engine.create_software_deployment(call.caller.project(), &server, &change);
    reply::ok(json!({ "software_deployment": made.await.map_err(fault)? }))
}

pub(super) async fn update_deployment(mut call: Call) -> Answer {
    let change = change(call.fields().await?)?;
    let (project, id) = (call.caller.project(), call.names.get("deployment"));
    let changed = call.engine.update_software_deployment(project, id, &change);
    reply::ok(json!({ "software_deployment": changed.await.map_err(fault)? }))
}

pub(super) async fn delete_deployment(call: Call) -> Answer {
    let id = call.names.get("deployment");
    call.engine.delete_software_deployment(call.caller.project(), id).await.map_err(fault)?;
    reply::empty(StatusCode::NO_CONTENT)
}

/// As in Heat, a field that is empty changes nothing.
fn change(mut fields: Fields) -> Result<DeploymentChange, Fault> {
    let mut values = |name| -> Result<Option<Map>, Fault> {
        match fields.take(name) {
            None => Ok(None),
            Some(Value::Object(map)) => Ok((!map.is_empty()).then_some(map)),
            Some(_) => Err(must_be(name, "an object")),
        }
    };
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
