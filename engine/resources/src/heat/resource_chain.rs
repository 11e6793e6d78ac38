//! `OS::Heat::ResourceChain`: one resource of each listed type, all with the same properties.

use async_trait::async_trait;
use indexmap::IndexMap;
use serde_json::json;
use settle_template::{Partial, Value};

use super::group::{self, MemberReader};
use crate::descriptor::{Passes, is_empty};
use crate::{
    Backing, Context, Descriptor, Extensions, Fields, Instance, Members, Nesting, Property,
    Provider, Query, Result, Run, Sample, SecretFlow, Step,
};

pub(super) struct ResourceChain(Descriptor);

impl ResourceChain {
    pub(super) fn new() -> Self {
        let about = "Resources of several types that share their properties, made in order.";
        let descriptor = Descriptor::new("OS::Heat::ResourceChain", about)
            .backing(Backing::Stack)
            .any_attribute()
            .secrets(SecretFlow::passes(Passes::AsMemberProperties("resource_properties")))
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
        Self(descriptor)
    }
}

#[async_trait]
impl Provider for ResourceChain {
    fn descriptor(&self) -> &Descriptor {
        &self.0
    }

    fn extensions(&self) -> Extensions<'_> {
        Extensions { nesting: self, ..Extensions::NONE }
    }

    fn validate(&self, properties: &Partial) -> Result<()> {
        let shared = properties.field("resource_properties").value();
        group::check_size(properties.field("resources").list().len() as u64, shared)
    }

    async fn create(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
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
        let types = properties.field("resources").list();
        group::converge(cx, run, || types.iter().enumerate().map(member).collect(), None).await
    }

    async fn update(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        self.create(cx, run).await
    }

    async fn attribute(
        &self,
        cx: &dyn Context,
        instance: &Instance,
        path: &[Value],
    ) -> Result<Value> {
        let Some(child) = &instance.physical_id else { return Ok(Value::Null) };
        let count = instance.property("resources").list().len();
        if path.is_empty() {
            let members =
                MemberReader { cx, child, names: (0..count).map(|at| at.to_string()).collect() };
            return Ok(json!({ "refs": members.list(Query::Reference).await? }));
        }
        MemberReader::attribute(cx, child, 0..count as u64, path).await
    }
}

impl Nesting for ResourceChain {
    /// The first member of each type.
    fn members(&self, properties: &Partial) -> Option<Members> {
        let shared = properties.field("resource_properties").partial().unwrap_or(json!({}).into());
        let mut samples = IndexMap::new();
        for (at, type_name) in properties.field("resources").list().iter().enumerate() {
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

    fn member_attribute<'a>(&self, name: &'a str) -> Option<&'a str> {
        group::member_attribute(&self.0, name)
    }
}
