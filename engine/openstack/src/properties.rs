//! Kinds of property that several services have.

use settle_resources::Property;
use settle_template::Constraint;

use crate::address;

/// Text in one of the forms that need no cloud to check, such as `ip_addr`.
pub(crate) fn formatted(name: &'static str, form: &str) -> Property {
    Property::string(name).constraint(Constraint::custom(form)).normalized_by(address::normalize)
}

/// Text that is one of these.
pub(crate) fn one_of<const N: usize>(name: &'static str, values: [&str; N]) -> Property {
    Property::string(name).constraint(Constraint::allowed_values(values))
}

/// A whole number that is not negative.
pub(crate) fn amount(name: &'static str) -> Property {
    Property::integer(name).constraint(Constraint::range(Some(0.0), None))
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
