//! Glance's types.

mod web_image;

use std::sync::Arc;

use settle_resources::Provider;

pub(super) fn types() -> Vec<Arc<dyn Provider>> {
    vec![web_image::resource_type().into()]
}
