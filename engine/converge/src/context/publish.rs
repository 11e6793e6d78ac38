//! The messages in which a tree's events reach its sinks.

use serde_json::{Value, json};
use settle_resources::Failure;
use settle_schema::{Event, EventQuery, Position, Stack};

use super::StackContext;
use crate::engine::first_events;
use crate::{BoxResult, EventId};

/// Even with the longest reasons, so many fit into the 256 KiB that Zaqar takes at once.
const BATCH: usize = 16;

impl StackContext {
    /// Sends the next events of a range, and answers with the position that it has come to.
    pub fn publish(&self, after: Position, until: Position) -> BoxResult<'_, Position, Failure> {
        Box::pin(async move {
            self.committed().await;
            let root = self.engine.stack_by_id(self.stack.root, self.retry).await?;
            let query = EventQuery { after: Some(after), ..first_events(root.id, BATCH) };
            let events = self.retry.run(|| self.engine.store().events(&query)).await?;
            let Some(last) = events.last() else { return Ok(until) };
            let bodies = Vec::from_iter(events.iter().map(|event| message(&root, event)));
            for sink in &root.definition.event_sinks {
                let cloud = self.engine.cloud_of(&root, self.retry).await?;
                cloud.post_messages(&sink.queue, sink.ttl_secs, &bodies).await?;
            }
            Ok(last.position)
        })
    }
}

/// In the form that Heat sends.
fn message(root: &Stack, event: &Event) -> Value {
    let name = event.resource.as_ref().or(event.stack_path.last()).unwrap_or(&root.name);
    json!({
        "timestamp": humantime::format_rfc3339_micros(event.time.into()).to_string().trim_end_matches('Z'),
        "version": "0.1",
        "type": "os.heat.event",
        "id": EventId::of(event).to_string(),
        "payload": {
            "resource_name": name,
            "physical_resource_id": event.physical_id.as_deref().unwrap_or_default(),
            "stack_id": event.stack,
            "resource_action": event.action.as_str(),
            "resource_status": event.phase.as_str(),
            "resource_status_reason": event.reason,
            "resource_type": event.type_name.as_deref().unwrap_or("OS::Heat::Stack"),
            "resource_properties": {},
            "version": "0.1",
        },
    })
}
