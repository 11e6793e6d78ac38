//! The declaration of a plain Neutron type.

use async_trait::async_trait;
use settle_template::{Map, Value};

use crate::openstack::Cloud;
use crate::openstack::given::Given;
use crate::openstack::lookup::Collection;
use crate::{Failure, Instance, Property, Run, Schema, Sibling, Siblings, Step};

/// A property that names another object.
pub(super) struct Link {
    /// The keys that lead to it. A list on the way stands for each of its items.
    pub(super) path: &'static [&'static str],
    /// The field that takes the id in its place.
    pub(super) field: &'static str,
    /// Where to look the name up.
    pub(super) among: Collection,
}

impl Link {
    pub(super) const fn new(
        path: &'static [&'static str],
        field: &'static str,
        among: Collection,
    ) -> Self {
        Self { path, field, among }
    }
}

/// What sets one type apart. Unless it says otherwise, a property goes to Neutron as the field of
/// the same name, and an attribute is the field of the same name.
#[async_trait]
pub(super) trait Entity: Send + Sync + 'static {
    const COLLECTION: Collection;
    const LINKS: &'static [Link];
    /// The attributes that are read when asked for, not stored: other resources change them, or
    /// they cost calls of their own.
    const LIVE: &'static [&'static str] = &[];

    fn schema(&self) -> Schema;

    fn validate(&self, _given: Given<'_>) -> Result<(), Failure> {
        Ok(())
    }

    fn hidden_dependencies(&self, _me: Sibling<'_>, _siblings: &Siblings<'_>) -> Vec<String> {
        Vec::new()
    }

    /// What an update sends for a property that is no longer given. `None` leaves the field be.
    fn cleared(&self, property: &str) -> Option<Value>;

    /// Last changes to a request, before its names are resolved. The body has the properties that
    /// are to be sent: all of them in a create, the changed ones in an update.
    fn adjust(&self, _body: &mut Map, _run: &Run) -> Result<(), Failure> {
        Ok(())
    }

    /// Whether these properties ask for a new object at every update.
    fn always_replaces(&self, _properties: &Map) -> bool {
        false
    }

    /// One of the [`Self::LIVE`] attributes.
    async fn live(
        &self,
        cloud: &Cloud,
        id: &str,
        _instance: &Instance,
        name: &str,
    ) -> Result<Value, Failure> {
        field(Self::COLLECTION, cloud, id, name).await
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

/// One field of an object as it is now. Null if the object is gone.
pub(super) async fn field(
    collection: Collection,
    cloud: &Cloud,
    id: &str,
    name: &str,
) -> Result<Value, Failure> {
    Ok(collection.show(cloud, id).await?.unwrap_or_default()[name].clone())
}

pub(super) fn name() -> Property {
    Property::string("name").about("Its name. One is made up if none is given.").updatable()
}

pub(super) fn admin_state_up() -> Property {
    Property::boolean("admin_state_up")
        .about("Whether it is switched on.")
        .default(true)
        .updatable()
}

pub(super) fn tags() -> Property {
    Property::list_of("tags", Property::string("")).about("Its tags.").updatable()
}

pub(super) fn tenant_id() -> Property {
    Property::string("tenant_id").about("The project to make it in. For administrators.")
}

pub(super) fn value_specs() -> Property {
    Property::map("value_specs")
        .about("More fields, sent to Neutron as they are.")
        .default(Map::new())
}

pub(super) fn qos_policy() -> Property {
    Property::string("qos_policy").about("The name or id of a QoS policy.").updatable()
}

pub(super) const QOS_POLICY: Link =
    Link::new(&["qos_policy"], "qos_policy_id", Collection::QOS_POLICIES);
