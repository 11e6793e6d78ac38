//! The routes that find, show and list stacks.

use axum::{http::StatusCode, response::IntoResponse};
use serde_json::{Value, json};
use settle_converge::Error::{NotFound, Unavailable};
use settle_schema::{Output, Stack, StackId, StackKey, StackQuery};

use super::{
    call::Call,
    fault::Fault,
    links,
    query::{self, unescape},
    reply::{self, Answer, List},
    view,
};
use crate::request::{Error, RequiredRole, StackList};

/// Redirects from a name, an id or an ARN to the same path under the stack's canonical address.
///
/// It must be a 302: heatclient learns a stack's id from it, and follows neither 307 nor 308.
pub(super) async fn redirect<R: RequiredRole>(call: Call<R>) -> Answer {
    let named = call.params.get("stack");
    let path = call.params.pattern.trim_start_matches("stacks/{stack}");
    let (stack, path) = match arn(named) {
        Some((name, id, path)) => (call.identify(&unescape(name)?, id).await?, path),
        None => (call.context.stack(named).await?, path),
    };
    let location = call.query.append_to(links::below(call.links.stack(&stack), path));
    reply::located(location, StatusCode::FOUND.into_response())
}

/// The name, the id and the path in `arn:openstack:heat::PROJECT:stacks/NAME/ID[/PATH]`.
fn arn(text: &str) -> Option<(&str, &str, &str)> {
    let (_project, rest) = text.strip_prefix("arn:openstack:heat::")?.split_once(':')?;
    let mut parts = rest.strip_prefix("stacks/")?.splitn(3, '/');
    Some((parts.next()?, parts.next()?, parts.next().unwrap_or_default()))
}

pub(super) async fn show(call: Call) -> Answer {
    let stack = call.stack().await?;
    let with_outputs = call.query.flag("resolve_outputs", true)?;
    reply::ok(json!({ "stack": in_detail(&call, &stack, with_outputs).await? }))
}

/// Clients poll this for a stack's state, so a bad template or a cloud's error must not fail it.
async fn in_detail(call: &Call, stack: &Stack, with_outputs: bool) -> Result<Value, Error> {
    let description = or_default(call.context.describe(stack).await)?;
    let mut view = view::stack::detail(&call.links, stack, description);
    if with_outputs && stack.deleted_at.is_none() {
        let outputs = match call.context.outputs(stack).await {
            Ok(outputs) => outputs,
            Err(error) => all_failed(&or_default(call.context.template(stack).await)?, &error),
        };
        view["outputs"] = outputs.into_iter().map(view::stack::output).collect();
    }
    Ok(view)
}

/// A template's outputs, each with this error in place of a value.
fn all_failed(template: &Value, error: &Error) -> Vec<Output> {
    let outputs = template["outputs"].as_object().into_iter().flatten();
    let outputs = outputs.map(|(key, output)| Output {
        is_live: false,
        key: key.clone(),
        description: output["description"].as_str().map(str::to_owned),
        value: Value::Null,
        error: Some(error.to_string()),
        sensitive: None,
    });
    outputs.collect()
}

fn or_default<T: Default>(part: Result<T, Error>) -> Result<T, Error> {
    match part {
        Err(error) if !matches!(error, Error::Engine(Unavailable(_))) => {
            tracing::warn!(%error, "a stack is shown without what its definition says");
            Ok(T::default())
        }
        part => part,
    }
}

pub(super) async fn outputs(call: Call) -> Answer {
    let outputs = call.context.outputs(&call.stack().await?).await?;
    let outputs: Value = outputs.iter().map(view::stack::output_summary).collect();
    reply::ok(json!({ "outputs": outputs }))
}

pub(super) async fn output(call: Call) -> Answer {
    let key = call.params.get("output");
    let outputs = call.context.outputs(&call.stack().await?).await?;
    let output = outputs.into_iter().find(|output| output.key == key).ok_or_else(|| {
        let message = format!("Specified output key {key} not found.");
        Fault::new(StatusCode::NOT_FOUND, "NotFound", message)
    })?;
    reply::ok(json!({ "output": view::stack::output(output) }))
}

pub(super) async fn template(call: Call) -> Answer {
    reply::ok(call.context.template(&call.stack().await?).await?)
}

pub(super) async fn environment(call: Call) -> Answer {
    reply::ok(call.context.environment(&call.stack().await?).await?)
}

pub(super) async fn files(call: Call) -> Answer {
    reply::ok(json!(call.context.files(&call.stack().await?).await?))
}

pub(super) async fn export(call: Call) -> Answer {
    reply::ok(call.context.export(&call.stack().await?).await?)
}

pub(super) async fn list(mut call: Call) -> Answer {
    let with_count = call.query.flag("with_count", false)?;
    let (stacks, count) = call.context.stacks(stack_list(&call, with_count).await?).await?;
    let summary = |stack| {
        let mut view = view::stack::summary(&call.links, stack);
        if call.context.caller.is_admin() {
            view["project"] = json!(stack.project);
        }
        view
    };
    let mut body = json!({ "stacks": stacks.iter().map(summary).collect::<Value>() });
    if let Some(last) = stacks.last()
        && call.query.number("limit")? == Some(stacks.len())
    {
        call.query.set("marker", last.id.to_string());
        let next = call.query.append_to(call.links.stacks(call.context.project()));
        body["links"] = json!([view::link("next", &next)]);
    }
    if with_count {
        body["count"] = count.into();
    }
    reply::ok(body)
}

pub(super) async fn list_detail(call: Call) -> Answer {
    let (stacks, _) = call.context.stacks(stack_list(&call, false).await?).await?;
    List::read_each(&stacks, 1, |listed| listed_in_detail(&call, listed.id)).await?.under("stacks")
}

async fn listed_in_detail(call: &Call, id: StackId) -> Result<Option<Value>, Error> {
    match call.context.stack(&id.to_string()).await {
        // It has been purged since it was listed.
        Err(Error::Engine(NotFound(_))) => Ok(None),
        stack => in_detail(call, &stack?, false).await.map(Some),
    }
}

/// What the query string asks for.
async fn stack_list(call: &Call, count: bool) -> Result<StackList, Fault> {
    let asked = &call.query;
    let unsupported =
        ["stack_status_reason", "disable_rollback", "timeout_mins", "stack_user_project_id"];
    if let Some(key) = unsupported.into_iter().find(|key| asked.one(key).is_some()) {
        return Err(Fault::not_supported(&format!("Filtering by {key}")));
    }
    let mut projects = asked.all(&["tenant"]);
    if projects.len() > 1 {
        return Err(Fault::not_supported("Filtering by several tenants"));
    }
    let marker = match asked.one("marker") {
        // Looked up as the caller, or its position would reveal another project's stack.
        Some(marker) => match call.context.stack(marker).await {
            // As in Heat, the list starts over.
            Err(error) if error.is_not_found() => None,
            found => Some(found?.id),
        },
        None => None,
    };
    let query = StackQuery {
        project: projects.pop(),
        nested: asked.flag("show_nested", false)?,
        deleted: asked.flag("show_deleted", false)?,
        names: asked.all(&["name", "stack_name"]),
        owners: asked.all(&["username", "stack_owner"]),
        tags: asked.list("tags"),
        tags_any: asked.list("tags_any"),
        not_tags: asked.list("not_tags"),
        not_tags_any: asked.list("not_tags_any"),
        sort: asked.all(&["sort_keys"]).iter().filter_map(|key| sort_key(key)).collect(),
        ascending: !asked.descending(|key| sort_key(key).is_some())?,
        marker,
        limit: asked.number("limit")?,
        ..StackQuery::default()
    };
    let ids = |keys| query::known(&asked.all(keys), |id| id.parse().ok());
    let states = query::states(
        asked.all(&["action", "stack_action"]),
        asked.all(&["status", "stack_status"]),
    );
    let (query, count) = match (ids(&["id"]), ids(&["owner_id", "parent"]), states) {
        (Some(ids), Some(parents), Some((actions, phases))) => {
            (StackQuery { ids, parents, actions, phases, ..query }, count)
        }
        // No stack can match.
        _ => (StackQuery { limit: Some(0), ..query }, false),
    };
    let all_projects = asked.flag("global_tenant", false)?;
    Ok(StackList { query, all_projects, show_hidden: asked.flag("show_hidden", false)?, count })
}

/// Heat ignores any other key, and its clients send some.
fn sort_key(key: &str) -> Option<StackKey> {
    match key {
        "stack_name" => Some(StackKey::Name),
        "stack_status" => Some(StackKey::Phase),
        "creation_time" => Some(StackKey::CreatedAt),
        "updated_time" => Some(StackKey::UpdatedAt),
        _ => None,
    }
}
