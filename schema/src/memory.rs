//! Budgets of memory, and the accounts of the work that draws on them.
//!
//! A check, a request and a transaction each have an account. Whatever a user can make large is
//! charged to it: the rows that the store reads, and what the engine makes of them. A charge never
//! waits, since its caller may hold a lock or a connection. It is refused instead. The caller then
//! lets go of what it has made, waits for [room](Account::room), and tries again.
//!
//! Those who wait may hold memory that only their own progress can free. So one account at a time
//! may overdraw the budget, up to the most that any account can have.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::oneshot;
use tokio::task::futures::TaskLocalFuture;

use crate::error::{Error, Result};

/// A project that holds no more than the capacity divided by this may use half as much again, so
/// that it need not wait for a greedy one.
const MODEST: usize = 8;

/// The sizes of a [`Budget`], in bytes.
#[derive(Clone, Copy, Debug)]
pub struct Sizes {
    /// What all accounts share.
    pub capacity: usize,
    /// The most that one account can have.
    pub most: usize,
    /// What each account has without asking.
    pub free: usize,
}

/// Memory that accounts share. Those that wait get it by project, the one that holds least first.
#[derive(Clone)]
pub struct Budget(Arc<(Sizes, Mutex<Ledger>)>);

#[derive(Default)]
struct Ledger {
    total: usize,
    is_overdrawn: bool,
    waiting: usize,
    /// None is without both bytes and waiters.
    projects: BTreeMap<Arc<str>, Holding>,
}

#[derive(Default)]
struct Holding {
    bytes: usize,
    waiters: VecDeque<(usize, oneshot::Sender<Grant>)>,
}

/// Bytes of a budget, or else its overdraft. They go back when this is dropped.
struct Grant {
    budget: Budget,
    project: Arc<str>,
    bytes: usize,
    is_overdraft: bool,
}

impl Budget {
    /// A budget of which nothing is held.
    pub fn new(sizes: Sizes) -> Self {
        Self(Arc::new((sizes, Mutex::default())))
    }

    /// An account that has nothing yet.
    pub fn account(&self) -> Account {
        Account(Arc::new(Inner { budget: self.clone(), own: Mutex::default(), turn: ().into() }))
    }

    /// How many bytes are held, and how many accounts wait for more.
    pub fn load(&self) -> (usize, usize) {
        let ledger = self.0.1.lock();
        (ledger.total, ledger.waiting)
    }

    fn fits(&self, ledger: &Ledger, held: usize, bytes: usize, may_pass_others: bool) -> bool {
        let capacity = self.0.0.capacity;
        match held + bytes <= capacity / MODEST {
            true => ledger.total + bytes <= capacity + capacity / 2,
            false => ledger.total + bytes <= capacity && may_pass_others,
        }
    }

    fn try_take(&self, project: &Arc<str>, bytes: usize) -> bool {
        let ledger = &mut *self.0.1.lock();
        let held = ledger.projects.get(project).map_or(0, |it| it.bytes);
        let fits = self.fits(ledger, held, bytes, ledger.waiting == 0);
        if fits {
            ledger.total += bytes;
            ledger.projects.entry(project.clone()).or_default().bytes += bytes;
        }
        fits
    }

    fn grant_of(&self, project: &Arc<str>, bytes: usize, is_overdraft: bool) -> Grant {
        Grant { budget: self.clone(), project: project.clone(), bytes, is_overdraft }
    }

    /// Gives to those who wait, for as long as there is something to give.
    fn serve(&self) {
        while let Some((grant, waiter)) = self.next_to_serve() {
            // Not by the grant's drop, which would recurse for each waiter that has given up.
            if let Err(mut unwanted) = waiter.send(grant) {
                unwanted.give_back(unwanted.bytes, true);
            }
        }
    }

    fn next_to_serve(&self) -> Option<(Grant, oneshot::Sender<Grant>)> {
        let ledger = &mut *self.0.1.lock();
        if ledger.waiting == 0 {
            return None;
        }
        let firsts = ledger.projects.iter().filter_map(|(project, it)| {
            Some((!self.fits(ledger, it.bytes, it.waiters.front()?.0, true), it.bytes, project))
        });
        let (overdraws, _, project) = firsts.min()?;
        if overdraws && ledger.is_overdrawn {
            return None;
        }
        let project = project.clone();
        let holding = ledger.projects.get_mut(&project)?;
        let (asked, waiter) = holding.waiters.pop_front()?;
        let bytes = if overdraws { 0 } else { asked };
        holding.bytes += bytes;
        ledger.total += bytes;
        ledger.waiting -= 1;
        ledger.is_overdrawn |= overdraws;
        Some((self.grant_of(&project, bytes, overdraws), waiter))
    }
}

impl Grant {
    /// Answers whether there was anything to give back.
    fn give_back(&mut self, bytes: usize, overdraft: bool) -> bool {
        let overdraft = overdraft && self.is_overdraft;
        if bytes == 0 && !overdraft {
            return false;
        }
        let ledger = &mut *self.budget.0.1.lock();
        self.bytes -= bytes;
        self.is_overdraft &= !overdraft;
        ledger.total -= bytes;
        ledger.is_overdrawn &= !overdraft;
        if let Some(holding) = ledger.projects.get_mut(&self.project) {
            holding.bytes -= bytes;
            if holding.bytes == 0 && holding.waiters.is_empty() {
                ledger.projects.remove(&self.project);
            }
        }
        true
    }
}

impl Drop for Grant {
    fn drop(&mut self) {
        if self.give_back(self.bytes, true) {
            self.budget.serve();
        }
    }
}

/// What one piece of work has of a budget. It has that until its last clone is dropped.
#[derive(Clone)]
pub struct Account(Arc<Inner>);

struct Inner {
    budget: Budget,
    own: Mutex<Own>,
    /// Its parts wait one at a time, so that none queues for what another has been given.
    turn: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct Own {
    project: Option<Arc<str>>,
    used: usize,
    /// What `used` would have been after the largest charge that was refused.
    wanted: usize,
    grant: Option<Grant>,
}

tokio::task_local! {
    static SCOPE: Scope;
}

/// What the reads of a task are charged to.
#[derive(Clone)]
pub struct Scope {
    account: Option<Account>,
    /// The most bytes in one read.
    read_limit: usize,
}

impl Scope {
    /// That of the running task.
    pub fn current() -> Self {
        SCOPE.try_with(Self::clone).unwrap_or(Self::NONE)
    }

    /// Nothing is charged, and no read is limited.
    pub const NONE: Self = Self { account: None, read_limit: usize::MAX };

    /// The same, and a read of more than this many bytes fails with [`Error::TooLarge`].
    #[must_use]
    pub fn reading_at_most(self, read_limit: usize) -> Self {
        Self { read_limit, ..self }
    }

    /// Its account.
    pub fn account(&self) -> Option<&Account> {
        self.account.as_ref()
    }

    /// Runs work in it.
    pub fn run<F: Future>(self, work: F) -> TaskLocalFuture<Self, F> {
        SCOPE.scope(self, work)
    }

    /// Charges for a row, which brings a read to `total` bytes.
    pub(crate) fn charge_row(&self, bytes: usize, total: usize) -> Result<()> {
        /// The driver's buffer, the row, and about as much again for what it is opened into.
        const COPIES: usize = 3;
        if total > self.read_limit {
            return Err(Error::TooLarge(self.read_limit));
        }
        self.account.as_ref().map_or(Ok(()), |account| account.charge(COPIES * bytes))
    }
}

impl Account {
    /// That of the running task, if it has one.
    pub fn current() -> Option<Self> {
        SCOPE.try_with(|scope| scope.account.clone()).ok().flatten()
    }

    /// Runs work whose memory is charged to it.
    pub fn run<F: Future>(&self, work: F) -> TaskLocalFuture<Scope, F> {
        Scope { account: Some(self.clone()), ..Scope::NONE }.run(work)
    }

    /// Says whose it is. What it has been given until then counts for nobody's project.
    pub fn assign(&self, project: &str) {
        self.0.own.lock().project = Some(project.into());
    }

    /// How many bytes have been charged to it.
    pub fn used(&self) -> usize {
        self.0.own.lock().used
    }

    /// Whether it has more than what is free.
    pub fn holds_any(&self) -> bool {
        self.0.own.lock().grant.is_some()
    }

    /// Whether it holds memory that others wait for.
    pub fn is_in_the_way(&self) -> bool {
        self.holds_any() && self.0.budget.load().1 > 0
    }

    /// Takes this many more bytes. [`Error::NoRoom`] says to wait, and [`Error::TooLarge`] that no
    /// wait can help.
    pub fn charge(&self, bytes: usize) -> Result<()> {
        let (budget, own) = (&self.0.budget, &mut *self.0.own.lock());
        let (used, most) = (own.used.saturating_add(bytes), budget.0.0.most);
        if used > most {
            return Err(Error::TooLarge(most));
        }
        let lacking = self.lacking(own, used);
        if lacking > 0 {
            let project = own.project();
            if !budget.try_take(&project, lacking) {
                own.wanted = own.wanted.max(used);
                return Err(Error::NoRoom);
            }
            own.grant.get_or_insert_with(|| budget.grant_of(&project, 0, false)).bytes += lacking;
        }
        own.used = used;
        Ok(())
    }

    /// Gives back what has been charged since it had [used](Self::used) this much.
    pub fn refund_to(&self, used: usize) {
        let mut own = self.0.own.lock();
        own.used = own.used.min(used);
        let needed = own.used.saturating_sub(self.0.budget.0.0.free);
        let Some(grant) = &mut own.grant else { return };
        let has_freed = grant.give_back(grant.bytes.saturating_sub(needed), needed <= grant.bytes);
        own.grant.take_if(|_| needed == 0);
        drop(own);
        if has_freed {
            self.0.budget.serve();
        }
    }

    /// Waits until the charge that was refused can be made, and as much again, since a read learns
    /// its size only as it goes. False if none was refused.
    pub async fn room(&self) -> bool {
        let budget = &self.0.budget;
        let _turn = self.0.turn.lock().await;
        let granted = {
            let own = &mut *self.0.own.lock();
            let wanted = std::mem::take(&mut own.wanted);
            let goal = (wanted + wanted.saturating_sub(own.used)).min(budget.0.0.most);
            let lacking = self.lacking(own, goal);
            if lacking == 0 {
                return wanted > 0;
            }
            let (waiter, granted) = oneshot::channel();
            let ledger = &mut *budget.0.1.lock();
            let waiters = &mut ledger.projects.entry(own.project()).or_default().waiters;
            // One that has begun frees more by ending.
            waiters.insert(if own.grant.is_some() { 0 } else { waiters.len() }, (lacking, waiter));
            ledger.waiting += 1;
            granted
        };
        budget.serve();
        let Ok(mut new) = granted.await else { return true };
        match &mut self.0.own.lock().grant {
            Some(grant) if grant.project == new.project => {
                grant.bytes += std::mem::take(&mut new.bytes);
                grant.is_overdraft |= std::mem::take(&mut new.is_overdraft);
            }
            Some(_) => {}
            none => *none = Some(new),
        }
        true
    }

    /// How much more it must be given to have this many bytes.
    fn lacking(&self, own: &Own, bytes: usize) -> usize {
        let beyond_free = bytes.saturating_sub(self.0.budget.0.0.free);
        match &own.grant {
            Some(grant) if grant.is_overdraft => 0,
            grant => beyond_free.saturating_sub(grant.as_ref().map_or(0, |it| it.bytes)),
        }
    }
}

impl Own {
    fn project(&self) -> Arc<str> {
        self.grant
            .as_ref()
            .map(|it| &it.project)
            .or(self.project.as_ref())
            .cloned()
            .unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;
    use futures::future::BoxFuture;

    use super::*;

    const SIZES: Sizes = Sizes { capacity: 800, most: 1000, free: 10 };

    fn account(budget: &Budget, project: &str, bytes: usize) -> Account {
        let account = budget.account();
        account.assign(project);
        account.charge(bytes).unwrap();
        account
    }

    /// Its wait for room for this many bytes, which has not ended.
    fn waiting(account: &Account, bytes: usize) -> BoxFuture<'_, bool> {
        assert_eq!(account.charge(bytes), Err(Error::NoRoom));
        let mut room = account.room().boxed();
        assert!((&mut room).now_or_never().is_none());
        room
    }

    fn overdrawn(budget: &Budget, project: &str) -> Account {
        let account = account(budget, project, 0);
        assert_eq!(account.charge(900), Err(Error::NoRoom));
        assert_eq!(account.room().now_or_never(), Some(true));
        account.charge(900).unwrap();
        account
    }

    #[test]
    fn when_all_is_held_one_account_at_a_time_goes_on() {
        let budget = Budget::new(SIZES);
        let [a, b] = [410, 410].map(|bytes| account(&budget, "p", bytes));
        assert_eq!(a.charge(300), Err(Error::NoRoom));
        assert_eq!(a.room().now_or_never(), Some(true));
        let room = waiting(&b, 300);
        assert_eq!((a.charge(590), a.charge(1)), (Ok(()), Err(Error::TooLarge(1000))));
        assert!(a.is_in_the_way());
        a.refund_to(410);
        assert_eq!((room.now_or_never(), b.charge(300)), (Some(true), Ok(())));
        drop((a, b));
        assert_eq!(budget.load(), (0, 0));
        assert!(budget.0.1.lock().projects.is_empty());
    }

    #[test]
    fn a_modest_project_never_waits_for_a_greedy_one_and_any_other_goes_first() {
        let budget = Budget::new(SIZES);
        let (_full, overdraft) = (account(&budget, "greedy", 810), overdrawn(&budget, "greedy"));
        let (greedy, other) = (account(&budget, "greedy", 10), account(&budget, "other", 0));
        let (mut first, second) = (waiting(&greedy, 1), waiting(&other, 500));
        drop(account(&budget, "modest", 110));
        drop(overdraft);
        assert_eq!((second.now_or_never(), (&mut first).now_or_never()), (Some(true), None));
    }

    #[test]
    fn waiters_that_give_up_hold_nothing() {
        let budget = Budget::new(SIZES);
        let held = (account(&budget, "p", 810), overdrawn(&budget, "p"));
        (0..100_000).for_each(|_| drop(waiting(&account(&budget, "p", 0), 100)));
        drop(held);
        assert_eq!(budget.load(), (0, 0));
        drop(overdrawn(&budget, "p"));
    }
}
