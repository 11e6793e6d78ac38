//! Reaching a database: its URL, connections, their pool, and what their errors mean.

mod connection;
mod driver;
mod fault;
mod hosts;
mod meter;
mod pool;
mod pooled;
mod retry;
mod script;
mod server;
mod target;
mod tls;

use std::time::Duration;

pub(crate) use connection::{Connection, Limits};
pub(crate) use fault::at_setup;
pub(crate) use hosts::Hosts;
pub(crate) use pool::{Pool, Session};
pub(crate) use retry::retry;
pub(crate) use target::Target;

/// How long a statement may take, and how long a call may wait for a lock or a free connection.
pub(crate) const TIMEOUT: Duration = Duration::from_secs(30);
