//! The collections that types share, and the custom constraints that stand for them.

use super::{
    BARBICAN, BLAZAR, CINDER, Collection, DESIGNATE, Filter, GLANCE, IRONIC, KEYSTONE, MAGNUM,
    MANILA, MISTRAL, NEUTRON, NOVA, OCTAVIA, Update, ZAQAR,
};

/// The custom constraints that hold if a name or id is in a collection. Of two for one collection,
/// our types use the first.
pub(super) const CONSTRAINTS: &[(&str, Collection)] = &[
    ("barbican.container", Collection::SECRET_CONTAINERS),
    ("barbican.secret", Collection::SECRETS),
    ("blazar.reservation", Collection::LEASES),
    ("cinder.backup", Collection::VOLUME_BACKUPS),
    ("cinder.qos_specs", Collection::VOLUME_QOS_SPECS),
    ("cinder.snapshot", Collection::VOLUME_SNAPSHOTS),
    ("cinder.volume", Collection::VOLUMES),
    ("cinder.vtype", Collection::VOLUME_TYPES),
    ("designate.zone", Collection::DNS_ZONES),
    ("glance.image", Collection::IMAGES),
    ("ironic.node", Collection::NODES),
    ("ironic.portgroup", Collection::PORT_GROUPS),
    ("keystone.domain", Collection::DOMAINS),
    ("keystone.group", Collection::GROUPS),
    ("keystone.project", Collection::PROJECTS),
    ("keystone.region", Collection::REGIONS),
    ("keystone.role", Collection::ROLES),
    ("keystone.service", Collection::CATALOG_SERVICES),
    ("keystone.user", Collection::USERS),
    ("magnum.cluster_template", Collection::CLUSTER_TEMPLATES),
    ("manila.share_network", Collection::SHARE_NETWORKS),
    ("manila.share_snapshot", Collection::SHARE_SNAPSHOTS),
    ("manila.share_type", Collection::SHARE_TYPES),
    ("mistral.workflow", Collection::WORKFLOWS),
    ("neutron.address_scope", Collection::ADDRESS_SCOPES),
    ("neutron.network", Collection::NETWORKS),
    ("neutron.port", Collection::PORTS),
    ("neutron.qos_policy", Collection::QOS_POLICIES),
    ("neutron.router", Collection::ROUTERS),
    ("neutron.security_group", Collection::SECURITY_GROUPS),
    ("neutron.segment", Collection::SEGMENTS),
    ("neutron.subnet", Collection::SUBNETS),
    ("neutron.subnetpool", Collection::SUBNET_POOLS),
    ("neutron.taas.tap_flow", Collection::TAP_FLOWS),
    ("neutron.taas.tap_service", Collection::TAP_SERVICES),
    ("nova.flavor", Collection::FLAVORS),
    ("nova.network", Collection::NETWORKS),
    ("nova.server", Collection::SERVERS),
    ("octavia.availabilityzone", Collection::BALANCER_ZONES),
    ("octavia.availabilityzoneprofile", Collection::BALANCER_ZONE_PROFILES),
    ("octavia.flavor", Collection::BALANCER_FLAVORS),
    ("octavia.flavorprofile", Collection::BALANCER_FLAVOR_PROFILES),
    ("octavia.l7policy", Collection::L7_POLICIES),
    ("octavia.listener", Collection::LISTENERS),
    ("octavia.loadbalancer", Collection::LOAD_BALANCERS),
    ("octavia.pool", Collection::POOLS),
    ("trove.flavor", Collection::FLAVORS),
];

/// The custom constraint for keypairs, which are a user's and have no ids.
pub(crate) const KEYPAIR: &str = "nova.keypair";

/// The custom constraint for the hosts of Nova's compute services.
pub(crate) const COMPUTE_HOST: &str = "nova.host";

/// The custom constraint for queues. Zaqar makes one when it is first used, so any name will do that
/// has at most this many characters.
pub(crate) const QUEUE: &str = "zaqar.queue";
pub(crate) const MAX_QUEUE_NAME: usize = 64;

/// What the name of one of Nova's zones must be. Heat has no custom constraint for that.
pub(crate) const COMPUTE_ZONE: &str = "availability zone";

impl Collection {
    pub(crate) const FLAVORS: Self =
        Self::new(NOVA, &["flavors"], "flavor", "flavors").filtered(Filter::WithPrivate("None"));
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
    pub(crate) const TAP_FLOWS: Self =
        Self::new(NEUTRON, &["taas", "tap_flows"], "tap_flow", "tap_flows");
    pub(crate) const TAP_SERVICES: Self =
        Self::new(NEUTRON, &["taas", "tap_services"], "tap_service", "tap_services");

    pub(crate) const VOLUMES: Self = Self::new(CINDER, &["volumes"], "volume", "volumes");
    pub(crate) const VOLUME_BACKUPS: Self = Self::new(CINDER, &["backups"], "backup", "backups");
    pub(crate) const VOLUME_QOS_SPECS: Self =
        Self::new(CINDER, &["qos-specs"], "qos_specs", "qos_specs").filtered(Filter::None);
    pub(crate) const VOLUME_SNAPSHOTS: Self =
        Self::new(CINDER, &["snapshots"], "snapshot", "snapshots");
    pub(crate) const VOLUME_TYPES: Self =
        Self::new(CINDER, &["types"], "volume_type", "volume_types")
            .filtered(Filter::WithPrivate("None"));

    pub(crate) const SECRETS: Self =
        Self::new(BARBICAN, &["secrets"], "secret", "secrets").identified_by("secret_ref");
    pub(crate) const SECRET_CONTAINERS: Self =
        Self::new(BARBICAN, &["containers"], "container", "containers")
            .identified_by("container_ref");

    pub(crate) const DNS_ZONES: Self =
        Self::new(DESIGNATE, &["zones"], "zone", "zones").updated_by(Update::Patch);

    pub(crate) const CATALOG_SERVICES: Self =
        Self::new(KEYSTONE, &["services"], "service", "services").filtered(Filter::None);
    pub(crate) const DOMAINS: Self = Self::new(KEYSTONE, &["domains"], "domain", "domains");
    pub(crate) const GROUPS: Self = Self::new(KEYSTONE, &["groups"], "group", "groups");
    pub(crate) const PROJECTS: Self = Self::new(KEYSTONE, &["projects"], "project", "projects");
    pub(crate) const REGIONS: Self =
        Self::new(KEYSTONE, &["regions"], "region", "regions").filtered(Filter::None);
    pub(crate) const ROLES: Self = Self::new(KEYSTONE, &["roles"], "role", "roles");
    pub(crate) const USERS: Self = Self::new(KEYSTONE, &["users"], "user", "users");

    pub(crate) const CLUSTER_TEMPLATES: Self =
        Self::new(MAGNUM, &["clustertemplates"], "cluster_template", "clustertemplates");

    pub(crate) const SHARE_NETWORKS: Self =
        Self::new(MANILA, &["share-networks"], "share_network", "share_networks").detailed();
    pub(crate) const SHARE_SNAPSHOTS: Self =
        Self::new(MANILA, &["snapshots"], "snapshot", "snapshots");
    pub(crate) const SHARE_TYPES: Self = Self::new(MANILA, &["types"], "share_type", "share_types")
        .filtered(Filter::WithPrivate("all"));

    pub(crate) const LEASES: Self = Self::new(BLAZAR, &["leases"], "lease", "leases");

    pub(crate) const NODES: Self = Self::new(IRONIC, &["nodes"], "node", "nodes");
    pub(crate) const PORT_GROUPS: Self =
        Self::new(IRONIC, &["portgroups"], "portgroup", "portgroups");

    pub(crate) const WORKFLOWS: Self =
        Self::new(MISTRAL, &["workflows"], "workflow", "workflows").identified_by("name");

    pub(crate) const QUEUES: Self =
        Self::new(ZAQAR, &["queues"], "queue", "queues").identified_by("name");

    pub(crate) const BALANCER_FLAVORS: Self =
        Self::new(OCTAVIA, &["lbaas", "flavors"], "flavor", "flavors");
    pub(crate) const BALANCER_FLAVOR_PROFILES: Self =
        Self::new(OCTAVIA, &["lbaas", "flavorprofiles"], "flavorprofile", "flavorprofiles");
    pub(crate) const BALANCER_ZONES: Self = Self::new(
        OCTAVIA,
        &["lbaas", "availabilityzones"],
        "availability_zone",
        "availability_zones",
    )
    .identified_by("name");
    pub(crate) const BALANCER_ZONE_PROFILES: Self = Self::new(
        OCTAVIA,
        &["lbaas", "availabilityzoneprofiles"],
        "availability_zone_profile",
        "availability_zone_profiles",
    );
    pub(crate) const L7_POLICIES: Self =
        Self::new(OCTAVIA, &["lbaas", "l7policies"], "l7policy", "l7policies");
    pub(crate) const LISTENERS: Self =
        Self::new(OCTAVIA, &["lbaas", "listeners"], "listener", "listeners");
    pub(crate) const LOAD_BALANCERS: Self =
        Self::new(OCTAVIA, &["lbaas", "loadbalancers"], "loadbalancer", "loadbalancers");
    pub(crate) const POOLS: Self = Self::new(OCTAVIA, &["lbaas", "pools"], "pool", "pools");
}
