//! `OS::Keystone::Service`, `OS::Keystone::Endpoint` and `OS::Keystone::Region`.

use settle_resources::{Descriptor, Property, Run};
use settle_template::Value;

use crate::client::{Collection, KEYSTONE};
use crate::properties::{description, enabled, name, one_of};
use crate::shape::object::{Api, Hooks, Object, Proof};

const ENDPOINTS: Collection = Collection::new(KEYSTONE, &["endpoints"], "endpoint", "endpoints");

pub(super) fn service() -> Object {
    let descriptor = Descriptor::new("OS::Keystone::Service", "An entry of the catalog.")
        .properties([
            name(),
            description(),
            enabled(),
            Property::string("type")
                .about("What clients find it by, such as compute.")
                .required()
                .updatable(),
        ])
        .role("admin");
    Object::new(Collection::CATALOG_SERVICES, descriptor)
        .clear("description", "")
        .holds_all(ENDPOINTS, "service_id")
        .hooks(Described)
}

pub(super) fn endpoint() -> Object {
    let descriptor =
        Descriptor::new("OS::Keystone::Endpoint", "One URL of a service in the catalog.")
            .properties([
                name(),
                enabled(),
                Collection::CATALOG_SERVICES
                    .property("service")
                    .about("Its service.")
                    .required()
                    .updatable(),
                Collection::REGIONS.property("region").about("Its region.").updatable(),
                one_of("interface", ["public", "internal", "admin"])
                    .about("Whom it is for.")
                    .required()
                    .updatable(),
                Property::string("url").about("The URL.").required().updatable(),
            ])
            .role("admin");
    Object::new(ENDPOINTS, descriptor.part())
        .rename("service", "service_id")
        .rename("region", "region_id")
        .clear("region", Value::Null)
        .marked_in("name")
}

pub(super) fn region() -> Object {
    let descriptor =
        Descriptor::new("OS::Keystone::Region", "A part of a cloud with endpoints of its own.")
            .properties([
                Property::string("id").about("Its id, which is also its name.").any_if_absent(),
                description(),
                enabled(),
                Collection::REGIONS
                    .property("parent_region")
                    .about("The region that it is in.")
                    .updatable(),
            ])
            .role("admin")
            .provides("keystone.region", Some("id"));
    Object::new(Collection::REGIONS, descriptor)
        .rename("parent_region", "parent_region_id")
        .clear("parent_region", Value::Null)
        .clear("description", "")
        .known_by(&["id"])
        .holds_all(Collection::REGIONS, "parent_region_id")
        .hooks(Described)
}

struct Described;

impl Hooks for Described {
    fn proof(&self, _: &Api<'_>, run: &Run) -> Proof {
        super::proof(run)
    }
}
