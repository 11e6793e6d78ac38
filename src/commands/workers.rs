//! `settle workers`.

use clap::Args;
use settle_proto::v1;

use crate::{
    client::{Client, Stub},
    error::Error,
    options::Global,
    ui::{Terminal, json, views},
};

/// List the workers that are alive, oldest first
#[derive(Args)]
pub(crate) struct Workers {}

impl Workers {
    pub(super) async fn run(self, global: &Global, terminal: &Terminal) -> Result<(), Error> {
        let client = Client::open(global, terminal).await?;
        let workers = client.call(v1::ListWorkersRequest {}, Stub::list_workers).await?.workers;
        if global.json {
            return terminal.print_json(&workers.iter().map(json::worker).collect());
        }
        let rows = workers.into_iter().map(|it| [it.id, views::time(it.start_time), it.address]);
        terminal.print(&views::table(["ID", "STARTED", "ADDRESS"], rows))
    }
}
