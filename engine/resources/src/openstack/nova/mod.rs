//! Nova's types.

mod server;

use std::sync::Arc;

use crate::ResourceType;

pub(super) fn types() -> Vec<Arc<dyn ResourceType>> {
    vec![Arc::new(server::Server::new())]
}
