//! A project's software, for the tests of this crate.

use async_trait::async_trait;

use super::{Config, Door, Found, Guests};
use crate::Failure;

#[derive(Default)]
pub(crate) struct FakeGuests {
    pub(crate) configs: Vec<Config>,
    pub(crate) resources: Vec<Found>,
}

#[async_trait]
impl Guests for FakeGuests {
    async fn url(&self, resource: &str, door: Door) -> Result<String, Failure> {
        Ok(format!("http://settle.test/guest/secret-{resource}/{door:?}"))
    }

    async fn config(&self, id: &str) -> Result<Option<Config>, Failure> {
        Ok(self.configs.iter().find(|config| config.id.to_string() == id).cloned())
    }

    async fn deployed(&self, _server: &str) -> Result<Vec<Config>, Failure> {
        Ok(Vec::new())
    }

    async fn servers(&self, id: &str) -> Result<Vec<Found>, Failure> {
        let has_id = |found: &&Found| found.instance.physical_id.as_deref() == Some(id);
        Ok(self.resources.iter().filter(has_id).cloned().collect())
    }

    async fn signalled(&self, reference: &str) -> Result<Option<Found>, Failure> {
        Ok(self.resources.iter().find(|found| found.instance.id == reference).cloned())
    }
}
