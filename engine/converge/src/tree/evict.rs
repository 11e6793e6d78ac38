//! Keeping a working set no larger than the work in hand.

use std::time::Duration;

use settle_schema::{Key, Resource, Stack, SyncPoint, Timestamp};

use super::WorkingSet;

/// How often a working set is looked through, at most.
const INTERVAL: Duration = Duration::from_millis(100);

/// A digest that is not known costs only a read of the database.
const MOST_DIGESTS: usize = 4096;

impl WorkingSet {
    /// About how much memory it takes at most. It measures only when it may have grown by half.
    pub(crate) fn footprint(&mut self) -> usize {
        if self.growth > self.measured / 2 {
            let points = self.points.sum(|_| size_of::<SyncPoint>());
            let records =
                self.stacks.sum(Stack::footprint) + self.resources.sum(Resource::footprint);
            (self.measured, self.growth) = (points + records, 0);
        }
        self.measured + self.growth
    }
    /// Between transactions, forgets the stacks that have not been worked on for `life`, and the
    /// resources of those that have no work left.
    pub(crate) fn evict(&mut self, life: Duration) {
        let now = self.locked.now;
        // The database's clock may have been set back.
        let is_within = |then: Timestamp, span| then <= now && now.since(then) < span;
        if is_within(self.evicted_at, INTERVAL) {
            return;
        }
        self.evicted_at = now;
        self.used.retain(|_, then| is_within(*then, life));
        if self.digests.len() > MOST_DIGESTS {
            self.digests.clear();
        }
        let is_recent = |stack| self.used.contains_key(&stack);
        let has_all_points = !self.points.retain(is_recent);
        let is_busy = |stack| self.points.has_any_of(stack);
        self.stacks.retain(is_recent);
        self.resources.retain(is_busy);
        self.asked.retain(|key| match *key {
            Key::ResourcesOfStack(stack) | Key::ResourcesNamed(stack, _) => is_busy(stack),
            Key::PointsOfStack(stack) => is_recent(stack),
            Key::PointsOfTree(_) => has_all_points,
            // A record that is still here answers for its own id.
            _ => false,
        });
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use settle_schema::{PointId, Rows, StackId};
    use uuid::Uuid;

    use super::*;
    use crate::plan::{Node, unbuilt};

    const LIFE: Duration = Duration::from_secs(3);

    fn id<Id: From<Uuid>>(number: u128) -> Id {
        Uuid::from_u128(number).into()
    }

    /// The keys that name the one resource and the one point of a stack, which share its number.
    fn keys(number: u128) -> [Key; 5] {
        let stack: StackId = id(number);
        [
            Key::Resource(id(number)),
            Key::ResourcesOfStack(stack),
            Key::ResourcesNamed(stack, "r".into()),
            Key::Point(id(number)),
            Key::PointsOfStack(stack),
        ]
    }

    fn read(records: &mut WorkingSet, number: u128) {
        let own: Uuid = id(number);
        let point = json!({
            "id": own, "root": records.root, "stack": own, "traversal": own, "task": "finish",
            "schedule": {"blocked": 1}, "epoch": 0, "deadline": 0,
        });
        let points = vec![serde_json::from_value::<SyncPoint>(point).unwrap()];
        let node = Node::new("r", "T", "T");
        let resources = vec![unbuilt(id(number), records.root, id(number), &node, Timestamp(0))];
        records.add(keys(number).into(), Rows { resources, points, ..Rows::default() });
    }

    /// A transaction at this time that changes some points, and removes others.
    fn commit(earlier: WorkingSet, now: i64, changed: &[u128], ended: &[u128]) -> WorkingSet {
        let (root, revision) = (earlier.root, earlier.locked.revision + 1);
        let mut records = WorkingSet::new(root, Timestamp(now), revision, Some(earlier));
        changed.iter().for_each(|it| records.points.get_mut(id(*it)).unwrap().epoch += 1);
        ended.iter().for_each(|it| records.points.remove(id::<PointId>(*it)));
        records.points.keep();
        let changes = records.lend_changes();
        records.take_back(changes);
        records.evict(LIFE);
        records
    }

    #[test]
    fn a_busy_stack_stays_and_one_that_is_done_or_idle_must_be_read_again() {
        let known = |records: &WorkingSet, number| keys(number).map(|key| records.has(&key));
        let mut records = WorkingSet::new(id(0), Timestamp(0), 1, None);
        (1..=3).for_each(|number| read(&mut records, number));
        records.add(vec![Key::PointsOfTree(id(0))], Rows::default());

        let records = commit(records, 1000, &[1, 2], &[3]);
        assert_eq!([known(&records, 1), known(&records, 2)], [[true; 5]; 2]);
        assert_eq!(known(&records, 3), [false, false, false, true, true]);

        let records = commit(records, 9000, &[1], &[]);
        assert_eq!([known(&records, 1), known(&records, 2)], [[true; 5], [false; 5]]);
        assert!(!records.has(&Key::PointsOfTree(id(0))));
        assert_eq!((records.resources.all().len(), records.points.all().len()), (1, 1));

        let set_back = commit(records, 0, &[], &[]);
        assert_eq!(known(&set_back, 1), [false; 5]);
    }
}
