//! What the other region says that an update would destroy there.

use serde_json::Value;
use settle_resources::{Context, Fields, Finding, Result};
use settle_template::Map;

use super::request;
use super::stack::Stack;
use crate::client::Cloud;

/// The types that an update in place can erase. Heat's preview does not say whether it would.
const ERASABLE: [&str; 3] = ["OS::Nova::Server", "OS::Cinder::Volume", "OS::Heat::Stack"];

const MAX_NAMED: usize = 10;

pub(super) async fn finding(
    cx: &dyn Context,
    stack: &Stack<'_>,
    name: &str,
    wanted: &Map,
) -> Result<Finding> {
    let doubt = |why: &str| Finding::Erased(format!("it may destroy what its stack holds: {why}"));
    if wanted.keys().any(|key| wanted.field(key).has_unknown()) {
        return Ok(doubt("its properties are not known yet"));
    }
    let body = request::definition(&cx.source().await?, name, wanted)?;
    let call = stack.call(Cloud::put, &["preview"]).query("show_nested", "true");
    let preview = match call.body(body).json().await {
        Ok(preview) => preview,
        Err(failure) if failure.transient => return Err(failure),
        Err(_) => Value::Null,
    };
    let changes = &preview["resource_changes"];
    if !changes.is_object() {
        return Ok(doubt("its region gives no preview"));
    }
    let mut losses = Vec::new();
    for (key, verb) in [("deleted", "deletes"), ("replaced", "replaces"), ("updated", "may erase")]
    {
        let destroyed = changes.field(key).list().iter().filter(|resource| {
            key != "updated" || ERASABLE.iter().any(|kind| resource["resource_type"] == *kind)
        });
        let names = destroyed.filter_map(|resource| resource["resource_name"].as_str());
        losses.extend(names.map(|name| format!("{verb} {name}")));
    }
    if losses.len() > MAX_NAMED {
        let more = losses.split_off(MAX_NAMED).len();
        losses.push(format!("destroys {more} more"));
    }
    Ok(match losses.is_empty() {
        true => Finding::Usable,
        false => Finding::Erased(format!("its region {}", losses.join(", "))),
    })
}
