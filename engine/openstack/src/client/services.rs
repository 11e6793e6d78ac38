//! The services that we call, and the features that only some of their microversions have.

use super::service::{Deletion, Envelope, Filter, Ids, ProjectInPath, Service, USUAL, Update};
use super::version::Feature;

pub(crate) const CINDER: &Service = &Service {
    catalog_type: "block-storage",
    aliases: &["volumev3", "volumev2", "volume", "block-store"],
    title: "Cinder",
    version: "v3",
    project: ProjectInPath::AsInCatalog,
    microversion_name: "volume",
    ..USUAL
};

pub(crate) const GLANCE: &Service = &Service {
    catalog_type: "image",
    title: "Glance",
    version: "v2",
    envelope: Envelope::Never,
    filter: Filter::Operator,
    update: Update::JsonPatch {
        op: "add",
        content_type: "application/openstack-images-v2.1-json-patch",
    },
    ..USUAL
};

pub(crate) const HEAT: &Service = &Service {
    catalog_type: "orchestration",
    title: "Orchestration",
    project: ProjectInPath::Always,
    ..USUAL
};

pub(crate) const NEUTRON: &Service = &Service {
    catalog_type: "network",
    title: "Neutron",
    version: "v2.0",
    ready: &["ACTIVE", "DOWN", "N/A"],
    building: &["BUILD"],
    deletion: Deletion::Lingers,
    ..USUAL
};

pub(crate) const NOVA: &Service = &Service {
    catalog_type: "compute",
    title: "Nova",
    version: "v2.1",
    project: ProjectInPath::AsInCatalog,
    microversion_name: "compute",
    // The first that takes tags in a create.
    microversion: Some(Feature::new("Settle", 2, 52..=52)),
    filter: Filter::None,
    ..USUAL
};

pub(crate) const AODH: &Service = &Service {
    catalog_type: "alarming",
    aliases: &["alarm"],
    title: "Aodh",
    version: "v2",
    envelope: Envelope::Never,
    id: "alarm_id",
    filter: Filter::Query,
    ..USUAL
};

pub(crate) const BARBICAN: &Service = &Service {
    catalog_type: "key-manager",
    title: "Barbican",
    envelope: Envelope::Never,
    ids: Ids::Urls,
    answers_in_full: false,
    ready: &["ACTIVE"],
    building: &["PENDING"],
    reason: "error_reason",
    ..USUAL
};

pub(crate) const DESIGNATE: &Service = &Service {
    catalog_type: "dns",
    title: "Designate",
    version: "v2",
    envelope: Envelope::Never,
    ready: &["ACTIVE"],
    building: &["PENDING"],
    deletion: Deletion::ByStatus { deleting: &[], deleted: "DELETED" },
    ..USUAL
};

/// It is where the login is, and so is not among the [`SERVICES`] that the catalog places.
pub(crate) const KEYSTONE: &Service = &Service {
    catalog_type: "identity",
    title: "Keystone",
    version: "v3",
    update: Update::Patch,
    ..USUAL
};

pub(crate) const MAGNUM: &Service = &Service {
    catalog_type: "container-infra",
    aliases: &["container-infrastructure-management", "container-infrastructure"],
    title: "Magnum",
    microversion_name: "container-infra",
    // The latest of Ussuri, which is the first release that takes `merge_labels`.
    microversion: Some(Feature::new("Settle", 1, 9..=9)),
    envelope: Envelope::Never,
    id: "uuid",
    filter: Filter::None,
    marker: "name",
    update: Update::JsonPatch { op: "replace", content_type: "application/json" },
    answers_in_full: false,
    ready: &[
        "CREATE_COMPLETE",
        "UPDATE_COMPLETE",
        "CHECK_COMPLETE",
        "RESUME_COMPLETE",
        "RESTORE_COMPLETE",
        "ROLLBACK_COMPLETE",
        "SNAPSHOT_COMPLETE",
        "ADOPT_COMPLETE",
    ],
    building: &["CREATE_IN_PROGRESS", "UPDATE_IN_PROGRESS", "ROLLBACK_IN_PROGRESS"],
    reason: "status_reason",
    deletion: Deletion::ByStatus { deleting: &["DELETE_IN_PROGRESS"], deleted: "DELETE_COMPLETE" },
    ..USUAL
};

pub(crate) const MANILA: &Service = &Service {
    catalog_type: "shared-file-system",
    aliases: &["sharev2"],
    title: "Manila",
    version: "v2",
    project: ProjectInPath::AsInCatalog,
    microversion_header: Some("X-OpenStack-Manila-API-Version"),
    // The first that changes a share type. The next moves a share network's fields into subnets.
    microversion: Some(Feature::new("Settle", 2, 50..=50)),
    ready: &["available", "new", "active"],
    building: &[
        "creating",
        "creating_from_snapshot",
        "extending",
        "shrinking",
        "migrating",
        "migrating_to",
        "server_migrating",
        "reverting",
        "replication_change",
        "backup_creating",
        "backup_restoring",
        "ensuring",
    ],
    deletion: Deletion::ByStatus { deleting: &["deleting"], deleted: "deleted" },
    ..USUAL
};

pub(crate) const OCTAVIA: &Service = &Service {
    catalog_type: "load-balancer",
    title: "Octavia",
    version: "v2",
    status: "provisioning_status",
    ready: &["ACTIVE"],
    building: &["PENDING_CREATE", "PENDING_UPDATE"],
    deletion: Deletion::ByStatus { deleting: &["PENDING_DELETE"], deleted: "DELETED" },
    ..USUAL
};

pub(crate) const SWIFT: &Service = &Service {
    catalog_type: "object-store",
    title: "Swift",
    project: ProjectInPath::AsAccount,
    envelope: Envelope::Never,
    ..USUAL
};

pub(crate) const BLAZAR: &Service = &Service {
    catalog_type: "reservation",
    title: "Blazar",
    envelope: Envelope::InReplies,
    filter: Filter::None,
    ready: &["PENDING", "ACTIVE", "TERMINATED"],
    building: &["CREATING", "STARTING", "UPDATING", "TERMINATING"],
    deletion: Deletion::ByStatus { deleting: &["DELETING"], deleted: "DELETED" },
    ..USUAL
};

pub(crate) const IRONIC: &Service = &Service {
    catalog_type: "baremetal",
    aliases: &["bare-metal"],
    title: "Ironic",
    microversion_header: Some("X-OpenStack-Ironic-API-Version"),
    // The first that has smart NICs.
    microversion: Some(Feature::new("Settle", 1, 53..=53)),
    envelope: Envelope::Never,
    id: "uuid",
    update: Update::JsonPatch { op: "add", content_type: "application/json" },
    ..USUAL
};

pub(crate) const MISTRAL: &Service = &Service {
    catalog_type: "workflow",
    aliases: &["workflowv2"],
    title: "Mistral",
    version: "v2",
    envelope: Envelope::Never,
    filter: Filter::Operator,
    ..USUAL
};

pub(crate) const TROVE: &Service = &Service {
    catalog_type: "database",
    title: "Trove",
    changes_only_when_idle: true,
    version: "v1.0",
    project: ProjectInPath::Always,
    answers_in_full: false,
    filter: Filter::None,
    ready: &["ACTIVE", "HEALTHY", "BACKUP", "RESTART_REQUIRED", "LOGGING"],
    building: &["BUILD", "NEW", "RESIZE", "REBOOT", "UPGRADE", "PROMOTE", "EJECT", "DETACH"],
    reason: "fault.message",
    ..USUAL
};

pub(crate) const ZAQAR: &Service = &Service {
    catalog_type: "message",
    aliases: &["messaging"],
    title: "Zaqar",
    version: "v2",
    // It only keeps a client from reading its own messages.
    header: Some(("Client-ID", "5e771e00-0000-4000-8000-000000000000")),
    envelope: Envelope::Never,
    answers_in_full: false,
    update: Update::Patch,
    ..USUAL
};

pub(crate) const ZUN: &Service = &Service {
    catalog_type: "application-container",
    aliases: &["container"],
    title: "Zun",
    microversion_name: "container",
    // The first that takes `tty`.
    microversion: Some(Feature::new("Settle", 1, 36..=36)),
    envelope: Envelope::Never,
    id: "uuid",
    update: Update::Patch,
    ready: &["Running", "Stopped", "Paused"],
    building: &["Creating", "Created", "Restarting", "Rebuilding"],
    reason: "status_reason",
    deletion: Deletion::ByStatus { deleting: &["Deleting"], deleted: "Deleted" },
    ..USUAL
};

pub(crate) const SERVICES: [&Service; 18] = [
    AODH, BARBICAN, BLAZAR, CINDER, DESIGNATE, GLANCE, HEAT, IRONIC, MAGNUM, MANILA, MISTRAL,
    NEUTRON, NOVA, OCTAVIA, SWIFT, TROVE, ZAQAR, ZUN,
];

/// Nova's.
impl Feature {
    /// From 2.72 its ports may ask for resources, as one with a minimum bandwidth does. Only
    /// administrators see which ports do, so every create speaks 2.72 if it can. Attaching such a
    /// port, and moving or rebuilding its server, need no particular microversion.
    pub(crate) const SERVER: Self = Self::new("a server", 2, 52..=72);
    pub(crate) const PERSONALITY: Self = Self::new("personality", 2, 1..=56);
    pub(crate) const REBUILD_USER_DATA: Self =
        Self::new("a rebuild with new user_data", 2, 57..=72);
    pub(crate) const MULTIATTACH: Self = Self::new("a multiattach volume", 2, 60..=72);
    pub(crate) const GROUP_RULES: Self = Self::new("a server group with rules", 2, 64..=72);
    pub(crate) const DISK_VOLUME_TYPE: Self = Self::new("a disk's volume_type", 2, 67..=72);
    pub(crate) const ATTACHMENT_UPDATE: Self = Self::new("changing an attachment", 2, 85..=92);
    pub(crate) const GENERATED_KEY: Self = Self::new("a keypair without public_key", 2, 10..=91);
    pub(crate) const KEY_NAME: Self = Self::new("a keypair's name with @ or a dot", 2, 92..=92);
    pub(crate) const FLAVOR_ID: Self = Self::new("the id of a server's flavor", 2, 1..=46);
    pub(crate) const ACTION_DETAILS: Self = Self::new("why an action failed", 2, 84..=84);
}

/// Cinder's.
impl Feature {
    /// The first that extends a volume in use.
    pub(crate) const VOLUME_CHANGE: Self = Self::new("changing a volume", 3, 42..=47);
    pub(crate) const VOLUME_FROM_BACKUP: Self = Self::new("a volume from a backup", 3, 47..=47);
    pub(crate) const MESSAGES: Self = Self::new("a volume's messages", 3, 5..=5);
}
