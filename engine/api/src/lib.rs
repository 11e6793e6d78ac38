//! The gRPC and REST APIs, and the health and metrics endpoints on the same port.
//!
//! `grpc` and `rest` only translate between their wire formats and `request`, which decides who may
//! do what and enforces the limits. Every rule about stacks is the engine's. So both APIs give the
//! same answers.

mod auth;
mod grpc;
mod health;
mod prometheus;
mod request;
mod rest;
mod server;
mod text;

pub use auth::{Auth, Policy};
pub use grpc::{
    INVALID_TEMPLATE, STACK_IN_PROGRESS, check_definition, definition_warnings, describe_type,
    encode_credentials, list_types, validate_template,
};
pub use request::ApiSettings;
pub use server::Api;
