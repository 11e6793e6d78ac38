//! `settle import-heat`.

mod report;

use std::{collections::BTreeMap, path::PathBuf, pin::pin, sync::Arc};

use clap::Args;
use futures::{StreamExt, stream};
use settle_converge::{Dispatch, Engine, Error as EngineError, HeatSettings, Imported, PointRef};
use settle_openstack::{Cloud, Credentials};
use settle_schema::{KeyFile, Options, Store, Switch, heat};
use uuid::Uuid;

use crate::{
    error::Error,
    heat::Config,
    node::{self, IfMissing},
    options::Global,
    ui::Terminal,
};
use report::{Outcome, Report};

/// How many trees are on their way at once. Each waits mostly for Keystone and the cloud.
const AT_ONCE: usize = 8;
/// How many configs and deployments share a commit.
const BATCH: usize = 64;

/// Take over Heat's stacks from its database. It changes nothing in Heat or in the cloud
#[derive(Args)]
pub(crate) struct ImportHeat {
    /// Heat's configuration: a file, or a folder of them. Later ones win
    #[arg(value_name = "CONFIG", required = true)]
    heat_config: Vec<PathBuf>,

    /// Store nothing. Say whether each stack can move, and what an update with no change would touch
    #[arg(long)]
    dry_run: bool,

    /// Only the root stack with this id. Repeat it for more
    #[arg(long, value_name = "ID")]
    stack: Vec<Uuid>,

    /// Go on although Heat's engines are alive. What they change from now on is not taken over
    #[arg(long)]
    allow_running_heat: bool,
}

/// An import makes no sync point.
struct NoWorkers;

impl Dispatch for NoWorkers {
    fn dispatch(&self, _: Vec<PointRef>) {}
}

/// Where the trees go.
struct Destination {
    engine: Engine,
    /// In a dry run, the database that they would go to, if there is one yet.
    real: Option<Engine>,
    is_dry_run: bool,
    settings: Arc<HeatSettings>,
    _scratch: Option<tempfile::TempDir>,
}

impl ImportHeat {
    pub(super) async fn run(self, global: &Global, terminal: &Terminal) -> Result<(), Error> {
        global.refuse_server("import-heat")?;
        let config = Config::read(&self.heat_config, &|warning| terminal.warn(warning))?;
        let mut heat =
            heat::Database::open(&config.database, &config.key).await.map_err(of_heat)?;
        if !self.dry_run && !self.allow_running_heat {
            require_stopped(&mut heat).await?;
        }
        let roots = self.chosen(&mut heat, global).await?;
        let credentials = global.credentials().map_err(|error| Error::Input(error.to_string()))?;
        require_trustee(credentials.as_ref(), config.trustee.as_deref()).await?;
        // The rehearsal takes for granted what the runbook gives to `serve`.
        if let Some((domain, own)) = config.stack_user_domain.zip(credentials.clone()) {
            Cloud::allow_stack_users(domain, own).map_err(|it| Error::Input(it.message))?;
        }
        let to = Destination::open(global, credentials, self.dry_run, config.settings).await?;

        let is_chosen = |project: &String| match self.stack.is_empty() {
            true => global.project.as_ref().is_none_or(|it| it == project),
            false => roots.iter().any(|root| root.tenant == *project),
        };
        let software = to.import_software(&mut heat, is_chosen).await?;
        let mut report = Report::new(terminal, roots.len(), self.dry_run, global.json);
        let trees = stream::unfold((heat, roots.iter()), async |(mut heat, mut rest)| {
            let root = rest.next()?;
            Some(((root, heat.tree(&root.id).await), (heat, rest)))
        });
        let import = async |(root, tree): (_, Result<heat::Tree, settle_schema::Error>)| {
            (root, async { to.import(root, tree?).await }.await)
        };
        let mut outcomes = pin!(trees.map(import).buffered(AT_ONCE));
        while let Some((root, outcome)) = outcomes.next().await {
            report
                .add(root, outcome.unwrap_or_else(|error| Outcome::Refused(error.to_string())))?;
        }
        report.end(software)
    }

    async fn chosen(
        &self,
        heat: &mut heat::Database,
        global: &Global,
    ) -> Result<Vec<heat::Root>, Error> {
        let mut roots = heat.roots().await.map_err(of_heat)?;
        roots.retain(|root| global.project.as_ref().is_none_or(|it| *it == root.tenant));
        let ids = Vec::from_iter(self.stack.iter().map(Uuid::to_string));
        if let Some(id) = ids.iter().find(|id| !roots.iter().any(|root| root.id == **id)) {
            return Err(Error::Input(format!("Heat has no root stack {id}")));
        }
        if let Some(project) = global.project.as_ref().filter(|_| roots.is_empty()) {
            return Err(Error::Input(format!(
                "Heat has no stack in the project with the id {project}"
            )));
        }
        roots.retain(|root| ids.is_empty() || ids.contains(&root.id));
        Ok(roots)
    }
}

impl Destination {
    async fn open(
        global: &Global,
        credentials: Option<Credentials>,
        is_dry_run: bool,
        settings: HeatSettings,
    ) -> Result<Self, Error> {
        let engine = |store| {
            Engine::new(
                store,
                settle_openstack::catalog(),
                Arc::new(NoWorkers),
                credentials.clone(),
            )
        };
        let (settings, options) = (Arc::new(settings), Options::default());
        if !is_dry_run {
            let store = node::store(global, IfMissing::Create, options).await?;
            store.switch(Switch::HasImports, true).await?;
            return Ok(Self {
                engine: engine(store),
                real: None,
                is_dry_run,
                settings,
                _scratch: None,
            });
        }
        let scratch = tempfile::tempdir()
            .map_err(|error| Error::Input(format!("cannot make a temporary folder: {error}")))?;
        let url = format!("sqlite://{}", scratch.path().join("settle.db").display());
        let store =
            Store::open(&url, KeyFile::open(&scratch.path().join("key"), true)?, options).await?;
        let real = match node::has_store(global)? {
            true => Some(engine(node::store(global, IfMissing::Refuse, options).await?)),
            false => None,
        };
        let engine = engine(store);
        engine.use_site(settings.site.clone());
        Ok(Self { engine, real, is_dry_run, settings, _scratch: Some(scratch) })
    }

    /// Answers with how many configs and deployments there are. Stacks may name them, so they go first.
    async fn import_software(
        &self,
        heat: &mut heat::Database,
        is_chosen: impl Fn(&String) -> bool,
    ) -> Result<usize, Error> {
        let mut by_project = BTreeMap::<_, Vec<_>>::new();
        for (project, id) in heat.loose_software().await.map_err(of_heat)? {
            by_project.entry(project).or_default().push(id);
        }
        by_project.retain(|project, _| is_chosen(project));
        for (project, ids) in &by_project {
            for ids in ids.chunks(BATCH) {
                let software = heat.software(ids).await.map_err(of_heat)?;
                let stored = self.engine.import_software(project, &software).await;
                stored.map_err(|error| {
                    Error::Failed(format!("the configs of project {project}: {error}"))
                })?;
            }
        }
        Ok(by_project.values().map(Vec::len).sum())
    }

    async fn import(&self, root: &heat::Root, tree: heat::Tree) -> Result<Outcome, EngineError> {
        if let Some(real) = &self.real
            && real.has_imported(&tree).await?
        {
            return earlier(real, root).await;
        }
        let Imported::Now(mut remarks) = self.engine.import(tree, &self.settings).await? else {
            return earlier(&self.engine, root).await;
        };
        let mut touched = None;
        if self.is_dry_run {
            match self.engine.rehearse_update(&root.tenant, &root.id).await {
                Ok(lines) => touched = Some(lines),
                Err(error) => {
                    remarks.push(format!("an update with no change would be refused: {error}"))
                }
            }
        }
        Ok(Outcome::Moves { remarks, touched })
    }
}

async fn earlier(engine: &Engine, root: &heat::Root) -> Result<Outcome, EngineError> {
    Ok(Outcome::Earlier { changed_to: engine.change_since_import(&root.id).await? })
}

fn of_heat(error: settle_schema::Error) -> Error {
    match error.is_transient() {
        true => Error::Unreachable(format!("Heat's database: {error}")),
        false => Error::Input(format!("Heat's database: {error}")),
    }
}

async fn require_stopped(heat: &mut heat::Database) -> Result<(), Error> {
    let (hosts, left) = heat.live_engines().await.map_err(of_heat)?;
    if hosts.is_empty() {
        return Ok(());
    }
    Err(Error::Input(format!(
        "Heat's engines on {} are alive, or were a moment ago. Stop them; one that was killed counts for \
         {} s more. --allow-running-heat goes on all the same",
        hosts.join(", "),
        left.as_secs() + 1,
    )))
}

/// As another user, Settle could use none of Heat's trusts.
async fn require_trustee(own: Option<&Credentials>, trustee: Option<&str>) -> Result<(), Error> {
    let Some((own, trustee)) = own.zip(trustee) else { return Ok(()) };
    let identity = async { Cloud::new(own.clone())?.identity().await }.await;
    match identity {
        Ok(identity) if identity.user_name == trustee => Ok(()),
        Ok(identity) => Err(Error::Input(format!(
            "Heat's trusts are to the user {trustee}, and this logs in as {}; give it Heat's service user",
            identity.user_name
        ))),
        Err(failure) if failure.transient => Err(Error::Unreachable(failure.message)),
        Err(failure) => Err(Error::Input(format!("the service user's login: {}", failure.message))),
    }
}
