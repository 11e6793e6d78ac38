//! Matching a call to a function.

use super::library::{self, Overload, Style};
use super::machine::{Machine, STEP};
use super::parser::{Form, Given, Tree};
use super::scopes::{Lambda, Scope};
use super::signature::{Argument, Role};
use super::value::{Text, Value};
use super::{Result, mismatch, unsupported};
use crate::Error;
use crate::error::quoted;

/// A call, while overloads are tried on it.
struct Site<'a> {
    receiver: Option<Value>,
    given: &'a [Given],
    /// An argument is evaluated once at most, since that may use up a stream.
    values: Vec<Option<Value>>,
    scope: Scope,
}

impl Machine<'_> {
    pub(super) fn call(
        &mut self,
        name: &str,
        receiver: Option<Value>,
        given: &[Given],
        scope: Scope,
    ) -> Result<Value> {
        self.spend(STEP * (1 + given.len()))?;
        self.nested(|m| m.dispatch(name, receiver, given, scope))
    }

    fn dispatch(
        &mut self,
        name: &str,
        receiver: Option<Value>,
        given: &[Given],
        scope: Scope,
    ) -> Result<Value> {
        if receiver.is_none()
            && let Some(function) = self.defined(scope, name)?
        {
            return self.call_defined(&function, given, scope);
        }
        let receiver = receiver.map(|receiver| admit(self, receiver)).transpose()?;
        let mut site = Site { receiver, given, values: vec![None; given.len()], scope };
        for overload in library::overloads(name) {
            if let Some(targets) = site.targets(overload)
                && let arguments = site.arguments(self, overload, &targets)?
                && let Some(result) = (overload.run)(self, &arguments)
            {
                return result;
            }
        }
        Err(site.unmatched(name))
    }

    fn call_defined(&mut self, function: &Lambda, given: &[Given], scope: Scope) -> Result<Value> {
        let (mut numbered, mut named) = (Vec::new(), Vec::new());
        for given in given {
            match given {
                Given::Plain(value) => numbered.push(self.evaluate(value, scope)?),
                Given::Rule(name, value) if let Some(name) = keyword(name) => {
                    named.push((name.clone(), self.evaluate(value, scope)?));
                }
                _ => return Err(mismatch("an argument must be a value, or NAME => VALUE")),
            }
        }
        function.call_with(self, numbered, named)
    }
}

fn keyword(tree: &Tree) -> Option<&Text> {
    if let Form::Word(word) = &tree.form { Some(word) } else { None }
}

impl Site<'_> {
    /// The index of the parameter that gets each given argument. `None` if they do not fit.
    fn targets(&self, overload: &Overload) -> Option<Vec<usize>> {
        if overload.style == if self.receiver.is_some() { Style::Function } else { Style::Method } {
            return None;
        }
        let shapes = overload.shapes;
        let with_role = |role| shapes.iter().position(|shape| shape.role == role);
        let singles = overload.names.len();
        let first = usize::from(self.receiver.is_some());
        let mut filled: Vec<_> = (0..shapes.len()).map(|at| at < first).collect();
        let mut targets = Vec::with_capacity(self.given.len());
        for (position, given) in (first..).zip(self.given) {
            let target = match given {
                Given::Rule(..) if let Some(rules) = with_role(Role::Rules) => rules,
                Given::Rule(name, _) => {
                    let name = keyword(name)?;
                    match overload.names.iter().position(|known| **known == **name) {
                        Some(at) if filled[at] => return None,
                        Some(at) => at,
                        None => with_role(Role::Keywords)?,
                    }
                }
                _ if position < singles => position,
                Given::Plain(_) => with_role(Role::Rest)?,
                Given::Skipped => return None,
            };
            filled[target] |= !matches!(given, Given::Skipped);
            targets.push(target);
        }
        let mut parameters = shapes.iter().zip(filled);
        parameters.all(|(shape, filled)| filled || shape.role != Role::Required).then_some(targets)
    }

    fn arguments(
        &mut self,
        m: &mut Machine<'_>,
        overload: &Overload,
        targets: &[usize],
    ) -> Result<Vec<Argument>> {
        let mut arguments = self.start(overload);
        let scope = self.scope;
        for ((given, value), &target) in self.given.iter().zip(&mut self.values).zip(targets) {
            let (Given::Plain(body) | Given::Rule(_, body)) = given else { continue };
            let argument = match value {
                _ if overload.shapes[target].lazy => {
                    Argument::Lambda(Lambda { body: body.clone(), scope })
                }
                Some(value) => Argument::Value(value.clone()),
                None => {
                    let evaluated = m.evaluate(body, scope)?;
                    Argument::Value(value.insert(admit(m, evaluated)?).clone())
                }
            };
            pass(argument, given, &mut arguments[target]);
        }
        Ok(arguments)
    }

    /// The arguments before any but the receiver is passed.
    fn start(&self, overload: &Overload) -> Vec<Argument> {
        let empty = overload.shapes.iter().map(|shape| match shape.role {
            Role::Required | Role::Optional => Argument::Absent,
            Role::Rest => Argument::Rest(Vec::new()),
            Role::Keywords => Argument::Keywords(Vec::new()),
            Role::Rules => Argument::Rules(Vec::new()),
            Role::Caller => Argument::Caller(self.scope),
        });
        let mut arguments: Vec<_> = empty.collect();
        if let Some(receiver) = &self.receiver {
            pass(Argument::Value(receiver.clone()), &Given::Skipped, &mut arguments[0]);
        }
        arguments
    }

    fn unmatched(&self, name: &str) -> Error {
        let overloads = library::overloads(name);
        let only = |style| overloads.iter().all(|overload| overload.style == style);
        if library::LACKING.contains(&name) {
            unsupported(format!("the function {name}"))
        } else if overloads.is_empty() {
            mismatch(format!("there is no function {}", quoted(name)))
        } else if self.receiver.is_none() && only(Style::Method) {
            mismatch(format!("{name} is a method: write VALUE.{name}(...)"))
        } else if self.receiver.is_some() && only(Style::Function) {
            mismatch(format!("{name} is not a method: write {name}(VALUE, ...)"))
        } else if overloads.iter().any(|overload| self.targets(overload).is_some()) {
            let values = self.receiver.iter().chain(self.values.iter().flatten());
            mismatch(format!("{name} cannot take {}", type_names(values)))
        } else {
            mismatch(format!("{name} has other parameters than these, by number or by name"))
        }
    }
}

/// Charges for one pass over a text, so that a function which makes no more need not.
fn admit(m: &mut Machine<'_>, value: Value) -> Result<Value> {
    if let Value::Text(text) = &value {
        m.scan(text)?;
    }
    Ok(value)
}

fn pass(argument: Argument, given: &Given, into: &mut Argument) {
    match (into, argument, given) {
        (Argument::Rest(rest), argument, _) => rest.push(argument),
        (Argument::Keywords(named), Argument::Value(value), Given::Rule(name, _)) => {
            named.extend(keyword(name).map(|name| (name.clone(), value)));
        }
        (Argument::Rules(rules), Argument::Lambda(value), Given::Rule(key, _)) => {
            rules.push((Lambda { body: key.clone(), scope: value.scope }, value));
        }
        (into, argument, _) => *into = argument,
    }
}

/// The types of the first few values, for a message.
pub(super) fn type_names<'v>(values: impl Iterator<Item = &'v Value>) -> String {
    let names: Vec<_> = values.take(8).map(Value::type_name).collect();
    match names.as_slice() {
        [] => "nothing".to_owned(),
        [only] => (*only).to_owned(),
        [first @ .., last] => format!("{} and {last}", first.join(", ")),
    }
}
