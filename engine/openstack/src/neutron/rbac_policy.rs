//! `OS::Neutron::RBACPolicy`.

use async_trait::async_trait;
use settle_resources::{Descriptor, Existing, Failure, Field, Fields, Property, Result, Run};
use settle_template::{Map, Value};

use super::common;
use crate::client::lookup::unless_missing;
use crate::client::{Collection, NEUTRON};
use crate::properties::one_of;
use crate::shape::compare::as_wanted;
use crate::shape::object::{Api, Created, Hooks, Object, Proof};

const POLICIES: Collection =
    Collection::new(NEUTRON, &["rbac-policies"], "rbac_policy", "rbac_policies");
const KINDS: [&str; 5] = ["network", "qos_policy", "security_group", "address_scope", "subnetpool"];
const TARGET: &str = "target_tenant";

pub(super) fn resource_type() -> Object {
    let about = "Another project's access to one of Neutron's objects.";
    let descriptor = Descriptor::new("OS::Neutron::RBACPolicy", about).properties([
        one_of("object_type", KINDS).about("The kind of the object.").required(),
        Property::string("object_id").about("The object's name or id.").required(),
        one_of("action", ["access_as_shared", "access_as_external"])
            .about("The access that it gives. Only a network can be external.")
            .required(),
        Property::string(TARGET).about("The project's id, or * for all.").required().updatable(),
        common::tenant_id(),
    ]);
    Object::new(POLICIES, descriptor.part())
        .unmarked()
        .exclusive(&["object_type", "object_id", "action", TARGET])
        .hooks(RbacPolicy)
}

/// No constraint can stand for `object_id`, because its collection depends on `object_type`.
async fn object_id(api: &Api<'_>, properties: &Map) -> Result<Value> {
    let kind = properties.field("object_type").str();
    let among = Collection::of_constraint(&format!("neutron.{kind}"))
        .ok_or_else(|| Failure::invalid(format!("{kind:?} is no object_type")))?;
    Ok(among.resolve(&api.cloud, properties.field("object_id").str()).await?.into())
}

struct RbacPolicy;

#[async_trait]
impl Hooks for RbacPolicy {
    fn validate(&self, given: Field<'_>) -> Result<()> {
        let kind = given.field("object_type").text().unwrap_or("network");
        if kind != "network" && given.field("action").str() == "access_as_external" {
            return Err(Failure::invalid(format!("access_as_external is not for the type {kind}")));
        }
        Ok(())
    }

    /// It has no field for text. So it is made for a project that does not exist, whose id follows
    /// from the marker. Neutron refuses that for a pool in a scope which that project cannot use.
    fn proof(&self, _: &Api<'_>, run: &Run) -> Proof {
        if run.property("object_type").str() == "subnetpool" {
            return Proof::Ambiguous;
        }
        let mix = |hash: u128, byte: u8| (hash ^ u128::from(byte)).wrapping_mul((1 << 88) | 0x13b);
        let value = format!("{:032x}", run.marker.bytes().fold(1, mix)).into();
        Proof::Marker { field: TARGET, value, then: run.property(TARGET).known().cloned() }
    }

    async fn create(&self, api: &Api<'_>, run: &Run) -> Result<Created> {
        let mut body = api.creation(run).await?;
        body.insert("object_id".to_owned(), object_id(api, &run.instance.properties).await?);
        api.post(run, body).await
    }

    async fn candidates(&self, api: &Api<'_>, run: &Run) -> Result<Vec<Value>> {
        if let Proof::Marker { field, value, .. } = self.proof(api, run) {
            return api.having(field, &value).await;
        }
        let pool = object_id(api, &run.instance.properties).await?;
        let mut policies = api.having("object_id", &pool).await?;
        policies.retain(|policy| policy[TARGET] == run.property(TARGET).str());
        Ok(policies)
    }

    /// A name in place of the same object's id is no change.
    async fn actual(&self, api: &Api<'_>, e: &mut Existing, it: &Value, new: &Map) -> Result<Map> {
        let (old, given) = (e.instance.property("object_id"), new.field("object_id"));
        let is_same = given.value() != old.value()
            && !given.has_unknown()
            && !new.field("object_type").has_unknown()
            && unless_missing(object_id(api, new).await)?.as_ref() == Some(&it["object_id"]);
        Ok(if is_same { as_wanted(new, &["object_id"]) } else { Map::new() })
    }
}
