//! From the body of a create, an update or a validation to the request layer's types.

use std::time::Duration;

use serde_json::{Value, json};
use settle_converge::{Document, Policy};

use super::{
    body::{Fields, into_text, must_be},
    fault::Fault,
};
use crate::request::{Create, Definition, Source, Update, UpdateMode};

pub(super) fn create(mut fields: Fields) -> Result<Create, Fault> {
    if fields.take("converge").is_some() {
        return Err(Fault::bad_request("\"converge\" belongs to an update, not to a create."));
    }
    let name = fields.text("stack_name")?;
    let name = name.ok_or_else(|| Fault::bad_request("No stack name specified"))?;
    let policy = policy(&mut fields)?;
    Ok(Create { name, policy, definition: definition(fields)?, credentials: None })
}

/// The export that a create is to adopt.
pub(super) fn export(fields: &mut Fields) -> Result<Option<Document>, Fault> {
    Ok(document(fields, "adopt_stack_data")?.filter(|export| !export.text.is_empty()))
}

pub(super) fn put(mut fields: Fields) -> Result<Update, Fault> {
    let mut policy = policy(&mut fields)?;
    // Unlike the timeout and the rollback, tags that a PUT leaves out are dropped.
    policy.tags.get_or_insert_default();
    Ok(Update {
        policy,
        mode: UpdateMode::Replace { join: false },
        definition: definition(fields)?,
    })
}

pub(super) fn patch(mut fields: Fields) -> Result<Update, Fault> {
    let clear_parameters = fields.list("clear_parameters")?.unwrap_or_default();
    let mode = UpdateMode::Patch { clear_parameters, drop_undeclared: true };
    Ok(Update { policy: policy(&mut fields)?, mode, definition: definition(fields)? })
}

pub(super) fn definition(mut fields: Fields) -> Result<Definition, Fault> {
    for (field, feature) in [
        ("adopt_stack_data", "An adoption anywhere but in a create"),
        ("files_container", "Taking files from Swift (files_container)"),
    ] {
        if fields.take(field).is_some_and(|value| value != "") {
            return Err(Fault::not_supported(feature));
        }
    }
    let files = fields.map("files")?.into_iter().map(|(name, file)| (name, into_text(file)));
    let mut parameters = fields.map("parameters")?;
    let names = fields.list("environment_files")?.unwrap_or_default();
    let template = document(&mut fields, "template")?.map(Source::Inline);
    let template = template.or(fields.text("template_url")?.map(Source::Named));
    let first = if names.is_empty() {
        document(&mut fields, "environment")?
    } else if parameters.is_empty() {
        None
    } else {
        // Heat merges the named files last, so their parameters win over the request's, and they
        // choose the merge strategies.
        let text = json!({
            "parameters": std::mem::take(&mut parameters),
            "parameter_merge_strategies": { "default": null },
        });
        Some(Document { name: "parameters".to_owned(), text: text.to_string() })
    };
    let named = names.into_iter().map(Source::Named);
    let environments = first.map(Source::Inline).into_iter().chain(named).collect();
    Ok(Definition { template, environments, files: files.collect(), parameters })
}

fn policy(fields: &mut Fields) -> Result<Policy, Fault> {
    let minutes = fields.number("timeout_mins")?.filter(|&minutes| minutes > 0);
    Ok(Policy {
        timeout: minutes.map(|minutes| Duration::from_mins(minutes as u64)),
        rollback: fields.flag("disable_rollback")?.map(|disabled| !disabled),
        tags: tags(fields)?,
        observe: fields.flag("converge")?.unwrap_or(false),
        ..Policy::DEFAULT
    })
}

/// As in Heat, an empty text is one empty tag. Terraform's provider sends that for no tags, and
/// takes an answer without any to mean that they are not known yet, so its plan is never empty.
fn tags(fields: &mut Fields) -> Result<Option<Vec<String>>, Fault> {
    if fields.0.get("tags").is_some_and(|tags| tags == "") {
        return Ok(Some(vec![String::new()]));
    }
    fields.list("tags")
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
