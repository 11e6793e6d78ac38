//! The `settle` binary against a real OpenStack. Run these with `tests/cloud/run`.

// The lint knows `#[test]` functions, but not their helpers.
#![allow(clippy::unwrap_used)]

mod create;
mod project;
mod proxy;
mod stack;
mod update;
