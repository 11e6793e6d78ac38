//! `OS::Heat::DeployedServer`: a machine that someone else made, as a target for deployments.

use async_trait::async_trait;
use serde_json::json;
use settle_template::{Map, Value, select};

use crate::guest::{Entry, Stored, server, text};
use crate::{Context, Failure, Instance, Property, ResourceType, Run, Schema, Step, shorten_name};

pub(super) struct DeployedServer(Schema);

impl DeployedServer {
    pub(super) fn new() -> Self {
        let about = "A machine that exists already, and whose agent polls for deployments.";
        let schema = Schema::new(server::DEPLOYED_SERVER, about)
            .properties([
                Property::string("name").about("What to call it.").updatable(),
                Property::map("metadata").about("Deprecated, and unused as in Heat.").updatable(),
                server::transport(),
                Property::map("deployment_swift_data").unsupported(),
            ])
            .attributes([("name", "Its name."), server::ATTRIBUTE]);
        Self(schema)
    }
}

#[async_trait]
impl ResourceType for DeployedServer {
    fn schema(&self) -> &Schema {
        &self.0
    }

    fn acts_outside(&self) -> bool {
        false
    }

    async fn create(&self, cx: &dyn Context, run: &mut Run) -> Result<Step, Failure> {
        // It is of no use if no guest can be told where to poll.
        server::settings(cx, &run.instance, &[]).await?;
        run.instance.physical_id = Some(run.instance.id.clone());
        Ok(Step::Done)
    }

    async fn update(&self, _cx: &dyn Context, _run: &mut Run) -> Result<Step, Failure> {
        Ok(Step::Done)
    }

    async fn delete(&self, _cx: &dyn Context, _run: &mut Run) -> Result<Step, Failure> {
        Ok(Step::Done)
    }

    fn entries(&self, stored: Stored<'_>) -> Vec<Entry> {
        server::entries(stored)
    }

    async fn metadata(&self, cx: &dyn Context, instance: &Instance) -> Result<Map, Failure> {
        server::metadata(cx, instance, &[]).await
    }

    async fn read_attributes(&self, _cx: &dyn Context, run: &Run) -> Result<Map, Failure> {
        let name = match text(&run.instance, "name") {
            "" => shorten_name(&run.physical_name, 53),
            name => name.to_owned(),
        };
        Ok(Map::from_iter([("name".to_owned(), name.into())]))
    }

    async fn attribute(
        &self,
        cx: &dyn Context,
        instance: &Instance,
        path: &[Value],
    ) -> Result<Value, Failure> {
        let settings = server::settings(cx, instance, &[]).await?;
        let all = json!({ "name": instance.attributes.get("name"), "os_collect_config": settings });
        Ok(select(&all, path))
    }
}
