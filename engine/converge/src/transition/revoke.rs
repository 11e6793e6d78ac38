//! The end of a tree's credential.
//!
//! Once the tree is deleted and no orphan check needs the credential, one last point gives it back
//! to the cloud that issued it. It is then forgotten, whether or not that went well.

use settle_schema::{PointId, SyncPoint, Task};

use super::point;
use crate::tree::{Result, Tree};

/// Adds the point that revokes the credential, if the time has come.
pub(super) fn when_idle(tree: &mut Tree) -> Result<()> {
    let root = tree.stack(tree.root())?;
    if root.deleted_at.is_some() && tree.all_points()?.is_empty() {
        let point = point::new(tree.new_id(), &root, Task::Revoke, tree.now());
        tree.add_point(SyncPoint { detached: true, ..point });
    }
    Ok(())
}

pub(super) fn end(tree: &mut Tree, id: PointId) {
    tree.remove_point(id);
    tree.forget_credential();
}
