//! The front doors to the operations.
//!
//! A front door translates and decides nothing: every rule about stacks is the engine's, so that
//! all doors give the same answers.

mod api;
mod auth;
mod fetch;
mod grpc;
mod health;
mod load;
mod rest;
mod scrape;
mod site;
mod text;

pub use api::{Api, ApiSettings};
pub use auth::Auth;
pub use grpc::{INVALID_TEMPLATE, check_definition, encode_credentials, validate_template};
