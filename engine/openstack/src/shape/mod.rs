//! The lifecycles that types share.
//!
//! An [`object`] has an id in a REST collection. A [`child`] is an object whose collection lies
//! under another object. A [`link`] joins objects that others made, and has no id of its own.
//!
//! All of them look at what is there and then send what is missing, so a step whose reply was lost
//! can simply be taken again.

pub(crate) mod child;
pub(crate) mod compare;
pub(crate) mod dependencies;
pub(crate) mod link;
pub(crate) mod object;
pub(crate) mod ownership;
pub(crate) mod quota;
pub(crate) mod restore;
pub(crate) mod snapshot_copy;
pub(crate) mod steps;
pub(crate) mod takeover;
pub(crate) mod translated;
pub(crate) mod undo;

use settle_resources::{Backing, Descriptor};

use crate::client::Service;

/// The key, in a resource's data, that says that it has given way to its replacement, to which its
/// physical id may now belong. A stored name.
const RELEASED: &str = "released";

/// Makes a descriptor that of a type in this service.
pub(crate) fn in_service(service: &Service, descriptor: Descriptor) -> Descriptor {
    Descriptor {
        service: Some(service.catalog_type.into()),
        ..descriptor.backing(Backing::Outside)
    }
}
