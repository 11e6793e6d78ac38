//! Making a server.
//!
//! A port is no lock. Nova accepts two creates with the same port, fails one or both later, and in
//! cleaning up after the loser unbinds the port from the winner. So where a repeated request has
//! made duplicates with ports, none of them is kept.

use serde_json::json;
use settle_resources::{Context, Failure, Fields, Result, Run, Step};

use super::network::{self, own};
use super::{DISKS, failure_of, finish, is_going, marked, request, show, update, volumes};
use crate::client::lookup::{oldest_first, pluck};
use crate::client::{Cloud, NOVA};
use crate::shape::steps::{self, wait};

/// The progress of a create that is deleting its duplicates.
const STARTING_OVER: &str = "starting over";

const ACTIVE: &str = "the server to become ACTIVE";
const DUPLICATES: &str = "the server and its duplicate to go, to start over";

pub(super) async fn step(cx: &dyn Context, cloud: &Cloud, run: &mut Run) -> Result<Step> {
    update::remember(&mut run.instance, &update::UNSEEN);
    if run.progress == STARTING_OVER {
        return start_over(cx, cloud, run).await;
    }
    let Some(id) = run.instance.physical_id.clone() else {
        run.instance.physical_id = Some(boot(cx, cloud, run).await?);
        return Ok(wait(run, ACTIVE));
    };

    let server = show(cloud, &id).await?.ok_or_else(|| steps::vanished("server", &id))?;
    let status = server.field("status").str();
    if matches!(status, "ACTIVE" | "ERROR")
        && network::has_ports(&run.instance.properties)
        && marked(cloud, run).await?.len() > 1
    {
        run.progress = STARTING_OVER.into();
        return Ok(wait(run, DUPLICATES));
    }
    match status {
        "ACTIVE" => {
            let disks = pluck(server.field("os-extended-volumes:volumes_attached").list(), "id");
            run.instance.data.extend((!disks.is_empty()).then(|| (DISKS.to_owned(), disks.into())));
            Ok(finish(run, &server))
        }
        "ERROR" => failure_of(run, &server).map_or_else(|| Ok(wait(run, ACTIVE)), Err),
        "PAUSED" | "SHELVED" | "SHELVED_OFFLOADED" | "SOFT_DELETED" => {
            let message = format!("The server went to status {status}, not ACTIVE");
            Err(Failure::new("ResourceUnknownStatus", message))
        }
        _ => Ok(wait(run, ACTIVE)),
    }
}

async fn boot(cx: &dyn Context, cloud: &Cloud, run: &mut Run) -> Result<String> {
    let refusal = match request::boot(cx, cloud, run).await {
        Ok(id) => return Ok(id),
        Err(refusal) => refusal,
    };
    let find = async { Ok(oldest_first(marked(cloud, run).await?, "created")) };
    match steps::own_or(refusal, find).await {
        // Such a failure tells the engine that nothing was made, so the ports must go first.
        Err(failure) if !failure.transient && network::has_ports(&run.instance.properties) => {
            let transient = own::delete_leftovers(cloud, run).await.is_err();
            Err(Failure { transient, ..failure })
        }
        outcome => outcome,
    }
}

async fn start_over(cx: &dyn Context, cloud: &Cloud, run: &mut Run) -> Result<Step> {
    let duplicates = marked(cloud, run).await?;
    // By force, since a soft delete would keep the ports.
    for duplicate in duplicates.iter().filter(|duplicate| !is_going(duplicate)) {
        volumes::spare(cx, cloud, run, duplicate).await?;
        let id = duplicate.field("id").str();
        cloud
            .post(NOVA, &["servers", id, "action"])
            .body(json!({"forceDelete": null}))
            .send_if_present()
            .await?;
    }
    if duplicates.is_empty() {
        (run.instance.physical_id, run.progress) = (None, json!(null));
    }
    Ok(wait(run, DUPLICATES))
}
