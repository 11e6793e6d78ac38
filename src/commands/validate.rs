//! `settle validate`.

use clap::Args;
use serde_json::{Value, json};
use settle_proto::v1;

use crate::{
    client::{Client, Stub},
    error::{DocumentError, Error},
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
        let (valid, warnings) = match validate(&self.sources, global, terminal).await {
            Err(error) if global.json => return print_errors(error, terminal),
            outcome => outcome?,
        };
        if global.json {
            return terminal.print_json(&json!({
                "description": optional(&valid.description),
                "parameters": valid.parameters,
                "resources": valid.resources,
                "outputs": valid.outputs,
                "warnings": Value::from_iter(warnings.iter().map(to_json)),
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

/// Prints what is wrong with the input as JSON, and passes the error on.
fn print_errors(error: Error, terminal: &Terminal) -> Result<(), Error> {
    let errors = match &error {
        Error::Documents(errors) => errors,
        Error::Input(message) => {
            &vec![DocumentError { message: message.clone(), ..DocumentError::default() }]
        }
        _ => return Err(error),
    };
    let errors = errors.iter().map(to_json);
    // The exit code must say that it is invalid, also if stdout is closed.
    _ = terminal.print_json(&json!({ "errors": Vec::from_iter(errors) }));
    Err(error)
}

fn to_json(it: &DocumentError) -> Value {
    let (line, column) = it.position.unzip();
    json!({"file": it.file, "line": line, "column": column, "message": it.message})
}

/// Prints the warnings, and answers with them too.
pub(super) async fn validate(
    sources: &Sources,
    global: &Global,
    terminal: &Terminal,
) -> Result<(v1::ValidateTemplateResponse, Vec<DocumentError>), Error> {
    let (definition, folder) = sources.gather()?;
    let request = v1::ValidateTemplateRequest { definition: Some(definition), show_nested: false };
    let answer = match global.server {
        Some(_) => {
            Client::open(global, terminal).await?.call(request, Stub::validate_template).await
        }
        None => settle_api::validate_template(global.catalog(), request),
    };
    let valid = answer.map_err(|status| folder.explain(status))?;
    let warnings = folder.warn(&valid.warnings, terminal);
    Ok((valid, warnings))
}
