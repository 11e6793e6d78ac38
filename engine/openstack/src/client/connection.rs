//! The cloud as the engine and Heat's own types see it.

use std::any::Any;
use std::sync::Arc;

use async_trait::async_trait;
use serde_json::Value;
use settle_resources::{Connection, Context, Failure, Field, Result};

use super::lookup::{not_found, pluck};
use super::services::SERVICES;
use super::{Cloud, NOVA};

#[async_trait]
impl Connection for Cloud {
    async fn has(&self, service: &str, collection: &str, id: &str) -> Result<bool> {
        let found = SERVICES.into_iter().find(|it| it.title.eq_ignore_ascii_case(service));
        let service = found.ok_or_else(|| not_found("service", service))?;
        let reply = self.get(service, &[collection, id]).json_if_present().await?;
        Ok(reply
            .is_some_and(|it| Field::from(&it).entries().all(|(_, it)| it["status"] != "DELETED")))
    }
}

impl Cloud {
    /// The login of a resource's tree.
    pub async fn of_tree(cx: &dyn Context) -> Result<Arc<Self>> {
        let connection: Arc<dyn Any + Send + Sync> = cx.cloud().await?;
        connection
            .downcast()
            .map_err(|_| Failure::new("Error", "The stack's cloud is no OpenStack"))
    }

    /// Nova's zones, which is what `Fn::GetAZs` gives.
    pub async fn availability_zones(&self) -> Result<Value> {
        let zones = self.get(NOVA, &["os-availability-zone"]).list("availabilityZoneInfo").await?;
        Ok(pluck(&zones, "zoneName").into())
    }
}
