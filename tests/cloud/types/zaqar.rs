//! The rows of Zaqar's types.

use serde_json::json;

use super::mistral::echo;
use super::row::Row;

fn row(kind: &'static str, path: &'static str) -> Row {
    Row::new(kind, "messaging", path)
}

fn subscribed(kind: &'static str) -> Row {
    row(kind, "v2/queues/jobs/subscriptions")
        .given("queue", "Zaqar::Queue", json!({"name": "jobs"}))
        .deleted(json!({"subscriptions": []}))
}

rows! {
    queue: row("OS::Zaqar::Queue", "v2/queues?detailed=true")
        .create(
            json!({"name": "jobs", "metadata": {"a": 1, "b/c": 2}}),
            json!({"queues": [{"name": "jobs", "metadata": {"a": 1, "b/c": 2, "settle_marker": null}}]}),
        )
        .update(
            json!({"metadata": {"a": 3, "_default_message_ttl": 600}}),
            json!({"queues": [{"metadata": {"a": 3, "b/c": null, "_default_message_ttl": 600}}]}),
        )
        .deleted(json!({"queues": []}));

    subscription: subscribed("OS::Zaqar::Subscription")
        .create(
            json!({"queue_name": "jobs", "subscriber": "mailto:a@example.org"}),
            json!({"subscriptions": [{"id": "<id>", "subscriber": "mailto:a@example.org"}]}),
        )
        .update(
            json!({"subscriber": "mailto:b@example.org", "ttl": 600, "options": {"subject": "x"}}),
            json!({"subscriptions": [{"subscriber": "mailto:b@example.org", "ttl": 600, "options": {"subject": "x"}}]}),
        );

    mistral_trigger: subscribed("OS::Zaqar::MistralTrigger")
        .given("workflow", "Mistral::Workflow", echo())
        .create(
            json!({"queue_name": "jobs", "workflow_id": "<unique>", "input": {"word": "one"}}),
            json!({"subscriptions": [{"id": "<id>"}]}),
        )
        .update(json!({"ttl": 600}), json!({"subscriptions": [{"ttl": 600}]}));

    signed_url: row("OS::Zaqar::SignedQueueURL", "v2/queues")
        .given("queue", "Zaqar::Queue", json!({"name": "jobs"}))
        .create(json!({"queue": "jobs", "ttl": 600, "methods": ["GET", "POST"]}), json!({"queues": [{"name": "jobs"}]}))
        .deleted(json!({"queues": [{"name": "jobs"}]}));
}
