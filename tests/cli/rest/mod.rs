//! Heat's REST API.

mod catalog;
mod client;
mod deployments;
mod errors;
mod fetching;
mod fleet;
mod guest;
mod limits;
mod lists;
mod masks;
mod memory;
mod moving;
mod nesting;
mod operations;
mod sites;
mod stacks;
mod updates;
mod waits;
