//! OpenStack: credentials, a client, and the resource types that use it.

mod client;
mod credentials;

use std::sync::Arc;

pub use client::{Account, Cloud};
pub use credentials::{
    Credentials, CredentialsError, Domain, Interface, Login, Principal, Secret,
};

use crate::ResourceType;

/// Every OpenStack resource type.
pub(crate) fn types() -> Vec<Arc<dyn ResourceType>> {
    Vec::new()
}
