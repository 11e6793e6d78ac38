//! What is known of a deployment's server, and so of why it has not answered.

use crate::guest::{Offer, server};
use crate::provider::guests::{Endpoint, Found};
use crate::{Context, Failure, Instance, Result};

/// The resource that is this server. More than one may stand for it, and one that polls counts.
async fn find(cx: &dyn Context, id: &str) -> Result<Option<Found>> {
    Ok(cx.guests().servers(id).await?.into_iter().max_by_key(server::polls))
}

/// Refuses a server that can never be handed the deployment.
pub(super) async fn check(cx: &dyn Context, deployment: &Instance) -> Result<()> {
    let id = deployment.property("server").str();
    let message = match find(cx, id).await? {
        Some(found) if found.stack == cx.stack().id && !server::polls(&found) => format!(
            "Its server, {}, will never ask for deployments. \
             Give it the user_data_format SOFTWARE_CONFIG",
            found.instance.name
        ),
        None if deployment.property("signal_transport").str() != "NO_SIGNAL"
            && is_stack(cx, id).await =>
        {
            format!(
                "Its server, {id}, is a nested stack and not a server. \
                 Give that stack's template an output OS::stack_id with the server's id"
            )
        }
        _ => return Ok(()),
    };
    Err(Failure::invalid(message))
}

async fn is_stack(cx: &dyn Context, id: &str) -> bool {
    id.starts_with("arn:openstack:heat:") || cx.child(id).await.is_ok()
}

/// What follows "waiting for".
pub(super) async fn wait(cx: &dyn Context, deployment: &Instance, offer: &Offer) -> Result<String> {
    let why = match (offer.fetched(&deployment.inbox), find(cx, &offer.server).await?) {
        (Some(fetched), _) => {
            format!("it fetched the config at {} and has not answered", fetched.time)
        }
        (None, None) => "no stack of this project has a server with that id".to_owned(),
        (None, Some(found)) if !server::polls(&found) => {
            "its user_data_format is not SOFTWARE_CONFIG, so it will not ask".to_owned()
        }
        (None, Some(found)) => match server::first_poll(&found.instance) {
            Some(time) => format!(
                "it first asked for its metadata at {time}, but not since this config was ready"
            ),
            // The engine takes the secret out of the URL.
            None => format!(
                "the server has never asked for its metadata at {}",
                cx.guests().url(&found.instance.id, Endpoint::Metadata).await?
            ),
        },
    };
    Ok(format!("a signal from server {}: {why}", offer.server))
}

/// Whether there is anyone left to run a DELETE action.
pub(super) async fn may_answer(cx: &dyn Context, id: &str) -> Result<bool> {
    let found = find(cx, id).await?;
    if let Some(found) = found.as_ref().filter(|it| it.implementation == server::DEPLOYED_SERVER) {
        return Ok(server::first_poll(&found.instance).is_some());
    }
    match async { cx.cloud().await?.has("nova", "servers", id).await }.await {
        // A stack that holds nothing in the cloud has no credential to ask with.
        Err(failure) if !failure.transient => Ok(found.is_some()),
        answer => answer,
    }
}
