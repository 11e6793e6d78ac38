//! The collections of a cloud, and the custom constraints that stand for them.

use settle_resources::Property;
use settle_template::Constraint;

use super::service::Filter;
use super::{CINDER, GLANCE, NEUTRON, NOVA, Service};

/// A collection of objects of one kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Collection {
    pub(crate) service: &'static Service,
    /// Its path under the service's root.
    pub(crate) path: &'static [&'static str],
    /// The key of one object in a request or reply.
    pub(crate) one: &'static str,
    /// The key of a list.
    pub(crate) many: &'static str,
    pub(super) filter: Filter,
}

/// The custom constraints that hold if a name or id is in a collection. Of two for one collection,
/// the second is deprecated.
const CONSTRAINTS: &[(&str, Collection)] = &[
    ("cinder.backup", Collection::VOLUME_BACKUPS),
    ("cinder.qos_specs", Collection::VOLUME_QOS_SPECS),
    ("cinder.snapshot", Collection::VOLUME_SNAPSHOTS),
    ("cinder.volume", Collection::VOLUMES),
    ("cinder.vtype", Collection::VOLUME_TYPES),
    ("glance.image", Collection::IMAGES),
    ("neutron.address_scope", Collection::ADDRESS_SCOPES),
    ("neutron.network", Collection::NETWORKS),
    ("neutron.port", Collection::PORTS),
    ("neutron.qos_policy", Collection::QOS_POLICIES),
    ("neutron.router", Collection::ROUTERS),
    ("neutron.security_group", Collection::SECURITY_GROUPS),
    ("neutron.segment", Collection::SEGMENTS),
    ("neutron.subnet", Collection::SUBNETS),
    ("neutron.subnetpool", Collection::SUBNET_POOLS),
    ("nova.flavor", Collection::FLAVORS),
    ("nova.network", Collection::NETWORKS),
    ("nova.server", Collection::SERVERS),
];

/// The custom constraint for keypairs, which are a user's and have no ids.
pub(crate) const KEYPAIR: &str = "nova.keypair";

/// What the name of one of Nova's zones must be. Heat has no custom constraint for that.
pub(crate) const COMPUTE_ZONE: &str = "availability zone";

impl Collection {
    pub(crate) const FLAVORS: Self =
        Self::new(NOVA, &["flavors"], "flavor", "flavors").filtered(Filter::WithPrivate);
    pub(crate) const SERVERS: Self =
        Self::new(NOVA, &["servers"], "server", "servers").filtered(Filter::Pattern);
    pub(crate) const SERVER_GROUPS: Self =
        Self::new(NOVA, &["os-server-groups"], "server_group", "server_groups");

    pub(crate) const IMAGES: Self = Self::new(GLANCE, &["images"], "image", "images");

    pub(crate) const ADDRESS_SCOPES: Self =
        Self::new(NEUTRON, &["address-scopes"], "address_scope", "address_scopes");
    pub(crate) const FLOATING_IPS: Self =
        Self::new(NEUTRON, &["floatingips"], "floatingip", "floatingips");
    pub(crate) const NETWORKS: Self = Self::new(NEUTRON, &["networks"], "network", "networks");
    pub(crate) const PORTS: Self = Self::new(NEUTRON, &["ports"], "port", "ports");
    pub(crate) const QOS_POLICIES: Self =
        Self::new(NEUTRON, &["qos", "policies"], "policy", "policies");
    pub(crate) const ROUTERS: Self = Self::new(NEUTRON, &["routers"], "router", "routers");
    pub(crate) const SECURITY_GROUPS: Self =
        Self::new(NEUTRON, &["security-groups"], "security_group", "security_groups");
    pub(crate) const SEGMENTS: Self = Self::new(NEUTRON, &["segments"], "segment", "segments");
    pub(crate) const SUBNET_POOLS: Self =
        Self::new(NEUTRON, &["subnetpools"], "subnetpool", "subnetpools");
    pub(crate) const SUBNETS: Self = Self::new(NEUTRON, &["subnets"], "subnet", "subnets");

    pub(crate) const VOLUMES: Self = Self::new(CINDER, &["volumes"], "volume", "volumes");
    pub(crate) const VOLUME_BACKUPS: Self = Self::new(CINDER, &["backups"], "backup", "backups");
    pub(crate) const VOLUME_QOS_SPECS: Self =
        Self::new(CINDER, &["qos-specs"], "qos_specs", "qos_specs").filtered(Filter::None);
    pub(crate) const VOLUME_SNAPSHOTS: Self =
        Self::new(CINDER, &["snapshots"], "snapshot", "snapshots");
    pub(crate) const VOLUME_TYPES: Self =
        Self::new(CINDER, &["types"], "volume_type", "volume_types").filtered(Filter::WithPrivate);

    pub(crate) const fn new(
        service: &'static Service,
        path: &'static [&'static str],
        one: &'static str,
        many: &'static str,
    ) -> Self {
        Self { service, path, one, many, filter: service.filter }
    }

    const fn filtered(self, filter: Filter) -> Self {
        Self { filter, ..self }
    }

    /// The one that a custom constraint stands for.
    pub(crate) fn of_constraint(name: &str) -> Option<Self> {
        CONSTRAINTS.iter().find(|(known, _)| *known == name).map(|(_, collection)| *collection)
    }

    /// The custom constraint that stands for it.
    pub(crate) fn constraint(self) -> Option<&'static str> {
        CONSTRAINTS.iter().find(|(_, collection)| *collection == self).map(|(name, _)| *name)
    }

    /// A property that holds the name or id of one of its objects.
    pub(crate) fn property(self, name: &'static str) -> Property {
        self.constraint().into_iter().fold(Property::string(name), |property, constraint| {
            property.constraint(Constraint::custom(constraint))
        })
    }
}
