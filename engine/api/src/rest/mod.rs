//! Heat's API v1.
//!
//! `dispatch` finds a request's route in `routes`, and `call` takes it through the request layer to
//! its handler. Handlers turn its fields into that layer's types, and `view` turns the results into
//! Heat's JSON.

mod body;
mod call;
mod catalog;
mod changes;
mod definition;
mod dispatch;
mod events;
mod fault;
mod heat_guests;
mod links;
mod query;
mod reply;
mod resources;
mod routes;
mod snapshots;
mod software;
mod stacks;
mod view;

pub(crate) use dispatch::{answer, refuse};
