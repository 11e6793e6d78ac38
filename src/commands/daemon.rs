//! What `serve` and `worker` share: the worker's options, a port, and a clean stop.

use std::{net::SocketAddr, pin::pin, time::Duration};

use clap::{Args, ValueEnum};
use futures::future::OptionFuture;
use settle_api::{Api, ApiSettings};
use settle_converge::{Engine, Retention, Site};
use settle_schema::Switch;
use settle_worker::{Placement, Role, Settings, Worker};
use tokio::{sync::oneshot, time::timeout};
use url::Url;

use super::port::{Certificate, Port};
use crate::{
    error::Error,
    node::{IfMissing, Node},
    notify::{Broker, Notifier},
    options::{
        Global,
        values::{self, Interval},
    },
    signals::Signals,
    tls,
    ui::Terminal,
};

/// How long a stop waits for connections. A client that never hangs up must not prevent it.
const GRACE: Duration = Duration::from_secs(3);

#[derive(Args)]
pub(super) struct Daemon {
    #[command(flatten)]
    certificate: Certificate,

    /// The URL at which other processes reach this worker [default: that of --listen]
    #[arg(long, value_name = "URL", value_parser = values::service_url)]
    advertise: Option<Url>,

    /// The URL at which guests reach the API. The database keeps it [default: that of --listen]
    #[arg(long, value_name = "URL", value_parser = values::public_url)]
    public_url: Option<String>,

    /// Serve /metrics at this address, and no longer at --listen
    #[arg(long, value_name = "ADDRESS", value_parser = values::address)]
    metrics_listen: Option<SocketAddr>,

    /// Send stack notifications to rabbit://USER:PASSWORD@HOST/. The database keeps them until they are sent; `off` stops that
    #[arg(long, value_name = "URL|off")]
    notify_url: Option<String>,

    /// Use this provider of --provider-dir. It runs with this process's rights. Repeat it for more
    #[arg(long, value_name = "NAME", value_parser = values::name)]
    pub(super) allow_provider: Vec<String>,

    /// How many steps the worker runs at once
    #[arg(long, value_name = "COUNT", default_value_t = Settings::default().slots)]
    #[arg(value_parser = values::count())]
    slots: usize,

    /// How long a worker may be silent before others take over its work
    #[arg(long, value_name = "TIME", value_parser = values::duration)]
    #[arg(default_value = interval_text(Some(Settings::default().lease)))]
    lease: Duration,

    /// How often to look in the database for work that no message announced
    #[arg(long, value_name = "TIME|off", value_parser = values::interval)]
    #[arg(default_value = interval_text(Settings::default().sweep))]
    sweep: Interval,

    /// How long one step of a resource may take
    #[arg(long, value_name = "TIME", value_parser = values::duration)]
    #[arg(default_value = interval_text(Some(Settings::default().step_timeout)))]
    step_timeout: Duration,

    /// How many more times a resource is made if its object goes to ERROR
    #[arg(long, value_name = "COUNT", default_value_t = Settings::default().create_retries)]
    create_retries: u32,

    /// How long a deleted stack is kept
    #[arg(long, value_name = "TIME|off", value_parser = values::interval, default_value = "30d")]
    keep_deleted: Interval,

    /// How long events are kept, beyond the latest 1,000 of each stack with its nested stacks
    #[arg(long, value_name = "TIME|off", value_parser = values::interval, default_value = "30d")]
    keep_events: Interval,

    /// Where tasks go: to one worker for each stack while it has room, or always to another worker
    #[arg(long, value_name = "HOW", default_value = "affinity")]
    dispatch: Dispatch,
}

#[derive(Clone, Copy, ValueEnum)]
enum Dispatch {
    Affinity,
    Spread,
}

fn interval_text(span: Option<Duration>) -> String {
    span.map_or("off".to_owned(), |span| humantime::format_duration(span).to_string())
}

/// The parts that a process runs.
pub(super) struct Roles {
    pub(super) api: Option<ApiSettings>,
    pub(super) site: Site,
    pub(super) worker: bool,
}

impl Daemon {
    /// Serves until a signal comes.
    pub(super) async fn run(
        self,
        listen: SocketAddr,
        roles: Roles,
        global: &Global,
        terminal: &Terminal,
    ) -> Result<(), Error> {
        if roles.worker && listen.ip().is_unspecified() && self.advertise.is_none() {
            return Err(Error::Input(format!(
                "other processes cannot reach a worker at {listen}; give its URL with --advertise"
            )));
        }
        let broker = self.notify_url.as_deref().filter(|url| *url != "off").map(Broker::parse);
        let broker =
            broker.transpose().map_err(|why| Error::Input(format!("--notify-url: {why}")))?;
        let port = Port::bind(listen, &self.certificate).await?;
        let metrics = match self.metrics_listen {
            Some(address) => Some(Port::bind(address, &self.certificate).await?),
            None => None,
        };
        let url = port.url.clone();
        let node = self.open(global).await?;
        let mut signals = Signals::catch()?;

        let is_public = roles.api.is_some();
        let store = node.engine.store();
        node.engine.use_site(roles.site);
        if self.notify_url.is_some() {
            store.switch(Switch::Notifications, broker.is_some()).await?;
            node.engine.read_switches().await?;
        }
        let notifier = match broker {
            Some(broker) => Some(Notifier::new(
                node.engine.clone(),
                broker,
                tls::client(global.ca_file.as_deref())?,
            )),
            None => None,
        };
        if let Some(given) = &self.public_url {
            store.set_public_url(given).await?;
        }
        let address = self.advertise.as_ref().map_or(url.clone(), values::origin);
        if is_public {
            store.set_listen_url(&address).await?;
        }
        let mut settings = ApiSettings {
            tls: port.has_tls(),
            hides_metrics: metrics.is_some(),
            ..roles.api.unwrap_or_default()
        };
        settings.hosts.extend(self.advertise.iter().filter_map(Url::host).map(|it| it.to_owned()));
        let api = Api::with_settings(node.engine.clone(), settings);
        let mut routes = if is_public { api.routes() } else { api.health() };
        let (engine, mut worker) = (node.engine.clone(), None);
        if roles.worker {
            let started = worker.insert(node.start_worker(Role::Shared { address }).await?);
            routes = routes.add_service(started.service());
        }

        let (stop, stopped) = oneshot::channel();
        let mut server = pin!(port.serve(routes, stopped));
        let id = worker.as_ref().map(|worker| worker.id().to_string());
        let metrics_url = metrics.as_ref().map(|port| port.url.clone());
        tracing::info!(url, worker = id, metrics_url, "ready");
        // A closed stdout must not stop a server.
        _ = match global.json {
            true => terminal.print_exactly(&serde_json::json!({ "url": url }).to_string()),
            false => terminal.print(&format!("listening on {url}\n")),
        };
        let (_keep_open, closed) = oneshot::channel();
        let metrics = OptionFuture::from(metrics.map(|port| port.serve(api.metrics(), closed)));
        let upkeep = async {
            tokio::select! {
                Some(part) = OptionFuture::from(worker.as_ref().map(Worker::died)) => part,
                Some(_) = metrics => "port for metrics",
                Some(never) = OptionFuture::from(notifier.map(Notifier::run)) => never,
                never = run_upkeep(&engine, worker.is_none()) => never,
            }
        };
        let (ended, death) = tokio::select! {
            outcome = &mut server => (Some(outcome), None),
            _ = signals.next() => (None, None),
            part = upkeep => (None, Some(Error::worker_died(part))),
        };
        tracing::info!("stopping");
        _ = stop.send(());
        let connections = async {
            if ended.is_none() {
                _ = timeout(GRACE, server).await;
            }
        };
        let clean_up = async {
            // Calls come first, because the last of them may hand tasks to the worker.
            tokio::join!(api.close(), connections);
            if let Some(worker) = worker {
                worker.shutdown().await;
            }
        };
        signals.unless_signalled(clean_up).await;
        death.map(Err).or(ended).unwrap_or(Ok(()))
    }

    async fn open(&self, global: &Global) -> Result<Node, Error> {
        let credentials = global.credentials().unwrap_or_else(|error| {
            tracing::warn!(%error, "going on without cloud credentials of our own");
            None
        });
        let placement = match self.dispatch {
            Dispatch::Affinity => Placement::Affinity,
            Dispatch::Spread => Placement::Spread,
        };
        let Self { slots, lease, step_timeout, create_retries, sweep: Interval(sweep), .. } = *self;
        let retention = Retention { deleted: self.keep_deleted.0, events: self.keep_events.0 };
        let settings = Settings {
            slots,
            lease,
            sweep,
            step_timeout,
            create_retries,
            retention,
            ..Settings::default()
        };
        Node::open(global, IfMissing::Create, placement, settings, credentials).await
    }
}

/// Follows the deployment's switches. It `tidies` where there is no worker, which would do that.
async fn run_upkeep(engine: &Engine, tidies: bool) -> ! {
    loop {
        tokio::time::sleep(GRACE).await;
        // In an outage they stay as they were.
        _ = engine.read_switches().await;
        if tidies {
            engine.tidy().await;
        }
    }
}
