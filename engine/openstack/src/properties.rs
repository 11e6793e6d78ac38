//! Kinds of property that several services have.

use settle_resources::Property;
use settle_template::Constraint;

use crate::address;

/// Text in one of the forms that need no cloud to check, such as `ip_addr`.
pub(crate) fn formatted(name: &'static str, form: &str) -> Property {
    Property::string(name).constraint(Constraint::custom(form)).normalized_by(address::normalize)
}

/// Text that matches a regular expression.
pub(crate) fn matching(name: &'static str, pattern: &str) -> Property {
    Constraint::allowed_pattern(pattern)
        .into_iter()
        .fold(Property::string(name), Property::constraint)
}

/// Text that is one of these.
pub(crate) fn one_of<const N: usize>(name: &'static str, values: [&str; N]) -> Property {
    Property::string(name).constraint(Constraint::allowed_values(values))
}

/// A whole number that is not negative.
pub(crate) fn amount(name: &'static str) -> Property {
    Property::integer(name).constraint(Constraint::range(Some(0.0), None))
}

/// A whole number within these bounds.
pub(crate) fn bounded(name: &'static str, min: i32, max: i32) -> Property {
    Property::integer(name).constraint(Constraint::range(Some(min.into()), Some(max.into())))
}

/// A whole number that is at least this.
pub(crate) fn at_least(name: &'static str, min: i32) -> Property {
    Property::integer(name).constraint(Constraint::range(Some(min.into()), None))
}

/// A port of TCP or UDP.
pub(crate) fn port_number(name: &'static str) -> Property {
    bounded(name, 1, 65535)
}

pub(crate) fn name() -> Property {
    fixed_name().updatable()
}

/// A name that only a new object can have another of.
pub(crate) fn fixed_name() -> Property {
    Property::string("name").about("Its name. One is made up if none is given.").empty_counts()
}

pub(crate) fn description() -> Property {
    Property::string("description").about("What it is for.").updatable()
}

pub(crate) fn admin_state_up() -> Property {
    Property::boolean("admin_state_up")
        .about("Whether it is switched on.")
        .default(true)
        .updatable()
}

pub(crate) fn enabled() -> Property {
    Property::boolean("enabled").about("Whether it is in use.").default(true).updatable()
}

pub(crate) fn tags() -> Property {
    Property::list_of("tags", Property::string("")).about("Its tags.").unordered().updatable()
}

/// What a port's `binding:vnic_type` may be.
pub(crate) const VNIC_TYPES: [&str; 7] = [
    "normal",
    "direct",
    "macvtap",
    "direct-physical",
    "baremetal",
    "virtio-forwarder",
    "smart-nic",
];
