//! `OS::Heat::DeployedServer`: a machine that someone else made, as a target for deployments.

use async_trait::async_trait;
use serde_json::json;
use settle_template::{Map, Value, select};

use crate::guest::{published, server};
use crate::provider::guests::{Entry, Stored};
use crate::{
    Context, Descriptor, Extensions, GuestAccess, Instance, Property, Provider, Result, Run,
    SecretFlow, Step, shorten_name,
};

pub(super) struct DeployedServer(Descriptor);

impl DeployedServer {
    pub(super) fn new() -> Self {
        let about = "A machine that exists already, and whose agent polls for deployments.";
        let descriptor = Descriptor::new(server::DEPLOYED_SERVER, about)
            .properties([
                Property::string("name").about("What to call it.").updatable(),
                Property::map("metadata").about("Deprecated, and unused as in Heat.").updatable(),
                server::transport(),
                published::property(),
            ])
            .attributes([("name", "Its name."), server::ATTRIBUTE])
            .secrets(SecretFlow::makes(server::SECRETS));
        Self(descriptor)
    }
}

#[async_trait]
impl Provider for DeployedServer {
    fn descriptor(&self) -> &Descriptor {
        &self.0
    }

    fn extensions(&self) -> Extensions<'_> {
        Extensions { guest: self, ..Extensions::NONE }
    }

    async fn create(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        // It is of no use if no guest can be told where to poll.
        server::settings(cx, &run.instance, &[]).await?;
        run.instance.physical_id = Some(run.instance.id.clone());
        self.update(cx, run).await
    }

    async fn update(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        published::write(cx, run, &[]).await.map(|()| Step::Done)
    }

    async fn delete(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        published::remove(cx, run).await.map(|()| Step::Done)
    }

    async fn read_attributes(&self, _cx: &dyn Context, run: &Run) -> Result<Map> {
        let name = match run.property("name").str() {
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
    ) -> Result<Value> {
        let settings = server::settings(cx, instance, &[]).await?;
        let all = json!({ "name": instance.attributes.get("name"), "os_collect_config": settings });
        Ok(select(&all, path))
    }
}

#[async_trait]
impl GuestAccess for DeployedServer {
    fn entries(&self, stored: Stored<'_>) -> Vec<Entry> {
        server::entries(stored)
    }

    async fn metadata(&self, cx: &dyn Context, instance: &Instance) -> Result<Map> {
        server::metadata(cx, instance, &[]).await
    }
}
