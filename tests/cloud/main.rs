//! The `settle` binary against a real OpenStack. Run these with `tests/cloud/run`.

// The lint knows `#[test]` functions, but not their helpers.
#![allow(clippy::unwrap_used)]

mod access;
mod aws;
mod balancers;
mod client;
mod create;
mod databases;
mod delete;
mod drift;
mod elsewhere;
mod hand_overs;
mod keep;
mod project;
mod proxy;
mod random;
mod server;
mod service;
mod services;
mod stack;
mod statuses;
mod three_tier;
mod trusts;
mod types;
mod update;
mod walk;
mod workflows;
