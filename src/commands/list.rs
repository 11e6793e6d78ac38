//! `settle list`.

use clap::Args;
use settle_proto::v1;

use crate::{
    client::Client,
    error::Error,
    options::Global,
    ui::{Terminal, json, state, views},
};

/// List the project's stacks, newest first
#[derive(Args)]
pub(crate) struct List {
    /// Include nested stacks
    #[arg(long)]
    nested: bool,

    /// Include deleted stacks
    #[arg(long)]
    deleted: bool,

    /// Include stacks that the server hides by their tags
    #[arg(long)]
    hidden: bool,

    /// Those of every project, for an admin
    #[arg(long)]
    all_projects: bool,
}

impl List {
    pub(super) async fn run(self, global: &Global, terminal: &Terminal) -> Result<(), Error> {
        let client = Client::open(global, terminal).await?;
        let request = v1::ListStacksRequest {
            show_nested: self.nested,
            show_deleted: self.deleted,
            show_hidden: self.hidden,
            all_projects: self.all_projects,
            ..Default::default()
        };
        let stacks = client.stacks(request).await?;
        if global.json {
            return terminal.print_json(&stacks.iter().map(json::stack).collect());
        }
        let row = |stack: v1::Stack| {
            let changed = views::time(stack.update_time.or(stack.create_time));
            [stack.name, state::name(&stack.state), changed, stack.id, stack.project]
        };
        let rows = stacks.into_iter().map(row);
        terminal.print(&match self.all_projects {
            true => views::table(["NAME", "STATUS", "CHANGED", "ID", "PROJECT"], rows),
            false => views::table(
                ["NAME", "STATUS", "CHANGED", "ID"],
                rows.map(|[a, b, c, d, _]| [a, b, c, d]),
            ),
        })
    }
}
