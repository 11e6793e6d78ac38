//! Mistral's types.

mod cron_trigger;
mod definition;
mod execution;
mod external_resource;
mod workflow;

use std::sync::Arc;

use settle_resources::Provider;

pub(super) fn types() -> Vec<Arc<dyn Provider>> {
    vec![
        cron_trigger::resource_type().into(),
        Arc::new(external_resource::ExternalResource::new()),
        workflow::resource_type().into(),
    ]
}
