//! The `Orchestration` service.
//!
//! `service` lists the methods. Each passes the `gate`, inside the boundary of `call`, to its
//! handler. The handlers turn messages into the engine's terms with `decode`, and back with `encode`.

mod call;
mod catalog;
mod change;
mod credentials;
mod decode;
mod encode;
mod explain;
mod gate;
mod lifecycle;
mod list;
mod page;
mod preview;
mod read;
mod service;
mod snapshots;
mod software;
mod status;
mod token;
mod validate;
mod watch;

pub use credentials::encode_credentials;
pub(crate) use gate::{Service, refused};
pub use status::INVALID_TEMPLATE;
pub(crate) use status::overloaded;
pub use validate::{check_definition, validate_template};

/// Whether a request is a gRPC call.
pub(crate) fn is_call(headers: &axum::http::HeaderMap) -> bool {
    let kind = headers.get(axum::http::header::CONTENT_TYPE);
    kind.is_some_and(|kind| kind.as_bytes().starts_with(b"application/grpc"))
}
