//! The calls on a stack in another region.

use serde_json::{Value, json};
use settle_resources::{Fields, Instance, Result};
use settle_template::Map;

use crate::client::{Call, Cloud, HEAT, Service};

/// The key, in the resource's data, of the stack's name. A stored name.
pub(super) const NAME: &str = "stack_name";

pub(super) fn region(properties: &Map) -> Option<&str> {
    properties.field("context").value().field("region_name").text()
}

/// The region's live stacks with this `name` or `id`.
pub(super) async fn having(
    cloud: &Cloud,
    properties: &Map,
    filter: &'static str,
    text: &str,
) -> Result<Vec<Value>> {
    let call = cloud.get(HEAT, &["stacks"]).region(region(properties));
    let call = call.query(filter, text).query("show_hidden", "true");
    let mut stacks = call.list("stacks").await?;
    stacks.retain(|stack| stack[if filter == "name" { NAME } else { filter }] == text);
    Ok(stacks)
}

/// A stack that exists, as it was just now.
pub(super) struct Stack<'a> {
    cloud: &'a Cloud,
    region: Option<String>,
    /// Without the name too, the API answers with a redirect.
    path: [String; 3],
    pub(super) shown: Value,
}

impl<'a> Stack<'a> {
    /// `None` if it is gone.
    pub(super) async fn of(cloud: &'a Cloud, instance: &Instance) -> Result<Option<Self>> {
        let Some(id) = instance.physical_id.clone() else { return Ok(None) };
        let name = match instance.data.get(NAME) {
            Some(name) => name.clone(),
            None => {
                let found = having(cloud, &instance.properties, "id", &id).await?.pop();
                found.unwrap_or_default()[NAME].clone()
            }
        };
        let Value::String(name) = name else { return Ok(None) };
        let region = region(&instance.properties).map(str::to_owned);
        let mut stack =
            Self { cloud, region, path: ["stacks".into(), name, id], shown: Value::Null };
        let Some(shown) = stack.call(Cloud::get, &[]).object_if_present("stack").await? else {
            return Ok(None);
        };
        stack.shown = shown.fields;
        Ok(Some(stack).filter(|stack| stack.status() != "DELETE_COMPLETE"))
    }

    pub(super) fn call(
        &self,
        method: fn(&'a Cloud, &'static Service, &[&str]) -> Call<'a>,
        rest: &[&str],
    ) -> Call<'a> {
        let path = Vec::from_iter(self.path.iter().map(String::as_str).chain(rest.iter().copied()));
        method(self.cloud, HEAT, &path).region(self.region.as_deref())
    }

    pub(super) fn status(&self) -> &str {
        self.shown.field("stack_status").str()
    }

    pub(super) fn is_going(&self) -> bool {
        self.status() == "DELETE_IN_PROGRESS"
    }

    pub(super) fn reason(&self) -> &str {
        self.shown.field("stack_status_reason").str()
    }

    pub(super) fn attributes(&self) -> Map {
        let output =
            |it: &Value| Some((it["output_key"].as_str()?.to_owned(), it["output_value"].clone()));
        let outputs: Map = self.shown.field("outputs").list().iter().filter_map(output).collect();
        Map::from_iter([
            ("outputs".to_owned(), outputs.into()),
            (NAME.to_owned(), json!(self.path[1])),
        ])
    }
}
