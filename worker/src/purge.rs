//! Purging in the background. One worker does it for the whole deployment.

use std::{sync::Arc, time::Duration};

use settle_converge::Retention;
use settle_schema::StackId;
use uuid::Uuid;

use crate::shared::Shared;

const SHORTEST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(600);

pub(crate) async fn run(worker: Arc<Shared>) {
    let retention @ Retention { deleted, events } = worker.settings.retention;
    let Some(shortest) = deleted.into_iter().chain(events).min() else { return };
    loop {
        tokio::time::sleep(shortest.clamp(SHORTEST_PAUSE, LONGEST_PAUSE)).await;
        if worker.router.ring().await.preferred(StackId(Uuid::nil())) == Some(worker.id)
            && let Err(error) = retention.purge(worker.engine.store()).await
        {
            tracing::warn!(%error, "the purge was cut short, and will go on later");
        }
    }
}
