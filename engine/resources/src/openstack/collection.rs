//! The collections of a cloud, and the custom constraints that stand for them.

use settle_template::Constraint;

use super::client::Service::{self, Compute, Image, Network, Volume};
use crate::Property;

/// A collection of objects of one kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Collection {
    pub(super) service: Service,
    /// Its path under the service's root.
    pub(super) path: &'static [&'static str],
    /// The key of one object in a request or reply.
    pub(super) one: &'static str,
    /// The key of a list.
    pub(super) many: &'static str,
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
pub(super) const KEYPAIR: &str = "nova.keypair";

impl Collection {
    pub(super) const FLAVORS: Self = Self::new(Compute, &["flavors"], "flavor", "flavors");
    pub(super) const SERVERS: Self = Self::new(Compute, &["servers"], "server", "servers");
    pub(super) const SERVER_GROUPS: Self =
        Self::new(Compute, &["os-server-groups"], "server_group", "server_groups");

    pub(super) const IMAGES: Self = Self::new(Image, &["images"], "image", "images");

    pub(super) const ADDRESS_SCOPES: Self =
        Self::new(Network, &["address-scopes"], "address_scope", "address_scopes");
    pub(super) const FLOATING_IPS: Self =
        Self::new(Network, &["floatingips"], "floatingip", "floatingips");
    pub(super) const NETWORKS: Self = Self::new(Network, &["networks"], "network", "networks");
    pub(super) const PORTS: Self = Self::new(Network, &["ports"], "port", "ports");
    pub(super) const QOS_POLICIES: Self =
        Self::new(Network, &["qos", "policies"], "policy", "policies");
    pub(super) const ROUTERS: Self = Self::new(Network, &["routers"], "router", "routers");
    pub(super) const SECURITY_GROUPS: Self =
        Self::new(Network, &["security-groups"], "security_group", "security_groups");
    pub(super) const SEGMENTS: Self = Self::new(Network, &["segments"], "segment", "segments");
    pub(super) const SUBNET_POOLS: Self =
        Self::new(Network, &["subnetpools"], "subnetpool", "subnetpools");
    pub(super) const SUBNETS: Self = Self::new(Network, &["subnets"], "subnet", "subnets");

    pub(super) const VOLUMES: Self = Self::new(Volume, &["volumes"], "volume", "volumes");
    pub(super) const VOLUME_BACKUPS: Self = Self::new(Volume, &["backups"], "backup", "backups");
    pub(super) const VOLUME_QOS_SPECS: Self =
        Self::new(Volume, &["qos-specs"], "qos_specs", "qos_specs");
    pub(super) const VOLUME_SNAPSHOTS: Self =
        Self::new(Volume, &["snapshots"], "snapshot", "snapshots");
    pub(super) const VOLUME_TYPES: Self =
        Self::new(Volume, &["types"], "volume_type", "volume_types");

    pub(super) const fn new(
        service: Service,
        path: &'static [&'static str],
        one: &'static str,
        many: &'static str,
    ) -> Self {
        Self { service, path, one, many }
    }

    /// The one that a custom constraint stands for.
    pub(super) fn of_constraint(name: &str) -> Option<Self> {
        CONSTRAINTS.iter().find(|(known, _)| *known == name).map(|(_, collection)| *collection)
    }

    /// The custom constraint that stands for it.
    pub(super) fn constraint(self) -> Option<&'static str> {
        CONSTRAINTS.iter().find(|(_, collection)| *collection == self).map(|(name, _)| *name)
    }

    /// A property that holds the name or id of one of its objects.
    pub(super) fn property(self, name: &'static str) -> Property {
        self.constraint().into_iter().fold(Property::string(name), |property, constraint| {
            property.constraint(Constraint::custom(constraint))
        })
    }
}
