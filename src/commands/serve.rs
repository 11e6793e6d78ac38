//! `settle serve` and `settle worker`.

use std::{
    net::SocketAddr,
    path::{Path, PathBuf},
};

use clap::{Args, ValueEnum};
use settle_api::{ApiSettings, Auth, Policy};
use url::{Host, Url};

use super::daemon::{Daemon, Roles};
use crate::{
    error::Error,
    options::{Global, values},
    site,
    ui::Terminal,
};

/// Serve the API, and run a worker
#[derive(Args)]
pub(crate) struct Serve {
    /// The address to listen on
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8004")]
    #[arg(value_parser = values::address)]
    listen: SocketAddr,

    /// How callers prove who they are. For keystone, OS_* or --os-cloud name the service user
    #[arg(long, value_name = "HOW", default_value = "none")]
    auth: Method,

    /// With --auth keystone, rules in oslo.policy's language, under Heat's names
    #[arg(long, value_name = "PATH")]
    policy_file: Option<PathBuf>,

    /// A folder of environments, whose aliases and template types every stack may use
    #[arg(long, value_name = "PATH")]
    environment_dir: Option<PathBuf>,

    /// Accept --auth none beyond loopback: whoever reaches the port may then do anything
    #[arg(long)]
    allow_unauthenticated: bool,

    /// With --auth none, answer to this host name too. Repeat it for more
    #[arg(long, value_name = "NAME", value_parser = host)]
    allow_host: Vec<Host>,
    /// Fetch the templates that callers name under this URL. Repeat it for more
    #[arg(long, value_name = "URL-PREFIX", value_parser = values::url_prefix)]
    allow_fetch: Vec<Url>,

    /// Leave stacks with any of these tags out of lists, unless they are asked for
    #[arg(long, value_name = "TAG,...", value_delimiter = ',', value_parser = values::name)]
    hidden_tags: Vec<String>,

    /// How many requests are answered at once. More are told to try again
    #[arg(long, value_name = "COUNT", default_value_t = ApiSettings::default().max_requests)]
    #[arg(value_parser = values::count())]
    max_requests: usize,

    /// Leave the work to `settle worker` processes
    #[arg(long)]
    no_worker: bool,

    #[command(flatten)]
    daemon: Daemon,
}

#[derive(Clone, Copy, ValueEnum)]
enum Method {
    None,
    Keystone,
}

impl Serve {
    pub(super) async fn run(self, global: &Global, terminal: &Terminal) -> Result<(), Error> {
        global.allow_providers(&self.daemon.allow_provider)?;
        let auth = match self.auth {
            Method::Keystone => keystone(global, self.policy_file.as_deref()).await?,
            Method::None if self.policy_file.is_some() => {
                return Err(Error::Input("--policy-file needs --auth keystone".into()));
            }
            Method::None if self.listen.ip().is_loopback() || self.allow_unauthenticated => {
                Auth::none()
            }
            Method::None => {
                return Err(Error::Input(format!(
                    "{} is not loopback, and anyone who reaches it could do anything; \
                     give --auth keystone, or --allow-unauthenticated",
                    self.listen
                )));
            }
        };
        let warn = |warning: &str| tracing::warn!("{warning}");
        let site = self.environment_dir.as_ref().map(|folder| site::read(folder, &warn));
        let site = site.transpose()?.unwrap_or_default();
        let Self {
            listen, hidden_tags, allow_fetch: fetch, max_requests, no_worker, daemon, ..
        } = self;
        let api = Some(ApiSettings {
            auth,
            hosts: self.allow_host,
            any_address: !listen.ip().is_loopback(),
            hidden_tags,
            fetch,
            max_requests,
            ..ApiSettings::default()
        });
        daemon.run(listen, Roles { api, site, worker: !no_worker }, global, terminal).await
    }
}

fn host(text: &str) -> Result<Host, String> {
    let host = Host::parse(text.trim_end_matches('.')).ok().filter(|_| !text.contains('*'));
    host.ok_or_else(|| {
        "give one host's name, with no scheme or port, as in heat.example.com".into()
    })
}

async fn keystone(global: &Global, policy_file: Option<&Path>) -> Result<Auth, Error> {
    let read = |path: &Path| {
        Policy::parse(&path.to_string_lossy(), &site::text_of(path)?, global.catalog())
    };
    let policy = policy_file.map(read).transpose().map_err(Error::Input)?;
    let policy = policy.unwrap_or_else(|| Policy::without_file(global.catalog()));
    let unusable =
        |why| Error::Input(format!("--auth keystone needs the service user's login: {why}"));
    let service = global.credentials().map_err(|error| unusable(error.to_string()))?;
    let service = service.ok_or_else(|| unusable("set the OS_* variables or --os-cloud".into()))?;
    Auth::keystone(service, policy).await.map_err(|failure| unusable(failure.message))
}

/// Run a worker, beside the other processes that share its database
#[derive(Args)]
pub(crate) struct Worker {
    /// The address on which to take tasks. Port 0 is any free one
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:0")]
    #[arg(value_parser = values::address)]
    listen: SocketAddr,

    #[command(flatten)]
    daemon: Daemon,
}

impl Worker {
    pub(super) async fn run(self, global: &Global, terminal: &Terminal) -> Result<(), Error> {
        global.allow_providers(&self.daemon.allow_provider)?;
        let roles = Roles { api: None, site: Default::default(), worker: true };
        self.daemon.run(self.listen, roles, global, terminal).await
    }
}
