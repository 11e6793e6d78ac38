//! Suspending and resuming a server. One that its user has stopped, paused or shelved stays so.

use serde_json::json;
use settle_resources::{Failure, Fields, Result, Run, Step};

use super::{broken, is_busy, show};
use crate::client::{Cloud, NOVA};
use crate::shape::steps::{self, note, noted, physical_id, wait};

const AT_REST: [&str; 5] = ["SHUTOFF", "PAUSED", "RESCUE", "SHELVED", "SHELVED_OFFLOADED"];

/// A key that the resource's data has while its stack has suspended it, which is no drift. A stored name.
pub(super) const SUSPENDED: &str = "suspended";

pub(super) async fn suspend(cloud: &Cloud, run: &mut Run) -> Result<Step> {
    run.instance.data.insert(SUSPENDED.to_owned(), true.into());
    switch(cloud, run, "suspend", "ACTIVE", "SUSPENDED").await
}

pub(super) async fn resume(cloud: &Cloud, run: &mut Run) -> Result<Step> {
    run.instance.data.remove(SUSPENDED);
    switch(cloud, run, "resume", "SUSPENDED", "ACTIVE").await
}

async fn switch(cloud: &Cloud, run: &mut Run, action: &str, from: &str, to: &str) -> Result<Step> {
    let id = physical_id(&run.instance)?;
    let server = show(cloud, &id).await?.ok_or_else(|| steps::vanished("server", &id))?;
    match server.field("status").str() {
        "ERROR" => return Err(broken(&server)),
        _ if is_busy(&server) => {}
        status if status == to || AT_REST.contains(&status) => return Ok(Step::Done),
        status if status == from && !noted(run, action) => {
            let call = cloud.post(NOVA, &["servers", &id, "action"]);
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
