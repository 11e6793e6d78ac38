//! `settle resources`.

use clap::Args;
use settle_proto::v1;

use crate::{
    client::{Client, PAGE_SIZE, Stub, all_pages},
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
        let client = Client::open(global, terminal).await?;
        let mut resources = all_pages(async |page_token| {
            let request = v1::ListResourcesRequest {
                project: client.project(),
                stack: self.stack.clone(),
                show_nested: self.nested,
                page_size: PAGE_SIZE,
                page_token,
                ..Default::default()
            };
            let page = client.call(request, Stub::list_resources).await?;
            Ok((page.resources, page.next_page_token))
        })
        .await?;
        resources.sort_by_cached_key(tree_order);
        match global.json {
            true => terminal.print_json(&resources.iter().map(json::resource).collect()),
            false => {
                let headings = ["NAME", "TYPE", "STATUS", "PHYSICAL ID", "DETAIL"];
                terminal.print(&views::table(headings, resources.into_iter().map(row)))
            }
        }
    }
}

/// Each resource comes before what it holds, and the members of a group go by their numbers.
fn tree_order(resource: &v1::Resource) -> Vec<(Option<u64>, String)> {
    let path = resource.stack_path.iter().chain([&resource.name]);
    path.map(|name| (name.parse().ok(), name.clone())).collect()
}

fn row(resource: v1::Resource) -> [String; 5] {
    let old = if resource.current { "" } else { " (old)" };
    let name = views::path(&resource.stack_path, &resource.name) + old;
    let detail = match resource.waiting_for.as_str() {
        "" => state::trouble(&resource.state).to_owned(),
        cause => format!("waiting for {cause}"),
    };
    [name, resource.r#type, state::name(&resource.state), resource.physical_id, detail]
}
