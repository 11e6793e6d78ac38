//! OpenStack: credentials, a client, and the resource types of its services.
//!
//! Each service has a folder, with one file for each type. Nearly all types are a declaration in
//! one of the shapes of `shape`, which holds their lifecycles. `docs/extending.md` adds one.

mod address;
mod check;
mod cinder;
mod claims;
mod client;
mod config;
mod credentials;
#[cfg(test)]
mod mock;
mod neutron;
mod nova;
mod orchestration;
mod properties;
mod server_status;
mod shape;
#[cfg(test)]
mod tests;

use settle_resources::{Catalog, heat_catalog};

pub use check::NamesInUse;
pub use client::{Account, Cloud, Identity, Role, Successor, Trust};
pub use credentials::{
    Credentials, CredentialsError, Domain, Interface, Login, Override, Principal, Secret,
};

/// Every built-in type: Heat's own, and OpenStack's.
pub fn catalog() -> Catalog {
    let types = [cinder::types(), neutron::types(), nova::types(), orchestration::types()];
    types.into_iter().flatten().fold(heat_catalog(), Catalog::with)
}
