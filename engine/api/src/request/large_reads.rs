//! Turns for the reads of a project whose reads are large.
//!
//! A read learns its size only as it goes. By then it holds a connection, and opening its rows will
//! hold a thread. So one large read makes the project's next reads take turns, which leaves
//! connections and threads for everyone else.

use std::{num::NonZero, pin::pin, sync::Arc, thread::available_parallelism, time::Duration};

use moka::future::Cache;
use settle_schema::memory::Account;
use tokio::{sync::Semaphore, time::timeout};

/// A read is large if it is charged more than this.
const LARGE_BYTES: usize = 4 << 20;
/// A project takes turns until this long after its last large read.
const REMEMBERED: Duration = Duration::from_secs(2);
/// A read that takes longer gives up its turn, since it may only be waiting for a cloud.
const LONGEST_TURN: Duration = Duration::from_millis(250);

pub(super) struct LargeReads {
    turns: Cache<String, Arc<Semaphore>>,
    at_once: usize,
}

impl LargeReads {
    /// One project's large reads may have half of the cores.
    pub(super) fn new() -> Self {
        Self::with_turns(available_parallelism().map_or(1, NonZero::get).div_ceil(2))
    }

    fn with_turns(at_once: usize) -> Self {
        Self { turns: Cache::builder().time_to_live(REMEMBERED).build(), at_once }
    }

    /// Runs a read, in its turn if its project must take turns.
    pub(super) async fn run<T>(&self, project: &str, read: impl Future<Output = T>) -> T {
        let (mut read, turns) = (pin!(read), self.turns.get(project).await);
        let mut answer = None;
        if let Some(turns) = &turns {
            let _turn = turns.acquire().await;
            answer = timeout(LONGEST_TURN, &mut read).await.ok();
        }
        let answer = match answer {
            Some(answer) => answer,
            None => read.await,
        };
        if Account::current().is_some_and(|account| account.used() > LARGE_BYTES) {
            let turns = self.turns.get(project).await.or(turns);
            let turns = turns.unwrap_or_else(|| Arc::new(Semaphore::new(self.at_once)));
            self.turns.insert(project.to_owned(), turns).await;
        }
        answer
    }
}

#[cfg(test)]
mod tests {
    use futures::future::join_all;
    use settle_schema::memory::{Budget, Sizes};
    use tokio::time::{Instant, sleep};

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn only_a_project_with_large_reads_takes_turns_and_a_slow_read_gives_up_its_own() {
        let (reads, most) = (LargeReads::with_turns(1), 1 << 30);
        let budget = Budget::new(Sizes { capacity: most, most, free: 0 });
        let four = async |project: &str, bytes: usize, milliseconds: u64| {
            let start = Instant::now();
            let read = async || {
                let account = budget.account();
                account.charge(bytes).unwrap();
                let work = async { sleep(Duration::from_millis(milliseconds)).await };
                account.run(reads.run(project, work)).await;
            };
            join_all([(); 4].map(|()| read())).await;
            start.elapsed().as_millis()
        };
        assert_eq!(four("large", 8 << 20, 10).await, 10);
        assert_eq!(four("large", 8 << 20, 10).await, 40);
        assert_eq!([four("small", 1 << 20, 10).await, four("small", 1 << 20, 10).await], [10, 10]);
        assert_eq!(four("large", 8 << 20, 5000).await, 5750);
    }
}
