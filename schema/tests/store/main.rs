//! The store's behaviour. The same tests run on SQLite, or on the server at `SETTLE_TEST_DATABASE`.
#![cfg(test)]

mod bulk;
mod fixtures;
mod hosts;
mod keys;
mod lists;
mod locking;
mod mysql;
mod names;
mod opening;
mod records;
mod rotation;
mod servers;
mod sweep;
mod tls;
