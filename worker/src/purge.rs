//! Purging in the background. One worker does it for the whole deployment.

use std::{sync::Arc, time::Duration};

use settle_converge::{Retention, UnusedContents};
use settle_schema::StackId;
use uuid::Uuid;

use crate::shared::Shared;

const SHORTEST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(600);

/// How often templates that nothing needs are dropped, and how long a read of one may take.
const CONTENTS_PAUSE: Duration = Duration::from_secs(60);
const CONTENTS_GRACE: Duration = Duration::from_secs(10);

async fn is_chosen(worker: &Shared) -> bool {
    worker.router.ring().await.preferred(StackId(Uuid::nil())) == Some(worker.id)
}

pub(crate) async fn drop_unused_contents(worker: Arc<Shared>) {
    let mut unused = UnusedContents::default();
    loop {
        tokio::time::sleep(CONTENTS_PAUSE).await;
        if is_chosen(&worker).await
            && let Err(error) = unused.drop_all(&worker.engine, CONTENTS_GRACE).await
        {
            tracing::debug!(%error, "unused templates will be dropped later");
        }
    }
}

pub(crate) async fn run(worker: Arc<Shared>) {
    let retention @ Retention { deleted, events } = worker.settings.retention;
    let Some(shortest) = deleted.into_iter().chain(events).min() else { return };
    loop {
        tokio::time::sleep(shortest.clamp(SHORTEST_PAUSE, LONGEST_PAUSE)).await;
        if is_chosen(&worker).await
            && let Err(error) = retention.purge(worker.engine.store()).await
        {
            tracing::warn!(%error, "the purge was cut short, and will go on later");
        }
    }
}
