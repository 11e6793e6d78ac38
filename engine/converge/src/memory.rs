//! How a process divides its memory, and how work waits for its share.
//!
//! | part of the limit | bounds |
//! |---|---|
//! | a quarter, and a quarter for one that overdraws | checks and requests |
//! | an eighth, and half for one that overdraws | transactions, which checks wait for |
//! | a sixteenth, and a quarter for one that overdraws | what one check reads for many |
//! | an eighth | the resources of one stack, so that a transaction can always read them |
//! | a thirty-second | the outputs of one stack, which a request may read several times |
//! | a third in all | the caches |
//!
//! The parts add up to more than the whole. Their charges allow for copies that are seldom all there
//! at once.

use settle_resources::queue;
use settle_schema::memory::{Account, Budget, Scope, Sizes};
use settle_template::Limits;

use crate::{Error, Result};

/// A value that a check has made is also in its report, its row and the statement that writes that.
pub const COPIES: usize = 4;

/// A document is in its request and its stored form, and is many times larger once it is parsed.
pub(crate) const PARSED: usize = 12;

/// The most records that are read from the database at once, and the most bytes of them.
pub(crate) const BATCH: usize = 1000;
const BATCH_BYTES: usize = 16 << 20;

/// This process's limit, divided by `parts`.
pub(crate) fn share(parts: usize) -> usize {
    Limits::get().memory / parts
}

/// The budgets of one process.
pub(crate) struct Budgets {
    pub(crate) work: Budget,
    /// Apart from the work, whose memory only a commit may be able to free.
    pub(crate) transactions: Budget,
    /// For what one check reads on behalf of others, who wait for it.
    pub(crate) shared: Budget,
}

impl Default for Budgets {
    fn default() -> Self {
        let budget = |capacity, most, free| {
            Budget::new(Sizes { capacity: share(capacity), most: share(most), free: share(free) })
        };
        Self {
            work: budget(4, 4, 16 << 10),
            transactions: budget(8, 2, 256),
            shared: budget(16, 4, 16 << 10),
        }
    }
}

/// Charges the running task. False if there is no room now: the caller lets go of what it has made,
/// and [waits](wait).
pub fn try_charge(bytes: usize) -> Result<bool> {
    match Account::current().map_or(Ok(()), |account| account.charge(bytes)) {
        Err(settle_schema::Error::NoRoom) => Ok(false),
        outcome => Ok(outcome.map(|()| true)?),
    }
}

/// Waits for the room that the running task was refused. That costs a step neither slot nor time.
pub async fn wait() -> bool {
    match Account::current() {
        Some(account) => queue::wait(account.room()).await,
        None => false,
    }
}

/// Charges the running task for what it is about to make, as soon as there is room.
pub async fn reserve(bytes: usize) -> Result<()> {
    while !try_charge(bytes)? {
        Box::pin(wait()).await;
    }
    Ok(())
}

/// Makes something whose size is known only afterwards, and charges for it. If there is no room, it is
/// dropped, and made again when there is.
pub(crate) async fn fitted<T, E: From<Error>, F: Future<Output = Result<T, E>>>(
    mut make: impl FnMut() -> F,
    bytes: impl Fn(&T) -> usize,
) -> Result<T, E> {
    loop {
        {
            let made = make().await?;
            if try_charge(bytes(&made))? {
                return Ok(made);
            }
        }
        Box::pin(wait()).await;
    }
}

/// What the running task had been charged at some time.
pub struct Level(Option<(Account, usize)>);

impl Level {
    /// What it has been charged now.
    pub fn now() -> Self {
        Self(Account::current().map(|account| (account.clone(), account.used())))
    }

    /// Gives back all that it has been charged since.
    pub fn restore(&self) {
        self.keep_only(0);
    }

    /// The same, but for this many bytes.
    pub(crate) fn keep_only(&self, bytes: usize) {
        self.0.iter().for_each(|(account, used)| account.refund_to(used + bytes));
    }
}

/// Runs work that others may wait for, while they hold the very memory that it would wait for. It
/// must be small, or fill a cache: they are charged for what they take from that.
pub fn uncharged<F: Future>(work: F) -> impl Future<Output = F::Output> {
    Scope::NONE.run(Box::pin(work))
}

/// How many records to read at once. That falls where they turn out to be large.
pub(crate) struct Batching(usize);

impl Batching {
    pub(crate) fn of(most: usize) -> Self {
        Self(most.clamp(1, BATCH))
    }

    /// Has `read` read a number of records, and answers with that number too.
    pub(crate) async fn read<T, F: Future<Output = Result<T>>>(
        &mut self,
        read: impl Fn(usize) -> F,
    ) -> Result<(T, usize)> {
        let level = Level::now();
        loop {
            let count = self.0;
            let most = if count == 1 { usize::MAX } else { BATCH_BYTES.min(share(64)) };
            match Scope::current().reading_at_most(most).run(read(count)).await {
                Err(Error::LimitReached(_)) if count > 1 => self.0 = count.div_ceil(4),
                outcome => {
                    self.0 = (count + count.div_ceil(4)).min(BATCH);
                    return Ok((outcome?, count));
                }
            }
            level.restore();
        }
    }
}
