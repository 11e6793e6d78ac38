//! Manila's types.

mod access;
mod network;
mod share;
mod share_type;

use std::sync::Arc;

use settle_resources::Provider;

pub(super) fn types() -> Vec<Arc<dyn Provider>> {
    vec![
        network::security_service().into(),
        network::share_network().into(),
        share::resource_type().into(),
        share_type::resource_type().into(),
    ]
}
