//! The one way in which a tree changes: lock, run transitions, write, commit.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    time::{Duration, Instant},
};

use settle_schema::{Changes, Key, PointId, StackId, Transaction, host};
use uuid::Uuid;

use crate::{Engine, Error, Halt, Patience, Snapshot, Task, Tree};

/// A database ends a transaction that sits idle while a huge plan is made. That looks like an
/// outage, but no wait would mend it, so tries that were this slow are counted.
const SLOW: Duration = Duration::from_secs(1);
const MAX_SLOW_TRIES: usize = 5;

/// What a transaction answered, and what should now be told to workers.
pub struct Committed<T> {
    /// The transitions' own answer.
    pub value: T,
    /// The points that a worker should look at now.
    pub ready: Vec<Task>,
    /// The points that were parked, each with the time until it is due.
    pub parked: Vec<(Task, Duration)>,
}

/// Whether a transaction may be the first of its tree.
#[derive(Clone, Copy)]
pub(crate) enum Opening {
    Existing,
    New,
}

enum Attempt<T> {
    Read(Vec<Key>),
    Write(Committed<T>, Box<Changes>),
}

impl Engine {
    /// Runs transitions on a tree under its lock, and commits what they changed.
    ///
    /// `change` runs several times: until it has all that it reads, and anew if the database was
    /// unavailable. In that case the earlier try may have been committed after all, so `change`
    /// must recognise its own work. A panic in it is an [`Error::Internal`], and changes nothing.
    pub async fn transact<T: Send>(
        &self,
        root: StackId,
        patience: Patience,
        change: impl FnMut(&mut Tree<'_>) -> Result<T, Halt> + Send,
    ) -> Result<Committed<T>, Error> {
        self.transact_from(Opening::Existing, root, patience, change).await
    }

    pub(crate) async fn transact_from<T: Send>(
        &self,
        opening: Opening,
        root: StackId,
        patience: Patience,
        mut change: impl FnMut(&mut Tree<'_>) -> Result<T, Halt> + Send,
    ) -> Result<Committed<T>, Error> {
        let mut backoff = patience.backoff();
        let mut slow_tries = 0;
        loop {
            let mut slow = false;
            let mut timed = |tree: &mut Tree<'_>| {
                let started = Instant::now();
                let result = change(tree);
                slow |= started.elapsed() > SLOW;
                result
            };
            let error = match self.transact_once(opening, root, &mut timed).await {
                Ok(committed) => return Ok(committed),
                Err(error) => error,
            };
            slow_tries += usize::from(slow);
            if slow_tries == MAX_SLOW_TRIES {
                let message = format!("the change takes longer than a transaction may: {error}");
                return Err(Error::Internal(message));
            }
            backoff.after(error).await?;
        }
    }

    async fn transact_once<T: Send>(
        &self,
        opening: Opening,
        root: StackId,
        change: &mut (impl FnMut(&mut Tree<'_>) -> Result<T, Halt> + Send),
    ) -> Result<Committed<T>, Error> {
        let started = Instant::now();
        let mut transaction = match opening {
            Opening::Existing => self.store().begin(root).await?,
            Opening::New => self.store().begin_new(root).await?,
        };
        let mut change = |tree: &mut Tree<'_>| {
            let value = change(tree)?;
            tree.follow_resources(self.catalog()).map(|()| value)
        };
        match run(&mut transaction, root, &mut change).await {
            Ok((committed, changes)) if !changes.is_empty() => {
                transaction.commit(&changes).await?;
                metrics::histogram!("settle_commit_seconds").record(started.elapsed());
                self.watchers().notify(root);
                Ok(committed)
            }
            nothing_to_write => {
                transaction.rollback().await;
                nothing_to_write.map(|(committed, _)| committed)
            }
        }
    }
}

async fn run<T>(
    transaction: &mut Transaction,
    root: StackId,
    change: &mut impl FnMut(&mut Tree<'_>) -> Result<T, Halt>,
) -> Result<(Committed<T>, Box<Changes>), Error> {
    let mut snapshot = Snapshot::new(root, transaction.now(), transaction.revision());
    // Each attempt gets the same ids. With new ones it could ask for new keys for ever.
    let mut ids = Vec::new();
    loop {
        let keys = match attempt(&snapshot, &mut ids, change)? {
            Attempt::Write(committed, changes) => return Ok((committed, changes)),
            Attempt::Read(keys) => keys,
        };
        let rows = transaction.read(&keys).await?;
        snapshot.add(keys, rows);
    }
}

fn attempt<T>(
    snapshot: &Snapshot,
    ids: &mut Vec<Uuid>,
    change: &mut impl FnMut(&mut Tree<'_>) -> Result<T, Halt>,
) -> Result<Attempt<T>, Error> {
    let mut used = 0;
    let mut new_uuid = || {
        ids.extend((used == ids.len()).then(host::new_uuid));
        used += 1;
        ids[used - 1]
    };
    let mut tree = Tree::new(snapshot, &mut new_uuid);
    let result = catch_unwind(AssertUnwindSafe(|| change(&mut tree)))
        .unwrap_or_else(|panic| Err(Error::from_panic(&*panic).into()));
    // An attempt that lacked a record may have gone wrong for that reason alone.
    let unread = tree.take_unread();
    let value = match result {
        _ if !unread.is_empty() => return Ok(Attempt::Read(unread)),
        Ok(value) => value,
        Err(Halt::Error(error)) => return Err(error),
        Err(Halt::Unread) => return Err(Error::Internal("a transition named no key".into())),
    };
    let root = tree.root();
    let task = |point: PointId| Task { root, point };
    let ready = tree.take_ready().into_iter().map(task).collect();
    let parked = tree.take_parked().into_iter().map(|(id, pause)| (task(id), pause)).collect();
    Ok(Attempt::Write(Committed { value, ready, parked }, Box::new(tree.into_changes())))
}
