//! Requests that are made only to put load on a cloud.

use super::Cloud;
use super::client::Service;

impl Cloud {
    /// Reads one object from the service that Heat's client of this name talks to, and ignores the
    /// outcome.
    pub(crate) async fn poll(&self, client: &str, collection: &str, id: &str) {
        let service = match client {
            "nova" => Service::Compute,
            "neutron" => Service::Network,
            "glance" => Service::Image,
            "cinder" => Service::Volume,
            _ => return,
        };
        drop(self.get(service, &[collection, id]).send_if_present().await);
    }
}
