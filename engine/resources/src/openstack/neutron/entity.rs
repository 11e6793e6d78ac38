//! The declaration of a Neutron type whose object has an id.

use async_trait::async_trait;
use settle_template::{Constraint, Map, Value};

use super::request::{self, MARKER};
use crate::openstack::Cloud;
use crate::openstack::given::Given;
use crate::openstack::lookup::Collection;
use crate::{Context, Failure, Instance, Property, Run, Schema, Sibling, Siblings, Step};

/// A property, or a key within one, and the field that Neutron has for it. A list on the way stands
/// for each of its items.
pub(super) type Rename = (&'static [&'static str], &'static str);

/// What sets one type apart. Unless it says otherwise, a property goes to Neutron as the field of
/// the same name, with ids in place of names, and an attribute is the field of the same name.
#[async_trait]
pub(super) trait Entity: Send + Sync + 'static {
    const COLLECTION: Collection;
    const RENAMES: &'static [Rename] = &[];
    /// The properties that are not fields of a request.
    const APART: &'static [&'static str] = &[];
    /// The properties that Neutron takes only together.
    const TOGETHER: &'static [&'static str] = &[];
    /// The attributes that are read when asked for, not stored: other resources change them, or
    /// they cost calls of their own.
    const LIVE: &'static [&'static str] = &[];
    /// Whether every object of the type carries the whole marker, so that twins can be deleted.
    const MARKED: bool = true;
    /// Whether it is a [part](crate::ResourceType::is_part) of another object.
    const PART: bool = false;
    /// Whether it hands over by being deleted, and is made again for a rollback.
    const RELEASE_DELETES: bool = false;
    /// The fields that a resource of another type can set too, with each such type and its property
    /// that has this object's id. An update does not clear them while the template has one.
    const SHARED_WITH: (&'static [&'static str], &'static [(&'static str, &'static str)]) =
        (&[], &[]);
    const ROLE: Option<&'static str> = None;

    fn schema(&self) -> Schema;

    fn validate(&self, _given: Given<'_>) -> Result<(), Failure> {
        Ok(())
    }

    fn hidden_dependencies(&self, _me: Sibling<'_>, _siblings: &Siblings<'_>) -> Vec<String> {
        Vec::new()
    }

    /// The field of a create that carries the marker, and its value. Without one, the object is
    /// found by [`Self::is_like`].
    fn marker(&self, run: &Run) -> Option<(&'static str, Value)> {
        Some((MARKER, run.marker.as_str().into()))
    }

    /// What takes the marker's place once the id is stored, if anything does.
    fn after_marker(&self, properties: &Map) -> Option<Value> {
        request::description(properties).map(Value::from)
    }

    /// The id of an object that is in the way of a create with this body, and has been left for it.
    async fn inherit(
        &self,
        _: &dyn Context,
        _: &Cloud,
        _body: &Value,
    ) -> Result<Option<String>, Failure> {
        Ok(None)
    }

    /// Properties as the object has them, where its field of that name does not tell.
    async fn actual(
        &self,
        _: &Cloud,
        _: &Instance,
        _object: &Value,
        _wanted: &Map,
    ) -> Result<Map, Failure> {
        Ok(Map::new())
    }

    /// Refuses an update that Neutron would refuse.
    fn validate_update(&self, _run: &Run, _object: &Value) -> Result<(), Failure> {
        Ok(())
    }

    /// What a delete is to do in place of deleting the object, if anything.
    async fn before_delete(
        &self,
        _: &dyn Context,
        _: &Cloud,
        _: &Run,
    ) -> Result<Option<Step>, Failure> {
        Ok(None)
    }

    /// What else Neutron deletes along with the object.
    async fn deleted_with(
        &self,
        _: &dyn Context,
        _: &Cloud,
        _id: &str,
    ) -> Result<Vec<String>, Failure> {
        Ok(Vec::new())
    }

    /// The path of the object that holds its collection, if one does.
    async fn parent(&self, _cloud: &Cloud, _properties: &Map) -> Result<Vec<String>, Failure> {
        Ok(Vec::new())
    }

    /// What an update sends for a property that is no longer given. `None` leaves the field be.
    fn cleared(&self, _property: &str) -> Option<Value> {
        None
    }

    /// Last changes to a request's body. `held` is the object that an update is about to change.
    fn adjust(&self, _body: &mut Map, _run: &Run, _held: Option<&Value>) -> Result<(), Failure> {
        Ok(())
    }

    /// Does what a create or an update cannot carry. It may be repeated. `object` is as it is now.
    async fn complete(
        &self,
        _: &dyn Context,
        _: &Cloud,
        _: &mut Run,
        _object: &Value,
    ) -> Result<(), Failure> {
        Ok(())
    }

    /// The [`Self::APART`] properties that the object no longer has, with what it has instead.
    async fn drift(
        &self,
        _cloud: &Cloud,
        _instance: &Instance,
        _object: &Value,
    ) -> Result<Map, Failure> {
        Ok(Map::new())
    }

    /// Without a marker: whether a create with this body made the object. Neutron must refuse to
    /// hold two that both pass.
    fn is_like(&self, _body: &Value, _object: &Value) -> bool {
        false
    }

    /// Whether these properties ask for a new object at every update.
    fn always_replaces(&self, _properties: &Map) -> bool {
        false
    }

    /// One of the [`Self::LIVE`] attributes, of the object as it is now.
    async fn live(&self, _cloud: &Cloud, object: &Value, name: &str) -> Result<Value, Failure> {
        Ok(object[name].clone())
    }

    fn hands_over(&self, _held: &Map, _wanted: &Map) -> bool {
        false
    }

    async fn release(&self, _cloud: &Cloud, _run: &mut Run) -> Result<Step, Failure> {
        Ok(Step::Done)
    }

    async fn reclaim(&self, _cloud: &Cloud, _run: &mut Run) -> Result<Step, Failure> {
        Ok(Step::Done)
    }
}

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

pub(super) const QOS_POLICY: Rename = (&["qos_policy"], "qos_policy_id");

/// A whole number that is not negative.
pub(super) fn amount(name: &'static str) -> Property {
    Property::integer(name).constraint(Constraint::range(Some(0.0), None))
}
