//! Zaqar's types.

mod messages;
mod queue;
mod signed_url;
mod subscription;

use std::sync::Arc;

use settle_resources::{Provider, Sibling, Siblings};

use crate::shape::dependencies::pointing_at;

pub(super) fn types() -> Vec<Arc<dyn Provider>> {
    vec![
        queue::resource_type().into(),
        Arc::new(signed_url::SignedUrl::new()),
        subscription::mistral_trigger().into(),
        subscription::resource_type().into(),
    ]
}

/// A subscription makes its queue if there is none, and the queue's resource would find it taken.
fn own_queue(me: Sibling<'_>, siblings: &Siblings<'_>) -> Vec<String> {
    pointing_at(&me.targets(&["queue_name"]), queue::NAME, &["name"], siblings)
}
