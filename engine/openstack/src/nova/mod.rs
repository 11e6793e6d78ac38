//! Nova's types.

mod flavor;
mod floating_ip;
mod host_aggregate;
mod image;
mod keypair;
mod quota;
mod server;
mod server_group;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use settle_resources::Provider;

use crate::shape::snapshot_copy::SnapshotCopy as _;

pub(super) use floating_ip::{first_address, only_external_network, routes};

pub(super) fn server_type() -> Arc<dyn Provider> {
    Arc::new(server::Server::new())
}

pub(super) fn types() -> Vec<Arc<dyn Provider>> {
    vec![
        flavor::resource_type().into(),
        floating_ip::resource_type().into(),
        floating_ip::association(),
        host_aggregate::resource_type().into(),
        image::ServerImage.resource_type(image::NAME, "snapshot_image_id").into(),
        keypair::resource_type().into(),
        quota::QUOTA.resource_type(quota::NAME),
        server_type(),
        server_group::resource_type().into(),
    ]
}
