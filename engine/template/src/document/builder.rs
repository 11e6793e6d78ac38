//! Assembles a tree from a reader's events, without recursion and within the limits.
//!
//! An alias costs nothing to build, but is charged the full size and height of what it names,
//! because later passes copy it.

use std::collections::HashMap;
use std::ops::Range;
use std::rc::Rc;

use super::{Content, Entries, Entry, Node};
use crate::error::quoted;
use crate::limits::{self, Budget, MAX_DEPTH};
use crate::{Error, Position, Value, python};

pub(super) struct Builder {
    open: Vec<Open>,
    anchors: HashMap<String, Anchored>,
    budget: Budget,
    root: Option<Rc<Node>>,
}

/// A list or map whose end has not been read.
struct Open {
    position: Position,
    anchor: Option<String>,
    spent_before: usize,
    /// The height of its tallest child.
    height: usize,
    children: Children,
}

enum Children {
    List(Vec<Rc<Node>>),
    Map { own: Entries, merged: Entries, key: Option<Key> },
}

enum Key {
    Named(String, Position),
    Merge,
}

#[derive(Clone)]
struct Anchored {
    node: Rc<Node>,
    size: usize,
    height: usize,
}

impl Builder {
    pub(super) fn new(text: &str) -> Self {
        let budget = Budget::for_text(text);
        Self { open: Vec::new(), anchors: HashMap::new(), budget, root: None }
    }

    pub(super) fn scalar(
        &mut self,
        value: Value,
        position: Position,
        span: Range<usize>,
        anchor: Option<String>,
    ) -> Result<(), Error> {
        let size = limits::size(&value);
        self.budget.spend(size)?;
        let node = Rc::new(Node { position, content: Content::Scalar(value, span) });
        self.add(Anchored { node, size, height: 0 }, anchor)
    }

    /// Takes a `<<` as the merge key, if a key comes next.
    pub(super) fn merge_key(&mut self) -> bool {
        match self.open.last_mut().map(|open| &mut open.children) {
            Some(Children::Map { key: key @ None, .. }) => {
                *key = Some(Key::Merge);
                true
            }
            _ => false,
        }
    }

    pub(super) fn alias(
        &mut self,
        name: &str,
        position: Position,
        span: Range<usize>,
    ) -> Result<(), Error> {
        let Some(target) = self.anchors.get(name).cloned() else {
            // The name is left out: an unquoted password that starts with `*` ends up here.
            return Err(Error::invalid("this alias names no anchor that is complete before it"));
        };
        if let Content::Scalar(value, _) = &target.node.content {
            return self.scalar(value.clone(), position, span, None);
        }
        if self.open.len() + target.height > MAX_DEPTH {
            return Err(limits::too_deep());
        }
        self.budget.spend(target.size)?;
        self.add(target, None)
    }

    pub(super) fn start_list(
        &mut self,
        position: Position,
        anchor: Option<String>,
    ) -> Result<(), Error> {
        self.start(Children::List(Vec::new()), position, anchor)
    }

    pub(super) fn start_map(
        &mut self,
        position: Position,
        anchor: Option<String>,
    ) -> Result<(), Error> {
        let children = Children::Map { own: Entries::new(), merged: Entries::new(), key: None };
        self.start(children, position, anchor)
    }

    fn start(
        &mut self,
        children: Children,
        position: Position,
        anchor: Option<String>,
    ) -> Result<(), Error> {
        if self.open.len() == MAX_DEPTH {
            return Err(limits::too_deep());
        }
        let spent_before = self.budget.spent();
        self.open.push(Open { position, anchor, spent_before, height: 0, children });
        self.budget.spend(limits::VALUE_SIZE)
    }

    pub(super) fn end(&mut self) -> Result<(), Error> {
        let open = self.open.pop().ok_or_else(|| Error::invalid("nothing is open here"))?;
        let content = match open.children {
            Children::List(items) => Content::List(items),
            Children::Map { mut own, merged, .. } if merged.is_empty() => {
                // Most maps have one or two keys, and room for more would double a tree's memory.
                own.shrink_to_fit();
                Content::Map(own)
            }
            Children::Map { own, mut merged, .. } => {
                merged.extend(own);
                Content::Map(merged)
            }
        };
        let node = Rc::new(Node { position: open.position, content });
        let size = self.budget.spent() - open.spent_before;
        self.add(Anchored { node, size, height: open.height + 1 }, open.anchor)
    }

    /// The tree, and its size.
    pub(super) fn finish(self) -> (Rc<Node>, usize) {
        let empty =
            || Node { position: Position::START, content: Content::Scalar(Value::Null, 0..0) };
        (self.root.unwrap_or_else(|| Rc::new(empty())), self.budget.spent())
    }

    fn add(&mut self, done: Anchored, anchor: Option<String>) -> Result<(), Error> {
        if let Some(name) = anchor
            && self.anchors.insert(name.clone(), done.clone()).is_some()
        {
            let message = format!("the anchor {} is defined twice", quoted(&name));
            return Err(Error::invalid(message).at(done.node.position));
        }
        let Anchored { node, height, .. } = done;
        let Some(parent) = self.open.last_mut() else {
            self.root = Some(node);
            return Ok(());
        };
        parent.height = parent.height.max(height);
        match &mut parent.children {
            Children::List(items) => items.push(node),
            Children::Map { own, merged, key } => match key.take() {
                None => *key = Some(Key::Named(key_of(&node)?, node.position)),
                Some(Key::Named(name, position)) => {
                    let overrides = own.get(&name).map(|earlier| earlier.position.line);
                    own.insert(name, Entry { position, value: node, overrides });
                }
                Some(Key::Merge) => merge(merged, &node)?,
            },
        }
        Ok(())
    }
}

fn key_of(node: &Node) -> Result<String, Error> {
    match &node.content {
        Content::Scalar(value, _) => python::to_key(value),
        _ => None,
    }
    .ok_or_else(|| node.mismatch("a key", "a scalar"))
}

/// Of several merged maps, the first to have a key wins.
fn merge(merged: &mut Entries, sources: &Rc<Node>) -> Result<(), Error> {
    let sources = match &sources.content {
        Content::List(items) => items.as_slice(),
        _ => std::slice::from_ref(sources),
    };
    for source in sources.iter().rev() {
        merged.extend(source.map("what `<<` merges")?.clone());
    }
    Ok(())
}
