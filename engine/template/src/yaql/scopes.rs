//! Variables, the functions that `def` makes, and expressions that are evaluated later.

use super::Result;
use super::machine::{Machine, STEP};
use super::parser::Tree;
use super::value::{Text, Value};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Scope(usize);

pub(super) struct Frame {
    parent: Option<Scope>,
    /// `$1`, `$2` and so on. `$` is `$1`.
    numbered: Vec<Value>,
    named: Vec<(Text, Value)>,
    function: Option<(Text, Tree)>,
}

/// An argument that its function evaluates, as often as it likes.
#[derive(Clone)]
pub(super) struct Lambda {
    pub(super) body: Tree,
    pub(super) scope: Scope,
}

impl Lambda {
    pub(super) fn value(&self, m: &mut Machine<'_>) -> Result<Value> {
        m.evaluate(&self.body, self.scope)
    }

    pub(super) fn call(&self, m: &mut Machine<'_>, arguments: &[&Value]) -> Result<Value> {
        self.call_with(m, arguments.iter().copied().cloned().collect(), Vec::new())
    }

    pub(super) fn call_with(
        &self,
        m: &mut Machine<'_>,
        numbered: Vec<Value>,
        named: Vec<(Text, Value)>,
    ) -> Result<Value> {
        let scope = m.scope(Some(self.scope), numbered, named)?;
        m.evaluate(&self.body, scope)
    }

    pub(super) fn holds(&self, m: &mut Machine<'_>, item: &Value) -> Result<bool> {
        Ok(self.call(m, &[item])?.is_true())
    }
}

/// What an optional selector makes of an item.
pub(super) fn select(
    m: &mut Machine<'_>,
    selector: Option<&Lambda>,
    item: &Value,
) -> Result<Value> {
    selector.map_or_else(|| Ok(item.clone()), |selector| selector.call(m, &[item]))
}

impl Machine<'_> {
    pub(super) fn scope(
        &mut self,
        parent: Option<Scope>,
        numbered: Vec<Value>,
        named: Vec<(Text, Value)>,
    ) -> Result<Scope> {
        self.spend(STEP * (2 + numbered.len() + 2 * named.len()))?;
        self.frames.push(Frame { parent, numbered, named, function: None });
        Ok(Scope(self.frames.len() - 1))
    }

    /// A scope with one more function, which can call itself.
    pub(super) fn define(&mut self, name: Text, function: Lambda) -> Result<Scope> {
        let scope = self.scope(Some(function.scope), Vec::new(), Vec::new())?;
        self.frames[scope.0].function = Some((name, function.body));
        Ok(scope)
    }

    /// Null if there is none.
    pub(super) fn variable(&mut self, scope: Scope, name: &str) -> Result<Value> {
        let index = name.parse::<usize>().ok().filter(|_| !name.starts_with('0')).map(|n| n - 1);
        let found = self.look_up(scope, name, |frame, _| {
            let named = frame.named.iter().rfind(|(known, _)| **known == *name);
            named.map(|(_, value)| value).or_else(|| frame.numbered.get(index?)).cloned()
        });
        Ok(found?.unwrap_or(Value::Null))
    }

    pub(super) fn defined(&mut self, scope: Scope, name: &str) -> Result<Option<Lambda>> {
        self.look_up(scope, name, |frame, scope| match &frame.function {
            Some((known, body)) if **known == *name => Some(Lambda { body: body.clone(), scope }),
            _ => None,
        })
    }

    fn look_up<T>(
        &mut self,
        scope: Scope,
        name: &str,
        find: impl Fn(&Frame, Scope) -> Option<T>,
    ) -> Result<Option<T>> {
        let mut next = Some(scope);
        while let Some(scope) = next {
            self.spend((1 + self.frames[scope.0].named.len()) * (4 + name.len() / 16))?;
            let frame = &self.frames[scope.0];
            if let Some(found) = find(frame, scope) {
                return Ok(Some(found));
            }
            next = frame.parent;
        }
        Ok(None)
    }
}
