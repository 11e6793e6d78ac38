//! `settle validate`.

use clap::Args;
use serde_json::json;
use settle_proto::v1;

use crate::{
    client::{Client, Stub},
    error::Error,
    gather::Sources,
    options::Global,
    ui::{Terminal, json::optional, text, views::count},
};

/// Check a template, with no database and no cloud
#[derive(Args)]
pub(crate) struct Validate {
    #[command(flatten)]
    sources: Sources,
}

impl Validate {
    pub(super) async fn run(self, global: &Global, terminal: &Terminal) -> Result<(), Error> {
        let valid = validate(&self.sources, global, terminal).await?;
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
            count(valid.parameters.len(), "parameter"),
            count(valid.resources.len(), "resource"),
            count(valid.outputs.len(), "output"),
        ))
    }
}

pub(super) async fn validate(
    sources: &Sources,
    global: &Global,
    terminal: &Terminal,
) -> Result<v1::ValidateTemplateResponse, Error> {
    let (definition, folder) = sources.gather()?;
    let request = v1::ValidateTemplateRequest { definition: Some(definition), show_nested: false };
    let answer = match global.server {
        Some(_) => {
            Client::open(global, terminal).await?.call(request, Stub::validate_template).await
        }
        None => settle_api::validate_template(&settle_openstack::catalog(), request),
    };
    answer.map_err(|status| folder.explain(status))
}
