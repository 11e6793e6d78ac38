//! `OS::Heat::SoftwareDeploymentGroup` and `StructuredDeploymentGroup`: one deployment for each of
//! several servers, named by its key among them.

use async_trait::async_trait;
use serde_json::json;
use settle_template::{Map, Partial, Value, python, select};

use super::deployment::{self, NAMES};
use crate::descriptor::Passes;
use crate::heat::group::{self, BatchPolicy, MemberReader};
use crate::{
    Backing, Context, Descriptor, Fields, Instance, Property, Provider, Query, Result, Run,
    SecretFlow, Step,
};

const ATTRIBUTES: [(&str, &str); 3] = [
    ("deploy_stdouts", "What each script printed, by the keys of servers."),
    ("deploy_stderrs", "What each printed as errors."),
    ("deploy_status_codes", "The exit code of each."),
];

pub(super) struct DeploymentGroup {
    descriptor: Descriptor,
    member: &'static str,
}

impl DeploymentGroup {
    pub(super) fn new(structured: bool) -> Self {
        let (name, about) = match structured {
            false => ("OS::Heat::SoftwareDeploymentGroup", "Runs a config on several servers."),
            true => {
                ("OS::Heat::StructuredDeploymentGroup", "Runs structured data on several servers.")
            }
        };
        let servers = Property::map("servers")
            .about("The id of each server, under a name for its deployment.")
            .required()
            .updatable();
        let descriptor = Descriptor::new(name, about)
            .properties([servers])
            .properties(deployment::properties(structured))
            .attributes(ATTRIBUTES)
            .backing(Backing::Stack)
            .any_attribute()
            .secrets(SecretFlow::passes(Passes::ToDeployments))
            .update_policy([
                Property::map_of("batch_create", BatchPolicy::batch_keys()),
                Property::map_of("rolling_update", BatchPolicy::batch_keys()),
            ]);
        let aliases = vec![name.replace("Group", "s")];
        Self {
            descriptor: Descriptor { aliases, ..descriptor },
            member: NAMES[usize::from(structured)],
        }
    }

    async fn step(&self, cx: &dyn Context, run: &mut Run, policy: &str) -> Result<Step> {
        group::require_known(run, run.instance.properties.get("servers"))?;
        let mut shared = Map::clone(&run.instance.properties);
        let servers = shared.shift_remove("servers").unwrap_or_default();
        let member = |(name, server): (&String, &Value)| {
            let mut definition = json!({ "type": self.member, "properties": shared });
            definition["properties"]["server"] = server.clone();
            (name.clone(), definition)
        };
        let goal = || servers.as_object().into_iter().flatten().map(member).collect();
        let batching = BatchPolicy::of(run.instance.update_policy.get(policy));
        group::converge(cx, run, goal, batching).await
    }
}

#[async_trait]
impl Provider for DeploymentGroup {
    fn descriptor(&self) -> &Descriptor {
        &self.descriptor
    }

    fn validate(&self, properties: &Partial) -> Result<()> {
        let count =
            properties.field("servers").known().and_then(Value::as_object).map_or(0, Map::len);
        let names =
            self.descriptor.properties.iter().map(Property::name).filter(|it| *it != "servers");
        let shared = names.filter_map(|name| Some((name, properties.field(name).known()?.clone())));
        group::check_size(count as u64, &shared.collect())
    }

    async fn create(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        self.step(cx, run, "batch_create").await
    }

    async fn update(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        self.step(cx, run, "rolling_update").await
    }

    async fn attribute(
        &self,
        cx: &dyn Context,
        instance: &Instance,
        path: &[Value],
    ) -> Result<Value> {
        let Some(child) = &instance.physical_id else { return Ok(Value::Null) };
        let servers = instance.property("servers").entries();
        let members =
            MemberReader { cx, child, names: servers.map(|(name, _)| name.clone()).collect() };
        let read = async |name: &str| {
            let plural = ATTRIBUTES.iter().any(|(own, _)| *own == name);
            let name = if plural { &name[..name.len() - 1] } else { name };
            members.map(Query::Attribute(vec![name.into()])).await
        };
        if let Some((name, rest)) = path.split_first() {
            return Ok(select(&read(&python::to_text(name)).await?, rest));
        }
        let mut all = Map::new();
        for (name, _) in ATTRIBUTES {
            all.insert(name.to_owned(), read(name).await?);
        }
        Ok(all.into())
    }
}
