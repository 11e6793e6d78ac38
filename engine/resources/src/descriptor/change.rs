//! What a change of properties does to an object.

use std::sync::Arc;

use settle_template::Map;

use super::property::Update;
use crate::{Descriptor, Failure, Result};

/// What an existing object may be like.
#[derive(Clone, Copy)]
pub struct Before<'a> {
    /// Every set of properties that it may have. Never empty.
    pub properties: &'a [Arc<Map>],
    /// Whether its latest action failed.
    pub failed: bool,
}

/// How an object gets from its properties to new ones, cheapest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Change {
    /// It has them already.
    None,
    /// By an update.
    InPlace,
    /// By a new object.
    Replace,
}

impl Descriptor {
    /// How to bring an existing object to these properties. An error refuses the update.
    pub fn change(&self, before: Before<'_>, properties: &Map) -> Result<Change> {
        let least = match before.failed {
            // Only the nested stack can tell whether its files changed or its resources failed.
            _ if self.holds_stack() => Change::InPlace,
            false => Change::None,
            // The object may be in good order, so an update goes and looks.
            true if self.service.is_some() => Change::InPlace,
            true => return Ok(Change::Replace),
        };
        Ok(self.change_by_rules(before, properties)?.max(least))
    }

    /// A property that cannot be updated refuses the change even if another one replaces the
    /// object, unless it is only [not supported yet](crate::Property::update_unsupported): a
    /// replacement needs no update.
    fn change_by_rules(&self, before: Before<'_>, properties: &Map) -> Result<Change> {
        if before.properties.iter().all(|held| std::ptr::eq(&**held, properties)) {
            return Ok(Change::None);
        }
        let changed = self.properties.iter().filter(|property| {
            let wanted = property.value_in(properties);
            before.properties.iter().any(|held| property.value_in(held) != wanted)
        });
        let mut change = Change::None;
        let mut unsupported = Vec::new();
        for property in changed {
            match property.update {
                Update::InPlace | Update::Planned => change = change.max(Change::InPlace),
                Update::Replace => change = Change::Replace,
                Update::Unsupported => unsupported.push(property.name()),
                Update::Immutable => {
                    let message =
                        format!("property {} of {} cannot be changed", property.name(), self.name);
                    return Err(Failure::unsupported(message));
                }
            }
        }
        if change == Change::Replace || unsupported.is_empty() {
            return Ok(change);
        }
        let names = unsupported.join(", ");
        Err(Failure::unsupported(format!(
            "changing {names} of an existing {} is not supported",
            self.name
        )))
    }
}
