//! The stored records, and all the SQL.
//!
//! A [`Store`] keeps the records on SQLite, PostgreSQL, MySQL or MariaDB, sealed with a
//! [`Keyring`]. They change only in a [`Transaction`], which locks one tree of stacks, reads by
//! [`Key`] and commits one set of [`Changes`].
//!
//! Its calls answer with boxed futures. Otherwise each crate that awaits one compiles all the SQL
//! beneath it again, for three dialects.

mod db;
mod error;
pub mod heat;
pub mod host;
pub mod memory;
mod migrate;
mod model;
mod private_file;
mod seal;
mod size;
mod sql;
mod store;
#[cfg(feature = "testing")]
pub mod testing;

pub use error::Error;
pub use model::*;
pub use seal::{KeyFile, Keyring};
pub use size::fits;
pub use store::{
    Backlog, DuePoint, EntryQuery, EventQuery, Heartbeat, Options, Peer, Resealed, ResourceQuery,
    SetLimits, StackKey, StackQuery, StateCount, Store, Switch, Transaction, TreeRange,
};
