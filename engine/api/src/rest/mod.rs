//! Heat's API v1.
//!
//! `routes` is the table of all that can be asked, and of who may ask it. `door` takes each request
//! through that table and hands a handler a `Call`, which only an admitted request can become.
//! Handlers turn it into the engine's terms, and `view` turns the engine's answers into Heat's.

mod body;
mod call;
mod catalog;
mod changes;
mod definition;
mod door;
mod events;
mod fault;
mod filter;
mod guest;
mod links;
mod listing;
mod previews;
mod query;
mod reply;
mod resources;
mod routes;
mod snapshots;
mod software;
mod stacks;
mod view;

pub(crate) use body::{discard, parse_json};
pub(crate) use door::{Door, overloaded, refused};
