//! `settle worker`.

use std::net::SocketAddr;

use clap::Args;

use super::daemon::{Daemon, Roles};
use crate::{
    error::Error,
    options::{Global, values},
    ui::Terminal,
};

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
        self.daemon.run(self.listen, Roles { api: None, worker: true }, global, terminal).await
    }
}
