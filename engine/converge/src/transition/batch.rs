//! A group's members, changed one batch after another in a single traversal.
//!
//! A point between two batches does for the first what a final point would. A member is marked until
//! its batch begins, so that whatever follows a failure knows which definition it still has.

use settle_resources::Sequence;
use settle_schema::{BetweenBatches, Key, PointId, Task};

use super::{launch, point, wait};
use crate::tree::{Result, Tree};

/// Adds the tasks between the batches, and the edges that order all of them. `place` gives the index
/// of a member's task.
pub(super) fn order(
    sequence: &Sequence,
    place: impl Fn(&str) -> Option<usize>,
    tasks: &mut Vec<Task>,
    edges: &mut Vec<(usize, usize)>,
) {
    let ((mut done, total), mut earlier) = (sequence.progress, None);
    for (ended, next) in sequence.batches.iter().zip(sequence.batches.iter().skip(1)) {
        let between = tasks.len();
        edges.extend(ended.iter().filter_map(|name| Some((place(name)?, between))));
        // A batch may have no point, if all its members are as they should be.
        edges.extend(earlier.replace(between).map(|earlier| (earlier, between)));
        edges.extend(next.iter().filter_map(|name| Some((between, place(name)?))));
        done = total.min(done + ended.len());
        tasks.push(Task::NextBatch(Box::new(BetweenBatches {
            ended: ended.clone(),
            next: next.clone(),
            pause: Some(sequence.pause).filter(|pause| !pause.is_zero()),
            progress: (done, total),
        })));
    }
}

/// Plans the deletion of what the last batch has replaced. When nothing is left, it pauses, and then
/// lets the next batch begin.
pub(super) fn advance(tree: &mut Tree, id: PointId, between: &BetweenBatches) -> Result<()> {
    let own = tree.point(id)?;
    let stack = tree.stack(own.stack)?;
    let names = between.ended.iter().chain(&between.next);
    tree.need(names.map(|name| Key::ResourcesNamed(stack.id, name.clone())))?;
    let mut stale = Vec::new();
    for name in between.ended.iter().filter(|_| !stack.traversal.defers_clean_up) {
        stale.extend(tree.resources_named(stack.id, name)?);
    }
    stale.retain(|resource| resource.is_stale() || resource.deferred_requires.is_some());
    if !stale.is_empty() {
        let mut own = (*own).clone();
        let mut points = launch::clean_up(tree, &stack, &stale, &mut own)?;
        launch::wait_for_begun(tree, &stack, &mut points, &mut own)?;
        points.into_iter().chain([own]).for_each(|point| tree.add_point(point));
        return Ok(());
    }
    if let Some(pause) = between.pause {
        let paused = BetweenBatches { pause: None, ..between.clone() };
        tree.point_mut(id)?.task = Task::NextBatch(paused.into());
        return wait::sleep(tree, id, pause);
    }
    for name in &between.next {
        for member in tree.resources_named(stack.id, name)?.iter().filter(|it| it.awaits_batch) {
            tree.resource_mut(member.id)?.awaits_batch = false;
        }
    }
    point::end(tree, id)
}
