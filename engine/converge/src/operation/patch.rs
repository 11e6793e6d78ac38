//! Patch: an update that says only what changes.

use std::collections::BTreeMap;

use serde::Serialize;
use settle_schema::Stack;
use settle_template::{Environment, Map, Template, Value, parse_document};

use super::receipt::PendingRequest;
use super::update::Basis;
use crate::definition::{Stored, blocking, to_json};
use crate::read::mask::Hidden;
use crate::{Accepted, BoxResult, Document, Engine, Error, Policy, Request, Result, Retry, Spec};

/// How often a patch is merged anew because another update came first.
const TRIES: usize = 8;

/// Changes to a stack's definition. An empty one converges on the definition again.
#[derive(Clone, Default, Serialize)]
pub struct Patch {
    /// A new template.
    pub template: Option<Document>,
    /// Environments to lay over the stack's own.
    pub environments: Vec<Document>,
    /// Files to add or replace.
    pub files: BTreeMap<String, String>,
    /// New values for parameters. Others keep theirs, if the template still declares them.
    pub parameters: Map,
    /// Parameters that go back to their defaults.
    pub clear_parameters: Vec<String>,
    /// Whether a value for a parameter that is not declared is ignored, as Heat does, or refused.
    pub drop_undeclared: bool,
}

impl Patch {
    /// Whether it changes nothing of a definition. Clients send an environment with empty sections.
    pub fn is_empty(&self) -> bool {
        let is_blank = |it: &Document| {
            Environment::parse(&it.name, &it.text).is_ok_and(|it| it == Environment::default())
        };
        self.template.is_none()
            && self.files.is_empty()
            && self.parameters.is_empty()
            && self.environments.iter().all(|it| it.text.len() < 1024 && is_blank(it))
    }
}

impl Engine {
    /// Converges a stack on its definition with these changes. Concurrent patches all take effect.
    pub fn patch<'a>(
        &'a self,
        request: &'a Request,
        stack: &'a str,
        patch: &'a Patch,
        policy: Policy,
    ) -> BoxResult<'a, Accepted> {
        Box::pin(async move {
            let pending = PendingRequest::new(self, request, &("patch", stack, patch, &policy))?;
            let attempt = async {
                let mut tries = 1;
                loop {
                    let found = pending.allowed_root(stack).await?;
                    let spec = self.patched(&found, patch).await?;
                    match self.start_update(&pending, &found, &spec, &policy, Basis::Found).await {
                        Err(Error::Busy(_)) if tries < TRIES && !policy.if_idle => tries += 1,
                        result => return result,
                    }
                }
            };
            pending.once(Box::pin(attempt)).await
        })
    }

    pub(super) async fn patched(&self, stack: &Stack, patch: &Patch) -> Result<Spec> {
        let (stored, patch) = (self.stored_spec(stack).await?, patch.clone());
        let old = self.blueprint_of(stack, Retry::Brief).await?;
        blocking(move || {
            let mut spec = merge(stored, patch)?;
            // The files and defaults that stay may hold values that were given under a hidden name.
            let names = Hidden::of(old.source()).lost_in(&Hidden::of(&spec.parse()?));
            if !names.is_empty() {
                let text = to_json(&serde_json::json!({"encrypted_param_names": names}))?;
                spec.environments.push(Document { name: "<hidden names>".into(), text });
            }
            Ok(spec)
        })
        .await
    }
}

fn merge(stored: Stored, mut patch: Patch) -> Result<Spec> {
    let Stored { template, mut environment, files, mut parameters } = stored;
    let template = patch.template.unwrap_or(template);
    let declared = Template::parse(&template.name, &template.text)?.parameters;
    if patch.drop_undeclared {
        patch.parameters.retain(|name, _| declared.contains_key(name));
        for document in &mut patch.environments {
            let mut later = parse_document(&document.name, &document.text)?;
            if let Some(given) = later.get_mut("parameters").and_then(Value::as_object_mut)
                && given.keys().any(|name| !declared.contains_key(name))
            {
                given.retain(|name, _| declared.contains_key(name));
                document.text = later.to_string();
            }
        }
    }
    let stays =
        |name: &String| declared.contains_key(name) && !patch.clear_parameters.contains(name);
    parameters.retain(|name, _| stays(name));
    environment.parameters.retain(|name, _| stays(name));
    // A new value replaces the stored one outright. Under a merge strategy it would otherwise be
    // appended to itself each time that its file is sent.
    for document in &patch.environments {
        let later = Environment::parse(&document.name, &document.text)?;
        parameters.retain(|name, _| !later.parameters.contains_key(name));
        environment.parameters.retain(|name, _| !later.parameters.contains_key(name));
        environment
            .parameter_defaults
            .retain(|name, _| !later.parameter_defaults.contains_key(name));
    }
    parameters.extend(patch.parameters);
    let mut spec = Stored { template, environment, files, parameters }.into_spec()?;
    spec.environments.extend(patch.environments);
    spec.files.extend(patch.files);
    Ok(spec)
}
