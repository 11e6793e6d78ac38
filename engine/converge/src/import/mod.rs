//! Taking over a tree of stacks from Heat's database.
//!
//! The records are made from Heat's rows alone, and stored in one commit with no sync point. No
//! action runs, and the cloud is only read, for the attributes that a completed action would have stored.
//!
//! They have no marks, like those of format 1: what is secret is found by evaluating them again, until
//! an update stores that. Their ids follow from Heat's, so a repeat makes the same records.

mod events;
mod guests;
mod rehearsal;
mod resources;
mod snapshots;
mod software;
mod stacks;
mod state;

use std::sync::Arc;

use futures::{StreamExt, stream};
use settle_openstack::Cloud;
use settle_resources::Run;
use settle_schema::{
    Action, Digest, Event, EventQuery, Key, Map, Position, Resource, ResourceId, Stack, StackId,
    State, TraversalId, heat,
};

use crate::commit::Opening;
use crate::definition::{blocking, to_json};
use crate::engine::first_events;
use crate::{BoxResult, Engine, Error, Result, Retry, Site, StackContext, instance, physical_name};
use stacks::Conversion;

/// How many objects of one tree are read at once.
const READS: usize = 4;
const FIRST_REVISION: i64 = 1;

/// What Heat's configuration says.
#[derive(Clone, Debug, Default)]
pub struct HeatSettings {
    /// Its global environment.
    pub site: Site,
    /// `heat_waitcondition_server_url`.
    pub waitcondition_url: Option<String>,
    /// `allow_trusts_redelegation`.
    pub redelegates: bool,
}

/// What has become of a tree that could be imported.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Imported {
    /// It is stored now. These are what its operator should know of it.
    Now(Vec<String>),
    /// An earlier import has stored it.
    Earlier,
}

/// All that is stored of a tree.
#[derive(Default)]
struct Records {
    stacks: Vec<Stack>,
    resources: Vec<Resource>,
    /// Their positions are given under the lock.
    events: Vec<Event>,
    contents: std::collections::BTreeMap<Digest, Arc<str>>,
    remarks: Vec<String>,
    /// The attributes that Heat has cached.
    cached: std::collections::HashMap<ResourceId, Map>,
}

impl Engine {
    /// Whether an earlier import has stored this tree. It is an error if the tree cannot be stored here.
    pub fn has_imported<'a>(&'a self, tree: &'a heat::Tree) -> BoxResult<'a, bool> {
        Box::pin(async move {
            let (root, id) = root_of(tree)?;
            let state = self.state_in_heat(tree)?;
            match self.stack_by_id(id, Retry::Brief).await {
                Ok(found) if found.from_heat.as_ref().is_some_and(|it| it.state == state) => {
                    return Ok(true);
                }
                Ok(_) => {
                    let message = "Heat has changed it since it was imported, so the copy here is out of date";
                    return Err(Error::Precondition(message.into()));
                }
                Err(Error::NotFound(_)) => {}
                Err(error) => return Err(error),
            }
            let named = Retry::Brief.run(|| self.store().stack_named(&root.tenant, &root.name));
            match named.await?.filter(|it| it.parent.is_none()) {
                Some(other) => Err(Error::Exists(format!("stack {} has its name", other.id))),
                None => self.require_unadopted(tree, &root.tenant).await.map(|()| false),
            }
        })
    }

    /// Refuses a tree whose export has been adopted here. A delete of either would take the objects of both.
    async fn require_unadopted(&self, tree: &heat::Tree, project: &str) -> Result<()> {
        let digest = self.store().keyring().digest(project.as_bytes());
        let index = TraversalId(uuid::Uuid::from_bytes(std::array::from_fn(|at| digest.0[at])));
        let is_copy = |it: &Stack| it.is_adopted && it.from_heat.is_none();
        let is_managed = |it: &Resource| it.options.external_id.is_none();
        let adopted = self.by_physical_id(index, project, Some(is_copy), is_managed).await?;
        for own in &tree.resources {
            let same_id = own.nova_instance.iter().flat_map(|id| adopted.get(id)).flatten();
            let keys = Vec::from_iter(same_id.copied().map(Key::Resource));
            if keys.is_empty() {
                continue;
            }
            let others = Retry::Brief.run(|| self.store().read(&keys)).await?.resources;
            if let Some(other) = others.iter().find(|it| it.name == own.name) {
                let name = self.stack_by_id(other.root, Retry::Brief).await?.name;
                return Err(Error::Exists(format!(
                    "it has been adopted here as stack {name}; abandon it in Heat, or that stack here"
                )));
            }
        }
        Ok(())
    }

    /// A tree's state, if anything has happened to it since its import, which was its first commit.
    pub fn change_since_import<'a>(&'a self, root: &'a str) -> BoxResult<'a, Option<State>> {
        Box::pin(async move {
            let (root, after) = (state::id(root)?, Some(Position::before(FIRST_REVISION + 1)));
            let query = EventQuery { after, ..first_events(root, 1) };
            if Retry::Brief.run(|| self.store().events(&query)).await?.is_empty() {
                return Ok(None);
            }
            Ok(Some(self.stack_by_id(root, Retry::Brief).await?.state))
        })
    }

    /// Stores a tree of Heat's, whole or not at all.
    pub fn import<'a>(
        &'a self,
        tree: heat::Tree,
        settings: &'a Arc<HeatSettings>,
    ) -> BoxResult<'a, Imported> {
        Box::pin(async move {
            if self.has_imported(&tree).await? {
                return Ok(Imported::Earlier);
            }
            let (root, state) = (root_of(&tree)?.1, self.state_in_heat(&tree)?);
            let (engine, own) = (self.clone(), settings.clone());
            let convert = move || Ok((Conversion::run(&engine, &tree, &own, state)?, tree));
            let (mut records, tree) = blocking(convert).await?;
            let leftovers = guests::leftovers(&tree, &records.resources);
            let login = self.heat_credential(&tree, leftovers, settings.redelegates).await?;
            match &login.cloud {
                Ok(Some(cloud)) => self.read_attributes(&mut records, Some(cloud)).await?,
                Ok(None) => self.read_attributes(&mut records, None).await?,
                Err(why) => records.remarks.push(format!(
                    "Heat's login for it no longer works, so its next update or delete must bring one: {why}"
                )),
            }
            let contents = Vec::from_iter(std::mem::take(&mut records.contents));
            let commit = self.transact_from(Opening::New, root, Retry::Brief, |tree| {
                if tree.has_stack(root)? {
                    return Ok(());
                }
                tree.keep_credential(login.credential.as_ref());
                tree.add_contents(&contents);
                records.stacks.iter().for_each(|stack| tree.add_stack(stack.clone()));
                records.resources.iter().for_each(|resource| tree.put_resource(resource.clone()));
                for event in &records.events {
                    tree.add_event(Event { position: tree.position().next(), ..event.clone() });
                }
                Ok(())
            });
            commit.await?;
            Ok(Imported::Now(records.remarks))
        })
    }

    /// Changes whenever Heat has acted on the tree.
    fn state_in_heat(&self, tree: &heat::Tree) -> Result<Digest> {
        let stacks = tree.stacks.iter().map(|it| (&it.id, it.raw_template_id, it.updated_at));
        let resources = tree.resources.iter().map(|it| (it.id, &it.nova_instance));
        let snapshots = Vec::from_iter(tree.snapshots.iter().map(|it| &it.id));
        let state = (Vec::from_iter(stacks), Vec::from_iter(resources), snapshots);
        Ok(self.store().keyring().digest(to_json(&state)?.as_bytes()))
    }

    /// An object that cannot be read is left without attributes, which are then read when they are
    /// asked for.
    async fn read_attributes(
        &self,
        records: &mut Records,
        cloud: Option<&Arc<Cloud>>,
    ) -> Result<()> {
        let context = |stack: &Stack| {
            let mut context = StackContext::new(self, stack.clone().into(), Retry::Brief);
            context.login = cloud.cloned();
            (stack.id, context)
        };
        let contexts: std::collections::HashMap<_, _> =
            records.stacks.iter().map(context).collect();
        let mut reads = Vec::new();
        for resource in &mut records.resources {
            let (context, state) = (&contexts[&resource.stack], &resource.state);
            let never_worked = state.action == Action::Create && state.failure().is_some();
            if never_worked || !crate::plan::has_object(resource) {
                continue;
            }
            let kind = context.implementation(resource)?;
            let cached = records.cached.remove(&resource.id).unwrap_or_default();
            reads.push(async move {
                let physical_name = physical_name(&context.record().name, resource);
                let run = Run { instance: instance(resource), physical_name, ..Run::default() };
                match kind.read_attributes(context, &run).await {
                    Ok(attributes) => {
                        resource.attributes = attributes;
                        kind.extensions()
                            .adoption
                            .align_attributes(&mut resource.attributes, &cached);
                    }
                    Err(failure) if failure.transient => return Err(Error::from_cloud(failure)),
                    Err(failure) => {
                        let why = context.redact(failure.message);
                        return Ok(Some(format!("{} cannot be read: {why}", resource.name)));
                    }
                }
                Ok(None)
            });
        }
        for outcome in stream::iter(reads).buffered(READS).collect::<Vec<_>>().await {
            records.remarks.extend(outcome?);
        }
        Ok(())
    }
}

fn root_of(tree: &heat::Tree) -> Result<(&heat::Stack, StackId)> {
    let root = tree.stacks.first().ok_or_else(|| Error::Internal("a tree has no root".into()))?;
    Ok((root, state::id(&root.id)?))
}
