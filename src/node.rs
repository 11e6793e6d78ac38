//! The wiring that every role shares: a store, an engine on it, and the router of its tasks.

use std::{
    fs,
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
    sync::Arc,
};

use settle_converge::Engine;
use settle_openstack::Credentials;
use settle_schema::{KeyFile, Options, Store};
use settle_worker::{Placement, Role, Router, Settings, Worker};

use crate::{error::Error, options::Global, tls};

/// What to do about a key file or an SQLite file that was named and is not there.
/// Those in the data folder are always made: no one can have mistyped them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum IfMissing {
    Create,
    Refuse,
}

/// The engine of one process.
pub(crate) struct Node {
    pub(crate) engine: Engine,
    router: Arc<Router>,
    settings: Settings,
}

impl Node {
    pub(crate) async fn open(
        global: &Global,
        if_missing: IfMissing,
        placement: Placement,
        settings: Settings,
        credentials: Option<Credentials>,
    ) -> Result<Self, Error> {
        let verifier = tls::verifier(global.ca_file.as_deref())?;
        let mut options = Options::default();
        options.connections = global.database_connections;
        // A paused process must lose its locks before it loses its claims.
        options.idle_in_transaction = options.idle_in_transaction.min(settings.lease * 3 / 5);
        let store = store(global, if_missing, options).await?;
        let router = Router::with_tls(store.clone(), placement, verifier);
        let engine = Engine::new(store, global.catalog().clone(), router.clone(), credentials);
        engine.read_switches().await?;
        Ok(Self { engine, router, settings })
    }

    pub(crate) async fn start_worker(self, role: Role) -> Result<Worker, Error> {
        Ok(Worker::start(self.engine, &self.router, role, self.settings).await?)
    }
}

pub(crate) async fn store(
    global: &Global,
    if_missing: IfMissing,
    options: Options,
) -> Result<Store, Error> {
    let create = if_missing == IfMissing::Create;
    let named_file = global.database.as_ref().and_then(|url| url.strip_prefix("sqlite://"));
    if let Some(path) = named_file.filter(|path| !create && !path.is_empty())
        && matches!(Path::new(path).try_exists(), Ok(false))
    {
        let why =
            format!("there is no database at {path}; `settle up` or `settle serve` makes one");
        return Err(Error::Input(why));
    }
    let url = database(global)?;
    let keys = KeyFile::open(&key_file(global)?, create || global.key_file.is_none())?;
    Ok(Store::open(&url, keys, options).await?)
}

/// Whether a process has used this database and this key file before, as far as files can tell.
pub(crate) fn has_store(global: &Global) -> Result<bool, Error> {
    let url = database(global)?;
    let has_file = url.strip_prefix("sqlite://").is_none_or(|path| Path::new(path).exists());
    Ok(has_file && key_file(global)?.exists())
}

pub(crate) fn database(global: &Global) -> Result<String, Error> {
    global.database.clone().map_or_else(default_database, Ok)
}

pub(crate) fn key_file(global: &Global) -> Result<PathBuf, Error> {
    global.key_file.clone().map_or_else(|| Ok(data_folder()?.join("key")), Ok)
}

fn default_database() -> Result<String, Error> {
    let path = data_folder()?.join("settle.db").into_os_string().into_string();
    path.map(|path| format!("sqlite://{path}"))
        .map_err(|_| Error::Input("the data folder's name is not UTF-8; give --database".into()))
}

/// The folder of the XDG Base Directory Specification, made for its owner alone if it is missing.
fn data_folder() -> Result<PathBuf, Error> {
    const REMEDY: &str = "set XDG_DATA_HOME, or give --database and --key-file";
    let folder = xdg::BaseDirectories::new()
        .data_home
        .ok_or_else(|| Error::Input(format!("there is no home folder; {REMEDY}")))?
        .join("settle");
    match fs::DirBuilder::new().recursive(true).mode(0o700).create(&folder) {
        Ok(()) => Ok(folder),
        Err(error) => {
            Err(Error::Input(format!("cannot make {}: {error}; {REMEDY}", folder.display())))
        }
    }
}
