//! The tree transaction: lock, then read, then write.
//!
//! Raising the revision in the tree's row is the lock. Since nothing is read before it, READ
//! COMMITTED is enough to order all the changes to a tree, on every backend.

use std::fmt;

use futures::future::BoxFuture;

use super::{
    Store, only, read,
    records::{Context, bytes},
    write,
};
use crate::{
    Changes, Key, Rows, StackId, Timestamp,
    db::Session,
    error::{Error, Result},
    sql::{Select, dialect::LockTree},
};

/// Holds the lock of one tree, and on SQLite of all of them.
///
/// Dropping it, or a future of one of its methods, rolls it back. A server ends one that sits idle
/// for longer than [`Options::idle_in_transaction`](crate::Options::idle_in_transaction).
pub struct Transaction {
    pub(super) session: Session,
    pub(super) context: Context,
    revision: i64,
    #[cfg(feature = "testing")]
    faults: Option<crate::testing::Faults>,
    #[cfg(feature = "testing")]
    simulated: Option<Box<dyn crate::testing::Lock>>,
}

impl Store {
    /// Locks a tree that exists.
    pub fn begin(&self, root: StackId) -> BoxFuture<'_, Result<Transaction>> {
        Box::pin(async move {
            let transaction = self.begin_new(root).await?;
            if transaction.revision == 1 {
                transaction.rollback().await;
                return Err(Error::NoSuchTree);
            }
            Ok(transaction)
        })
    }

    /// Locks a tree, which the commit makes if it does not exist.
    pub fn begin_new(&self, root: StackId) -> BoxFuture<'_, Result<Transaction>> {
        Box::pin(async move {
            #[cfg(feature = "testing")]
            if let Some(simulated) = &self.simulated {
                let (lock, revision, now) = simulated.begin_new(root).await?;
                let (session, keyring) = (self.writers.unconnected(), self.keyring.clone());
                let context = Context { keyring, root, now };
                return Ok(Transaction {
                    session,
                    context,
                    revision,
                    faults: None,
                    simulated: Some(lock),
                });
            }
            let mut session = self.writers.session().await?;
            let lock = LockTree(bytes(root.0));
            let first = lock.first(self.writers.dialect());
            let (revision, now) = only(session.begin(&first, Select::new(lock)).await?)?;
            let keyring = self.sealing_keyring(&mut session, Timestamp(now), revision == 1).await?;
            Ok(Transaction {
                session,
                context: Context { keyring, root, now: Timestamp(now) },
                revision,
                #[cfg(feature = "testing")]
                faults: self.faults.clone(),
                #[cfg(feature = "testing")]
                simulated: None,
            })
        })
    }
}

impl Transaction {
    /// The time at which it got the lock.
    pub fn now(&self) -> Timestamp {
        self.context.now
    }

    /// The revision that its commit gives the tree. The first is 1.
    pub fn revision(&self) -> i64 {
        self.revision
    }

    /// Reads records. Those of its own tree cannot change until it ends.
    pub fn read<'a>(&'a mut self, keys: &'a [Key]) -> BoxFuture<'a, Result<Rows>> {
        Box::pin(async move {
            if_simulated!(self.read(keys).await);
            read::read(&mut self.session, &self.context.keyring, keys).await
        })
    }

    /// Writes all of the changes or none. After [`Error::Unavailable`] it is unknown which.
    ///
    /// An update never moves a record to another tree, stack or project, or renames a resource.
    pub fn commit(mut self, changes: &Changes) -> BoxFuture<'_, Result<()>> {
        Box::pin(async move {
            if_simulated!(self.commit(changes).await);
            #[cfg(feature = "testing")]
            if let Some(fault) = self
                .faults
                .as_ref()
                .and_then(|choose| choose(self.context.root, self.revision, changes))
            {
                if fault == crate::testing::StoreFault::LoseReply {
                    write::commit(&mut self.session, &self.context, changes).await?;
                }
                return Err(fault.error());
            }
            write::commit(&mut self.session, &self.context, changes).await
        })
    }

    /// Frees the lock, and leaves the tree and its revision as they were.
    pub fn rollback(self) -> BoxFuture<'static, ()> {
        Box::pin(async move {
            self.session.rollback().await;
        })
    }
}

impl fmt::Debug for Transaction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Transaction")
            .field("root", &self.context.root)
            .field("revision", &self.revision)
            .finish_non_exhaustive()
    }
}
