//! The one way in which a tree changes: lock, run transitions, write, commit.

mod draft;
mod view;

use std::time::{Duration, Instant};

use settle_schema::StackId;
use settle_schema::memory::Account;

use crate::{Abort, Engine, Error, PointRef, Result, Retry, Tree};
pub use draft::Draft;
pub use view::View;

/// A database ends a transaction that sits idle while a huge plan is made. That looks like an
/// outage, but no wait would mend it, so tries that were this slow are counted.
const SLOW: Duration = Duration::from_secs(1);
const MAX_SLOW_TRIES: usize = 5;

/// What a transaction answered, and what should now be told to workers.
pub struct Committed<T> {
    /// The transitions' own answer.
    pub value: T,
    /// The points that a worker should look at now.
    pub ready: Vec<PointRef>,
    /// The points that were parked, each with the time until it is due.
    pub parked: Vec<(PointRef, Duration)>,
}

/// Whether a transaction may be the first of its tree.
#[derive(Clone, Copy)]
pub(crate) enum Opening {
    Existing,
    New,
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
        retry: Retry,
        change: impl FnMut(&mut Tree) -> Result<T, Abort> + Send,
    ) -> Result<Committed<T>> {
        self.transact_from(Opening::Existing, root, retry, change).await
    }

    pub(crate) async fn transact_from<T: Send>(
        &self,
        opening: Opening,
        root: StackId,
        retry: Retry,
        change: impl FnMut(&mut Tree) -> Result<T, Abort> + Send,
    ) -> Result<Committed<T>> {
        let account = self.transaction_account(root);
        account.run(self.try_until_committed(opening, root, retry, &account, change)).await
    }

    async fn try_until_committed<T: Send>(
        &self,
        opening: Opening,
        root: StackId,
        retry: Retry,
        account: &Account,
        mut change: impl FnMut(&mut Tree) -> Result<T, Abort> + Send,
    ) -> Result<Committed<T>> {
        let mut backoff = retry.backoff();
        let mut slow_tries = 0;
        loop {
            let mut slow = false;
            let mut timed = |tree: &mut Tree| {
                let started = Instant::now();
                let result = change(tree);
                slow |= started.elapsed() > SLOW;
                result
            };
            let once = async {
                let mut draft = Draft::open(self, opening, root, account.clone()).await?;
                let value = draft.apply(&mut timed).await?;
                draft.commit(value).await
            };
            let error = match once.await {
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
}
