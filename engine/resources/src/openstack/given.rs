//! Rules that span properties, asked of values that may still have holes.
//!
//! A rule fails only on what is certain. A hole is neither set nor unset, and the same rule is
//! asked again once it is filled.

use settle_template::{Constraint, Partial, Value, python};

use crate::{Failure, Property};

/// Some part of a resource's properties.
#[derive(Clone, Copy)]
pub(super) enum Given<'a> {
    Known(&'a Value),
    Partly(&'a Partial),
}

impl<'a> From<&'a Partial> for Given<'a> {
    fn from(partial: &'a Partial) -> Self {
        partial.known().map_or(Self::Partly(partial), Self::Known)
    }
}

impl<'a> Given<'a> {
    /// The value of a key, which is null if it is missing.
    pub(super) fn get(self, key: &str) -> Self {
        match self {
            Self::Known(value) => Self::Known(&value[key]),
            Self::Partly(Partial::Map(map)) => {
                map.get(key).map_or(Self::Known(&Value::Null), Self::from)
            }
            Self::Partly(_) => Self::Partly(&Partial::Unknown),
        }
    }

    pub(super) fn items(self) -> Vec<Self> {
        match self {
            Self::Known(Value::Array(items)) => items.iter().map(Self::Known).collect(),
            Self::Partly(Partial::List(items)) => items.iter().map(Self::from).collect(),
            _ => Vec::new(),
        }
    }

    pub(super) fn known(self) -> Option<&'a Value> {
        match self {
            Self::Known(value) => Some(value),
            Self::Partly(_) => None,
        }
    }

    pub(super) fn text(self) -> Option<&'a str> {
        self.known()?.as_str()
    }

    pub(super) fn is_set(self) -> bool {
        match self {
            Self::Known(value) => is_set(value),
            Self::Partly(partial) => !matches!(partial, Partial::Unknown),
        }
    }

    pub(super) fn is_unset(self) -> bool {
        self.known().is_some_and(|value| !is_set(value))
    }

    pub(super) fn not_both(self, a: &str, b: &str) -> Result<(), Failure> {
        if self.get(a).is_set() && self.get(b).is_set() { Err(conflict(a, b)) } else { Ok(()) }
    }

    pub(super) fn at_least_one(self, keys: &[&str]) -> Result<(), Failure> {
        if keys.iter().all(|key| self.get(key).is_unset()) {
            return Err(Failure::new(
                "PropertyUnspecifiedError",
                format!("give one of {}", keys.join(", ")),
            ));
        }
        Ok(())
    }
}

/// Whether a value asks for something.
pub(super) fn is_set(value: &Value) -> bool {
    !python::is_falsy(value)
}

/// Text in one of the forms that need no cloud to check, such as `ip_addr`.
pub(super) fn formatted(name: &'static str, form: &str) -> Property {
    Property::string(name)
        .constraint(Constraint::custom(form))
        .normalized_by(super::address::normalize)
}

pub(super) fn conflict(a: &str, b: &str) -> Failure {
    Failure::new("ResourcePropertyConflict", format!("{a} and {b} cannot both be given"))
}

pub(super) fn invalid(message: impl Into<String>) -> Failure {
    Failure::new("StackValidationFailed", message)
}

pub(super) fn unsupported(message: impl Into<String>) -> Failure {
    Failure::new("NotSupported", message)
}

/// Text that is one of these.
pub(super) fn one_of<const N: usize>(name: &'static str, values: [&str; N]) -> Property {
    Property::string(name).constraint(Constraint::allowed_values(values))
}

/// What a port's `binding:vnic_type` may be.
pub(super) const VNIC_TYPES: [&str; 7] = [
    "normal",
    "direct",
    "macvtap",
    "direct-physical",
    "baremetal",
    "virtio-forwarder",
    "smart-nic",
];
