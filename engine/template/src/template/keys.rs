//! The keys of a template, a resource or an output, in either format.
//!
//! CloudFormation's keys are HOT's in another case, `DependsOn` for `depends_on`, so one reader
//! serves both, and asks for each key as HOT spells it.

use crate::document::{Fields, Node};
use crate::{Error, Version};

/// Each key, with the first version that has it.
pub(super) struct Keys {
    pub(super) hot: &'static [(&'static str, Version)],
    pub(super) cloudformation: &'static [(&'static str, Version)],
}

/// A map, of which only the keys that its version has can be seen.
pub(super) struct Keyed<'a> {
    node: &'a Node,
    fields: Fields<'a>,
    version: Version,
    keys: &'static [(&'static str, Version)],
}

impl Keys {
    pub(super) fn of<'a>(
        &self,
        node: &'a Node,
        what: &str,
        version: Version,
    ) -> Result<Keyed<'a>, Error> {
        let keys = if version.is_hot() { self.hot } else { self.cloudformation };
        Ok(Keyed { node, fields: Fields(node.map(what)?), version, keys })
    }
}

impl<'a> Keyed<'a> {
    pub(super) fn get(&self, key: &str) -> Option<&'a Node> {
        self.keys.iter().find(|(known, since)| *known == key && *since <= self.version)?;
        if self.version.is_hot() { self.fields.get(key) } else { self.fields.get(&self.spell(key)) }
    }

    /// A field for which null means the same as leaving it out.
    pub(super) fn given(&self, key: &str) -> Option<&'a Node> {
        self.get(key).filter(|node| !node.is_null())
    }

    /// Refuses a key that the version does not have, unless it is among `also`.
    pub(super) fn check(&self, what: &str, also: &[&str]) -> Result<(), Error> {
        let own: Vec<_> = self.version.keys(self.keys).iter().map(|key| self.spell(key)).collect();
        let known = also.iter().copied().chain(own.iter().map(String::as_str));
        self.node.fields(what, &Vec::from_iter(known)).map(drop)
    }

    /// A key as the version writes it.
    pub(super) fn spell(&self, key: &str) -> String {
        if self.version.is_hot() {
            return key.to_owned();
        }
        key.split('_').map(|word| word[..1].to_ascii_uppercase() + &word[1..]).collect()
    }
}
