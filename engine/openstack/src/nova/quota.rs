//! `OS::Nova::Quota`.

use crate::client::{Collection, NOVA};
use crate::shape::quota::Quota;

pub(super) const NAME: &str = "OS::Nova::Quota";

pub(super) const QUOTA: Quota = Quota {
    collection: Collection::new(NOVA, &["os-quota-sets"], "quota_set", "quota_sets"),
    defaults: &["", "defaults"],
    limits: &[
        ("cores", "cores", "virtual CPUs"),
        ("instances", "instances", "servers"),
        ("injected_files", "injected_files", "files in a personality"),
        ("injected_file_content_bytes", "injected_file_content_bytes", "bytes in such a file"),
        ("injected_file_path_bytes", "injected_file_path_bytes", "bytes in its path"),
        ("key_pairs", "key_pairs", "keypairs of a user"),
        ("metadata_items", "metadata_items", "keys in the metadata of a server"),
        ("ram", "ram", "MiB of memory"),
        ("server_groups", "server_groups", "server groups"),
        ("server_group_members", "server_group_members", "servers in a group"),
    ],
    retired: &["fixed_ips", "floating_ips", "security_groups", "security_group_rules"],
};
