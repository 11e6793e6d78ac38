//! The walk over a tree, and the budget that it spends.

use std::collections::HashMap;
use std::rc::Rc;

use super::operators::Binary;
use super::parser::{Form, Given, Node, Tree};
use super::regex::Regex;
use super::scopes::{Frame, Scope};
use super::streams::{Items, Lazy};
use super::value::{Entries, Text, Value};
use super::{Result, exceeded, mismatch, refuse};
use crate::error::quoted;
use crate::limits::Budget;

/// What one step of evaluation, or one reference to a value, counts for in the budget.
pub(super) const STEP: usize = 32;

/// Of expressions, calls and streams within each other.
const MAX_NESTING: usize = 400;

/// One evaluation.
///
/// Scopes and streams can refer to each other in chains of any length, and in circles. So the
/// machine owns them all, values hold their numbers, and dropping them needs no recursion.
pub(super) struct Machine<'a> {
    budget: &'a mut Budget,
    nesting: usize,
    pub(super) frames: Vec<Frame>,
    pub(super) lazy: Lazy,
    /// By their flags and source.
    pub(super) regexes: HashMap<(String, Text), Rc<Regex>>,
}

impl<'a> Machine<'a> {
    pub(super) fn new(budget: &'a mut Budget) -> Self {
        let (frames, lazy, regexes) = Default::default();
        Self { budget, nesting: 0, frames, lazy, regexes }
    }

    pub(super) fn spend(&mut self, size: usize) -> Result<()> {
        self.budget.spend(size).map_err(too_costly)
    }

    /// Fails if something that is about to be built would exceed the budget.
    pub(super) fn afford(&self, size: usize) -> Result<()> {
        self.budget.afford(size).map_err(too_costly)
    }

    /// Charges for going over a text.
    pub(super) fn scan(&mut self, text: &str) -> Result<()> {
        self.spend(1 + text.len() / 2)
    }

    /// Charges for hashing or comparing a value.
    pub(super) fn key(&mut self, value: Value) -> Result<Value> {
        self.spend(comparison_cost(&value)).map(|()| value)
    }

    pub(super) fn equal(&mut self, a: &Value, b: &Value) -> Result<bool> {
        self.spend(comparison_cost(a).min(comparison_cost(b)))?;
        Ok(a == b && !matches!(a, Value::Float(float) if float.is_nan()))
    }

    /// Every recursion that the size of the tree or of a value does not bound goes through here.
    pub(super) fn nested<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.nesting == MAX_NESTING {
            return Err(too_nested());
        }
        self.spend(STEP)?;
        self.nesting += 1;
        let result = work(self);
        self.nesting -= 1;
        result
    }

    pub(super) fn evaluate(&mut self, node: &Node, scope: Scope) -> Result<Value> {
        self.nested(|m| match &node.form {
            Form::Constant(value) => Ok(value.clone()),
            Form::Word(word) => Ok(Value::Text(word.clone())),
            Form::Variable(name) => m.variable(scope, name),
            Form::Group(inner) => m.evaluate(inner, scope),
            Form::List(items) => m.list_literal(items, scope),
            Form::Map(rules) => m.map_literal(rules, scope),
            Form::Index(target, keys) => m.index(target, keys, scope),
            Form::Call(name, arguments) => m.call(name, None, arguments, scope),
            Form::Unary(operator, operand) => operator.apply(&m.evaluate(operand, scope)?),
            Form::Binary(operator, left, right) => m.binary(*operator, left, right, scope),
        })
    }

    /// The operators that decide whether and how their right side is evaluated.
    fn binary(
        &mut self,
        operator: Binary,
        left: &Node,
        right: &Tree,
        scope: Scope,
    ) -> Result<Value> {
        let left = self.evaluate(left, scope)?;
        match (operator, &left) {
            (Binary::DotUnlessNull, Value::Null) => Ok(left),
            (Binary::Dot | Binary::DotUnlessNull, _) => match &right.form {
                Form::Word(key) => self.member(left, key),
                Form::Call(name, arguments) => self.call(name, Some(left), arguments, scope),
                _ => Err(mismatch("a dot must be followed by a bare name or a call")),
            },
            (Binary::And | Binary::Or, _) if left.is_true() == (operator == Binary::Or) => Ok(left),
            (Binary::And | Binary::Or, _) => self.evaluate(right, scope),
            (Binary::Within, Value::Scope(inner)) => self.evaluate(right, *inner),
            _ => {
                self.evaluate(right, scope).and_then(|right| self.operate(operator, &left, &right))
            }
        }
    }

    /// A key of a map, or of each map in a collection.
    fn member(&mut self, value: Value, key: &Text) -> Result<Value> {
        if let Value::Map(map) = &value {
            let found = map.get(&self.key(Value::Text(key.clone()))?).cloned();
            return found.ok_or_else(|| refuse(format!("the map has no key {}", quoted(key))));
        }
        let Some(mut items) = Items::of(&value) else {
            return Err(mismatch(format!("{} has no key {}", value.type_name(), quoted(key))));
        };
        let key = key.clone();
        self.stream(move |m| items.next(m)?.map(|item| m.member(item, &key)).transpose())
    }

    fn values(&mut self, items: &[Given], scope: Scope) -> Result<Vec<Value>> {
        let mut values = Vec::new();
        for item in items {
            let Given::Plain(item) = item else {
                return Err(mismatch("square brackets can only hold values"));
            };
            values.push(self.evaluate(item, scope)?);
        }
        Ok(values)
    }

    fn list_literal(&mut self, items: &[Given], scope: Scope) -> Result<Value> {
        let values = self.values(items, scope)?;
        self.make(values)
    }

    fn map_literal(&mut self, rules: &[Given], scope: Scope) -> Result<Value> {
        let mut entries = Entries::new();
        for rule in rules {
            let Given::Rule(key, value) = rule else {
                return Err(mismatch("each entry of a map must be KEY => VALUE"));
            };
            let key = self.evaluate(key, scope)?;
            entries.insert(self.key(key)?, self.evaluate(value, scope)?);
        }
        self.make(entries)
    }

    fn index(&mut self, target: &Node, keys: &[Given], scope: Scope) -> Result<Value> {
        let target = self.evaluate(target, scope)?;
        let keys = self.values(keys, scope)?;
        self.subscript(&target, &keys)
    }
}

/// Keys within keys are hashed again at each level.
fn comparison_cost(value: &Value) -> usize {
    let (size, depth) = value.measure();
    (size / 8).saturating_mul(1 + depth / 2)
}

fn too_costly(error: crate::Error) -> crate::Error {
    exceeded(format!("the expression takes too many steps or too much memory: {}", error.message))
}

fn too_nested() -> crate::Error {
    exceeded(format!("calls and queries are nested deeper than the limit of {MAX_NESTING}"))
}
