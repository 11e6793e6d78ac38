//! Workers' heartbeats. They run on the database's clock, so the workers' own need not agree.

use std::{fmt, mem::take, sync::Arc, time::Duration};

use diesel::{ExpressionMethods, QueryDsl};

use futures::future::BoxFuture;

use super::{
    Store,
    records::{bytes, id},
};
use crate::{
    WorkerId,
    db::Pool,
    error::{Error, Result},
    sql::{Select, Statement, dialect::Clock, tables::workers},
};

/// A worker, as the others see it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Peer {
    /// Its id.
    pub id: WorkerId,
    /// Where it takes calls, if it does.
    pub address: Option<String>,
}

/// Keeps one worker's row, over a connection of its own so that a busy pool cannot delay it.
/// No call takes longer than the lease.
pub struct Heartbeat {
    pool: Arc<Pool>,
    peer: Peer,
    lease: Duration,
    /// Whether the row was found missing and the caller has yet to hear of it.
    lapsed: bool,
    #[cfg(feature = "testing")]
    simulated: Option<Arc<dyn crate::testing::SimulatedDatabase>>,
}

impl Store {
    /// The workers whose lease has not run out, by id.
    pub fn peers(&self) -> BoxFuture<'_, Result<Vec<Peer>>> {
        if_simulated!(self.peers());
        Box::pin(async move {
            let alive = workers::table.filter(workers::expires_at.gt(Clock)).order(workers::id);
            let query = Select::new(alive.select((workers::id, workers::address)));
            let rows: Vec<(Vec<u8>, Vec<u8>)> = self.readers.rows(query).await?;
            let peer = |(worker, address): &(Vec<u8>, Vec<u8>)| {
                let address =
                    (!address.is_empty()).then(|| String::from_utf8_lossy(address).into());
                Ok(Peer { id: id(worker)?, address })
            };
            rows.iter().map(peer).collect()
        })
    }

    /// A heartbeat that connects on first use, in the runtime that uses it.
    pub fn heartbeat(&self, peer: Peer, lease: Duration) -> Heartbeat {
        Heartbeat {
            pool: self.writers.dedicated(lease),
            peer,
            lease,
            lapsed: false,
            #[cfg(feature = "testing")]
            simulated: self.simulated.clone(),
        }
    }
}

impl Heartbeat {
    /// Extends the lease. False if the row had to be made, at the start or after an eviction.
    pub fn renew(&mut self) -> BoxFuture<'_, Result<bool>> {
        Box::pin(async move {
            if_simulated!(self.renew(&self.peer, self.lease).await);
            let id = bytes(self.peer.id.0);
            let lease = i64::try_from(self.lease.as_millis()).unwrap_or(i64::MAX).min(i64::MAX / 2);
            let expiry = workers::expires_at.eq(Clock + lease);
            let address =
                workers::address.eq(self.peer.address.clone().unwrap_or_default().into_bytes());
            let update =
                Statement::new(diesel::update(workers::table.find(id.clone())).set(expiry));
            let row = (workers::id.eq(id), address, expiry);
            let insert = Statement::new(diesel::insert_into(workers::table).values(row));

            let (pool, lapsed) = (&self.pool, &mut self.lapsed);
            within(self.lease, async {
                let mut session = pool.session().await?;
                if session.execute(vec![update]).await? == 0 {
                    *lapsed = true;
                    session.execute(vec![insert]).await?;
                }
                Ok(!take(lapsed))
            })
            .await
        })
    }

    /// Deletes the rows whose lease has run out, which orphans their claims, and counts them.
    pub fn evict_expired(&mut self) -> BoxFuture<'_, Result<usize>> {
        Box::pin(async move {
            if_simulated!(self.evict_expired().await);
            let expired = workers::table.filter(workers::expires_at.le(Clock));
            self.run(Statement::new(diesel::delete(expired))).await
        })
    }

    /// Deletes its own row, so that its claims are taken over at once.
    pub fn retire(self) -> BoxFuture<'static, Result<()>> {
        Box::pin(async move {
            if_simulated!(self.retire(self.peer.id).await);
            let own = workers::table.find(bytes(self.peer.id.0));
            self.run(Statement::new(diesel::delete(own))).await.map(drop)
        })
    }

    async fn run(&self, statement: Statement) -> Result<usize> {
        within(self.lease, async { self.pool.session().await?.execute(vec![statement]).await })
            .await
    }
}

async fn within<T>(lease: Duration, work: impl Future<Output = Result<T>>) -> Result<T> {
    let late = |_| Error::Unavailable("a heartbeat got no answer within its lease".to_owned());
    tokio::time::timeout(lease, work).await.map_err(late)?
}

impl fmt::Debug for Heartbeat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Heartbeat").field("peer", &self.peer).finish_non_exhaustive()
    }
}
