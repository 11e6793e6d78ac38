//! The row of the remote stack.

use serde_json::json;

use super::row::Row;

const TEMPLATE: &str = "heat_template_version: 2021-04-16\nparameters: {word: {type: string}}";

rows! {
    stack: Row::new("OS::Heat::Stack", "orchestration", "stacks/detail")
        .create(
            json!({"template": TEMPLATE, "context": {"region_name": "Far"}, "parameters": {"word": "one"}}),
            json!({"stacks": [{"id": "<id>", "parameters": {"word": "one"}}]}),
        )
        .update(
            json!({"parameters": {"word": "two"}, "timeout": 7}),
            json!({"stacks": [{"id": "<id>", "parameters": {"word": "two"}, "timeout_mins": 7}]}),
        )
        .deleted(json!({"stacks": []}));
}
