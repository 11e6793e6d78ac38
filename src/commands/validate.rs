//! `settle validate`.

use clap::Args;
use serde_json::json;
use settle_proto::v1;
use settle_resources::Catalog;

use crate::{
    client::{Client, Stub},
    error::Error,
    gather::Sources,
    options::Global,
    ui::{Terminal, json::optional, text},
};

/// Check a template, with no database and no cloud
#[derive(Args)]
pub(crate) struct Validate {
    #[command(flatten)]
    sources: Sources,
}

impl Validate {
    pub(super) async fn run(self, global: &Global, terminal: &Terminal) -> Result<(), Error> {
        let (definition, folder) = self.sources.gather()?;
        let request =
            v1::ValidateTemplateRequest { definition: Some(definition), show_nested: false };
        let answer = match global.server {
            Some(_) => {
                Client::open(global, terminal).await?.call(request, Stub::validate_template).await
            }
            None => settle_api::validate_template(&Catalog::standard(), request),
        };
        let valid = answer.map_err(|status| folder.explain(status))?;
        if global.json {
            return terminal.print_json(&json!({
                "description": optional(&valid.description),
                "parameters": valid.parameters,
                "resources": valid.resources,
                "outputs": valid.outputs,
            }));
        }
        terminal.print(&format!(
            "{} is valid: {}, {}, {}\n",
            text::line(&self.sources.template.to_string_lossy()),
            count(&valid.parameters, "parameter"),
            count(&valid.resources, "resource"),
            count(&valid.outputs, "output"),
        ))
    }
}

fn count(names: &[String], noun: &str) -> String {
    format!("{} {noun}{}", names.len(), if names.len() == 1 { "" } else { "s" })
}
