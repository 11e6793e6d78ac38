//! Conditions, in a logic of three values: `None` is a condition that awaits a parameter.

use super::Evaluator;
use crate::error::quoted;
use crate::{Error, Expr, Partial, Value, python};

/// A named condition is worked out once, however often it is used.
pub(super) enum Condition {
    Started,
    Done(Option<bool>),
}

impl Evaluator<'_> {
    pub(super) fn holds(&mut self, condition: &Expr) -> Result<Option<bool>, Error> {
        let value = self.value(condition)?;
        self.truth(&value).map_err(|error| error.at(condition.position))
    }

    /// A condition is a boolean or the name of another. Null stands for no condition.
    pub(super) fn truth(&mut self, condition: &Partial) -> Result<Option<bool>, Error> {
        match condition.known() {
            None => Ok(None),
            Some(Value::Null) => Ok(Some(true)),
            Some(Value::Bool(holds)) => Ok(Some(*holds)),
            Some(Value::String(name)) => self.named(name),
            Some(other) => Err(Error::invalid(format!(
                "a condition must be a boolean or a name, not {}",
                python::type_name(other)
            ))),
        }
    }

    /// `and` stops at the first condition that is false, and `or` at the first that is true.
    pub(super) fn and_or(
        &mut self,
        conditions: Partial,
        until: bool,
    ) -> Result<Option<bool>, Error> {
        let conditions = match conditions {
            Partial::Known(Value::Array(items)) => items.into_iter().map(Partial::Known).collect(),
            Partial::List(items) => items,
            other => vec![other],
        };
        let mut outcome = Some(!until);
        for condition in &conditions {
            match self.truth(condition)? {
                Some(holds) if holds == until => return Ok(Some(until)),
                Some(_) => {}
                None => outcome = None,
            }
        }
        Ok(outcome)
    }

    fn named(&mut self, name: &str) -> Result<Option<bool>, Error> {
        let Some((name, definition)) = self.scope.template.conditions.get_key_value(name) else {
            return Err(Error::invalid(format!("there is no condition {}", self.mention(name))));
        };
        let refuse = |why| {
            Err(Error::invalid(format!("condition {} {why}", quoted(name))).at(definition.position))
        };
        match self.conditions.get(name.as_str()) {
            Some(Condition::Done(holds)) => return Ok(*holds),
            Some(Condition::Started) => return refuse("depends on itself"),
            None => self.conditions.insert(name, Condition::Started),
        };
        let holds = match self.value(definition)? {
            Partial::Known(Value::Bool(holds)) => Some(holds),
            Partial::Unknown => None,
            _ => return refuse("does not give a boolean"),
        };
        self.conditions.insert(name, Condition::Done(holds));
        Ok(holds)
    }
}
