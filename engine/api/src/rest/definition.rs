//! From the body of a create, an update or a validation to the engine's terms.

use std::{collections::BTreeMap, time::Duration};

use serde_json::{Value, json};
use settle_converge::{Document, Patch, Policy, Spec};
use settle_template::Limits;
use url::Url;

use super::{
    body::{Fields, into_text, must_be},
    fault::Fault,
};
use crate::fetch::Fetcher;

/// A whole definition.
pub(super) async fn spec(fields: &mut Fields, fetch: &[Url]) -> Result<Spec, Fault> {
    let Patch { template, environments, files, parameters, .. } = patch(fields, fetch).await?;
    let template = template.ok_or_else(|| Fault::bad_request("No template specified"))?;
    Ok(Spec { template, environments, files, parameters })
}

/// As much of a definition as was sent.
pub(super) async fn patch(fields: &mut Fields, fetch: &[Url]) -> Result<Patch, Fault> {
    for (field, feature) in [
        ("adopt_stack_data", "An adoption anywhere but in a create"),
        ("files_container", "Taking files from Swift (files_container)"),
    ] {
        if fields.take(field).is_some_and(|value| value != "") {
            return Err(Fault::not_supported(feature));
        }
    }
    let files = fields.map("files")?.into_iter().map(|(name, file)| (name, into_text(file)));
    let mut files: BTreeMap<_, _> = files.collect();
    let mut parameters = fields.map("parameters")?;
    let clear_parameters = fields.list("clear_parameters")?.unwrap_or_default();
    let names = fields.list("environment_files")?.unwrap_or_default();
    // One file may be named many times, and each mention is a copy.
    let size: usize = names.iter().filter_map(|name| files.get(name)).map(String::len).sum();
    if size > Limits::get().request {
        let limit = Limits::get().request >> 20;
        return Err(Fault::too_large(format!("The environments have at most {limit} MiB in all.")));
    }

    let mut fetcher = Fetcher::new(fetch);
    let template = match (document(fields, "template")?, fields.text("template_url")?) {
        (None, Some(url)) => Some(fetcher.document(&url, &files).await?),
        (inline, _) => inline,
    };
    let mut environments = Vec::new();
    if names.is_empty() {
        environments.extend(document(fields, "environment")?);
    } else if !parameters.is_empty() {
        // Heat merges these files last, so that their parameters win over the request's, and it is
        // for them to choose the strategies.
        let text = json!({
            "parameters": std::mem::take(&mut parameters),
            "parameter_merge_strategies": { "default": null },
        });
        let text = text.to_string();
        environments.push(Document { name: "parameters".to_owned(), text });
    }
    for name in &names {
        environments.push(fetcher.document(name, &files).await?);
    }
    fetcher.gather(template.as_ref(), &environments, &mut files).await?;
    Ok(Patch { template, environments, files, parameters, clear_parameters, drop_undeclared: true })
}

pub(super) fn policy(fields: &mut Fields) -> Result<Policy, Fault> {
    let minutes = fields.number("timeout_mins")?.filter(|&minutes| minutes > 0);
    Ok(Policy {
        timeout: minutes.map(|minutes| Duration::from_mins(minutes as u64)),
        rollback: fields.flag("disable_rollback")?.map(|disabled| !disabled),
        tags: fields.list("tags")?,
        observe: fields.flag("converge")?.unwrap_or(false),
        ..Policy::DEFAULT
    })
}

/// The export that a create is to adopt.
pub(super) fn export(fields: &mut Fields) -> Result<Option<Document>, Fault> {
    Ok(document(fields, "adopt_stack_data")?.filter(|export| !export.text.is_empty()))
}

fn document(fields: &mut Fields, name: &str) -> Result<Option<Document>, Fault> {
    match fields.take(name) {
        None => Ok(None),
        Some(value @ (Value::String(_) | Value::Object(_))) => {
            Ok(Some(Document { name: name.to_owned(), text: into_text(value) }))
        }
        Some(_) => Err(must_be(name, "an object or a string")),
    }
}
