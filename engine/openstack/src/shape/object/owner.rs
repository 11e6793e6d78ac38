//! Objects within an owner that takes one change at a time, as a load balancer does.
//!
//! Those who want to change something queue. Only the first of them asks the service whether the
//! owner is ready, so a wide group costs a few calls for each member, and none that is refused.

use std::time::Duration;

use futures::future::BoxFuture;
use settle_resources::{Failure, Fields, Result, Run, Step};
use settle_template::Map;
use tokio::time::{sleep, timeout};

use super::Api;
use crate::client::{Collection, Turn};
use crate::shape::compare::names;
use crate::shape::steps::in_error;

/// The kind of failure of a change that was not made, and can be once the owner is ready.
const BUSY: &str = "Busy";
/// How long one step queues. It then gives its worker's slot a chance to pass on.
const LONGEST_QUEUE: Duration = Duration::from_secs(10);
const FIRST_POLL: Duration = Duration::from_millis(100);
const LONGEST_POLL: Duration = Duration::from_secs(1);

/// A kind of owner, and the ways to one.
pub(crate) struct Owner {
    pub(crate) collection: Collection,
    /// Each a collection, a pointer to an id in its objects, and the collection of that id.
    pub(crate) ways: &'static [(Collection, &'static str, Collection)],
    /// Words of the service's refusals of a change that has met another.
    pub(crate) refusals: &'static [&'static str],
}

impl Api<'_> {
    /// The id of the owner, unless there is none yet or any more.
    pub(crate) fn owner_id<'f>(&'f self) -> BoxFuture<'f, Result<Option<String>>> {
        Box::pin(async move {
            let Some(owner) = self.kind.owner else { return Ok(None) };
            if self.collection() == owner.collection {
                return Ok(self.physical_id.clone());
            }
            let way = |from| owner.ways.iter().find(|way| way.0 == from);
            let mut named = names(&self.kind.descriptor, &Map::clone(&self.properties));
            named.retain(|(among, _)| *among == owner.collection || way(*among).is_some());
            let Some((mut among, name)) =
                named.into_iter().min_by_key(|it| it.0 != owner.collection)
            else {
                return Ok(None);
            };
            let mut id = among.resolve(&self.cloud, &name).await?;
            while let Some((_, pointer, next)) = way(among) {
                let object = among.show(&self.cloud, &id).await?.unwrap_or_default();
                let Some(found) = object.pointer(pointer).and_then(|id| id.as_str()) else {
                    return Ok(None);
                };
                (among, id) = (*next, found.to_owned());
            }
            Ok(Some(id))
        })
    }

    /// Makes a change when the owner is ready for it.
    pub(crate) async fn in_turn<T>(&self, change: impl Future<Output = Result<T>>) -> Result<T> {
        let Some((owner, id)) = self.kind.owner.zip(self.owner_id().await?) else {
            return change.await;
        };
        let busy = || {
            let on = format!("the {} {id} to be ready for another change", owner.collection.one);
            Failure::transient(BUSY, on)
        };
        let _turn =
            timeout(LONGEST_QUEUE, self.await_turn(owner, &id)).await.map_err(|_| busy())??;
        change.await.map_err(|refusal| {
            let is_busy = owner.refusals.iter().any(|words| refusal.message.contains(words));
            if refusal.kind == "Conflict" && is_busy { busy() } else { refusal }
        })
    }

    async fn await_turn(&self, owner: &Owner, id: &str) -> Result<Turn> {
        let (turn, service, mut pause) =
            (self.cloud.turn_at(id).await, owner.collection.service, FIRST_POLL);
        // Of an owner that is gone, the change itself will say so.
        while let Some(object) = owner.collection.show(&self.cloud, id).await? {
            match object.field(service.status).str() {
                status if service.building.contains(&status) => sleep(pause).await,
                // It can still be deleted.
                "ERROR" if self.collection() != owner.collection => {
                    let failure = in_error("ERROR", "Unknown");
                    let message = format!("Its {} {id} is in error", owner.collection.one);
                    return Err(Failure { message, ..failure });
                }
                _ => break,
            }
            pause = (pause * 3 / 2).min(LONGEST_POLL);
        }
        Ok(turn)
    }
}

/// Makes a wait of a step that has not had its turn.
pub(super) fn wait_if_busy(run: &mut Run, step: Result<Step>) -> Result<Step> {
    match step {
        Err(failure) if failure.kind == BUSY => {
            run.has_made_nothing = true;
            Ok(Step::Wait { pause: LONGEST_POLL / 4, on: failure.message })
        }
        step => step,
    }
}
