//! What a group would hold, so that it can be checked before it exists.

use settle_template::Partial;

/// The resources that a group would put into its nested stack.
#[derive(Clone, Debug, PartialEq)]
pub struct Members {
    /// The keys that lead from the group's properties to its members' type.
    pub type_path: &'static [&'static str],
    /// Those that lead to their properties.
    pub properties_path: &'static [&'static str],
    /// A few members that stand for all. Never empty.
    pub samples: Vec<Sample>,
}

/// One member of a group.
#[derive(Clone, Debug, PartialEq)]
pub struct Sample {
    /// Its name in the nested stack.
    pub name: String,
    /// Its type, as written.
    pub type_name: String,
    /// Its properties, as they would be written there.
    pub properties: Partial,
    /// How many members it stands for, itself included.
    pub stands_for: u64,
}

/// A nested template that a property names.
#[derive(Clone, Debug, PartialEq)]
pub struct NamedTemplate {
    /// Its key among the files.
    pub key: String,
    /// The values of its parameters.
    pub parameters: Partial,
    /// The property that holds those.
    pub parameters_property: &'static str,
}

/// A stack that another region is to hold, as far as it is known beforehand.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Remote {
    /// The region, if it is not our own.
    pub region: Option<String>,
    /// Whether it has a login of its own, so that nothing can be asked with ours.
    pub has_own_login: bool,
    /// The template's text, if it is known.
    pub template: Option<String>,
}
