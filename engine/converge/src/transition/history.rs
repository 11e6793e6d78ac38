//! A root's revisions.
//!
//! A stack that is only ever created stores nothing for them, and neither does the latest revision
//! for its result and its definition: the root's own record has those until another operation begins.

use settle_schema::{
    Action, Digest, Position, Requester, Revision, Stack, State, Status, Traversal, TraversalMode,
};

use super::Start;
use crate::Error;
use crate::text::abridge;
use crate::tree::{Result, Tree};

/// How many revisions a stack keeps.
pub(crate) const KEPT: usize = 50;

/// How much of a reason a revision keeps, in bytes.
const MAX_REASON: usize = 1024;

/// A root's revisions, oldest first. There is at least one.
pub(crate) fn revisions(root: &Stack) -> Vec<Revision> {
    if !root.history.revisions.is_empty() {
        return root.history.revisions.clone();
    }
    let created_at = root.updated_at.unwrap_or(root.created_at);
    vec![Revision { created_at, ..revision(1, &root.traversal, Position::default()) }]
}

fn revision(number: u64, traversal: &Traversal, after: Position) -> Revision {
    Revision {
        number,
        traversal: traversal.id,
        requester: Requester { request: traversal.request.clone(), user: traversal.user.clone() },
        created_at: traversal.deadline,
        after,
        result: None,
        rollback_cause: None,
        reverts_to: None,
        definition: None,
    }
}

/// Closes the latest revision, and opens another if this operation brings one. Call it before the
/// root is given that operation.
pub(super) fn turn(tree: &mut Tree, action: Action, start: &Start, next: &Traversal) -> Result<()> {
    let root = tree.stack(tree.root())?;
    let mut all = revisions(&root);
    let Some(last) = all.last_mut() else { return Ok(()) };
    if action == Action::Rollback {
        let cause = abridge(&root.reason(), MAX_REASON).into_owned();
        last.rollback_cause = last.rollback_cause.take().or(last.result.is_none().then_some(cause));
    } else {
        last.result.get_or_insert_with(|| abridged(root.state.clone()));
    }
    // A pipeline that deploys every commit would otherwise push all real changes out.
    let is_repeat = start.definition.as_ref() == Some(&root.definition)
        && last.definition.is_none()
        && last.result.as_ref().is_some_and(|it| it.status == Status::Complete)
        && (next.mode, next.replace.len(), start.reverts_to) == (TraversalMode::Normal, 0, None);
    if start.definition.is_some() && !is_repeat {
        if last.definition.is_none() {
            let text = serde_json::to_string(&root.definition)
                .map_err(|error| Error::Internal(error.to_string()))?;
            let key = Digest(std::array::from_fn(|at| last.traversal.0.as_bytes()[at % 16]));
            tree.add_contents(&[(*last.definition.insert(key), text.into())]);
        }
        if action != Action::Rollback {
            let new = revision(last.number + 1, next, tree.position());
            all.push(Revision { created_at: tree.now(), reverts_to: start.reverts_to, ..new });
            all.drain(..all.len().saturating_sub(KEPT));
        }
    }
    tree.stack_mut(root.id)?.history.revisions = all;
    Ok(())
}

fn abridged(mut state: State) -> State {
    if let Status::Failed(failure) = &mut state.status {
        failure.message = abridge(&failure.message, MAX_REASON).into_owned();
    }
    state
}
