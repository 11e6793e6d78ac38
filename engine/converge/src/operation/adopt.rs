//! Adopt: the creation of a stack whose objects exist, from an export by Heat or by Settle.

use std::time::Duration;

use serde_json::{Map, Value, json};
use settle_template::parse_document;

use super::Patch;
use crate::definition::blocking;
use crate::{Accepted, BoxResult, Document, Engine, Error, Policy, Request, Result, Spec};

impl Engine {
    /// Makes a stack of the objects that an export names, and changes nothing in the cloud.
    ///
    /// The export has the definition. The environments, files and parameters of `given` are laid
    /// over it; a template there is not used.
    pub fn adopt<'a>(
        &'a self,
        request: &'a Request,
        name: &'a str,
        export: Document,
        given: Patch,
        policy: Policy,
    ) -> BoxResult<'a, Accepted> {
        Box::pin(async move {
            let Export { spec, resources, policy: own, project } =
                blocking(move || read(&export, given)).await?;
            self.require_project(request, project).await?;
            let (timeout, rollback) =
                (policy.timeout.or(own.timeout), policy.rollback.max(own.rollback));
            let tags = policy.tags.clone().filter(|tags| !tags.is_empty()).or(own.tags);
            let policy = Policy { timeout, rollback, tags, ..policy };
            self.create_or_adopt(request, name, &spec, policy, Some(&resources)).await
        })
    }

    /// Refuses the export of another project, whose objects an admin's login could delete. Without
    /// Keystone, Settle's own exports name no project of the cloud.
    async fn require_project(&self, request: &Request, exported: Option<String>) -> Result<()> {
        let Some(exported) = exported.filter(|it| it.parse::<uuid::Uuid>().is_ok()) else {
            return Ok(());
        };
        let own = match request.user {
            Some(_) => Some(request.project.clone()),
            None => self.cloud_project(request, None).await?,
        };
        match own.filter(|own| *own != exported) {
            Some(own) => Err(Error::Invalid(format!(
                "The export is of the project {exported}, and your login is for {own}. Log in to the first."
            ))),
            None => Ok(()),
        }
    }
}

struct Export {
    spec: Spec,
    resources: Value,
    policy: Policy,
    project: Option<String>,
}

/// The definition that an adoption of this export would have.
pub fn adopted_definition(export: &Document, given: Patch) -> Result<Patch> {
    let Spec { template, environments, files, parameters } = read(export, given)?.spec;
    Ok(Patch { template: Some(template), environments, files, parameters, ..Patch::default() })
}

fn read(export: &Document, given: Patch) -> Result<Export> {
    let mut export = match serde_json::from_str(&export.text) {
        Ok(json) => json,
        Err(_) => parse_document(&export.name, &export.text)?,
    };
    let mut take = |key| export.get_mut(key).map(Value::take).filter(|value| !value.is_null());
    let document =
        |name: &str, value: Value| Document { name: name.into(), text: into_text(value) };
    let invalid = |what| Error::Invalid(format!("Invalid adopt data: it has no {what}."));

    let template = document("template", take("template").ok_or_else(|| invalid("template"))?);
    let environment = take("environment").map(|value| document("environment", value));
    let files = match take("files") {
        Some(Value::Object(files)) => files,
        _ => Map::new(),
    };
    let files = files.into_iter().map(|(name, file)| (name, into_text(file)));
    let spec = Spec {
        template,
        environments: environment.into_iter().chain(given.environments).collect(),
        files: files.chain(given.files).collect(),
        parameters: given.parameters,
    };
    let policy = Policy {
        timeout: take("timeout_secs").and_then(|it| it.as_u64()).map(Duration::from_secs),
        rollback: take("disable_rollback").and_then(|it| it.as_bool()).map(|it| !it),
        tags: take("tags").and_then(|it| serde_json::from_value(it).ok()),
        ..Policy::DEFAULT
    };
    let resources = pruned(take("resources").unwrap_or_else(|| json!({})));
    Ok(Export { spec, resources, policy, project: take("project_id").map(into_text) })
}

fn into_text(value: Value) -> String {
    match value {
        Value::String(text) => text,
        other => other.to_string(),
    }
}

/// Heat repeats every file of a tree in each nested stack, and none of that need be stored.
fn pruned(mut resources: Value) -> Value {
    let entries = resources.as_object_mut().into_iter().flat_map(Map::values_mut);
    for entry in entries.filter_map(Value::as_object_mut) {
        entry.retain(|key, _| !["template", "files"].contains(&key.as_str()));
        if let Some(nested) = entry.get_mut("resources") {
            *nested = pruned(nested.take());
        }
    }
    resources
}
