//! Posting to a queue, which Zaqar makes if there is none.

use serde_json::{Value, json};
use settle_resources::Result;

use crate::client::{Cloud, ZAQAR};

impl Cloud {
    /// Posts a message with each of these bodies, which Zaqar keeps for this many seconds.
    pub async fn post_messages(&self, queue: &str, ttl: u64, bodies: &[Value]) -> Result<()> {
        let messages = Vec::from_iter(bodies.iter().map(|body| json!({"body": body, "ttl": ttl})));
        let call = self.post(ZAQAR, &["queues", queue, "messages"]);
        call.body(json!({ "messages": messages })).send().await
    }
}
