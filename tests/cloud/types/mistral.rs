//! The rows of Mistral's types.

use serde_json::{Value, json};

use super::row::Row;

fn row(kind: &'static str, path: &'static str) -> Row {
    Row::new(kind, "workflowv2", path)
}

pub(super) fn echo() -> Value {
    json!({
        "name": "<unique>", "type": "direct", "input": {"word": "one"}, "output": {"said": "<% $.word %>"},
        "tasks": [{"name": "say", "action": "std.noop", "wait_before": 0}],
    })
}

rows! {
    workflow: row("OS::Mistral::Workflow", "workflows/<id>")
        .create(echo(), json!({"name": "<unique>", "input": "word"}))
        .update(json!({"tags": ["a"], "input": {"word": "", "more": 1}}), json!({"tags": ["a"], "input": "word, more"}));

    cron_trigger: row("OS::Mistral::CronTrigger", "cron_triggers/<id>")
        .given("workflow", "Mistral::Workflow", echo())
        .create(
            json!({"pattern": "0 0 1 1 *", "count": 3, "workflow": {"name": "<unique>", "input": {"word": "two"}}}),
            json!({"workflow_name": "<unique>", "remaining_executions": 3, "workflow_input": "{\"word\": \"two\"}"}),
        );

    external_resource: row("OS::Mistral::ExternalResource", "executions?fields=input,state")
        .given("workflow", "Mistral::Workflow", echo())
        .leaves(&["executions"])
        .create(
            json!({"input": {"word": "one"}, "actions": {"CREATE": {"workflow": "<unique>"}, "UPDATE": {"workflow": "<unique>"}, "DELETE": {"workflow": "<unique>"}}}),
            json!({}),
        )
        .update(json!({"input": {"word": "two"}}), json!({}))
        .deleted(json!({}));
}
