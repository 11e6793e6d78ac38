//! The one question that a template's functions put to the cloud.

use settle_template::Value;

use super::Cloud;
use super::client::Service;
use crate::Failure;

impl Cloud {
    /// What `Fn::GetAZs` gives.
    pub async fn availability_zones(&self) -> Result<Value, Failure> {
        let call = self.get(Service::Compute, &["os-availability-zone"]);
        let zones = call.list("availabilityZoneInfo").await?;
        Ok(zones.iter().map(|zone| zone["zoneName"].clone()).collect())
    }
}
