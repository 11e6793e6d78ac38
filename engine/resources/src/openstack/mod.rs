//! OpenStack: credentials, a client, and the resource types that use it.

mod address;
mod check;
mod cinder;
mod client;
mod collection;
mod compare;
mod credentials;
mod dependencies;
mod given;
mod lifecycle;
mod load;
mod lookup;
#[cfg(test)]
mod mock;
mod neutron;
mod nova;
mod ownership;
mod remote;
mod restore;
mod steps;
mod takeover;
#[cfg(test)]
mod tests;
mod undo;
mod zones;

use std::sync::Arc;

pub use check::NamesInUse;
pub use client::{Account, Cloud, Identity, Role, Successor, Trust};
pub use credentials::{Credentials, CredentialsError, Domain, Interface, Login, Principal, Secret};
pub(crate) use nova::server_exists;
pub use remote::Remote;

use crate::ResourceType;

/// Every OpenStack resource type.
pub(crate) fn types() -> Vec<Arc<dyn ResourceType>> {
    let remote = vec![Arc::new(remote::RemoteStack::new()) as _];
    [remote, cinder::types(), neutron::types(), nova::types()].concat()
}
