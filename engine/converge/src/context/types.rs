//! The world as a resource type sees it.

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::Value;
use settle_resources::{
    Context, Failure, Member, Outputs, Peer, Query, StackInfo, Standing, guest::Guests,
    openstack::Cloud,
};
use settle_schema::{Action, Key, Resource};

use super::{Current, StackContext, current, in_order};

#[async_trait]
impl Context for StackContext {
    fn stack(&self) -> &StackInfo {
        &self.info
    }

    async fn cloud(&self) -> Result<Arc<Cloud>, Failure> {
        self.committed().await;
        self.engine.cloud_of(&self.stack, self.patience).await
    }

    async fn source(&self) -> Result<settle_resources::Source, Failure> {
        Ok(self.blueprint().await?.source().clone())
    }

    fn guests(&self) -> &dyn Guests {
        &self.directory
    }

    async fn peers(&self, physical_id: &str) -> Result<Vec<Peer>, Failure> {
        Ok(self.peers_of(physical_id).await?)
    }

    async fn child(&self, id: &str) -> Result<(StackInfo, Outputs), Failure> {
        let child = self.nested(id).await?;
        let list = match &child.stack.outputs {
            Some(stored) => stored.clone(),
            None => child.outputs().await?,
        };
        let mut outputs = Outputs::default();
        for output in list {
            outputs.errors.extend(output.error.map(|error| (output.key.clone(), error)));
            outputs.values.insert(output.key, output.value);
        }
        Ok((child.info, outputs))
    }

    async fn roster(&self, stack: &str) -> Result<Vec<Member>, Failure> {
        let stack = self.nested(stack).await?.stack.id;
        let mut resources = self.read(&[Key::ResourcesOfStack(stack)]).await?.resources;
        resources.retain(|resource| resource.current && !resource.removed);
        resources.sort_by(|a, b| (a.created_at, &a.name).cmp(&(b.created_at, &b.name)));
        let member = |resource: Resource| Member {
            standing: match resource.state.action {
                _ if resource.state.failure().is_some() => Standing::Failed,
                Action::Init => Standing::Unbuilt,
                _ => Standing::Sound,
            },
            name: resource.name,
            physical_id: resource.object.physical_id,
        };
        Ok(resources.into_iter().map(member).collect())
    }

    async fn template(&self, child: &str) -> Result<Arc<str>, Failure> {
        let child = self.nested(child).await?;
        self.committed().await;
        Ok(self.engine.template_text(&child.stack, self.patience).await?)
    }

    async fn members(
        &self,
        child: &str,
        names: &[String],
        query: &Query,
    ) -> Result<Vec<Value>, Failure> {
        let child = self.nested(child).await?;
        let wanted: Vec<_> = names.iter().map(String::as_str).collect();
        let members: Current = current(child.resources_named(&wanted).await?).collect();
        if let Some(name) = names.iter().find(|name| !members.contains_key(*name)) {
            let message = format!("The Resource ({name}) could not be found in its nested stack.");
            return Err(Failure::new("EntityNotFound", message));
        }
        in_order(
            names.iter().map(|name| child.ask(members.get(name).map(Arc::as_ref), query)).collect(),
        )
        .await
    }
}
