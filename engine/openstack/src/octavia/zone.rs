//! `OS::Octavia::AvailabilityZone` and `OS::Octavia::AvailabilityZoneProfile`.

use settle_resources::{Descriptor, Property};

use crate::client::Collection;
use crate::properties::{enabled, fixed_name, formatted, name};
use crate::shape::object::Object;

pub(super) fn zone() -> Object {
    let about = "A place for load balancers that users can ask for.";
    let descriptor = Descriptor::new("OS::Octavia::AvailabilityZone", about)
        .properties([
            fixed_name(),
            super::description(),
            enabled(),
            Collection::BALANCER_ZONE_PROFILES
                .property("availability_zone_profile")
                .about("Its settings.")
                .required(),
        ])
        .attributes([("availability_zone_profile_id", "The id of its profile.")])
        .role("admin");
    Object::new(Collection::BALANCER_ZONES, descriptor)
        .rename("availability_zone_profile", "availability_zone_profile_id")
        .clear("description", "")
        .known_by(&["name"])
}

pub(super) fn profile() -> Object {
    let about = "A provider's settings for an availability zone.";
    let descriptor = Descriptor::new("OS::Octavia::AvailabilityZoneProfile", about)
        .properties([
            name(),
            Property::string("provider_name").about("The driver that they are for.").updatable(),
            formatted("availability_zone_data", "json_string")
                .about("The settings, as JSON.")
                .required()
                .updatable(),
        ])
        .role("admin");
    Object::new(Collection::BALANCER_ZONE_PROFILES, descriptor).marked_in("name")
}
