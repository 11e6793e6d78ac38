//! What types say of objects as they really are, and of objects that others made.

use settle_template::Map;

use crate::config::{Config, Deployment};

/// The verdict of a check.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Health {
    /// The object is there and works.
    Healthy,
    /// It is gone or broken, in this way. The next update replaces it.
    Broken(String),
    /// The type has no way to tell.
    Unchecked,
}

/// An object as it is now.
#[derive(Clone, Debug, PartialEq)]
pub enum Observed {
    /// It does not exist.
    Gone,
    /// These properties differ from the instance's, and have these values. Null stands for one that
    /// is not set.
    Differs(Map),
}

/// What an export, by Heat or by Settle, says of a resource besides its physical id.
#[derive(Clone, Copy)]
pub struct Exported<'a> {
    /// Its `resource_data`.
    pub data: &'a Map,
    /// The names of the resources in its nested stack.
    pub members: &'a [String],
    /// Its metadata.
    pub metadata: Option<&'a Map>,
    /// Whether its create had completed.
    pub has_worked: bool,
    /// What Heat's database has besides. With this, no steps follow: the record is complete as it is.
    pub record: Option<HeatRecord<'a>>,
}

impl<'a> Exported<'a> {
    /// That of a resource that works, and has no metadata.
    pub fn new(data: &'a Map, members: &'a [String]) -> Self {
        Self { data, members, metadata: None, has_worked: true, record: None }
    }
}

/// What Heat's database says of a resource, and its export does not.
#[derive(Clone, Copy)]
pub struct HeatRecord<'a> {
    /// The name that Heat has made up for its object.
    pub physical_name: &'a str,
    /// The config that it is, or that it has last deployed.
    pub config: Option<&'a Config>,
    /// The deployment that it is.
    pub deployment: Option<&'a Deployment>,
}

/// The resource that keeps a copy of another's contents for a snapshot, such as a server's image.
#[derive(Clone, Debug, PartialEq)]
pub struct CopyResource {
    /// The name of its type, which is [internal](field@crate::Descriptor::internal).
    pub type_name: String,
    /// Its properties.
    pub properties: Map,
}
