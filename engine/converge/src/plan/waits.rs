//! Which sync points wait for which.

use std::collections::{HashMap, HashSet};

use settle_schema::{ChildWait, PointId, SyncPoint};

/// The points that cannot end before this one has, itself included. Were it to wait for one of
/// them, neither would ever end.
pub(crate) fn behind<'a>(
    own: PointId,
    points: impl Iterator<Item = &'a SyncPoint> + Clone,
) -> HashSet<PointId> {
    let mut holders = HashMap::new();
    for point in points.clone() {
        if let Some(ChildWait::Running { traversal, .. }) =
            point.begun.as_ref().and_then(|it| it.child.as_ref())
        {
            holders.insert(*traversal, point.id);
        }
    }
    let mut next: HashMap<PointId, Vec<PointId>> = HashMap::new();
    for point in points {
        let dependents = point.dependents.iter().chain(holders.get(&point.traversal));
        next.entry(point.id).or_default().extend(dependents);
        if let Some(awaited) = &point.awaits {
            next.entry(awaited.point).or_default().push(point.id);
        }
    }
    let (mut behind, mut open) = (HashSet::from([own]), vec![own]);
    while let Some(id) = open.pop() {
        open.extend(next.get(&id).into_iter().flatten().filter(|id| behind.insert(**id)));
    }
    behind
}
