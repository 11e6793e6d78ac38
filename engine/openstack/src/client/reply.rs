//! What a service answered, and what kind of failure that is.

use std::time::Duration;

use reqwest::header::{HeaderMap, RETRY_AFTER};
use reqwest::{Method, StatusCode};
use serde::de::DeserializeOwned;
use settle_resources::{Failure, Result};
use settle_template::Value;

/// How much of an error page is quoted.
const MAX_QUOTED_CHARS: usize = 2000;

/// The longest pause that a call sits out. A longer one is the engine's, which holds no task for it.
const MAX_PAUSE: Duration = Duration::from_secs(10);

/// Words of the conflicts that pass by themselves: Nova's busy server, Neutron's lost races.
const PASSING_CONFLICTS: [&str; 4] =
    ["task_state", "vm_state", "MacAddressGenerationFailure", "ConcurrentUpdate"];

pub(crate) struct Reply {
    pub(super) peer: &'static str,
    pub(crate) status: StatusCode,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Vec<u8>,
}

impl Reply {
    /// The body of a success. If it is unreadable, something may have been made all the same.
    pub(super) fn json<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_slice(&self.body).map_err(|_| self.unreadable())
    }

    pub(super) fn unreadable(&self) -> Failure {
        let message = format!("Cannot read {}'s reply (HTTP {})", self.peer, self.status.as_u16());
        Failure::transient("InvalidResponse", message)
    }

    /// Whether the service itself says that there is no such object. The 404 page of a proxy that
    /// has lost its route does not count: believing it would forget an object that still exists.
    /// Swift's is no JSON, and bears the id of its transaction.
    pub(super) fn is_absent(&self) -> bool {
        self.status == StatusCode::NOT_FOUND
            && (self.json::<Value>().is_ok_and(|body| body.is_object())
                || self.headers.contains_key("x-trans-id"))
    }

    /// How long to wait, if the service has only asked us to slow down for a moment.
    pub(super) fn short_pause(&self) -> Option<Duration> {
        let seconds = self.headers.get(RETRY_AFTER)?.to_str().ok()?.parse().ok()?;
        Some(Duration::from_secs(seconds))
            .filter(|pause| self.status == StatusCode::TOO_MANY_REQUESTS && *pause <= MAX_PAUSE)
    }

    /// The failure that this reply to `method` stands for, with `secrets` masked.
    pub(super) fn refusal<'a>(
        &self,
        method: &Method,
        secrets: impl IntoIterator<Item = &'a str>,
    ) -> Failure {
        let text = String::from_utf8_lossy(&self.body);
        let transient = match self.status {
            StatusCode::REQUEST_TIMEOUT | StatusCode::TOO_MANY_REQUESTS => true,
            // The object has changed since it was read, and the next try reads it again.
            StatusCode::PRECONDITION_FAILED => text.contains("RevisionNumberConstraintFailed"),
            // What used an object may take a moment more to let go of it.
            StatusCode::CONFLICT => {
                method == Method::DELETE || PASSING_CONFLICTS.iter().any(|word| text.contains(word))
            }
            // Magnum cannot show a cluster whose node groups it has yet to store, or has just removed.
            StatusCode::BAD_REQUEST => method == Method::GET && text.contains("master_count"),
            status => status.is_server_error(),
        };
        let mut words = if self.status.is_redirection() {
            "Redirects are not followed; correct the URL".to_owned()
        } else {
            self.json().ok().and_then(|body| message_of(&body)).unwrap_or_else(|| text.into_owned())
        };
        for secret in secrets.into_iter().filter(|secret| !secret.is_empty()) {
            words = words.replace(secret, "******");
        }
        let words: String = Vec::from_iter(words.split_whitespace())
            .join(" ")
            .chars()
            .take(MAX_QUOTED_CHARS)
            .collect();
        let request = self.headers.get("x-openstack-request-id").and_then(|id| id.to_str().ok());
        let request = request.map(|id| format!(", {id}")).unwrap_or_default();
        let message = format!("{words} ({}: HTTP {}{request})", self.peer, self.status.as_u16());
        let kind =
            self.status.canonical_reason().unwrap_or("HttpError").replace([' ', '-', '\''], "");
        Failure { kind: kind.into(), message: message.trim_start().to_owned(), transient }
    }
}

/// Each service wraps its message in a key of its own, or in none.
fn message_of(body: &Value) -> Option<String> {
    let first_error = body.get("errors").map(|it| it.get("errors").unwrap_or(it)).map(|it| &it[0]);
    let mut faults = std::iter::once(body).chain(body.as_object()?.values()).chain(first_error);
    let keys = ["message", "faultstring", "detail", "description", "error_message"];
    let text = faults.find_map(|fault| keys.iter().find_map(|key| fault[key].as_str()))?;
    // Ironic's is JSON again.
    let inner = serde_json::from_str(text).ok().and_then(|inner| message_of(&inner));
    Some(inner.unwrap_or_else(|| text.to_owned()))
}
