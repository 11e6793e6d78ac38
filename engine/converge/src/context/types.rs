//! The world as a resource type sees it.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use async_trait::async_trait;
use serde_json::Value;
use settle_resources::guest::Guests;
use settle_resources::{
    Blueprint, Connection, Context, Failure, Instance, Member, MemberState, Outputs, Peer, Query,
    StackInfo, keeping_former,
};
use settle_schema::{Action, Key, Resource, Stack, StackId};

use super::{Current, StackContext, in_order, in_service};
use crate::memory::uncharged;
use crate::plan::has_object;
use crate::{Error, Result};

#[async_trait]
impl Context for StackContext {
    fn stack(&self) -> &StackInfo {
        &self.info
    }

    async fn cloud(&self) -> Result<Arc<dyn Connection>, Failure> {
        self.has_looked_outside.store(true, Relaxed);
        self.committed().await;
        Ok(match &self.login {
            Some(cloud) => cloud.clone(),
            None => self.engine.cloud_of(&self.stack, self.retry).await?,
        })
    }

    async fn source(&self) -> Result<settle_resources::Source, Failure> {
        match &self.preview_source {
            Some(source) => Ok(source.clone()),
            None => Ok(self.blueprint().await?.source().clone()),
        }
    }

    fn guests(&self) -> &dyn Guests {
        self.has_looked_outside.store(true, Relaxed);
        &self.directory
    }

    async fn peers(&self, physical_id: &str) -> Result<Vec<Peer>, Failure> {
        // A step may ask while it has its turn at a busy parent.
        Ok(uncharged(self.peers_of(physical_id)).await?)
    }

    async fn staying_peers(&self, physical_id: &str) -> Result<Vec<Peer>, Failure> {
        let all = uncharged(self.called_in(physical_id, None)).await?.into_iter().map(|it| it.1);
        Ok(all.filter(|it| it.instance.physical_id.as_deref() == Some(physical_id)).collect())
    }

    async fn called(&self, name: &str) -> Result<Vec<Peer>, Failure> {
        let all = uncharged(self.called_in(name, Some(self.stack.root))).await?;
        Ok(all.into_iter().map(|it| it.1).collect())
    }

    async fn links(&self, ends: [&str; 2]) -> Result<Vec<Peer>, Failure> {
        Ok(uncharged(self.links_between(ends)).await?)
    }

    async fn count_going(&self) -> Result<usize, Failure> {
        Ok(uncharged(self.going_of_plugins()).await?)
    }

    fn provider(&self, implementation: &str) -> Option<Arc<dyn settle_resources::Provider>> {
        self.engine.catalog().get(implementation).cloned()
    }

    async fn look_alikes(&self, kind: &str, own: &Instance) -> Result<Vec<Peer>, Failure> {
        Ok(uncharged(self.look_alikes_of(kind, own)).await?)
    }

    async fn is_remade(&self, name: &str) -> Result<bool, Failure> {
        Ok(uncharged(self.is_remade_under(name)).await?)
    }

    async fn namesakes(&self, own: &Instance) -> Result<Vec<Peer>, Failure> {
        Ok(uncharged(self.namesakes_of(own)).await?)
    }

    async fn hold_stack(&self, id: &str) -> Result<(), Failure> {
        Ok(uncharged(self.hold(id)).await?)
    }

    async fn child(&self, id: &str) -> Result<(StackInfo, Outputs), Failure> {
        let child = self.nested(id).await?;
        let list = match &child.stack.outputs {
            Some(stored) => stored.clone(),
            None => child.outputs().await?,
        };
        let mut outputs = Outputs::default();
        for output in list {
            self.has_looked_outside.fetch_or(output.is_live, Relaxed);
            outputs.errors.extend(output.error.map(|error| (output.key.clone(), error)));
            outputs.values.insert(output.key, output.value);
        }
        Ok((child.info, outputs))
    }

    async fn list_resources(&self, stack: &str) -> Result<Vec<Member>, Failure> {
        let stack = self.nested(stack).await?.stack;
        if !self.shares_lists || stack.state.is_in_progress() {
            return Ok(self.members_of(&stack).await?);
        }
        let list = async { self.members_of(&stack).await.map(Arc::new) };
        let read = uncharged(self.engine.in_loading_turn(&stack, list));
        let shared = self.engine.compiled().members.try_get_with(stack.traversal.id, read).await;
        Ok(Vec::clone(&*shared.map_err(Error::from)?))
    }

    async fn outdated(&self, group: &str, child: &str) -> Result<HashSet<String>, Failure> {
        Ok(self.outdated_in(&*self.blueprint().await?, group, child).await?)
    }

    async fn template(&self, child: &str) -> Result<Arc<str>, Failure> {
        let child = self.nested(child).await?;
        self.committed().await;
        let text = |digest| self.engine.text_of(child.stack.root, digest, self.retry);
        let latest = text(child.stack.definition.template).await?;
        let Some(previous) = &child.stack.previous else { return Ok(latest) };
        let members = self.read(&[Key::ResourcesOfStack(child.stack.id)]).await?.resources;
        let waiting = members.iter().filter(|it| it.awaits_batch);
        let waiting: HashSet<_> = waiting.map(|it| it.name.as_str()).collect();
        if waiting.is_empty() {
            return Ok(latest);
        }
        let former = text(previous.template).await?;
        Ok(keeping_former(&latest, &former, |name| waiting.contains(name)).into())
    }

    async fn members(
        &self,
        child: &str,
        names: &[String],
        query: &Query,
    ) -> Result<Vec<Value>, Failure> {
        let child = self.nested(child).await?;
        let wanted: Vec<_> = names.iter().map(String::as_str).collect();
        let members: Current = in_service(child.resources_named(&wanted).await?);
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

impl StackContext {
    async fn members_of(&self, stack: &Stack) -> Result<Vec<Member>> {
        let mut resources = self.read(&[Key::ResourcesOfStack(stack.id)]).await?.resources;
        let replaced = resources.iter().filter(|resource| !resource.current);
        let replaced: HashSet<_> = replaced.map(|resource| resource.name.clone()).collect();
        // After an operation that has completed, old resources wait only for those who use them.
        let has_completed = stack.previous.is_none();
        let is_to_come = |it: &Resource| it.awaits_batch && it.state.action == Action::Init;
        resources
            .retain(|it| it.current && !it.removed && !is_to_come(it) && !it.name.contains('/'));
        resources.sort_by(|a, b| (a.created_at, &a.name).cmp(&(b.created_at, &b.name)));
        let member = |resource: Resource| Member {
            state: member_state(&resource, replaced.contains(&resource.name)),
            settled: !resource.state.is_in_progress()
                && (has_completed || !replaced.contains(&resource.name)),
            name: resource.name,
            physical_id: resource.object.physical_id,
        };
        Ok(resources.into_iter().map(member).collect())
    }
    /// [`Context::outdated`], if this stack converged on `outer`.
    pub(crate) async fn outdated_in(
        &self,
        outer: &Blueprint,
        group: &str,
        child: &str,
    ) -> Result<HashSet<String>> {
        self.committed().await;
        let child = self.nested(child).await?.stack.id;
        let mut members = self.read(&[Key::ResourcesOfStack(child)]).await?.resources;
        members.retain(|member| member.current && !member.removed && has_object(member));
        members.retain(|member| !member.name.contains('/'));
        let stack_of = |member: &Resource| -> Option<StackId> {
            self.implementation(member).ok().filter(|kind| kind.descriptor().holds_stack())?;
            member.object.physical_id.as_deref()?.parse().ok()
        };
        let keys = Vec::from_iter(members.iter().filter_map(stack_of).map(Key::Stack));
        let stacks = self.read(&keys).await?.stacks.into_iter();
        let mut stacks: HashMap<_, _> = stacks.map(|stack| (stack.id, stack)).collect();
        let with_stack = |member| {
            let stack = stack_of(&member).and_then(|id| stacks.remove(&id));
            (member, stack)
        };
        let members = members.into_iter().map(with_stack).collect();
        self.engine.outdated(outer, group, members, self.retry).await
    }
}

/// If a member `replaces` a resource that is still there, that one runs on when its create fails.
fn member_state(member: &Resource, replaces: bool) -> MemberState {
    match member.state.action {
        Action::Init => MemberState::Unbuilt,
        _ if member.state.failure().is_none() => MemberState::Healthy,
        _ if member.is_marked_unhealthy() => MemberState::Marked,
        Action::Create if !replaces => MemberState::Failed,
        _ if replaces || has_object(member) => MemberState::Impaired,
        _ => MemberState::Failed,
    }
}
