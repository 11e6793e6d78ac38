//! Configs and deployments as clients ask for them.
//!
//! Those of stacks can only be read here. Those that clients make belong to no stack, and a
//! project keeps them in a tree of their own, which gives them a lock and a place in key rotation.

use serde::Serialize;
use serde_json::{Value, json};
use settle_resources::guest::{self, Config, Deployment, Guests};
use settle_schema::{
    Changes, Contents, Entry, EntryId, EntryKind, EntryQuery, Map, StackId, Timestamp,
};
use uuid::Uuid;

use crate::directory::{Directory, Held};
use crate::text::{MAX_NAME, abridge};
use crate::{Engine, Error, Limit, Result, Retry};

/// The most that a config or a deployment may take, as JSON.
const MAX_BYTES: usize = 8 << 20;

/// A config to store.
#[derive(Default)]
pub struct NewConfig {
    /// Its name.
    pub name: Option<String>,
    /// The hook that runs it.
    pub group: Option<String>,
    /// What the hook is given.
    pub config: Value,
    /// A list that declares its inputs, or null.
    pub inputs: Value,
    /// A list that declares its outputs, or null.
    pub outputs: Value,
    /// Settings for the hook.
    pub options: Map,
}

/// What to set in a deployment. The rest stays.
#[derive(Default)]
pub struct DeploymentChange {
    /// The config.
    pub config_id: Option<String>,
    /// Values for its inputs.
    pub input_values: Option<Map>,
    /// Values of its outputs.
    pub output_values: Option<Map>,
    /// The action.
    pub action: Option<String>,
    /// The status.
    pub status: Option<String>,
    /// Why.
    pub status_reason: Option<String>,
}

/// A part of a list that runs from the newest to the oldest.
#[derive(Clone, Copy, Default)]
pub struct SoftwarePage {
    /// Only those that follow the one with this id.
    pub after: Option<Uuid>,
    /// The most to give, if there is a limit.
    pub limit: Option<usize>,
}

impl SoftwarePage {
    fn of(self, query: EntryQuery) -> EntryQuery {
        EntryQuery { before: self.after.map(EntryId), limit: self.limit, ..query }
    }
}

fn missing(kind: EntryKind, id: &str) -> Error {
    let what = if kind == EntryKind::Config { "Software config" } else { "Deployment" };
    Error::NotFound(format!("{what} with id {} not found", abridge(id, MAX_NAME)))
}

fn short(what: &str, text: Option<&str>) -> Result<()> {
    match text.is_some_and(|text| text.chars().count() > MAX_NAME) {
        true => Err(Error::Invalid(format!("{what} has at most {MAX_NAME} characters."))),
        false => Ok(()),
    }
}

impl Engine {
    pub(super) fn directory(&self, project: Option<&str>) -> Directory {
        let project = project.map(str::to_owned);
        let engine = self.clone();
        Directory { engine, project, root: None, retry: Retry::Brief, view: None }
    }

    /// The configs of a project or of all, each with its project and without its contents.
    pub async fn software_configs(
        &self,
        project: Option<&str>,
        page: SoftwarePage,
    ) -> Result<Vec<(String, Config)>> {
        let directory = self.directory(project);
        let query = page.of(directory.query(EntryKind::Config));
        let summary = |entry: &Entry, held: Held<'_>| {
            let Config { name, group, creation_time, .. } = directory.config_of(&held)?;
            let empty = Config::new(entry.id.0, Default::default());
            Some((entry.project.clone(), Config { name, group, creation_time, ..empty }))
        };
        directory.list(query, summary).await
    }

    /// One config.
    pub async fn software_config(&self, project: &str, id: &str) -> Result<Config> {
        let found = self.directory(Some(project)).find_config(id).await?;
        found.ok_or_else(|| missing(EntryKind::Config, id))
    }

    /// Stores a config that belongs to no stack.
    pub async fn create_software_config(&self, project: &str, new: NewConfig) -> Result<Config> {
        let NewConfig { name, group, config, inputs, outputs, options } = new;
        short("A config's name", name.as_deref())?;
        short("A config's group", group.as_deref())?;
        self.require_room_for(project, EntryKind::Config, Limit::SoftwareConfigs).await?;
        let now = Retry::Brief.run(|| self.store().now()).await?.since(Timestamp(0));
        let mut config =
            Config { name, group, config, options, ..Config::new(Uuid::now_v7(), now) };
        config.declare(inputs, outputs).map_err(|failure| Error::Invalid(failure.message))?;
        let entry = self.own(project, EntryKind::Config, config.id, None, &config)?;
        self.commit_software(project, |_| async { Ok(((), put(entry.clone()))) }).await?;
        Ok(config)
    }

    /// Deletes a config that belongs to no stack, and that no such deployment names.
    pub async fn delete_software_config(&self, project: &str, id: &str) -> Result<()> {
        let directory = &self.directory(Some(project));
        let entry = &own_entry(directory, EntryKind::Config, id).await?;
        self.commit_software(project, |_| async move {
            let query =
                EntryQuery { root: Some(entry.root), ..directory.query(EntryKind::Deployment) };
            let names = |_: &Entry, held: Held<'_>| {
                held.deployment().filter(|it| it.config_id == entry.id.0)
            };
            match directory.list(EntryQuery { limit: Some(1), ..query }, names).await?.first() {
                Some(user) => Err(Error::Precondition(format!(
                    "Software config with id {id} can not be deleted: deployment {} names it.",
                    user.id
                ))),
                None => Ok(((), remove(entry))),
            }
        })
        .await
    }

    /// A project's deployments, or those to one server.
    pub async fn software_deployments(
        &self,
        project: &str,
        server: Option<&str>,
        page: SoftwarePage,
    ) -> Result<Vec<Deployment>> {
        let directory = self.directory(Some(project));
        let subject = server.map(str::to_owned);
        let query = page.of(EntryQuery { subject, ..directory.query(EntryKind::Deployment) });
        directory.list(query, |_, held| directory.deployment_of(&held)).await
    }

    /// One deployment.
    pub async fn software_deployment(&self, project: &str, id: &str) -> Result<Deployment> {
        let directory = self.directory(Some(project));
        let entry = directory.entry(EntryKind::Deployment, id).await?;
        let found =
            directory.read(entry.as_slice(), |_, held| directory.deployment_of(&held)).await?.pop();
        found.ok_or_else(|| missing(EntryKind::Deployment, id))
    }

    /// The configs that a project has deployed to a server, in the order in which they are to run.
    pub async fn deployed_configs(&self, project: &str, server: &str) -> Result<Vec<Config>> {
        self.directory(Some(project)).deployed_to(server).await
    }

    /// Stores a deployment that belongs to no stack.
    pub async fn create_software_deployment(
        &self,
        project: &str,
        server: &str,
        change: &DeploymentChange,
    ) -> Result<Deployment> {
        short("A server's id", Some(server))?;
        if server.is_empty() || change.config_id.is_none() {
            return Err(Error::Invalid("A deployment needs a server_id and a config_id.".into()));
        }
        self.require_room_for(project, EntryKind::Deployment, Limit::SoftwareDeployments).await?;
        let id = Uuid::now_v7();
        let made = self.commit_software(project, |now| async move {
            let blank = Deployment {
                id,
                server_id: server.to_owned(),
                config_id: Uuid::nil(),
                input_values: Some(Map::new()),
                output_values: None,
                action: "INIT".to_owned(),
                status: "COMPLETE".to_owned(),
                status_reason: String::new(),
                creation_time: now,
                updated_time: None,
            };
            self.changed(project, blank, change).await
        });
        Ok(self.announced(project, made.await?).await)
    }

    /// Changes a deployment that belongs to no stack.
    pub async fn update_software_deployment(
        &self,
        project: &str,
        id: &str,
        change: &DeploymentChange,
    ) -> Result<Deployment> {
        own_entry(&self.directory(Some(project)), EntryKind::Deployment, id).await?;
        let changed = self.commit_software(project, |now| async move {
            let former = self.software_deployment(project, id).await?;
            self.changed(project, Deployment { updated_time: Some(now), ..former }, change).await
        });
        Ok(self.announced(project, changed.await?).await)
    }

    /// It is stored by now, so a failure to tell its server is only logged, as in Heat.
    async fn announced(&self, project: &str, deployment: Deployment) -> Deployment {
        if let Err(failure) = self.directory(Some(project)).announce(&deployment.server_id).await {
            tracing::warn!(%failure, "a server's metadata could not be written to Swift or Zaqar");
        }
        deployment
    }

    /// Deletes a deployment that belongs to no stack.
    pub async fn delete_software_deployment(&self, project: &str, id: &str) -> Result<()> {
        let entry = own_entry(&self.directory(Some(project)), EntryKind::Deployment, id).await?;
        self.commit_software(project, |_| async { Ok(((), remove(&entry))) }).await
    }

    async fn require_room_for(&self, project: &str, kind: EntryKind, limit: Limit) -> Result<()> {
        let root = self.software_root(project);
        let count = Retry::Brief.run(|| self.store().count_entries(root, kind));
        self.require_room(project, limit, count).await
    }

    async fn changed(
        &self,
        project: &str,
        former: Deployment,
        change: &DeploymentChange,
    ) -> Result<(Deployment, Changes)> {
        short("An action", change.action.as_deref())?;
        short("A status", change.status.as_deref())?;
        let config_id = match &change.config_id {
            Some(id) => self.software_config(project, id).await?.id,
            None => former.config_id,
        };
        let new = Deployment {
            config_id,
            input_values: change.input_values.clone().or(former.input_values),
            output_values: change.output_values.clone().or(former.output_values),
            action: change.action.clone().unwrap_or(former.action),
            status: change.status.clone().unwrap_or(former.status),
            status_reason: change.status_reason.clone().unwrap_or(former.status_reason),
            ..former
        };
        let entry = self.own(project, EntryKind::Deployment, new.id, Some(&new.server_id), &new)?;
        Ok((new, put(entry)))
    }

    pub(crate) fn own(
        &self,
        project: &str,
        kind: EntryKind,
        id: Uuid,
        subject: Option<&str>,
        contents: &impl Serialize,
    ) -> Result<Entry> {
        short("A project's id", Some(project))?;
        let contents = json!(contents);
        if contents.to_string().len() > MAX_BYTES {
            return Err(Error::Invalid(format!("It may take at most {} MiB.", MAX_BYTES >> 20)));
        }
        Ok(Entry {
            id: id.into(),
            root: self.software_root(project),
            project: project.to_owned(),
            kind,
            subject: subject.map(str::to_owned),
            contents: Contents::Own(contents),
        })
    }

    /// The root of the project's tree without stacks. No stack has a UUID of this version.
    fn software_root(&self, project: &str) -> StackId {
        let digest = self.store().keyring().digest(format!("software of {project}").as_bytes());
        let bytes = std::array::from_fn(|at| digest.0[at]);
        StackId(uuid::Builder::from_custom_bytes(bytes).into_uuid())
    }

    /// Commits what `decide` answers under the lock of that tree. It is given the time.
    pub(crate) async fn commit_software<T, F: Future<Output = Result<(T, Changes)>>>(
        &self,
        project: &str,
        decide: impl Fn(String) -> F,
    ) -> Result<T> {
        let once = || async {
            let transaction = self.store().begin_new(self.software_root(project)).await?;
            match decide(guest::time(transaction.now().since(Timestamp(0)))).await {
                Ok((value, changes)) => transaction.commit(&changes).await.map(|()| Ok(value)),
                Err(error) => {
                    transaction.rollback().await;
                    Ok(Err(error))
                }
            }
        };
        Retry::Brief.run(once).await?
    }
}

/// An entry that a client may change.
async fn own_entry(directory: &Directory, kind: EntryKind, id: &str) -> Result<Entry> {
    let entry = directory.entry(kind, id).await?.ok_or_else(|| missing(kind, id))?;
    let Contents::Resource(holder) = entry.contents else { return Ok(entry) };
    let holder = directory.resource(holder).await?.ok_or_else(|| missing(kind, id))?;
    Err(Error::Precondition(format!(
        "{id} belongs to resource {} of stack {}. Update that stack, or signal the resource.",
        holder.name, holder.stack
    )))
}

/// As an update, so that the repeat of a commit whose reply was lost does no harm.
fn put(entry: Entry) -> Changes {
    let mut changes = Changes::default();
    changes.entries.updated.push(entry);
    changes
}

fn remove(entry: &Entry) -> Changes {
    let mut changes = Changes::default();
    changes.entries.removed.push(entry.id);
    changes
}
