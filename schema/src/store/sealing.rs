//! Which key a transaction seals with, and how that changes under running processes.
//!
//! The key check names the key. To spare each transaction a query, a process caches the
//! check for [`CACHE_TTL`] on the database's clock. So whoever has changed the check, waited that
//! long and then held a tree's lock knows that the tree gets no more records under another key.
//!
//! A tree that is being made has no lock that others could find. Its transaction therefore reads
//! the check itself, and holds it against change until it commits.

use std::time::Duration;

use diesel::{ExpressionMethods, sql_types::Binary};
use parking_lot::Mutex;

use super::{Store, only};
use crate::{
    Keyring, Timestamp,
    db::Session,
    error::Result,
    sql::{Select, Statement, dialect::Dialect, tables::settle_format},
};

const CACHE_TTL: Duration = Duration::from_secs(1);

/// The keyring as it was last read, and a time from before it was.
#[derive(Default)]
pub(super) struct KeyringCache(Mutex<Option<(Keyring, Timestamp)>>);

#[derive(Clone, Copy)]
enum RowLock {
    No,
    Shared,
    Exclusive,
}

impl Store {
    /// The keyring for a transaction that got its tree's lock at `now`.
    pub(super) async fn sealing_keyring(
        &self,
        session: &mut Session,
        now: Timestamp,
        makes_tree: bool,
    ) -> Result<Keyring> {
        let last = self.keyring_cache.0.lock().clone();
        if let Some((keyring, _)) = last.filter(|(_, then)| !makes_tree && is_fresh(*then, now)) {
            return Ok(keyring);
        }
        let query = self.key_check(if makes_tree { RowLock::Shared } else { RowLock::No });
        let keyring = self.keyring.renewed(only(only(session.load(vec![query]).await?)?)?)?;
        *self.keyring_cache.0.lock() = Some((keyring.clone(), now));
        Ok(keyring)
    }

    /// Replaces the key check, and gives the keyring that it now names.
    pub(super) async fn change_keys(
        &self,
        change: impl FnOnce(Keyring) -> Result<Keyring>,
    ) -> Result<Keyring> {
        let mut session = self.writers.session().await?;
        let check = only(session.begin("", self.key_check(RowLock::Exclusive)).await?)?;
        let keyring = change(self.keyring.renewed(check)?)?;
        let value = settle_format::key_check.eq(keyring.to_check()?);
        let update = Statement::new(diesel::update(settle_format::table).set(value));
        session.commit(vec![update]).await?;
        Ok(keyring)
    }

    /// Waits until every key check that was cached before this call has expired.
    pub(super) async fn wait_for_caches(&self) -> Result<()> {
        let start = self.now().await?;
        while is_fresh(start, self.now().await?) {
            tokio::time::sleep(CACHE_TTL / 4).await;
        }
        Ok(())
    }

    fn key_check(&self, lock: RowLock) -> Select<Binary> {
        let lock = match (self.writers.dialect(), lock) {
            // SQLite's one writer holds everything.
            (Dialect::Sqlite, _) | (_, RowLock::No) => "",
            (Dialect::Postgres, RowLock::Shared) => " FOR SHARE",
            (Dialect::MySql, RowLock::Shared) => " LOCK IN SHARE MODE",
            (_, RowLock::Exclusive) => " FOR UPDATE",
        };
        Select::raw(format!("SELECT key_check FROM settle_format WHERE id = 1{lock}"))
    }
}

fn is_fresh(read_at: Timestamp, now: Timestamp) -> bool {
    u64::try_from(now.0 - read_at.0).is_ok_and(|age| Duration::from_millis(age) < CACHE_TTL)
}
