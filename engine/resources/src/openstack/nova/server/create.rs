//! Making a server.
//!
//! A port is no lock. Nova accepts two creates with the same port, fails one or both later, and in
//! cleaning up after the loser unbinds the port from the winner. So where a repeated request has
//! made twins with ports, none of them is kept.

use serde_json::json;

use super::{BUILT_FROM, broken, finish, is_going, marked, ports, request, show, update};
use crate::openstack::Cloud;
use crate::openstack::client::Service::Compute;
use crate::openstack::lookup::{oldest_first, texts};
use crate::openstack::steps::{self, wait};
use crate::{Failure, Run, Step};

/// How often to read a server in ERROR again, since Nova records the fault after the status.
const FAULT_READS: u64 = 10;

/// The progress of a create that is deleting its twins.
const STARTING_OVER: &str = "starting over";

const ACTIVE: &str = "the server to become ACTIVE";
const TWINS: &str = "the server and its twin to go, to start over";

pub(super) async fn step(cloud: &Cloud, run: &mut Run) -> Result<Step, Failure> {
    run.instance.data.insert(BUILT_FROM.to_owned(), update::fixed(&run.instance.properties));
    if run.progress == STARTING_OVER {
        return start_over(cloud, run).await;
    }
    let Some(id) = run.instance.physical_id.clone() else {
        let id = match request::boot(cloud, run).await {
            Ok(server) => server.id,
            Err(refusal) => {
                let find = async { Ok(oldest_first(marked(cloud, run).await?, "created")) };
                steps::own_or(refusal, find).await?
            }
        };
        run.instance.physical_id = Some(id);
        return Ok(wait(run, ACTIVE));
    };

    let server = show(cloud, &id).await?.ok_or_else(|| steps::vanished("server", &id))?;
    let status = server["status"].as_str().unwrap_or_default();
    if matches!(status, "ACTIVE" | "ERROR")
        && ports::any(&run.instance.properties)
        && marked(cloud, run).await?.len() > 1
    {
        run.progress = STARTING_OVER.into();
        return Ok(wait(run, TWINS));
    }
    match status {
        "ACTIVE" => Ok(finish(run, &server)),
        "ERROR" => {
            let reads = run.progress["fault_reads"].as_u64().unwrap_or_default();
            if server["fault"].is_object() || reads >= FAULT_READS {
                return Err(broken(&server));
            }
            run.progress = json!({"fault_reads": reads + 1});
            Ok(wait(run, ACTIVE))
        }
        "PAUSED" | "SHELVED" | "SHELVED_OFFLOADED" | "SOFT_DELETED" => {
            let message = format!("The server went to status {status}, not ACTIVE");
            Err(Failure::new("ResourceUnknownStatus", message))
        }
        _ => Ok(wait(run, ACTIVE)),
    }
}

async fn start_over(cloud: &Cloud, run: &mut Run) -> Result<Step, Failure> {
    let twins = marked(cloud, run).await?;
    // By force, since a soft delete would keep the ports.
    for id in texts(twins.iter().filter(|twin| !is_going(twin)), "id") {
        cloud
            .post(Compute, &["servers", id, "action"])
            .body(json!({"forceDelete": null}))
            .send_if_present()
            .await?;
    }
    if twins.is_empty() {
        (run.instance.physical_id, run.progress) = (None, json!(null));
    }
    Ok(wait(run, TWINS))
}
