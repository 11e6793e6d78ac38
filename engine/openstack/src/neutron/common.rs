//! The properties that many of Neutron's types have.

use settle_resources::Property;
use settle_template::Map;

use crate::client::Collection;

pub(super) fn name() -> Property {
    Property::string("name")
        .about("Its name. One is made up if none is given.")
        .empty_counts()
        .updatable()
}

pub(super) fn description() -> Property {
    Property::string("description").about("What it is for.").updatable()
}

pub(super) fn admin_state_up() -> Property {
    Property::boolean("admin_state_up")
        .about("Whether it is switched on.")
        .default(true)
        .updatable()
}

pub(super) fn shared(default: bool) -> Property {
    Property::boolean("shared").about("Whether every project may use it.").default(default)
}

pub(super) fn tags() -> Property {
    Property::list_of("tags", Property::string("")).about("Its tags.").unordered().updatable()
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
