//! `settle serve`.

use std::net::SocketAddr;

use clap::{Args, ValueEnum};

use super::daemon::{Daemon, Roles};
use crate::{
    error::Error,
    options::{Global, values},
    ui::Terminal,
};

/// Serve the API, and run a worker
#[derive(Args)]
pub(crate) struct Serve {
    /// The loopback address to listen on
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8004")]
    #[arg(value_parser = values::loopback_address)]
    listen: SocketAddr,

    /// How callers prove who they are
    #[arg(long, value_name = "HOW", default_value = "none")]
    auth: Auth,

    /// Leave the work to `settle worker` processes
    #[arg(long)]
    no_worker: bool,

    #[command(flatten)]
    daemon: Daemon,
}

#[derive(Clone, Copy, ValueEnum)]
enum Auth {
    None,
}

impl Serve {
    pub(super) async fn run(self, global: &Global, terminal: &Terminal) -> Result<(), Error> {
        let Self { listen, auth: Auth::None, no_worker, daemon } = self;
        daemon.run(listen, Roles { api: true, worker: !no_worker }, global, terminal).await
    }
}
