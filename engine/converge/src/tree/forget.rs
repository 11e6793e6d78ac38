//! Keeping a snapshot no larger than the work in hand.

use std::time::Duration;

use settle_schema::Key;

use super::Snapshot;

/// How often a snapshot is looked through, at most.
const INTERVAL: Duration = Duration::from_millis(100);

impl Snapshot {
    /// Between transactions, forgets the stacks that have not been worked on for `life`, and the
    /// resources of those that have no work left.
    pub(crate) fn forget(&mut self, life: Duration) {
        let now = self.locked.now;
        if now.since(self.thinned) < INTERVAL {
            return;
        }
        self.thinned = now;
        self.used.retain(|_, then| now.since(*then) < life);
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
