//! `settle events`.

use clap::Args;
use settle_proto::v1;

use crate::{
    client::{Client, PAGE_SIZE, Stub, all_pages},
    error::Error,
    options::Global,
    ui::{Terminal, json, text, views},
};

/// Print a stack's events, oldest first
#[derive(Args)]
pub(crate) struct Events {
    /// The stack's name or id
    stack: String,

    /// Only those of this resource, also from before it moved; in a nested stack, OUTER/INNER
    #[arg(long, value_name = "PATH", conflicts_with = "follow")]
    resource: Option<String>,

    /// Include the events of nested stacks
    #[arg(long)]
    nested: bool,

    /// Go on printing until the stack is settled. With --json, one object a line
    #[arg(long, short)]
    follow: bool,
}

impl Events {
    pub(super) async fn run(self, global: &Global, terminal: &Terminal) -> Result<(), Error> {
        let client = Client::open(global, terminal).await?;
        let stack = client.stack(&self.stack).await?;
        let line = |event: &v1::Event| match global.json {
            true => text::line(&json::event(event).to_string()) + "\n",
            false => views::event(event, &stack.name),
        };
        let print =
            |events: &[v1::Event]| terminal.print(&events.iter().map(line).collect::<String>());
        if self.follow {
            return client.watch(&stack.id, self.nested, &mut String::new(), print).await;
        }

        let events = all_pages(async |page_token| {
            let request = v1::ListEventsRequest {
                project: client.project(),
                stack: stack.id.clone(),
                show_nested: self.nested,
                filter: Some(v1::EventFilter {
                    names: Vec::from_iter(self.resource.clone()),
                    ..Default::default()
                }),
                page_size: PAGE_SIZE,
                page_token,
                ..Default::default()
            };
            let page = client.call(request, Stub::list_events).await?;
            Ok((page.events, page.next_page_token))
        })
        .await?;
        match global.json {
            true => terminal.print_json(&events.iter().map(json::event).collect()),
            false => print(&events),
        }
    }
}
