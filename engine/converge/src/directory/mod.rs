//! Finding a project's configs, deployments and servers, in whichever tree they are.

mod heat;
mod secrets;

use std::collections::HashMap;

use async_trait::async_trait;
use serde::Serialize;
use serde::de::DeserializeOwned;
use settle_resources::Failure;
use settle_resources::guest::{Config, Deployment, Endpoint, Found, Guests};
use settle_schema::{
    Contents, Entry, EntryKind, EntryQuery, Key, Resource, ResourceId, StackId, Store,
};

use crate::sensitivity::url;
use crate::{Engine, Error, Result, Retry, View, instance, signature};

/// How many entries and resources are in memory at once. Each may hold megabytes.
const AT_ONCE: usize = 16;

/// The most that one answer may hold, as JSON.
const MAX_ANSWER: usize = 64 << 20;

/// One project's entries.
pub(crate) struct Directory {
    pub(crate) engine: Engine,
    /// `None` for all projects.
    pub(crate) project: Option<String>,
    /// The tree from which they are looked at, if any.
    pub(crate) root: Option<StackId>,
    pub(crate) retry: Retry,
    /// The commit that must come before any read.
    pub(crate) view: Option<View>,
}

/// What an entry stands for.
pub(crate) enum Held<'a> {
    By(&'a Resource),
    Own(&'a serde_json::Value),
}

impl Held<'_> {
    pub(crate) fn config(&self) -> Option<Config> {
        match self {
            Self::By(resource) => Config::of(&resource.object.data),
            Self::Own(_) => self.own(),
        }
    }

    pub(crate) fn deployment(&self) -> Option<Deployment> {
        match self {
            Self::By(it) => Deployment::of(&instance(it), it.state.is_in_progress()),
            Self::Own(_) => self.own(),
        }
    }

    fn own<T: DeserializeOwned>(&self) -> Option<T> {
        let Self::Own(value) = self else { return None };
        T::deserialize(*value).ok()
    }
}

pub(crate) fn holder(entry: &Entry) -> Option<ResourceId> {
    match entry.contents {
        Contents::Resource(id) => Some(id),
        Contents::Own(_) => None,
    }
}

/// Takes an item's size from the room that an answer has left.
fn fit(room: &mut usize, item: &impl Serialize) -> Result<()> {
    let size = serde_json::to_vec(item).map_or(0, |text| text.len());
    *room = room.checked_sub(size).ok_or_else(|| {
        let limit = MAX_ANSWER >> 20;
        Error::Invalid(format!("The software that was asked for takes more than {limit} MiB."))
    })?;
    Ok(())
}

fn found(resource: &Resource) -> Found {
    Found {
        stack: resource.stack.to_string(),
        implementation: resource.implementation.clone(),
        instance: instance(resource),
    }
}

impl Directory {
    async fn store(&self) -> &Store {
        if let Some(view) = &self.view {
            view.committed().await;
        }
        self.engine.store()
    }

    pub(crate) fn query(&self, kind: EntryKind) -> EntryQuery {
        EntryQuery::new(self.project.as_deref(), kind)
    }

    pub(crate) async fn entries(&self, query: &EntryQuery) -> Result<Vec<Entry>> {
        let store = self.store().await;
        self.retry.run(|| store.entries(query)).await
    }

    pub(crate) async fn entry(&self, kind: EntryKind, id: &str) -> Result<Option<Entry>> {
        let Ok(id) = id.parse() else { return Ok(None) };
        Ok(self.entries(&EntryQuery { id: Some(id), ..self.query(kind) }).await?.pop())
    }

    pub(crate) async fn resource(&self, id: ResourceId) -> Result<Option<Resource>> {
        let (key, store) = ([Key::Resource(id)], self.store().await);
        Ok(self.retry.run(|| store.read(&key)).await?.resources.pop())
    }

    /// Reads what the entries stand for, in their order. One that has just gone is left out.
    pub(crate) async fn read<T>(
        &self,
        entries: &[Entry],
        view: impl Fn(&Entry, Held<'_>) -> Option<T>,
    ) -> Result<Vec<T>> {
        let mut all = Vec::new();
        for entries in entries.chunks(AT_ONCE) {
            let keys = Vec::from_iter(entries.iter().filter_map(holder).map(Key::Resource));
            let rows = self.retry.run(|| self.engine.store().read(&keys)).await?;
            let by_id: HashMap<_, _> = rows.resources.iter().map(|it| (it.id, it)).collect();
            all.extend(entries.iter().filter_map(|entry| match &entry.contents {
                Contents::Resource(id) => view(entry, Held::By(by_id.get(id)?)),
                Contents::Own(value) => view(entry, Held::Own(value)),
            }));
        }
        Ok(all)
    }

    /// The views of all that a query finds. Only they are kept, and only as many as fit an answer.
    pub(crate) async fn list<T: Serialize>(
        &self,
        mut query: EntryQuery,
        view: impl Fn(&Entry, Held<'_>) -> Option<T>,
    ) -> Result<Vec<T>> {
        let (mut all, mut room) = (Vec::new(), MAX_ANSWER);
        let wanted = query.limit.unwrap_or(usize::MAX);
        while all.len() < wanted {
            query.limit = Some(AT_ONCE.min(wanted - all.len()));
            let entries = self.entries(&query).await?;
            for item in self.read(&entries, &view).await? {
                fit(&mut room, &item)?;
                all.push(item);
            }
            match entries.last() {
                Some(last) if Some(entries.len()) == query.limit => query.before = Some(last.id),
                _ => break,
            }
        }
        Ok(all)
    }

    pub(crate) async fn find_config(&self, id: &str) -> Result<Option<Config>> {
        let entry = self.entry(EntryKind::Config, id).await?;
        // A deployment may have moved on to another config since its entry was read.
        let view =
            |entry: &Entry, held: Held<'_>| self.config_of(&held).filter(|it| it.id == entry.id.0);
        Ok(self.read(entry.as_slice(), view).await?.pop())
    }

    pub(crate) async fn deployed_to(&self, server: &str) -> Result<Vec<Config>> {
        let query = self.query(EntryKind::Deployment).about(server);
        let view = |_: &Entry, held: Held<'_>| match held {
            Held::By(_) => self.config_of(&held).map(Ok),
            Held::Own(_) => held.deployment().map(|deployment| Err(deployment.config_id)),
        };
        let (mut configs, mut room) = (Vec::new(), MAX_ANSWER);
        for each in self.list(query, view).await?.into_iter().rev() {
            let config = match each {
                Ok(config) => Some(config),
                Err(id) => self.find_config(&id.to_string()).await?,
            };
            fit(&mut room, &config)?;
            configs.extend(config);
        }
        configs.sort_by(|one, other| one.name.cmp(&other.name));
        Ok(configs)
    }
}

#[async_trait]
impl Guests for Directory {
    async fn url(&self, resource: &str, endpoint: Endpoint) -> Result<String, Failure> {
        let id = resource.parse().map_err(|_| Error::Internal("no record has that id".into()))?;
        let store = self.store().await;
        let base = self.retry.run(|| store.public_url()).await?;
        Ok(url::make(store.keyring(), base.as_deref().unwrap_or(url::DEFAULT_BASE), id, endpoint))
    }

    async fn config(&self, id: &str) -> Result<Option<Config>, Failure> {
        Ok(self.find_config(id).await?)
    }

    async fn deployed(&self, server: &str) -> Result<Vec<Config>, Failure> {
        Ok(self.deployed_to(server).await?)
    }

    async fn servers(&self, id: &str) -> Result<Vec<Found>, Failure> {
        let entries = self.entries(&self.query(EntryKind::Server).about(id)).await?;
        let view = |_: &Entry, held: Held<'_>| match held {
            Held::By(resource) => Some(found(resource)),
            Held::Own(_) => None,
        };
        Ok(self.read(&entries, view).await?)
    }

    async fn signalled(&self, reference: &str) -> Result<Option<Found>, Failure> {
        let opened = |token| url::open(self.engine.store().keyring(), token, Endpoint::Signal);
        let id = reference.parse().ok().or_else(|| url::tokens(reference).find_map(opened));
        let mut handle = match id {
            Some(id) => self.resource(id).await?,
            None => None,
        };
        if handle.is_none() {
            handle =
                self.with_heat_login(signature::access_key(reference).unwrap_or(reference)).await?;
        }
        Ok(handle.filter(|it| Some(it.root) == self.root).as_ref().map(found))
    }

    async fn announce(&self, server: &str) -> Result<(), Failure> {
        self.write_metadata(server).await
    }
}
