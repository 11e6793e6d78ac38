//! `event_sinks`: the queues that get a stack's events.

use serde::{Deserialize, Serialize};

use crate::Error;
use crate::document::Node;

/// One entry of the section.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename = "zaqar-queue")]
pub struct EventSink {
    /// The name of a queue in Zaqar.
    pub target: String,
    /// How many seconds the queue keeps each event.
    pub ttl: u64,
}

pub(super) fn read(section: &Node) -> Result<Vec<EventSink>, Error> {
    section.list("event_sinks")?.iter().map(|sink| read_one(sink)).collect()
}

/// The limits on a name and on a life are Zaqar's, whose refusal would come too late to be seen.
fn read_one(sink: &Node) -> Result<EventSink, Error> {
    let fields = sink.fields("an event sink", &["type", "target", "ttl"])?;
    let fault = |key, message: &str| {
        let position = fields.get(key).unwrap_or(sink).position;
        Error::invalid(message).at(position)
    };
    if fields.get("type").and_then(Node::as_str) != Some("zaqar-queue") {
        return Err(fault("type", "an event sink's type must be zaqar-queue"));
    }
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '.');
    let target = (fields.get("target").and_then(Node::as_str))
        .filter(|name| (1..=64).contains(&name.len()) && name.chars().all(is_allowed))
        .ok_or_else(|| {
            fault("target", "an event sink's target has 1 to 64 letters, digits, '_', '-' or '.'")
        })?;
    let ttl = (fields.given("ttl").map_or(Some(3600), |ttl| ttl.to_value().as_u64()))
        .filter(|seconds| *seconds >= 60)
        .ok_or_else(|| fault("ttl", "an event sink's ttl is a number of seconds, at least 60"))?;
    Ok(EventSink { target: target.to_owned(), ttl })
}
