//! The routes that list stacks.

use axum::http::StatusCode;
use serde_json::{Value, json};
use settle_converge::Error;
use settle_schema::{StackKey, StackQuery};

use super::{
    call::Call,
    fault::Fault,
    filter,
    reply::{self, Answer, List},
    stacks, view,
};

pub(super) async fn list(mut call: Call) -> Answer {
    let with_count = call.query.flag("with_count", false)?;
    let query = query(&call).await?;
    let stacks = match &query {
        Some(query) => call.engine.stacks(query).await?,
        None => Vec::new(),
    };
    let summary = |stack| {
        let mut view = view::stack::summary(&call.links, stack);
        if call.caller.is_admin() {
            view["project"] = json!(stack.project);
        }
        view
    };
    let mut body = json!({ "stacks": stacks.iter().map(summary).collect::<Value>() });
    if let Some(last) = stacks.last()
        && call.query.number("limit")? == Some(stacks.len())
    {
        call.query.set("marker", last.id.to_string());
        let next = call.query.append_to(call.links.stacks(call.caller.project()));
        body["links"] = json!([view::link("next", &next)]);
    }
    if with_count {
        body["count"] = match &query {
            Some(query) => call.engine.count_stacks(query).await?.into(),
            None => 0.into(),
        };
    }
    reply::ok(body)
}

pub(super) async fn in_detail(call: Call) -> Answer {
    let mut views = List::default();
    if let Some(query) = query(&call).await? {
        for stack in call.engine.stacks(&query).await? {
            views.extend([stacks::in_detail(&call, &stack, false).await?]);
        }
    }
    views.under("stacks")
}

/// What the query string asks for, unless no stack can meet it.
async fn query(call: &Call) -> Result<Option<StackQuery>, Fault> {
    let asked = &call.query;
    let unsupported =
        ["stack_status_reason", "disable_rollback", "timeout_mins", "stack_user_project_id"];
    if let Some(key) = unsupported.into_iter().find(|key| asked.one(key).is_some()) {
        return Err(Fault::not_supported(&format!("Filtering by {key}")));
    }
    let everywhere = asked.flag("global_tenant", false)?;
    if everywhere && !call.caller.is_admin() {
        let message = "Listing the stacks of all projects needs the admin role.";
        return Err(Fault::new(StatusCode::FORBIDDEN, "Forbidden", message));
    }
    let own = call.caller.project();
    let project = match asked.all(&["tenant"]).as_slice() {
        [] => (!everywhere).then(|| own.to_owned()),
        [project] if project == own || call.caller.is_admin() => Some(project.clone()),
        [_] => return Ok(None),
        _ => return Err(Fault::not_supported("Filtering by several tenants")),
    };
    let mut not_tags_any = asked.list("not_tags_any");
    if !asked.flag("show_hidden", false)? {
        not_tags_any.extend_from_slice(&call.settings.hidden_tags);
    }
    let marker = match asked.one("marker") {
        // Found as the caller finds any stack, or its place would tell of a stranger's.
        Some(marker) => match call.find(marker).await {
            // As in Heat, the list starts over.
            Err(Error::NotFound(_)) => None,
            found => Some(found?.id),
        },
        None => None,
    };
    let query = StackQuery {
        project,
        nested: asked.flag("show_nested", false)?,
        deleted: asked.flag("show_deleted", false)?,
        names: asked.all(&["name", "stack_name"]),
        owners: asked.all(&["username", "stack_owner"]),
        tags: asked.list("tags"),
        tags_any: asked.list("tags_any"),
        not_tags: asked.list("not_tags"),
        not_tags_any,
        sort: asked.all(&["sort_keys"]).iter().filter_map(|key| sort_key(key)).collect(),
        ascending: !asked.descending()?,
        marker,
        limit: asked.number("limit")?,
        ..StackQuery::default()
    };
    let ids = |keys| filter::known(&asked.all(keys), |id| id.parse().ok());
    let states = filter::states(
        asked.all(&["action", "stack_action"]),
        asked.all(&["status", "stack_status"]),
    );
    Ok(match (ids(&["id"]), ids(&["owner_id", "parent"]), states) {
        (Some(ids), Some(parents), Some((actions, phases))) => {
            Some(StackQuery { ids, parents, actions, phases, ..query })
        }
        _ => None,
    })
}

/// Heat passes over any other key, and its clients send some.
fn sort_key(key: &str) -> Option<StackKey> {
    match key {
        "stack_name" => Some(StackKey::Name),
        "stack_status" => Some(StackKey::Phase),
        "creation_time" => Some(StackKey::CreatedAt),
        "updated_time" => Some(StackKey::UpdatedAt),
        _ => None,
    }
}
