//! Expressions: the values of a template, with their function calls picked out.
//!
//! A map is a call if its only key names a function of the template's version. Any other map is
//! data, and so is one that names a function of a later version.

use std::fmt;
use std::rc::Rc;

use indexmap::IndexMap;

use super::{Function, Input, Kind, Place};
use crate::document::{Content, Node};
use crate::{Error, ErrorKind, Position, Value, Version};

/// A value that may hold function calls. A [`Scope`](crate::Scope) evaluates it.
#[derive(Clone)]
pub struct Expr {
    pub(crate) position: Position,
    pub(crate) form: Form,
}

#[derive(Clone)]
pub(crate) enum Form {
    Scalar(Value),
    List(Vec<Expr>),
    /// With the position of each key.
    Map(IndexMap<String, (Position, Expr)>),
    Call(&'static Function, Box<Expr>),
    If(Box<Choice>),
    /// A fault in a part that a condition may leave out, which counts only once it is reached.
    Fault(Box<Error>),
}

/// An `if`.
#[derive(Clone)]
pub(crate) struct Choice {
    pub(crate) condition: Expr,
    then: Expr,
    otherwise: Option<Expr>,
}

impl Choice {
    /// `None` stands for a missing third argument, which drops the item that holds the `if`.
    pub(crate) fn branch(&self, condition: bool) -> Option<&Expr> {
        if condition { Some(&self.then) } else { self.otherwise.as_ref() }
    }
}

impl Expr {
    /// Where the expression starts.
    pub fn position(&self) -> Position {
        self.position
    }

    /// Whether it is written as a map, and is no call.
    pub fn is_map(&self) -> bool {
        matches!(self.form, Form::Map(_))
    }

    pub(crate) fn asks_for_zones(&self) -> bool {
        match &self.form {
            Form::Scalar(_) | Form::Fault(_) => false,
            Form::List(items) => items.iter().any(Self::asks_for_zones),
            Form::Map(entries) => entries.values().any(|(_, item)| item.asks_for_zones()),
            Form::Call(function, arguments) => {
                matches!(function.kind, Kind::Read(Input::Zones)) || arguments.asks_for_zones()
            }
            Form::If(choice) => {
                choice.otherwise.iter().chain([&choice.then]).any(Self::asks_for_zones)
            }
        }
    }

    /// Where the deepest key or index along `path` is, as far as the path is written out.
    pub fn position_of(&self, path: &[&str]) -> Position {
        let (mut position, mut expr) = (self.position, self);
        for step in path {
            let next = match &expr.form {
                Form::Map(map) => map.get(*step).map(|(key, item)| (*key, item)),
                Form::List(items) => step
                    .parse()
                    .ok()
                    .and_then(|index: usize| items.get(index))
                    .map(|item| (item.position, item)),
                _ => None,
            };
            let Some(next) = next else { break };
            (position, expr) = next;
        }
        position
    }
}

/// Shows no values: a template that a group generates holds its members' secrets as literals.
impl fmt::Debug for Expr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Expr at {}", self.position)
    }
}

/// Decides which maps are calls: conditions have functions of their own.
#[derive(Clone, Copy)]
pub(crate) struct Grammar {
    version: Version,
    place: Place,
    /// Whether a condition may turn off the resource that is being read.
    optional: bool,
}

impl Grammar {
    pub(crate) fn values(version: Version) -> Self {
        Self { version, place: Place::Value, optional: false }
    }

    pub(crate) fn conditions(version: Version) -> Self {
        Self { place: Place::Condition, ..Self::values(version) }
    }

    /// Heat reads the calls of every resource, but validates only those of the resources that it
    /// has.
    pub(crate) fn in_optional(self, optional: bool) -> Self {
        Self { optional, ..self }
    }

    /// For what Heat does not even read unless a condition selects it.
    pub(crate) fn compile_if_reached(self, node: &Node) -> Result<Expr, Error> {
        let form = self.compile(node).map(|expr| expr.form).or_else(defer)?;
        Ok(Expr { position: node.position, form })
    }

    pub(crate) fn compile(self, node: &Node) -> Result<Expr, Error> {
        let form = self.form(node).map_err(|error| error.at(node.position))?;
        Ok(Expr { position: node.position, form })
    }

    fn form(self, node: &Node) -> Result<Form, Error> {
        let map = match &node.content {
            Content::Scalar(value, _) => return Ok(Form::Scalar(value.clone())),
            Content::List(items) => {
                return items
                    .iter()
                    .map(|item| self.compile(item))
                    .collect::<Result<_, _>>()
                    .map(Form::List);
            }
            Content::Map(map) => map,
        };
        if let (1, Some((name, entry))) = (map.len(), map.first())
            && let Some(function) = super::find(name, self.version, self.place)?
        {
            return self.call(function, &entry.value);
        }
        let mut entries = IndexMap::with_capacity(map.len());
        for (key, entry) in map {
            entries.insert(key.clone(), (entry.position, self.compile(&entry.value)?));
        }
        Ok(Form::Map(entries))
    }

    fn call(self, function: &'static Function, arguments: &Node) -> Result<Form, Error> {
        if let (Kind::If, Content::List(items)) = (function.kind, &arguments.content) {
            return self.choice(function, items);
        }
        let arguments = self.compile(arguments)?;
        function.check(&arguments, self.version)?;
        match function.validate(&arguments, self.version) {
            Err(error) if self.optional => defer(error),
            validated => validated.map(|()| Form::Call(function, Box::new(arguments))),
        }
    }

    fn choice(self, function: &Function, items: &[Rc<Node>]) -> Result<Form, Error> {
        let (condition, then, otherwise) = match items {
            [condition, then, otherwise] => (condition, then, Some(otherwise)),
            [condition, then] if self.version >= Version::Wallaby => (condition, then, None),
            _ => return Err(function.malformed()),
        };
        let branch = |node: &Rc<Node>| self.compile_if_reached(node);
        Ok(Form::If(Box::new(Choice {
            condition: Self::conditions(self.version).compile(condition)?,
            then: branch(then)?,
            otherwise: otherwise.map(branch).transpose()?,
        })))
    }
}

/// What Settle lacks is refused at once, not on the day that a parameter changes.
fn defer(error: Error) -> Result<Form, Error> {
    if error.kind == ErrorKind::NotSupported {
        Err(error)
    } else {
        Ok(Form::Fault(Box::new(error)))
    }
}
