//! `OS::Neutron::AddressScope`.

use async_trait::async_trait;
use settle_resources::{Descriptor, Failure, Finding, Property, Result, Run};
use settle_template::{Constraint, Value};

use super::common;
use crate::client::Collection;
use crate::shape::object::{Api, Hooks, Object};

pub(super) fn resource_type() -> Object {
    let about = "A group of subnet pools whose addresses do not overlap.";
    let descriptor = Descriptor::new("OS::Neutron::AddressScope", about).properties([
        common::name(),
        Property::integer("ip_version")
            .about("The IP version of its pools.")
            .constraint(Constraint::allowed_values([4, 6]))
            .default(4),
        common::shared(false).updatable(),
        common::tenant_id(),
    ]);
    Object::new(Collection::ADDRESS_SCOPES, descriptor).marked_in("name").hooks(AddressScope)
}

struct AddressScope;

#[async_trait]
impl Hooks for AddressScope {
    async fn preview(&self, _: &Api<'_>, run: &Run, scope: &Value) -> Result<Finding> {
        let unshares = run.changes("shared") && run.property("shared").value() == false;
        if unshares && scope["shared"] == true {
            return Err(Failure::unsupported("An address scope that is shared must stay so"));
        }
        Ok(Finding::Usable)
    }
}
