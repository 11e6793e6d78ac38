//! `settle why`.

use clap::Args;
use settle_proto::v1;

use crate::{
    client::{Client, Stub},
    error::Error,
    options::Global,
    ui::{Terminal, why},
};

/// Tell why a stack has failed, or what it is waiting for
#[derive(Args)]
pub(crate) struct Why {
    /// The stack's name or id
    stack: String,
}

impl Why {
    pub(super) async fn run(self, global: &Global, terminal: &Terminal) -> Result<(), Error> {
        let client = Client::open(global, terminal).await?;
        let request = v1::ExplainStackRequest { project: client.project(), stack: self.stack };
        let told = client.call(request, Stub::explain_stack).await?;
        if global.json {
            terminal.print_json(&why::json(&told))
        } else {
            terminal.print(&why::lines(&told))
        }
    }
}
