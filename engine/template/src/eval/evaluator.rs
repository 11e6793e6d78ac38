//! The walk over an expression. A function runs once all of its arguments are known.

use std::collections::HashMap;

use indexmap::{IndexMap, IndexSet};

use super::conditions::Condition;
use super::{Answers, Lookup, Scope};
use crate::functions::Form;
use crate::functions::{Call, Function, Kind, Skips};
use crate::limits::{self, Budget, MAX_DEPTH};
use crate::{Error, Expr, Partial, Position, Value, python};

/// An expression is at most [`MAX_DEPTH`] deep, but conditions can name each other in a long chain.
const MAX_STEPS: usize = 2 * MAX_DEPTH;

pub(super) struct Evaluator<'a> {
    pub(super) scope: Scope<'a>,
    pub(super) answers: &'a Answers,
    pub(super) needs: IndexSet<Lookup>,
    pub(super) conditions: HashMap<&'a str, Condition>,
    pub(super) budget: Budget,
    depth: usize,
}

impl<'a> Evaluator<'a> {
    pub(super) fn new(scope: Scope<'a>, answers: &'a Answers) -> Self {
        let ((needs, conditions), budget) = (Default::default(), Budget::for_expression());
        Self { scope, answers, needs, conditions, budget, depth: 0 }
    }

    pub(super) fn value(&mut self, expr: &Expr) -> Result<Partial, Error> {
        Ok(self.item(expr)?.unwrap_or(Partial::Known(Value::Null)))
    }

    /// A value that is needed before any resource exists. `None` if it awaits a parameter.
    pub(super) fn ahead_of_time(
        &mut self,
        expr: &Expr,
        what: &str,
    ) -> Result<Option<Value>, Error> {
        self.needs.clear();
        let value = self.value(expr)?;
        if self.needs.is_empty() {
            Ok(value.into_known())
        } else {
            Err(Error::invalid(format!("{what} cannot depend on a resource")).at(expr.position))
        }
    }

    /// `None` if an `if` leaves the item out of its list or map.
    fn item(&mut self, expr: &Expr) -> Result<Option<Partial>, Error> {
        if self.depth == MAX_STEPS {
            return Err(
                limits::exceeded("conditions refer to each other too deeply").at(expr.position)
            );
        }
        self.depth += 1;
        let item = self.form(&expr.form);
        self.depth -= 1;
        item.map_err(|error| error.at(expr.position))
    }

    fn form(&mut self, form: &Form) -> Result<Option<Partial>, Error> {
        match form {
            Form::Scalar(value) => Ok(Some(value.clone().into())),
            Form::List(items) => self.list(items, false).map(Some),
            Form::Map(entries) => self.map(entries.iter()).map(Some),
            Form::Call(function, arguments) => self.call(function, arguments).map(Some),
            Form::If(choice) => match self.holds(&choice.condition)? {
                Some(holds) => choice.branch(holds).map_or(Ok(None), |branch| self.item(branch)),
                None => Ok(Some(Partial::Unknown)),
            },
            Form::Fault(error) => Err(Error::clone(error)),
        }
    }

    /// Where an item's place gives it its meaning, one that is left out becomes null.
    fn list(&mut self, items: &[Expr], positional: bool) -> Result<Partial, Error> {
        let mut list = Vec::with_capacity(items.len());
        for item in items {
            list.extend(self.item(item)?.or(positional.then_some(Partial::Known(Value::Null))));
        }
        Ok(Partial::list(list))
    }

    fn map<'e>(
        &mut self,
        entries: impl Iterator<Item = (&'e String, &'e (Position, Expr))>,
    ) -> Result<Partial, Error> {
        let mut map = IndexMap::with_capacity(entries.size_hint().0);
        for (key, (_, item)) in entries {
            map.extend(self.item(item)?.map(|item| (key.clone(), item)));
        }
        Ok(Partial::map(map))
    }

    fn call(&mut self, function: &'static Function, arguments: &Expr) -> Result<Partial, Error> {
        let arguments = match (&arguments.form, function.skips) {
            (Form::Map(entries), Skips::AllBut(keys)) => {
                self.map(entries.iter().filter(|(key, _)| keys.contains(&key.as_str())))?
            }
            (Form::List(items), Skips::FirstForEmpty) => match self.value(&items[1])? {
                Partial::Known(empty) if python::is_falsy(&empty) => return Ok(empty.into()),
                second => Partial::list(vec![self.value(&items[0])?, second]),
            },
            (Form::List(items), _) if function.is_positional() => self.list(items, true)?,
            _ => self.value(arguments)?,
        };
        let result = match (function.kind, arguments) {
            (Kind::Not, Partial::Known(only)) if function.is_positional() => {
                self.truth(&only[0].clone().into())?.map(|holds| Value::Bool(!holds))
            }
            (Kind::Not, condition) => self.truth(&condition)?.map(|holds| Value::Bool(!holds)),
            (Kind::AndOr { until }, conditions) => self.and_or(conditions, until)?.map(Value::Bool),
            (_, Partial::Known(arguments)) => self.apply(function, arguments)?,
            _ => None,
        };
        Ok(result.map_or(Partial::Unknown, Partial::Known))
    }

    fn apply(
        &mut self,
        function: &'static Function,
        arguments: Value,
    ) -> Result<Option<Value>, Error> {
        let version = self.scope.template.version;
        let result = match function.kind {
            Kind::Pure(compute) => {
                Some(compute(&mut Call { function, version, budget: &mut self.budget }, arguments)?)
            }
            Kind::Read(input) => self.read(input, function, &arguments)?,
            Kind::If | Kind::Not | Kind::AndOr { .. } => {
                return Err(function.malformed());
            }
        };
        self.budget.spend(result.as_ref().map_or(0, limits::size))?;
        Ok(result)
    }
}
