//! Heat's REST API.

mod catalog;
mod client;
mod errors;
mod fetching;
mod lists;
mod nesting;
mod stacks;
mod updates;
