//! `settle resources`.

use clap::Args;
use settle_proto::v1;

use crate::{
    client::Client,
    error::Error,
    options::Global,
    ui::{Terminal, json, state, views},
};

/// List a stack's resources, with why they failed or what they wait for
#[derive(Args)]
pub(crate) struct Resources {
    /// The stack's name or id
    stack: String,

    /// Include the resources of nested stacks
    #[arg(long)]
    nested: bool,
}

impl Resources {
    pub(super) async fn run(self, global: &Global, terminal: &Terminal) -> Result<(), Error> {
        let resources =
            Client::open(global, terminal).await?.resources(&self.stack, self.nested).await?;
        match global.json {
            true => terminal.print_json(&resources.iter().map(json::resource).collect()),
            false => {
                let headings = ["NAME", "TYPE", "STATUS", "PHYSICAL ID", "DETAIL"];
                terminal.print(&views::table(headings, resources.into_iter().map(row)))
            }
        }
    }
}

fn row(resource: v1::Resource) -> [String; 5] {
    let old = if resource.current { "" } else { " (old)" };
    let name = views::path(&resource.stack_path, &resource.name) + old;
    let detail = views::detail(&resource);
    [name, resource.r#type, state::name(&resource.state), resource.physical_id, detail]
}
