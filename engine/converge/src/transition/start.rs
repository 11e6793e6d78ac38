//! Giving a stack, new or old, a traversal.

use std::sync::Arc;

use settle_schema::{
    Action, Definition, Digest, Key, Parent, Stack, StackId, State, Status, Timestamp, Traversal,
    TraversalId, TraversalMode,
};

use super::launch::launch;
use super::stop;
use crate::plan::Graph;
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
}

impl Start {
    /// An operation that needs nothing of a template, such as a delete.
    pub fn bare() -> Self {
        let (definition, graph, contents, exported) = Default::default();
        Self { id: TraversalId::generate(), definition, graph, contents, exported }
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
    pub(super) fn below(parent: &'a Stack, id: StackId, name: &'a str, path: Vec<String>) -> Self {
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
}

/// The record of an operation that nothing waits for.
pub(crate) fn traversal(start: &Start, request: &str, deadline: Timestamp) -> Traversal {
    Traversal {
        id: start.id,
        request: request.to_owned(),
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
    tree.add_stack(Stack {
        id: new_stack.id,
        root: tree.root(),
        parent: new_stack.parent,
        project: new_stack.project.to_owned(),
        name: new_stack.name.to_owned(),
        owner: new_stack.owner.map(str::to_owned),
        tags: new_stack.tags.to_vec(),
        state: State { action: Action::Init, status: Status::Complete },
        definition: definition.ok_or_else(|| crate::Error::no_such_stack(new_stack.id))?,
        previous: None,
        former_secrets: Default::default(),
        traversal,
        timeout_secs: new_stack.timeout_secs,
        rollback_on_failure: new_stack.rollback_on_failure,
        outputs: None,
        snapshots: Vec::new(),
        scalings: 0,
        retained: Vec::new(),
        hand_overs: Vec::new(),
        bulk: Default::default(),
        snapshot: None,
        created_at: tree.now(),
        updated_at: None,
        deleted_at: None,
    });
    Ok(())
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
    let now = tree.now();
    let stack = tree.stack_mut(id)?;
    let old = start.definition.clone().map(|new| std::mem::replace(&mut stack.definition, new));
    stack.former_secrets.0.extend(old.iter().flat_map(|old| old.secrets.0.iter().cloned()));
    // Only a completion clears it, so it outlasts every operation that fails. A restore happens once.
    if stack.previous.is_none() && action != Action::Rollback {
        stack.previous = old.map(|old| Definition { restored: Vec::new(), ..old });
    }
    stack.traversal = traversal;
    if !action.is_visit() && action != Action::Snapshot {
        stack.outputs = None;
    }
    stack.updated_at = Some(now);
    launch(tree, id, action, start)
}
