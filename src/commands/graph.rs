//! `settle graph`.

use clap::{Args, ValueEnum};

use super::validate::validate;
use crate::{
    client::Client,
    error::Error,
    gather::Sources,
    options::Global,
    ui::{Terminal, graph},
};

/// Draw the resources of a stack or of a template, and their order
#[derive(Args)]
#[command(mut_arg("template", |it| {
    it.value_name("STACK|TEMPLATE").help("A template if there is such a file, or else a stack's name or id")
}))]
pub(crate) struct Graph {
    #[command(flatten)]
    sources: Sources,

    /// The language of the drawing
    #[arg(long, value_name = "FORMAT", default_value = "mermaid")]
    format: Format,

    /// Include a stack's nested stacks
    #[arg(long)]
    nested: bool,

    /// Print one web page instead, with the nested stacks and a timeline of the last operation
    #[arg(long)]
    html: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Mermaid,
    Dot,
}

impl Graph {
    pub(super) async fn run(self, global: &Global, terminal: &Terminal) -> Result<(), Error> {
        let name = self.sources.template.to_string_lossy();
        let graph = if self.sources.template.is_file() {
            if self.nested {
                return Err(Error::Input(
                    "--nested is for a stack: a template has no nested stacks yet".into(),
                ));
            }
            graph::Graph::of_template(
                &name,
                validate(&self.sources, global, terminal).await?.0.graph,
            )
        } else if self.sources.has_values() {
            return Err(Error::Input(format!(
                "there is no template at {name}, and a stack takes no -e or -p"
            )));
        } else {
            let client = Client::open(global, terminal).await?;
            let stack = client.stack(&name).await?;
            let resources = client.resources(&stack.id, self.nested || self.html).await?;
            let events = match self.html || global.json {
                true => client.last_operation(&stack, self.nested || self.html).await?,
                false => Vec::new(),
            };
            graph::Graph::of_stack(&stack, resources, &events)
        };
        match self.format {
            _ if self.html => terminal.print_exactly(&graph.page()),
            _ if global.json => terminal.print_json(&graph.json()),
            Format::Mermaid => terminal.print(&graph.mermaid()),
            Format::Dot => terminal.print(&graph.dot()),
        }
    }
}
