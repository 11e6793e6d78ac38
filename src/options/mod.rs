//! The options that commands share, and where the values of all options come from.

mod layers;
pub(crate) mod limits;
mod memory;
pub(crate) mod values;

use std::{
    env,
    ffi::OsString,
    path::PathBuf,
    sync::{Arc, OnceLock},
};

use clap::{Args, Parser};
use settle_openstack::{Cloud, Credentials, CredentialsError};
use settle_resources::Catalog;
use settle_tofu::Providers;
use url::Url;

use crate::{error::Error, logging};

#[derive(Args)]
#[command(next_help_heading = "Global options")]
pub(crate) struct Global {
    /// sqlite://PATH, postgres://... or mysql://... [default: a file in the data folder]
    #[arg(long, global = true, value_name = "URL")]
    pub(crate) database: Option<String>,

    /// How many connections to the database it opens at most, besides a worker's heartbeat
    #[arg(long, global = true, value_name = "COUNT")]
    #[arg(default_value_t = settle_schema::Options::default().connections)]
    #[arg(value_parser = clap::builder::RangedU64ValueParser::<usize>::new().range(2..=10_000))]
    pub(crate) database_connections: usize,

    /// The keys for stored secrets [default: a file in the data folder]
    #[arg(long, global = true, value_name = "PATH")]
    pub(crate) key_file: Option<PathBuf>,

    /// Talk to a running `settle serve`, instead of opening the database
    #[arg(long, global = true, value_name = "URL", value_parser = values::service_url)]
    pub(crate) server: Option<Url>,

    /// Trust only the authorities in this PEM file, for --server and for calls to workers
    #[arg(long, global = true, value_name = "PATH")]
    pub(crate) ca_file: Option<PathBuf>,

    /// The project that the stacks belong to [default: that of the token, or else "default"]
    #[arg(long, global = true, value_name = "NAME", value_parser = values::name)]
    pub(crate) project: Option<String>,

    /// The entry of clouds.yaml to log in with [default: OS_CLOUD, or the OS_* variables]
    #[arg(long, global = true, value_name = "NAME")]
    pub(crate) os_cloud: Option<String>,

    /// Let an OS::Heat::Stack log in at the Keystone with this URL, besides its own; repeatable
    #[arg(long, global = true, value_name = "URL", value_parser = values::url_prefix)]
    allow_cloud: Vec<url::Url>,

    /// The Keystone domain in which this process's login makes users for guests that signal by Zaqar
    #[arg(long, global = true, value_name = "NAME")]
    stack_user_domain: Option<String>,

    /// A folder of OpenTofu's providers, flat or laid out as its mirror, for the Tofu:: types
    #[arg(long, global = true, value_name = "PATH")]
    pub(crate) provider_dir: Option<PathBuf>,

    #[arg(skip)]
    catalog: OnceLock<Catalog>,

    /// Print results as JSON
    #[arg(long, global = true)]
    pub(crate) json: bool,

    /// A TOML file of options
    #[arg(long, global = true, value_name = "PATH")]
    config: Option<PathBuf>,

    /// How much to log [default: info for serve and worker, otherwise error]
    #[arg(long, global = true, value_name = "LEVEL")]
    pub(crate) log_level: Option<logging::Level>,

    /// The form of the log's lines
    #[arg(long, global = true, value_name = "FORMAT", default_value = "text")]
    pub(crate) log_format: logging::Format,
}

impl Global {
    /// For a command that works on the database itself.
    pub(crate) fn refuse_server(&self, command: &str) -> Result<(), Error> {
        let why = format!(
            "`settle {command}` works on --key-file and --database, and not through --server"
        );
        self.server.as_ref().map_or(Ok(()), |_| Err(Error::Input(why)))
    }

    /// The resource types, with every provider in the folder unless they have been narrowed.
    pub(crate) fn catalog(&self) -> &Catalog {
        self.catalog.get_or_init(|| with_providers(Providers::all(self.provider_dir.as_deref())))
    }

    /// Narrows the providers to those with these names. A server does so before it asks for the catalog.
    pub(crate) fn allow_providers(&self, names: &[String]) -> Result<(), Error> {
        let refuse = |why: &str| Error::Input(format!("--allow-provider: {why}"));
        let allowed = Providers::only(self.provider_dir.as_deref(), names);
        let catalog = with_providers(allowed.map_err(|why| refuse(&why))?);
        self.catalog.set(catalog).map_err(|_| refuse("the types are in use already"))
    }

    /// Lets this process's stacks log in where these options allow it.
    pub(crate) fn allow_logins(&self) -> Result<(), Error> {
        let refuse = |option, why: &str| Error::Input(format!("--{option}: {why}"));
        Cloud::allow_others(&self.allow_cloud).map_err(|it| refuse("allow-cloud", &it.message))?;
        let Some(domain) = self.stack_user_domain.clone() else { return Ok(()) };
        let refuse = |why: &str| refuse("stack-user-domain", why);
        let own = self.credentials().map_err(|error| refuse(&error.to_string()))?;
        let own = own.ok_or_else(|| refuse("there are no cloud credentials"))?;
        Cloud::allow_stack_users(domain, own).map_err(|it| refuse(&it.message))
    }

    /// The cloud credentials that this process was given, if any.
    pub(crate) fn credentials(&self) -> Result<Option<Credentials>, CredentialsError> {
        Credentials::discover(&|name| env::var(name).ok(), self.os_cloud.as_deref())
    }
}

fn with_providers(providers: Providers) -> Catalog {
    settle_openstack::catalog().with_plugins(Arc::new(providers))
}

/// Reads the command line, the variables and the file of options.
pub(crate) fn parse<Cli: Parser>() -> Result<Cli, Error> {
    let arguments: Vec<OsString> = env::args_os().collect();
    let matches = layers::resolve(Cli::command(), &arguments)?;
    Ok(Cli::from_arg_matches(&matches)?)
}
