//! A project's software, for the tests of resource types.

#![allow(missing_docs)]

use async_trait::async_trait;

use crate::Result;
use crate::config::Config;
use crate::provider::guests::{Endpoint, Found, Guests};

#[derive(Default)]
pub struct FakeGuests {
    pub configs: Vec<Config>,
    pub resources: Vec<Found>,
}

#[async_trait]
impl Guests for FakeGuests {
    async fn url(&self, resource: &str, endpoint: Endpoint) -> Result<String> {
        Ok(format!("http://settle.test/guest/secret-{resource}/{endpoint:?}"))
    }

    async fn config(&self, id: &str) -> Result<Option<Config>> {
        Ok(self.configs.iter().find(|config| config.id.to_string() == id).cloned())
    }

    async fn deployed(&self, _server: &str) -> Result<Vec<Config>> {
        Ok(Vec::new())
    }

    async fn servers(&self, id: &str) -> Result<Vec<Found>> {
        let has_id = |found: &&Found| found.instance.physical_id.as_deref() == Some(id);
        Ok(self.resources.iter().filter(has_id).cloned().collect())
    }

    async fn signalled(&self, reference: &str) -> Result<Option<Found>> {
        Ok(self.resources.iter().find(|found| found.instance.id == reference).cloned())
    }
}
