//! Heat's REST API.

mod catalog;
mod client;
mod deployments;
mod errors;
mod fetching;
mod fleet;
mod guest;
mod lists;
mod nesting;
mod stacks;
mod updates;
mod waits;
