//! `settle outputs`.

use std::io::{self, IsTerminal};

use clap::Args;
use settle_proto::v1;

use crate::{
    client::Client,
    error::Error,
    options::Global,
    ui::{Terminal, json, text, views},
};

/// Print a stack's outputs
#[derive(Args)]
pub(crate) struct Outputs {
    /// The stack's name or id
    stack: String,

    /// Print just the value of this output
    output: Option<String>,
}

impl Outputs {
    pub(super) async fn run(self, global: &Global, terminal: &Terminal) -> Result<(), Error> {
        let outputs = Client::open(global, terminal).await?.outputs(&self.stack).await?;
        let Some(name) = self.output else {
            warn_of_errors(&outputs, terminal);
            return match global.json {
                true => terminal.print_json(&json::outputs(&outputs)),
                false => terminal.print(&views::outputs(&outputs)),
            };
        };
        match outputs.iter().find(|output| output.name == name) {
            None => {
                let names: Vec<_> = outputs.iter().map(|output| output.name.as_str()).collect();
                let names = if names.is_empty() { "none".into() } else { names.join(", ") };
                let stack = self.stack;
                Err(Error::Input(format!("stack {stack} has no output {name:?}; it has {names}")))
            }
            Some(output) if !output.error.is_empty() => Err(Error::Failed(no_value(output))),
            Some(output) if global.json => terminal.print_json(&json::value(output)),
            Some(output) if io::stdout().is_terminal() => {
                terminal.print_exactly(&text::block(&views::value(output)))
            }
            // It may be a key or a script on its way to a file, which escaping would damage.
            Some(output) => terminal.print_exactly(&views::value(output)),
        }
    }
}

pub(super) fn warn_of_errors(outputs: &[v1::Output], terminal: &Terminal) {
    for output in outputs.iter().filter(|output| !output.error.is_empty()) {
        terminal.warn(&no_value(output));
    }
}

fn no_value(output: &v1::Output) -> String {
    format!("output {} has no value: {}", output.name, output.error)
}
