//! The wiring that every role shares: a store, an engine on it, and the router of its tasks.

use std::{env, fs, os::unix::fs::DirBuilderExt, path::PathBuf, sync::Arc};

use settle_converge::Engine;
use settle_resources::{Catalog, openstack::Credentials};
use settle_schema::{Keyring, Options, Store};
use settle_worker::{Placement, Role, Router, Settings, Worker};

use crate::{error::Error, options::Global};

/// The engine of one process.
pub(crate) struct Node {
    pub(crate) engine: Engine,
    router: Arc<Router>,
    settings: Settings,
}

impl Node {
    pub(crate) async fn open(
        global: &Global,
        placement: Placement,
        settings: Settings,
        credentials: Option<Credentials>,
    ) -> Result<Self, Error> {
        let url = match &global.database {
            Some(url) => url.clone(),
            None => default_database()?,
        };
        let key_file = match &global.key_file {
            Some(path) => path.clone(),
            None => data_folder()?.join("key"),
        };
        let mut options = Options::default();
        // A paused process must lose its locks before it loses its claims.
        options.idle_in_transaction = options.idle_in_transaction.min(settings.lease * 3 / 5);
        let store = Store::open(&url, Keyring::from_file(&key_file, true)?, options).await?;
        let router = Router::new(store.clone(), placement);
        let engine = Engine::new(store, Catalog::standard(), router.clone(), credentials);
        Ok(Self { engine, router, settings })
    }

    pub(crate) async fn start_worker(self, role: Role) -> Result<Worker, Error> {
        Ok(Worker::start(self.engine, &self.router, role, self.settings).await?)
    }
}

fn default_database() -> Result<String, Error> {
    let path = data_folder()?.join("settle.db").into_os_string().into_string();
    path.map(|path| format!("sqlite://{path}"))
        .map_err(|_| Error::Input("the data folder's name is not UTF-8; give --database".into()))
}

/// The folder of the XDG Base Directory Specification, made for its owner alone if it is missing.
fn data_folder() -> Result<PathBuf, Error> {
    const REMEDY: &str = "set XDG_DATA_HOME, or give --database and --key-file";
    let folder = env::var_os("XDG_DATA_HOME")
        .map(PathBuf::from)
        .filter(|path| path.is_absolute())
        .or_else(|| Some(env::home_dir()?.join(".local/share")))
        .ok_or_else(|| Error::Input(format!("there is no home folder; {REMEDY}")))?
        .join("settle");
    match fs::DirBuilder::new().recursive(true).mode(0o700).create(&folder) {
        Ok(()) => Ok(folder),
        Err(error) => {
            Err(Error::Input(format!("cannot make {}: {error}; {REMEDY}", folder.display())))
        }
    }
}
