//! What a group would hold, so that it can be checked before it exists.

use settle_template::Partial;

/// The resources that a group would put into its nested stack.
#[derive(Clone, Debug, PartialEq)]
pub struct Members {
    /// The property that defines a member, with the keys `type` and `properties`.
    pub property: &'static str,
    /// The members' type, as written.
    pub type_name: String,
    /// A few members that stand for all. Never empty.
    pub samples: Vec<Sample>,
}

/// One member of a group.
#[derive(Clone, Debug, PartialEq)]
pub struct Sample {
    /// Its name in the nested stack.
    pub name: String,
    /// Its properties, as they would be written there.
    pub properties: Partial,
    /// How many members it stands for, itself included.
    pub stands_for: u64,
}
