//! All that Heat has of one root stack and of the stacks within it.

use std::collections::{BTreeSet, HashMap};

use futures::future::BoxFuture;
use serde_json::Value;

use super::rows::{
    Config, Datum, Deployment, Event, Files, Login, Properties, RawTemplate, Resource, Snapshot,
    SnapshotAction, SnapshotPart, Stack, Tag, Template,
};
use super::{Database, WITH_RESOURCE_SNAPSHOTS, WITH_SNAPSHOT_ACTIONS};
use crate::error::{Error, Result};

/// A root stack, and all that is within it. Nothing in it is encrypted.
#[derive(Default)]
pub struct Tree {
    /// The stacks that are not deleted, the root first.
    pub stacks: Vec<Stack>,
    /// Their resources, oldest first. Each has its properties in `properties_data`.
    pub resources: Vec<Resource>,
    /// The templates that those name, by id.
    pub templates: HashMap<i64, Template>,
    /// Their events, oldest first.
    pub events: Vec<Event>,
    /// The root's snapshots, oldest first.
    pub snapshots: Vec<Snapshot>,
    /// The configs that its resources and deployments name, by id.
    pub configs: HashMap<String, Config>,
    /// The deployments that its resources name, by id.
    pub deployments: HashMap<String, Deployment>,
    /// What Heat acts with for it.
    pub login: Option<Login>,
}

fn distinct<T: Ord>(ids: impl Iterator<Item = T>) -> Vec<T> {
    Vec::from_iter(BTreeSet::from_iter(ids))
}

impl Database {
    /// The tree with this root.
    pub fn tree<'a>(&'a mut self, root: &'a str) -> BoxFuture<'a, Result<Tree>> {
        Box::pin(async move {
            self.reader.begin().await?;
            let tree = self.read_tree(root).await;
            self.reader.end().await?;
            tree
        })
    }

    async fn read_tree(&mut self, root: &str) -> Result<Tree> {
        let stacks = self.stacks(root).await?;
        let Some(top) = stacks.first() else {
            return Err(Error::Heat("Heat has deleted it".into()));
        };
        let ids = Vec::from_iter(stacks.iter().map(|it| it.id.clone()));
        let resources = self.resources(&ids).await?;
        let used = stacks.iter().map(|it| it.raw_template_id).chain(top.prev_raw_template_id);
        let used = distinct(used.chain(resources.iter().filter_map(|it| it.current_template_id)));
        let templates = self.templates(&used).await?;

        let mut events: Vec<Event> = self.reader.among("stack_id", &ids).await?;
        events.sort_by_key(|event| (event.created_at, event.id));
        let objects = distinct(resources.iter().filter_map(|it| it.nova_instance.clone()));
        let deployments: Vec<Deployment> = self.reader.among("id", &objects).await?;
        let named = distinct(deployments.iter().map(|it| it.config_id.clone()).chain(objects));
        let configs: Vec<Config> = self.reader.among("id", &named).await?;
        Ok(Tree {
            snapshots: self.snapshots(&ids[..1]).await?,
            login: self.login(top.user_creds_id).await?,
            configs: configs.into_iter().map(|it| (it.id.clone(), it)).collect(),
            deployments: deployments.into_iter().map(|it| (it.id.clone(), it)).collect(),
            stacks,
            resources,
            templates,
            events,
        })
    }

    async fn stacks(&mut self, root: &str) -> Result<Vec<Stack>> {
        let (mut all, mut column, mut ids) = (Vec::<Stack>::new(), "id", vec![root.to_owned()]);
        while !ids.is_empty() {
            let mut level: Vec<Stack> = self.reader.among(column, &ids).await?;
            level.retain(|stack| stack.deleted_at.is_none());
            level.sort_by(|a, b| (a.created_at, &a.id).cmp(&(b.created_at, &b.id)));
            (column, ids) = ("owner_id", level.iter().map(|it| it.id.clone()).collect());
            all.extend(level);
        }
        if let Some(top) = all.first_mut() {
            let mut tags: Vec<Tag> = self.reader.among("stack_id", &[root.to_owned()]).await?;
            tags.sort_by_key(|tag| tag.id);
            top.tags = tags.into_iter().filter(|it| it.stack_id == root).map(|it| it.tag).collect();
        }
        Ok(all)
    }

    async fn resources(&mut self, stacks: &[String]) -> Result<Vec<Resource>> {
        let mut resources: Vec<Resource> = self.reader.among("stack_id", stacks).await?;
        resources.sort_by_key(|resource| resource.id);
        let named = resources.iter().flat_map(|it| [it.rsrc_prop_data_id, it.attr_data_id]);
        let mut stored = HashMap::new();
        for row in self.reader.among::<Properties>("id", &distinct(named.flatten())).await? {
            let data = if row.encrypted { self.cipher.open_values(row.data)? } else { row.data };
            stored.insert(row.id, data);
        }
        for resource in &mut resources {
            let read = |id: Option<i64>| stored.get(&id?).cloned();
            resource.attributes = read(resource.attr_data_id).unwrap_or_default();
            // Early releases kept them in the resource's own row.
            let own = std::mem::take(&mut resource.properties_data);
            resource.properties_data = match read(resource.rsrc_prop_data_id) {
                Some(properties) => properties,
                None if resource.properties_data_encrypted => self.cipher.open_values(own)?,
                None => own,
            };
        }
        let ids = Vec::from_iter(resources.iter().map(|it| it.id));
        for datum in self.reader.among::<Datum>("resource_id", &ids).await? {
            let value = match datum.value {
                Some(text) if datum.redact => Some(self.cipher.open(&datum.decrypt_method, &text)?),
                value => value,
            };
            if let Ok(at) = ids.binary_search(&datum.resource_id) {
                resources[at].data.insert(datum.key, value.into());
            }
        }
        Ok(resources)
    }

    async fn templates(&mut self, ids: &[i64]) -> Result<HashMap<i64, Template>> {
        let rows: Vec<RawTemplate> = self.reader.among("id", ids).await?;
        let shared = distinct(rows.iter().filter_map(|it| it.files_id));
        let shared = self.reader.among::<Files>("id", &shared).await?.into_iter();
        let shared: HashMap<_, _> = shared.map(|it| (it.id, Template::texts(it.files))).collect();
        let template = |mut row: RawTemplate| {
            self.cipher.open_parameters(&mut row.environment)?;
            let files = row.files_id.and_then(|id| shared.get(&id).cloned());
            let files = files.unwrap_or_else(|| Template::texts(row.files));
            Ok((row.id, Template { template: row.template, environment: row.environment, files }))
        };
        rows.into_iter().map(template).collect()
    }

    async fn snapshots(&mut self, root: &[String]) -> Result<Vec<Snapshot>> {
        let mut snapshots: Vec<Snapshot> = self.reader.among("stack_id", root).await?;
        snapshots.sort_by(|a, b| (a.created_at, &a.id).cmp(&(b.created_at, &b.id)));
        let ids = Vec::from_iter(snapshots.iter().map(|it| it.id.clone()));
        let since = |revision| if self.revision >= revision { &ids[..] } else { &[] };
        let (with_actions, with_parts) =
            (since(WITH_SNAPSHOT_ACTIONS), since(WITH_RESOURCE_SNAPSHOTS));
        let actions: Vec<SnapshotAction> = self.reader.among("id", with_actions).await?;
        let parts: Vec<SnapshotPart> = self.reader.among("snapshot_id", with_parts).await?;
        for snapshot in &mut snapshots {
            let action = actions.iter().find(|it| it.id == snapshot.id);
            snapshot.action = action.map(|it| it.action.clone()).unwrap_or_default();
            if let Some(Value::Object(environment)) = snapshot.data.get_mut("environment") {
                self.cipher.open_parameters(environment)?;
            }
            let resources = snapshot.data.entry("resources").or_insert(Value::Null);
            for part in parts.iter().filter(|it| it.snapshot_id == snapshot.id) {
                resources[&part.resource_name] = part.data.clone();
            }
        }
        Ok(snapshots)
    }

    async fn login(&mut self, id: Option<i64>) -> Result<Option<Login>> {
        let mut login: Option<Login> = self.reader.among("id", id.as_slice()).await?.pop();
        if let Some(Login { password, trust_id, decrypt_method, .. }) = &mut login {
            for text in password.iter_mut().chain(trust_id) {
                *text = self.cipher.open(decrypt_method, text)?;
            }
        }
        Ok(login)
    }
}
