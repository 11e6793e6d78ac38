//! The `Orchestration` service.
//!
//! `service` is the table of methods, and `call` takes each through the request layer to its
//! handler. Handlers turn messages into that layer's types with `decode`, and back with `encode`.

mod call;
mod catalog;
mod change;
mod credentials;
mod decode;
mod encode;
mod explain;
mod history;
mod page;
mod read;
mod service;
mod software;
mod status;
mod validate;
mod watch;

pub(crate) use call::{check_token, refuse};
pub use catalog::{describe_type, list_types};
pub use credentials::encode_credentials;
pub(crate) use service::server;
pub use status::{INVALID_TEMPLATE, STACK_IN_PROGRESS};
pub use validate::{check_definition, definition_warnings, validate_template};
