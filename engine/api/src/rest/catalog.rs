//! The routes that concern no stack: validation, and information about the service.

use serde_json::{Value, json};
use settle_converge::TemplateFormat;

use super::{
    body::must_be,
    call::Call,
    definition,
    fault::Fault,
    reply::{self, Answer},
    view,
};
use crate::request::Admin;

pub(super) async fn validate(mut call: Call) -> Answer {
    let nested = call.query.flag("show_nested", false)?;
    let definition = definition::definition(call.fields().await?)?;
    reply::ok(view::validated::template(call.context.validate(definition, nested).await?))
}

pub(super) async fn resource_types(call: Call) -> Answer {
    let described = call.query.flag("with_description", false)?;
    if call.query.one("version").is_some() {
        return Err(Fault::not_supported("Filtering resource types by version"));
    }
    match call.query.one("support_status") {
        None | Some("SUPPORTED") => {}
        Some("UNKNOWN" | "DEPRECATED" | "UNSUPPORTED" | "HIDDEN") => {
            return reply::ok(json!({ "resource_types": [] }));
        }
        Some(_) => return Err(must_be("support_status", "a status, such as SUPPORTED")),
    }
    let pattern = call.query.one("name").unwrap_or_default().to_owned();
    let found = call.context.resource_types(pattern).await?;
    let views = found.into_iter().map(|kind| match described {
        true => json!({ "resource_type": kind.name, "description": kind.description }),
        false => json!(kind.name),
    });
    reply::ok(json!({ "resource_types": views.collect::<Value>() }))
}

pub(super) async fn resource_type(call: Call) -> Answer {
    let kind = call.context.resource_type(call.params.get("type"))?;
    reply::ok(view::catalog::resource_type(&kind, call.query.flag("with_description", false)?))
}

pub(super) async fn resource_type_template(call: Call) -> Answer {
    let format = match call.query.one("template_type").map(str::to_ascii_lowercase).as_deref() {
        None | Some("cfn") => TemplateFormat::Cfn,
        Some("hot") => TemplateFormat::Hot,
        Some(_) => return Err(must_be("template_type", "cfn or hot")),
    };
    reply::ok(call.context.type_template(call.params.get("type"), format)?)
}

pub(super) async fn template_versions(_: Call) -> Answer {
    let versions = settle_converge::template_versions().iter().map(view::catalog::version);
    reply::ok(json!({ "template_versions": versions.collect::<Value>() }))
}

pub(super) async fn template_functions(call: Call) -> Answer {
    let conditions = call.query.flag("with_condition_func", false)?;
    let functions = settle_converge::template_functions(call.params.get("version"), conditions)
        .map_err(Fault::missing_as("NotFound"))?;
    let views =
        functions.iter().map(|it| json!({ "functions": it.name, "description": it.description }));
    reply::ok(json!({ "template_functions": views.collect::<Value>() }))
}

pub(super) async fn build_info(_: Call) -> Answer {
    let build = json!({ "revision": settle_converge::build_info().version });
    reply::ok(json!({ "api": build, "engine": build }))
}

pub(super) async fn services(call: Call<Admin>) -> Answer {
    let services: Value =
        call.context.services().await?.iter().map(view::catalog::service).collect();
    reply::ok(json!({ "services": services }))
}
