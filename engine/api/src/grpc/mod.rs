//! The `Orchestration` service.
//!
//! `service` puts each call inside the boundary of `call`, and hands it to `change`, `read` or
//! `watch`. Those turn messages into the engine's terms with `decode`, and back with `encode`.

mod call;
mod change;
mod credentials;
mod decode;
mod encode;
mod page;
mod read;
mod service;
mod status;
mod token;
mod watch;

pub use credentials::encode_credentials;
pub use read::{check_definition, validate_template};
pub use service::MAX_REQUEST_BYTES;
pub(crate) use service::Service;
pub use status::INVALID_TEMPLATE;
