//! Snapshots. Each is a stack of its own within the tree, hidden from lists. Its definition is the
//! root's at the time, and its resources are the copies: images and backups.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Map;

/// What makes a stack a snapshot of its root.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SnapshotOf {
    /// What the user calls it.
    pub name: Option<String>,
    /// What each of its resources is a copy of, by name.
    pub origins: BTreeMap<String, Origin>,
}

/// The resource that a part of a snapshot is a copy of.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Origin {
    /// The names that lead to it from the root, its own last.
    pub path: Vec<String>,
    /// Its physical id.
    pub physical_id: Option<String>,
}

/// A copy from which a resource takes its contents. It outlasts the snapshot, so that deleting that
/// does not make the next patch undo the restore.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Restored {
    /// Tells this restore from another of the same copy.
    pub id: String,
    /// The names that lead to the resource from the stack that has this definition.
    pub path: Vec<String>,
    /// The copy's physical id.
    pub physical_id: Option<String>,
    /// The copy's properties.
    pub properties: Map,
    /// What the copy's type remembered.
    pub data: Map,
}
