//! The properties that many of Neutron's types have.

use settle_resources::Property;
use settle_template::Map;

use crate::client::Collection;

pub(super) use crate::properties::{admin_state_up, description, name, tags};

pub(super) fn shared(default: bool) -> Property {
    Property::boolean("shared").about("Whether every project may use it.").default(default)
}

pub(super) fn tenant_id() -> Property {
    Property::string("tenant_id")
        .about("The project to make it in. For administrators.")
        .any_if_absent()
}

pub(super) fn value_specs() -> Property {
    Property::map("value_specs")
        .about("More fields, sent to Neutron as they are.")
        .default(Map::new())
}

pub(super) fn availability_zone_hints() -> Property {
    Property::list("availability_zone_hints").about("The zones to prefer.").unordered()
}

pub(super) fn qos_policy() -> Property {
    Collection::QOS_POLICIES.property("qos_policy").about("Its QoS policy.").updatable()
}
