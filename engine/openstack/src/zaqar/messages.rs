//! A queue's messages. Zaqar makes a queue when the first is posted.

use serde_json::{Value, json};
use settle_resources::{Fields, Result};
use settle_template::Map;
use url::form_urlencoded;

use crate::client::{Cloud, ZAQAR};

/// Above the most signals that a condition is likely to wait for.
const MAX_MESSAGES: usize = 10_000;

impl Cloud {
    /// Posts a message with each of these bodies, which Zaqar keeps for this many seconds.
    pub async fn post_messages(&self, queue: &str, ttl: u64, bodies: &[Value]) -> Result<()> {
        let messages = Vec::from_iter(bodies.iter().map(|body| json!({"body": body, "ttl": ttl})));
        let call = self.post(ZAQAR, &["queues", queue, "messages"]);
        call.body(json!({ "messages": messages })).send().await
    }

    /// The body of each message in a queue by its id, oldest first. They stay in the queue.
    pub(crate) async fn read_messages(&self, queue: &str) -> Result<Map> {
        let (mut bodies, mut marker) = (Map::new(), None::<String>);
        loop {
            let call = self.get(ZAQAR, &["queues", queue, "messages"]).query("echo", "true");
            let call = marker.iter().fold(call, |call, marker| call.query("marker", marker));
            let (page, before) = (call.json_if_present().await?.unwrap_or_default(), bodies.len());
            let messages = page.field("messages").list().iter();
            bodies.extend(messages.map(|it| (it.field("id").str().to_owned(), it["body"].clone())));
            // Only the link has the marker, which is no id.
            let next = page.field("links").list().iter().find(|link| link["rel"] == "next");
            let query = next.and_then(|link| link.field("href").str().split_once('?'));
            let mut pairs = form_urlencoded::parse(query.unwrap_or_default().1.as_bytes());
            marker = pairs.find(|(key, _)| key == "marker").map(|(_, it)| it.into_owned());
            if marker.is_none() || bodies.len() == before || bodies.len() >= MAX_MESSAGES {
                return Ok(bodies);
            }
        }
    }
}
