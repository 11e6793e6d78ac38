//! `settle why`.

use clap::Args;
use settle_proto::v1;

use crate::{
    client::{Client, Stub},
    error::Error,
    options::Global,
    ui::{Terminal, why},
};

/// Explain why a stack has failed, or what it is waiting for
#[derive(Args)]
pub(crate) struct Why {
    /// The stack's name or id
    stack: String,
}

impl Why {
    pub(super) async fn run(self, global: &Global, terminal: &Terminal) -> Result<(), Error> {
        let client = Client::open(global, terminal).await?;
        let request = v1::ExplainStackRequest { project: client.project(), stack: self.stack };
        let explanation = client.call(request, Stub::explain_stack).await?;
        match global.json {
            true => terminal.print_json(&why::json(&explanation)),
            false => terminal.print(&why::lines(&explanation)),
        }
    }
}
