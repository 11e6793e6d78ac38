//! One transaction on a tree, from its lock to its commit.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use settle_schema::memory::Account;
use settle_schema::{Key, PointId, StackId, Switch, Transaction, host};
use tokio::time::Instant;
use uuid::Uuid;

use super::{Committed, Opening, View};
use crate::tree::WorkingSet;
use crate::{Abort, BoxResult, Engine, Error, PointRef, Result, Tree};

/// A tree that is locked, and the changes to it so far. Dropping it rolls them back.
pub struct Draft {
    engine: Engine,
    root: StackId,
    transaction: Transaction,
    /// What it reads is charged to this.
    account: Account,
    view: View,
    started: Instant,
    ready: Vec<PointId>,
    parked: Vec<(PointId, Duration)>,
}

impl Engine {
    /// Locks a tree, for a caller that changes it in several goes and has a way of its own to try
    /// again. [`Engine::transact`] serves all others.
    pub fn draft(&self, root: StackId) -> BoxResult<'_, Draft> {
        Draft::open(self, Opening::Existing, root, self.transaction_account(root))
    }

    /// A tree has one transaction at a time, so here trees take turns as projects do elsewhere.
    pub(super) fn transaction_account(&self, root: StackId) -> Account {
        let account = self.budgets().transactions.account();
        account.assign(&root.to_string());
        account
    }
}

impl Draft {
    pub(super) fn open(
        engine: &Engine,
        opening: Opening,
        root: StackId,
        account: Account,
    ) -> BoxResult<'_, Self> {
        Box::pin(async move {
            let started = Instant::now();
            let transaction = match opening {
                Opening::Existing => engine.store().begin(root).await?,
                Opening::New => engine.store().begin_new(root).await?,
            };
            let earlier = engine.recent().take(root);
            let records = WorkingSet::new(root, transaction.now(), transaction.revision(), earlier);
            Ok(Self {
                engine: engine.clone(),
                root,
                transaction,
                account,
                view: View::new(records),
                started,
                ready: Vec::new(),
                parked: Vec::new(),
            })
        })
    }

    /// Runs transitions, several times, until they have all that they read.
    pub async fn apply<T>(
        &mut self,
        mut change: impl FnMut(&mut Tree) -> Result<T, Abort>,
    ) -> Result<T> {
        // Each attempt gets the same ids. With new ones it could ask for new keys for ever.
        let mut ids = Vec::new();
        loop {
            match self.attempt(&mut ids, &mut change)? {
                Ok(value) => return Ok(value),
                Err(keys) => self.read(keys).await?,
            }
        }
    }

    /// Answers with the transitions' value, or with the keys that they lack.
    fn attempt<T>(
        &mut self,
        ids: &mut Vec<Uuid>,
        change: &mut impl FnMut(&mut Tree) -> Result<T, Abort>,
    ) -> Result<Result<T, Vec<Key>>> {
        let mut used = 0;
        let mut new_uuid = || {
            ids.extend((used == ids.len()).then(host::new_uuid));
            used += 1;
            ids[used - 1]
        };
        let mut records = self.view.records();
        let mut tree = Tree::new(&mut records, self.engine.catalog(), &mut new_uuid);
        tree.notifies = self.engine.is_on(Switch::Notifications);
        let result = catch_unwind(AssertUnwindSafe(|| change(&mut tree)))
            .unwrap_or_else(|panic| Err(Error::from_panic(&*panic).into()));
        // An attempt that lacked a record may have gone wrong for that reason alone.
        let unread = tree.take_unread();
        let value = match result {
            _ if !unread.is_empty() => return Ok(Err(unread)),
            Ok(value) => value,
            Err(Abort::Error(error)) => return Err(error),
            Err(Abort::Unread) => return Err(Error::Internal("a transition named no key".into())),
        };
        self.ready.extend(tree.take_ready());
        self.parked.extend(tree.take_parked());
        tree.keep();
        Ok(Ok(value))
    }

    async fn read(&mut self, keys: Vec<Key>) -> Result<()> {
        let rows = self.account.run(self.transaction.read(&keys)).await?;
        self.view.records().add(keys, rows);
        Ok(())
    }

    /// The tree as it will be if this commits.
    pub fn view(&self) -> &View {
        &self.view
    }

    /// Reads the records that readers of the view wait for, and answers whether there were any.
    pub async fn serve_view(&mut self) -> Result<bool> {
        let keys = self.view.take_wanted();
        if keys.is_empty() {
            return Ok(false);
        }
        self.read(keys).await?;
        self.view.announce();
        Ok(true)
    }

    /// Writes all the changes, or none. After [`Error::Unavailable`] it is unknown which.
    pub async fn commit<T>(mut self, value: T) -> Result<Committed<T>> {
        let (engine, root) = (self.engine.clone(), self.root);
        self.apply(|tree| tree.follow_resources(engine.catalog(), engine.store().keyring()))
            .await?;
        let changes = self.view.records().lend_changes();
        if changes.is_empty() {
            self.transaction.rollback().await;
        } else {
            self.transaction.commit(&changes).await?;
            metrics::histogram!("settle_commit_seconds").record(self.started.elapsed());
            engine.watchers().notify(root);
        }
        let mut records = self.view.close();
        records.take_back(changes);
        let task = |point| records.has_point(point).then_some(PointRef { root, point });
        let ready = self.ready.into_iter().filter_map(task).collect();
        let parked = self.parked.into_iter().filter_map(|(id, pause)| Some((task(id)?, pause)));
        let committed = Committed { value, ready, parked: parked.collect() };
        if records.has_points() {
            engine.recent().put(root, records);
        }
        Ok(committed)
    }
}
