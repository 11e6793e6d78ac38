//! Tasks that wait for a free slot. Projects take turns, and within each its trees do.

use std::collections::{HashMap, HashSet, VecDeque};

use parking_lot::Mutex;
use settle_converge::{PointRef, Project, Rotation};
use settle_schema::{PointId, StackId};
use tokio::sync::Notify;

/// Beyond this, a tree that has tasks here leaves its further ones to the sweep.
const CAPACITY: usize = 1 << 20;

/// How a task has reached the worker.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Source {
    /// From the commit that made it ready, or that commit's timer. Each comes once.
    Message,
    /// A message for which there was no slot, and which may be spilled to another worker.
    Overflow,
    /// From a sweep, which finds it again and again until it is claimed.
    Sweep,
    /// From a sweep too, and claimed by a worker that has died.
    Takeover,
}

impl Source {
    pub(crate) fn is_message(self) -> bool {
        matches!(self, Self::Message | Self::Overflow)
    }
}

/// A queue for each tree, which holds no task twice.
#[derive(Default)]
pub(crate) struct Inbox {
    queues: Mutex<Queues>,
    arrived: Notify,
}

#[derive(Default)]
struct Queues {
    /// The trees that have a queue, in the order of their turns, under their project once that is known.
    turns: Rotation<Option<Project>, StackId>,
    /// None is empty.
    by_tree: HashMap<StackId, VecDeque<PointId>>,
    present: HashMap<PointRef, Source>,
}

impl Queues {
    /// How the first task in a tree's queue has come.
    fn next_of(&self, root: StackId) -> Option<Source> {
        self.present.get(&PointRef { root, point: *self.by_tree.get(&root)?.front()? }).copied()
    }

    /// Takes the first task of a tree that is out of the rotation, and puts the tree back if it has more.
    fn pop(&mut self, project: Option<Project>, root: StackId) -> Option<(PointRef, Source)> {
        let Self { turns, by_tree, present } = self;
        let queue = by_tree.get_mut(&root)?;
        let task = PointRef { root, point: queue.pop_front()? };
        if queue.is_empty() {
            by_tree.remove(&root);
        } else {
            turns.push(project, root);
        }
        present.remove_entry(&task)
    }

    fn has_others_than(&self, root: StackId) -> bool {
        self.by_tree.len() > usize::from(self.by_tree.contains_key(&root))
    }
}

impl Inbox {
    pub(crate) fn len(&self) -> usize {
        self.queues.lock().present.len()
    }

    pub(crate) fn has_tasks_of(&self, root: StackId) -> bool {
        self.queues.lock().by_tree.contains_key(&root)
    }

    /// Takes the overflow of these trees that has come since their last other message.
    pub(crate) fn take_overflow(&self, roots: &[StackId]) -> Vec<PointRef> {
        let Queues { turns, by_tree, present } = &mut *self.queues.lock();
        let mut overflow = Vec::new();
        for &root in roots {
            let Some(queue) = by_tree.get_mut(&root) else { continue };
            let task = |point| PointRef { root, point };
            let stays = queue.iter().rposition(|point| present[&task(*point)] == Source::Message);
            for point in queue.split_off(stays.map_or(0, |last| last + 1)) {
                if present[&task(point)] == Source::Overflow {
                    overflow.extend(present.remove_entry(&task(point)).map(|(task, _)| task));
                } else {
                    queue.push_back(point);
                }
            }
            if queue.is_empty() {
                by_tree.remove(&root);
            }
        }
        turns.retain(|root| by_tree.contains_key(root));
        overflow
    }

    /// Whether another tree's task, or a takeover, waits for a slot that this tree could give up.
    pub(crate) fn has_contender(&self, root: StackId) -> bool {
        let queues = self.queues.lock();
        queues.has_others_than(root) || queues.next_of(root) == Some(Source::Takeover)
    }

    /// Leaves only the first `most` tasks of each tree that has a queue here.
    ///
    /// When workers are full, most due tasks are already in some worker's queue. A second claim
    /// still takes the tree's lock, so only the oldest are queued again, in case they were lost.
    pub(crate) fn limit_per_tree(
        &self,
        tasks: impl Iterator<Item = PointRef>,
        most: usize,
    ) -> Vec<PointRef> {
        let (queues, mut seen) = (self.queues.lock(), HashMap::new());
        let stays = |task: &PointRef| {
            !queues.by_tree.contains_key(&task.root)
                || *seen.entry(task.root).and_modify(|count| *count += 1).or_insert(1) <= most
        };
        tasks.filter(stays).collect()
    }

    pub(crate) fn push(&self, tasks: Vec<PointRef>, source: Source) {
        let Queues { turns, by_tree, present } = &mut *self.queues.lock();
        for task in tasks {
            let is_first = !by_tree.contains_key(&task.root);
            if (is_first || present.len() < CAPACITY) && !present.contains_key(&task) {
                present.insert(task, source);
                if is_first {
                    turns.push(None, task.root);
                }
                by_tree.entry(task.root).or_default().push_back(task.point);
            }
        }
        self.arrived.notify_one();
    }

    /// Queues what dead workers have left, ahead of each tree's other tasks, which may be
    /// thousands.
    pub(crate) fn push_takeovers(&self, takeovers: Vec<PointRef>) {
        let Queues { turns, by_tree, present } = &mut *self.queues.lock();
        let mut queued = HashMap::<_, HashSet<_>>::new();
        for task in takeovers.iter().filter(|task| present.contains_key(task)) {
            queued.entry(task.root).or_default().insert(task.point);
        }
        for (root, points) in queued {
            by_tree.entry(root).or_default().retain(|point| !points.contains(point));
        }
        for task in takeovers {
            present.insert(task, Source::Takeover);
            if !by_tree.contains_key(&task.root) {
                turns.push(None, task.root);
            }
            by_tree.entry(task.root).or_default().push_front(task.point);
        }
        self.arrived.notify_one();
    }

    /// Takes up to `most` of a tree's next tasks, if they came in messages and no other tree waits.
    pub(crate) fn take_next(&self, root: StackId, most: usize) -> Vec<PointRef> {
        let queues = &mut *self.queues.lock();
        let mut from_inbox = Vec::new();
        while from_inbox.len() < most
            && !queues.has_others_than(root)
            && queues.next_of(root).is_some_and(Source::is_message)
            && let Some((project, _)) = queues.turns.pop(|_| true)
        {
            from_inbox.extend(queues.pop(project, root).map(|(task, _)| task));
        }
        from_inbox
    }

    /// Takes tasks in their turns while there is room, each with its slot. A tree that gets no slot
    /// is passed over.
    pub(crate) fn take<S>(
        &self,
        has_room: impl Fn() -> bool,
        mut slot_for: impl FnMut(StackId) -> Option<S>,
    ) -> Vec<(PointRef, Source, S)> {
        let queues = &mut *self.queues.lock();
        let (mut taken, mut passed_over) = (Vec::new(), Vec::new());
        while has_room()
            && let Some((project, root)) = queues.turns.pop(|_| true)
        {
            match slot_for(root) {
                Some(slot) => {
                    taken.extend(queues.pop(project, root).map(|(task, from)| (task, from, slot)));
                }
                None => passed_over.push((project, root)),
            }
        }
        passed_over.into_iter().for_each(|(project, root)| queues.turns.push(project, root));
        taken
    }

    pub(crate) fn take_all(&self) -> Vec<PointRef> {
        self.take(|| true, |_| Some(())).into_iter().map(|(task, ..)| task).collect()
    }

    /// The trees whose project is not known here, unless a single tree has all the turns anyway.
    pub(crate) fn trees_without_project(&self) -> Vec<StackId> {
        let queues = self.queues.lock();
        queues.turns.of(&None).copied().filter(|_| queues.by_tree.len() > 1).collect()
    }

    /// Has trees take their turns as a part of these projects.
    pub(crate) fn assign(&self, mut projects: HashMap<StackId, Project>) {
        let turns = &mut self.queues.lock().turns;
        if !projects.is_empty() {
            turns.remove(&None).into_iter().for_each(|it| turns.push(projects.remove(&it), it));
        }
    }

    /// Ends when tasks have come since it last ended.
    pub(crate) async fn arrival(&self) {
        self.arrived.notified().await;
    }

    pub(crate) async fn not_empty(&self) {
        while self.len() == 0 {
            self.arrival().await;
        }
    }
}

#[cfg(test)]
mod tests {
    use uuid::Uuid;

    use super::*;

    fn task((root, point): (u128, u128)) -> PointRef {
        PointRef { root: Uuid::from_u128(root).into(), point: Uuid::from_u128(point).into() }
    }

    #[test]
    fn only_a_tree_that_has_a_queue_is_limited() {
        let inbox = Inbox::default();
        inbox.push(vec![task((1, 1))], Source::Message);
        let due = [(1, 2), (2, 3), (1, 4), (2, 5), (1, 6), (2, 7)].map(task);
        let left = [(1, 2), (2, 3), (1, 4), (2, 5), (2, 7)].map(task);
        assert_eq!(inbox.limit_per_tree(due.into_iter(), 2), left);
    }

    #[test]
    fn taking_the_next_tasks_stops_at_a_swept_task_and_never_passes_another_tree() {
        let (inbox, root) = (Inbox::default(), task((1, 0)).root);
        inbox.push([(1, 1), (1, 2), (1, 3)].map(task).into(), Source::Message);
        inbox.push(vec![task((1, 4))], Source::Sweep);
        assert_eq!(inbox.take_next(root, 2), [(1, 1), (1, 2)].map(task));
        assert_eq!(inbox.take_next(root, 2), [task((1, 3))]);
        inbox.take_all();
        inbox.push([(1, 5), (2, 6)].map(task).into(), Source::Message);
        assert_eq!(inbox.take_next(root, 2), []);
    }

    #[test]
    fn takeovers_go_before_the_rest_of_their_tree_and_wait_only_once() {
        let inbox = Inbox::default();
        inbox.push([(1, 1), (1, 2), (1, 3), (2, 4)].map(task).into(), Source::Message);
        inbox.push_takeovers([(1, 5), (1, 3), (2, 4), (3, 6)].map(task).into());
        let order = inbox.take_all();
        assert_eq!(order, [(1, 3), (2, 4), (3, 6), (1, 5), (1, 1), (1, 2)].map(task));
        assert_eq!(inbox.len(), 0);
    }

    #[test]
    fn a_project_has_one_turn_however_many_trees_it_has() {
        let inbox = Inbox::default();
        let tasks = [(1, 1), (1, 2), (2, 3), (3, 4), (4, 5), (4, 6)].map(task);
        inbox.push(tasks.into(), Source::Message);
        let roots = inbox.trees_without_project().into_iter();
        inbox.assign(roots.zip(["a", "a", "a", "b"].map(Project::from)).collect());
        assert_eq!(inbox.take_all(), [(1, 1), (4, 5), (2, 3), (4, 6), (3, 4), (1, 2)].map(task));
    }

    #[test]
    fn a_tree_that_gets_no_slot_keeps_its_tasks_and_holds_up_no_other() {
        let (inbox, full) = (Inbox::default(), task((1, 0)).root);
        inbox.push([(1, 1), (1, 2), (2, 3)].map(task).into(), Source::Message);
        let taken = inbox.take(|| true, |root| (root != full).then_some(()));
        assert_eq!(Vec::from_iter(taken.into_iter().map(|it| it.0)), [task((2, 3))]);
        assert_eq!(inbox.take_all(), [(1, 1), (1, 2)].map(task));
    }

    #[test]
    fn only_overflow_is_spilled() {
        let inbox = Inbox::default();
        for (point, source) in
            [(1, Source::Message), (2, Source::Overflow), (3, Source::Sweep), (4, Source::Overflow)]
        {
            inbox.push(vec![task((1, point))], source);
        }
        inbox.push(vec![task((2, 5))], Source::Overflow);
        let roots = [1, 2].map(|tree| task((tree, 0)).root);
        assert_eq!(inbox.take_overflow(&roots), [(1, 2), (1, 4), (2, 5)].map(task));
        assert!(inbox.len() == 2 && !inbox.has_contender(roots[0]));
        assert_eq!(inbox.take_all(), [(1, 1), (1, 3)].map(task));
    }

    #[test]
    fn trees_take_turns_and_no_task_waits_twice() {
        let inbox = Inbox::default();
        inbox.push([(1, 1), (1, 2), (1, 3), (1, 2)].map(task).into(), Source::Message);
        assert!(!inbox.has_contender(task((1, 0)).root) && inbox.has_contender(task((2, 0)).root));
        inbox.push([(2, 4), (2, 5), (3, 6)].map(task).into(), Source::Message);
        let order = inbox.take_all();
        assert_eq!(order, [(1, 1), (2, 4), (3, 6), (1, 2), (2, 5), (1, 3)].map(task));
        assert!(!inbox.has_contender(task((2, 0)).root));
    }
}
