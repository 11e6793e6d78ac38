//! `OS::Octavia::Flavor` and `OS::Octavia::FlavorProfile`.

use settle_resources::{Descriptor, Property};

use crate::client::Collection;
use crate::properties::{enabled, formatted, name};
use crate::shape::object::Object;

pub(super) fn flavor() -> Object {
    let descriptor =
        Descriptor::new("OS::Octavia::Flavor", "A kind of load balancer that users can ask for.")
            .properties([
                name(),
                super::description(),
                enabled(),
                Collection::BALANCER_FLAVOR_PROFILES
                    .property("flavor_profile")
                    .about("Its settings.")
                    .required(),
            ])
            .attributes([("flavor_profile_id", "The id of its profile.")])
            .role("admin");
    Object::new(Collection::BALANCER_FLAVORS, descriptor)
        .rename("flavor_profile", "flavor_profile_id")
        .clear("description", "")
        .uniquely_named()
}

pub(super) fn profile() -> Object {
    let descriptor =
        Descriptor::new("OS::Octavia::FlavorProfile", "A provider's settings for a flavor.")
            .properties([
                name(),
                Property::string("provider_name")
                    .about("The driver that they are for.")
                    .updatable(),
                formatted("flavor_data", "json_string")
                    .about("The settings, as JSON.")
                    .required()
                    .updatable(),
            ])
            .role("admin");
    Object::new(Collection::BALANCER_FLAVOR_PROFILES, descriptor).marked_in("name")
}
