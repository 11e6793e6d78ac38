//! Zun's one type.

mod container;
mod networks;

use std::sync::Arc;

use settle_resources::Provider;

pub(super) fn types() -> Vec<Arc<dyn Provider>> {
    vec![container::resource_type().into()]
}
