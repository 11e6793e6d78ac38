//! Resource types, and templates compiled against them.
//!
//! A [`ResourceType`] declares a [`Schema`] and acts in steps, and a [`Catalog`] holds the types by
//! name. A [`Blueprint`] joins one stack's template to a catalog: it says which resources the stack
//! has, in which order, and with which properties.

mod blueprint;
mod catalog;
pub mod gate;
pub mod guest;
mod heat;
mod lifecycle;
pub mod openstack;
#[cfg(test)]
mod reference;
mod schema;
mod secrets;
#[cfg(test)]
mod testing;

pub use blueprint::{
    Blueprint, GENERATED, Keys, Library, Needs, Outline, Planned, Source, is_unknown,
};
pub use catalog::Catalog;
pub use heat::parse_generated;
pub use lifecycle::{
    Before, Change, Child, ChildTemplate, Context, Exported, Failure, Finding, Health, Held,
    Instance, Member, Members, Observed, Outputs, Part, Peer, Query, Reception, ResourceType, Run,
    Sample, Sibling, Siblings, Signal, StackInfo, Standing, Step, Target, shorten_name,
};
pub use schema::{Attribute, Invalid, Property, PropertyInfo, PropertyType, Schema};
pub use secrets::SecretFlow;
