//! What is sent to the other region, and the check that it makes of a template beforehand.

use serde_json::{Value, json};
use settle_resources::{Failure, Fields, Remote, Result, Source};
use settle_template::{Environment, Files, Limits, Map};

use crate::client::{BARBICAN, Cloud, HEAT};

/// The parameter default that counts the remote stacks above one. No single engine sees the whole
/// chain, so nothing else could stop a template that includes itself. A stored name.
const DEPTH: &str = "OS::remote_depth";

/// The part of a request that holds what a remote stack inherits.
fn inheritance(mut environment: Environment, files: &Files) -> Result<Value> {
    let depth = environment.parameter_defaults.field(DEPTH).count().unwrap_or_default();
    let limit = Limits::get().nesting;
    if depth >= limit as u64 {
        let message = format!(
            "remote stacks are nested deeper than the limit of {limit}; does a template \
             include itself?"
        );
        return Err(Failure::new("RequestLimitExceeded", message));
    }
    environment.parameter_defaults.insert(DEPTH.to_owned(), (depth + 1).into());
    let files = Map::from_iter(files.iter().map(|(key, text)| (key.clone(), json!(&**text))));
    Ok(json!({"files": files, "environment": environment}))
}

/// The body of a create or an update.
pub(super) fn definition(source: &Source, name: &str, properties: &Map) -> Result<Value> {
    let mut body = inheritance(source.environment.for_child(name), source.library.files())?;
    body["template"] = properties.field("template").value().clone();
    body["parameters"] = properties.field("parameters").value().clone();
    // If it fails, this stack does, and takes it along in its own rollback.
    body["disable_rollback"] = true.into();
    if let Some(minutes) = properties.field("timeout").count().filter(|minutes| *minutes > 0) {
        body["timeout_mins"] = minutes.into();
    }
    Ok(body)
}

impl Cloud {
    /// Has the region validate the template. The messages are in the form that clients know.
    pub(crate) async fn validate_remote(
        &self,
        Remote { region, has_own_login, template }: &Remote,
        (environment, files): &(Environment, Files),
    ) -> Result<()> {
        if *has_own_login {
            return self.require(BARBICAN.catalog_type, None).await;
        }
        let place = region.clone().or(self.account().await?.region).unwrap_or_default();
        if let Err(failure) = self.require(HEAT.catalog_type, region.as_deref()).await {
            let cause = match failure.kind == "EndpointNotFound" {
                true => format!(
                    "{} endpoint for orchestration service in {place} region not found",
                    self.interface().as_str()
                ),
                false => return Err(failure),
            };
            return Err(Failure::invalid(format!(
                "Cannot establish connection to Heat endpoint at region {place:?} due to {cause:?}"
            )));
        }
        let Some(template) = template else { return Ok(()) };
        let mut body = inheritance(environment.clone(), files)?;
        body["template"] = template.as_str().into();
        let call = self.post(HEAT, &["validate"]).region(region.as_deref()).body(body);
        call.send().await.map_err(|failure| {
            let message =
                format!("Region {place:?} refuses a stack's template: {}", failure.message);
            Failure { message, ..failure }
        })
    }
}
