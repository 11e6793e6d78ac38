//! `OS::Heat::ResourceChain`: one resource of each listed type, all with the same properties.

use async_trait::async_trait;
use indexmap::IndexMap;
use serde_json::json;
use settle_template::{Map, Partial, Template, Value};

use super::group::{self, Readings};
use super::{known, nested, part};
use crate::lifecycle::{
    Before, Change, Context, Failure, Instance, Members, Query, ResourceType, Run, Sample, Step,
};
use crate::schema::{Property, Schema, is_empty};

pub(super) struct ResourceChain(Schema);

impl ResourceChain {
    pub(super) fn new() -> Self {
        let about = "Resources of several types that share their properties, made in order.";
        let schema = Schema::new("OS::Heat::ResourceChain", about)
            .properties([
                Property::list_of("resources", Property::string(""))
                    .about("The type of each member. Members are named by their place in it.")
                    .required()
                    .updatable(),
                Property::boolean("concurrent")
                    .about("Whether members are made at once, instead of each after the last.")
                    .default(false),
                Property::map("resource_properties").about("The properties of every member."),
            ])
            .attributes([
                ("refs", "What get_resource gives for each member, in order."),
                ("attributes", "The attribute named next in the path, by member name."),
            ]);
        Self(schema)
    }
}

#[async_trait]
impl ResourceType for ResourceChain {
    fn schema(&self) -> &Schema {
        &self.0
    }

    fn acts_outside(&self) -> bool {
        false
    }

    fn holds_stack(&self) -> bool {
        true
    }

    fn validate(&self, properties: &Partial) -> Result<(), Failure> {
        let shared = known(properties, "resource_properties").unwrap_or(&Value::Null);
        group::check_size(types(known(properties, "resources")).len() as u64, shared)
    }

    /// The first member of each type.
    fn members(&self, properties: &Partial) -> Option<Members> {
        let shared = part(properties, "resource_properties").unwrap_or(json!({}).into());
        let mut samples = IndexMap::new();
        for (at, type_name) in types(known(properties, "resources")).iter().enumerate() {
            let type_name = type_name.as_str()?;
            let first = || Sample {
                name: at.to_string(),
                type_name: type_name.to_owned(),
                properties: shared.clone(),
                stands_for: 0,
            };
            samples.entry(type_name).or_insert_with(first).stands_for += 1;
        }
        (!samples.is_empty()).then(|| Members {
            type_path: &["resources"],
            properties_path: &["resource_properties"],
            samples: samples.into_values().collect(),
        })
    }

    fn has_attribute(&self, _name: &str, _nested: Option<&Template>) -> bool {
        true
    }

    fn member_attribute<'a>(&self, name: &'a str) -> Option<&'a str> {
        group::member_attribute(&self.0, name)
    }

    fn change(&self, before: Before<'_>, properties: &Map) -> Result<Change, Failure> {
        group::change(&self.0, before, properties)
    }

    async fn create(&self, cx: &dyn Context, run: &mut Run) -> Result<Step, Failure> {
        group::require_properties(run, &["resources"])?;
        group::require_known(run, run.instance.properties.get("resource_properties"))?;
        let properties = run.instance.properties.clone();
        let shared = properties.get("resource_properties").filter(|it| !is_empty(it));
        let in_order = properties.get("concurrent").is_none_or(|it| it != true);
        let member = |(at, type_name): (usize, &Value)| {
            let mut definition = json!({ "type": type_name });
            if let Some(shared) = shared {
                definition["properties"] = shared.clone();
            }
            if in_order && at > 0 {
                definition["depends_on"] = json!([(at - 1).to_string()]);
            }
            (at.to_string(), definition)
        };
        let types = types(properties.get("resources"));
        group::converge(cx, run, || types.iter().enumerate().map(member).collect(), None).await
    }

    async fn update(&self, cx: &dyn Context, run: &mut Run) -> Result<Step, Failure> {
        self.create(cx, run).await
    }

    async fn delete(&self, _cx: &dyn Context, run: &mut Run) -> Result<Step, Failure> {
        Ok(nested::delete(run))
    }

    async fn attribute(
        &self,
        cx: &dyn Context,
        instance: &Instance,
        path: &[Value],
    ) -> Result<Value, Failure> {
        let Some(child) = &instance.physical_id else { return Ok(Value::Null) };
        let count = types(instance.properties.get("resources")).len();
        let members = Readings { cx, child, names: (0..count).map(|at| at.to_string()).collect() };
        if path.is_empty() {
            return Ok(json!({ "refs": members.list(Query::Reference).await? }));
        }
        members.attribute(path).await
    }
}

fn types(resources: Option<&Value>) -> &[Value] {
    resources.and_then(Value::as_array).map_or(&[], Vec::as_slice)
}
