//! Runs of a workflow.
//!
//! Mistral lets the caller choose a run's id, and starts none twice. So an id is stored first, and
//! the call can be repeated.

use serde_json::json;
use settle_resources::{Fields, Result};
use settle_template::Value;

use crate::client::lookup::is_uuid;
use crate::client::{Cloud, Collection, MISTRAL};

pub(super) const EXECUTIONS: Collection =
    Collection::new(MISTRAL, &["executions"], "execution", "executions");

/// What a run is asked for with.
pub(super) struct Request<'a> {
    pub(super) id: &'a str,
    pub(super) workflow: &'a str,
    pub(super) description: &'a str,
    pub(super) input: &'a Value,
    pub(super) params: &'a Value,
}

impl Request<'_> {
    pub(super) async fn send(self, cloud: &Cloud) -> Result<()> {
        let body = json!({
            "id": self.id,
            workflow_field(self.workflow): self.workflow,
            "description": self.description,
            "input": as_text(self.input),
            "params": as_text(self.params),
        });
        cloud.post(MISTRAL, EXECUTIONS.path).body(body).send().await
    }
}

/// The field of a request for this name or id of a workflow.
pub(super) fn workflow_field(workflow: &str) -> &'static str {
    if is_uuid(workflow) { "workflow_id" } else { "workflow_name" }
}

/// Mistral takes a map as JSON text.
pub(super) fn as_text(map: &Value) -> String {
    if map.is_null() { "{}".to_owned() } else { map.to_string() }
}

/// A field that Mistral shows as JSON text.
pub(super) fn parsed(execution: &Value, field: &str) -> Value {
    serde_json::from_str(execution.field(field).str()).unwrap_or_default()
}

pub(super) fn has_ended(execution: &Value) -> bool {
    matches!(execution.field("state").str(), "SUCCESS" | "ERROR" | "CANCELLED")
}
