//! The members of a nested stack, and the template that says so.
//!
//! The template is JSON with one member to a line. Definitions are kept and compared as that text,
//! so one that is read back equals the one that was written.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use settle_template::{Limits, Map, Value};

use super::CurrentMembers;
use crate::source::write_generated;
use crate::{Child, ChildTemplate, Failure, Result, Sequence, members_of};

/// What each value in a definition counts for, beside its text.
const VALUE_SIZE: u64 = 16;

/// Each member's name, and its definition as JSON.
#[derive(Clone, Default)]
pub(in crate::heat) struct Definitions(pub(super) IndexMap<String, String>);

impl FromIterator<(String, Value)> for Definitions {
    fn from_iter<I: IntoIterator<Item = (String, Value)>>(members: I) -> Self {
        Self(members.into_iter().map(|(name, definition)| (name, definition.to_string())).collect())
    }
}

impl Definitions {
    pub(in crate::heat) fn into_child(self) -> Child {
        Child {
            template: ChildTemplate::Generated(self.write()),
            parameters: Map::new(),
            timeout: None,
        }
    }

    /// Gives members back the definitions that they have, where those are to stay.
    pub(in crate::heat) fn keeping(
        mut self,
        current: &CurrentMembers,
        stays: impl Fn(&str) -> bool,
    ) -> Self {
        for (name, definition) in &mut self.0 {
            if let Some(held) = current.definition(name).filter(|it| *it != definition && stays(it))
            {
                definition.clone_from(held);
            }
        }
        self
    }

    /// For a change of size alone, which leaves the members that the group keeps as they are.
    pub(in crate::heat) fn into_resized_child(self, current: &CurrentMembers) -> Child {
        self.into_child_leaving(|name| current.can_wait(name), Sequence::default())
    }

    /// Members are converged even if they are known to need nothing.
    pub(in crate::heat) fn into_child_reaching_all(self) -> Child {
        self.into_child_leaving(|_| false, Sequence::default())
    }

    pub(super) fn into_child_leaving(
        self,
        is_untouched: impl Fn(&str) -> bool,
        sequence: Sequence,
    ) -> Child {
        let untouched: BTreeSet<_> = self.0.keys().filter(|it| is_untouched(it)).cloned().collect();
        let template = ChildTemplate::Transitional { text: self.write(), untouched, sequence };
        Child { template, parameters: Map::new(), timeout: None }
    }

    fn write(&self) -> String {
        write_generated(self.0.iter().map(|(name, definition)| (&**name, &**definition)))
    }

    pub(super) fn read(text: &str) -> Self {
        Self(members_of(text).map(|(name, definition)| (name, definition.to_owned())).collect())
    }
}

/// Refuses `count` members like this one if their template would be too large, before it is written.
pub(in crate::heat) fn check_size(count: u64, definition: &Value) -> Result<()> {
    let Limits { resources, expansion, .. } = *Limits::get();
    let each = definition.to_string().len() as u64 + VALUE_SIZE * (1 + values(definition));
    let message = if count > resources {
        format!("{count} members are more than the limit of {resources} resources")
    } else if each.saturating_mul(count) > expansion as u64 {
        let limit = expansion >> 20;
        format!("the definitions of {count} members take more than the limit of {limit} MiB")
    } else {
        return Ok(());
    };
    Err(Failure::new("RequestLimitExceeded", message))
}

fn values(value: &Value) -> u64 {
    1 + match value {
        Value::Array(items) => items.iter().map(values).sum(),
        Value::Object(map) => map.values().map(values).sum(),
        _ => 0,
    }
}
