//! `settle history`.

use clap::Args;

use crate::{
    client::Client,
    error::Error,
    options::Global,
    ui::{Terminal, history},
};

/// List a stack's revisions: who, when, the result, and what changed
#[derive(Args)]
pub(crate) struct History {
    /// The stack's name or id
    stack: String,

    /// Show this revision, with its differences in full
    #[arg(value_parser = clap::value_parser!(u64).range(1..))]
    revision: Option<u64>,
}

impl History {
    pub(super) async fn run(self, global: &Global, terminal: &Terminal) -> Result<(), Error> {
        let client = Client::open(global, terminal).await?;
        let all = client.revisions(&self.stack, self.revision).await?;
        match (all.first().filter(|_| self.revision.is_some()), global.json) {
            (Some(one), true) => terminal.print_json(&history::json(one)),
            (Some(one), false) => terminal.print(&history::page(one)),
            (None, true) => terminal.print_json(&all.iter().map(history::json).collect()),
            (None, false) => terminal.print(&history::table(&all)),
        }
    }
}
