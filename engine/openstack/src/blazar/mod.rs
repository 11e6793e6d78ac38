//! Blazar's types.

mod host;
mod lease;

use std::sync::Arc;

use settle_resources::Provider;

pub(super) fn types() -> Vec<Arc<dyn Provider>> {
    vec![host::resource_type().into(), lease::resource_type().into()]
}
