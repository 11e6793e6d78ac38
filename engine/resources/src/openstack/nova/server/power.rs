//! Suspending and resuming a server. One that its user has stopped, paused or shelved stays so.

use serde_json::json;

use super::{broken, is_busy, show};
use crate::openstack::Cloud;
use crate::openstack::client::Service::Compute;
use crate::openstack::lifecycle::{note, noted};
use crate::openstack::steps::{self, physical_id, wait};
use crate::{Failure, Run, Step};

const AT_REST: [&str; 4] = ["SHUTOFF", "PAUSED", "SHELVED", "SHELVED_OFFLOADED"];

pub(super) async fn suspend(cloud: &Cloud, run: &mut Run) -> Result<Step, Failure> {
    switch(cloud, run, "suspend", "ACTIVE", "SUSPENDED").await
}

pub(super) async fn resume(cloud: &Cloud, run: &mut Run) -> Result<Step, Failure> {
    switch(cloud, run, "resume", "SUSPENDED", "ACTIVE").await
}

async fn switch(
    cloud: &Cloud,
    run: &mut Run,
    action: &str,
    from: &str,
    to: &str,
) -> Result<Step, Failure> {
    let id = physical_id(&run.instance)?;
    let server = show(cloud, &id).await?.ok_or_else(|| steps::vanished("server", &id))?;
    match server["status"].as_str().unwrap_or_default() {
        "ERROR" => return Err(broken(&server)),
        _ if is_busy(&server) => {}
        status if status == to || AT_REST.contains(&status) => return Ok(Step::Done),
        status if status == from && !noted(run, action) => {
            let call = cloud.post(Compute, &["servers", &id, "action"]);
            call.body(json!({action: null})).send().await?;
            note(run, action);
        }
        status => {
            let message = format!("Could not {action} the server, whose status is {status}");
            return Err(Failure::new("ResourceUnknownStatus", message));
        }
    }
    Ok(wait(run, format!("the server to become {to}")))
}
