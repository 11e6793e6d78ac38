//! What a resource type is, Heat's own types, and templates compiled against them.
//!
//! A type has two parts. Its [`Descriptor`] is data: its name, properties and attributes, and what
//! the engine must know of it. Its [`Provider`] creates, updates and deletes, one step at a time.
//! A [`Catalog`] holds the types by name, and a [`Blueprint`] joins one stack's template to a
//! catalog: it says which resources the stack has, in which order, and with which properties.

mod blueprint;
mod catalog;
mod config;
mod descriptor;
mod failure;
mod field;
pub mod gate;
pub mod guest;
mod heat;
pub mod lost;
mod provider;
pub mod queue;
pub mod reference;
mod source;
#[cfg(any(test, feature = "testing"))]
pub mod testing;

pub use blueprint::{Blueprint, Keys, Needs, Outline, Planned, Safeguard, Safeguards};
pub use catalog::{Catalog, Plugins, TEMPLATE};
pub use descriptor::{
    Attribute, AttributeNames, Backing, Before, Change, Descriptor, Invalid, NameUse, Property,
    PropertyInfo, PropertyType, Query, SecretFlow, Sibling, Siblings, Target,
};
pub use failure::{Failure, Result};
pub use field::{Field, Fields, filled, has_unknown, is_unknown, unknown};
pub use heat::heat_catalog;
pub use provider::{
    Adoption, AlsoDeleted, Cascade, Child, Claim, Connection, Context, CopyResource, Existing,
    Exported, Extensions, Finding, Goal, GuestAccess, GuestLogin, HandOver, Health, HeatRecord,
    Instance, Member, MemberState, Members, NamedTemplate, Names, Nesting, Observe, Observed,
    Outputs, Peer, Provider, Remote, Run, Sample, Signal, SignalOutcome, Signals, Snapshots,
    StackInfo, Step, StoredObject, Suspend, shorten_name,
};
pub use source::{
    ChildTemplate, GENERATED, Library, Sequence, Source, generated_from_heat, keeping_former,
    members_of, parse_generated,
};
