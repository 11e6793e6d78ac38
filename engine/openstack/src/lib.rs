//! OpenStack: credentials, a client, and the resource types of its services.
//!
//! Each service has a folder, with one file for each type. Nearly all types are a declaration in
//! one of the shapes of `shape`, which holds their lifecycles. `docs/extending.md` adds one.

mod absent;
mod address;
mod aodh;
mod aws;
mod barbican;
mod blazar;
mod check;
mod cinder;
mod claims;
mod client;
mod config;
mod credentials;
mod designate;
mod dropped;
mod glance;
mod ironic;
mod keystone;
mod magnum;
mod manila;
mod mistral;
#[cfg(test)]
mod mock;
mod neutron;
mod nova;
mod octavia;
mod orchestration;
mod properties;
mod server_status;
mod shape;
mod swift;
#[cfg(test)]
mod tests;
mod trove;
mod zaqar;
mod zun;

use settle_resources::{Catalog, heat_catalog};

pub use check::NamesInUse;
pub use client::{Account, Cloud, HeatLeftovers, Identity, Role, Successor, Trust};
pub use credentials::{
    Credentials, CredentialsError, Domain, Interface, Login, Override, Principal, Secret,
};

/// Every built-in type: Heat's own, and OpenStack's.
pub fn catalog() -> Catalog {
    let types = [
        aodh::types,
        aws::types,
        barbican::types,
        blazar::types,
        cinder::types,
        designate::types,
        glance::types,
        ironic::types,
        keystone::types,
        magnum::types,
        manila::types,
        mistral::types,
        neutron::types,
        nova::types,
        octavia::types,
        orchestration::types,
        swift::types,
        trove::types,
        zaqar::types,
        zun::types,
    ];
    absent::explain(types.into_iter().flat_map(|types| types()).fold(heat_catalog(), Catalog::with))
}
