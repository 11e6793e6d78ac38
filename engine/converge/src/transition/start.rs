//! Giving a stack, new or old, a traversal.

use std::sync::Arc;

use settle_schema::{
    Action, Definition, Digest, Key, Parent, Position, Stack, StackId, State, Status, Timestamp,
    Traversal, TraversalId, TraversalMode,
};

use super::launch::launch;
use super::{history, stop};
use crate::plan::Graph;
use crate::plan::moves::Move;
use crate::tree::{Result, Tree};

/// An operation that has been compiled, outside the lock, and is ready to start.
#[derive(Debug)]
pub struct Start {
    pub(crate) id: TraversalId,
    /// `None` if the stack keeps the one that it has.
    pub(crate) definition: Option<Definition>,
    pub(crate) graph: Graph,
    /// What the definition refers to and the tree may lack.
    pub(crate) contents: Vec<(Digest, Arc<str>)>,
    /// In an adoption, the content that holds the export of the stack's resources.
    pub(crate) exported: Option<Digest>,
    /// Set if it goes back to an earlier definition of a root.
    pub(crate) undo: Option<Undo>,
    /// The revision that it goes back to.
    pub(crate) reverts_to: Option<u64>,
}

/// The moves that put a tree's resources back where an earlier definition has them.
#[derive(Debug)]
pub(crate) struct Undo {
    pub(crate) moves: Vec<Move>,
    /// The tree's latest move when they were worked out.
    pub(crate) last_move: Option<Position>,
}

impl Start {
    /// An operation that needs nothing of a template, such as a delete.
    pub fn bare() -> Self {
        let (definition, graph, contents, exported, undo, reverts_to) = Default::default();
        Self {
            id: TraversalId::generate(),
            definition,
            graph,
            contents,
            exported,
            undo,
            reverts_to,
        }
    }
}

/// What a new stack has besides its first operation.
pub(crate) struct NewStack<'a> {
    pub(crate) id: StackId,
    pub(crate) parent: Option<Parent>,
    pub(crate) project: &'a str,
    pub(crate) name: &'a str,
    pub(crate) owner: Option<&'a str>,
    pub(crate) tags: &'a [String],
    pub(crate) timeout_secs: u64,
    pub(crate) rollback_on_failure: bool,
}

impl<'a> NewStack<'a> {
    /// A stack below `parent`, at this path from the root.
    pub(crate) fn below(parent: &'a Stack, id: StackId, name: &'a str, path: Vec<String>) -> Self {
        let Stack { ref project, timeout_secs, .. } = *parent;
        let (owner, parent) = (parent.owner.as_deref(), Some(Parent { stack: parent.id, path }));
        Self {
            id,
            parent,
            project,
            name,
            owner,
            tags: &[],
            timeout_secs,
            rollback_on_failure: false,
        }
    }

    /// Its record, before it is launched.
    pub(crate) fn into_record(
        self,
        root: StackId,
        definition: Definition,
        traversal: Traversal,
        created_at: Timestamp,
    ) -> Stack {
        Stack {
            id: self.id,
            root,
            parent: self.parent,
            project: self.project.to_owned(),
            name: self.name.to_owned(),
            owner: self.owner.map(str::to_owned),
            tags: self.tags.to_vec(),
            state: State { action: Action::Init, status: Status::Complete },
            is_adopted: traversal.exported.is_some(),
            has_had_plugins: false,
            definition,
            previous: None,
            former_secrets: Default::default(),
            traversal,
            timeout_secs: self.timeout_secs,
            rollback_on_failure: self.rollback_on_failure,
            outputs: None,
            snapshots: Vec::new(),
            scalings: 0,
            retained: Vec::new(),
            hand_overs: Vec::new(),
            bulk: Default::default(),
            snapshot: None,
            from_heat: None,
            arrivals: Default::default(),
            history: Default::default(),
            protection: Default::default(),
            created_at,
            updated_at: None,
            deleted_at: None,
        }
    }
}

/// The record of an operation that nothing waits for.
pub(crate) fn traversal(start: &Start, request: &str, deadline: Timestamp) -> Traversal {
    Traversal {
        id: start.id,
        request: request.to_owned(),
        user: None,
        deadline,
        mode: TraversalMode::Normal,
        exported: start.exported,
        failure: None,
        waiter: None,
        rollback_pending: false,
        consent: None,
        replace: Vec::new(),
        defers_clean_up: false,
    }
}

/// Adds a stack, and starts its creation or its adoption.
pub(crate) fn create_stack(
    tree: &mut Tree,
    new_stack: NewStack<'_>,
    start: &Start,
    traversal: Traversal,
) -> Result<()> {
    let id = new_stack.id;
    insert_stack(tree, new_stack, start, traversal)?;
    launch(tree, id, if start.exported.is_some() { Action::Adopt } else { Action::Create }, start)
}

/// Adds a stack, which must be launched in the same transaction.
pub(super) fn insert_stack(
    tree: &mut Tree,
    new_stack: NewStack<'_>,
    start: &Start,
    traversal: Traversal,
) -> Result<()> {
    let definition = start.definition.clone();
    let definition = definition.ok_or_else(|| crate::Error::no_such_stack(new_stack.id))?;
    let traversal = with_user(tree, traversal);
    tree.add_stack(new_stack.into_record(tree.root(), definition, traversal, tree.now()));
    Ok(())
}

/// An operation that a request begins is that user's. Any other has inherited one.
fn with_user(tree: &Tree, traversal: Traversal) -> Traversal {
    match tree.requester() {
        Some(requester) => Traversal { user: requester.user.clone(), ..traversal },
        None => traversal,
    }
}

/// Starts an operation on a stack, in place of any that runs.
pub(crate) fn restart(
    tree: &mut Tree,
    id: StackId,
    action: Action,
    start: &Start,
    traversal: Traversal,
) -> Result<()> {
    tree.need([Key::Stack(id), Key::ResourcesOfStack(id), Key::PointsOfStack(id)])?;
    stop::supersede(tree, id, action)?;
    let (now, traversal) = (tree.now(), with_user(tree, traversal));
    if id == tree.root() {
        history::turn(tree, action, start, &traversal)?;
    }
    let (position, stack) = (tree.position(), tree.stack_mut(id)?);
    let old = start.definition.clone().map(|new| std::mem::replace(&mut stack.definition, new));
    stack.former_secrets.0.extend(old.iter().flat_map(|old| old.secrets.0.iter().cloned()));
    // Only a completion clears it, so it outlasts every operation that fails. A restore happens once.
    if stack.previous.is_none() && action != Action::Rollback {
        stack.previous = old.map(|old| Definition { restored: Vec::new(), ..old });
        if stack.parent.is_none() && stack.previous.is_some() {
            stack.history.previous_until = position;
        }
    }
    stack.traversal = traversal;
    if !action.is_visit() && action != Action::Snapshot {
        stack.outputs = None;
    }
    stack.updated_at = Some(now);
    launch(tree, id, action, start)
}
