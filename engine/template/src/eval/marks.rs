//! Following secrets through an expression.
//!
//! This is a second walk, made only where some input is secret. A list or a map keeps its items'
//! marks apart. What a function computes from a secret is secret, and so is what a condition on a
//! secret chooses: whoever reads the template could tell the secret from the choice.

use std::collections::HashMap;

use super::inputs::{FacadeKey, split_attribute};
use super::{Answers, Evaluator, Lookup, Scope};
use crate::functions::Form;
use crate::functions::{Function, Input, Kind};
use crate::{Error, Expr, Marks, Value};

/// What is secret among the inputs of an evaluation, besides the template's hidden parameters.
#[derive(Clone, Debug, Default)]
pub struct InputMarks {
    /// In the values of parameters, by name.
    pub parameters: Marks,
    /// In what `resource_facade` reads.
    pub facade: Marks,
    /// In the answers. One that is missing holds no secret.
    pub answers: HashMap<Lookup, Marks>,
}

impl Scope<'_> {
    /// The secret parts of what an expression gives with these answers.
    pub fn marks(&self, expr: &Expr, answers: &Answers, inputs: &InputMarks) -> Marks {
        let is_given = inputs.parameters.any() || inputs.facade.any() || !inputs.answers.is_empty();
        if !is_given && self.parameters.hidden().next().is_none() {
            return Marks::None;
        }
        MarkTracer { evaluator: Evaluator::new(*self, answers), inputs }.marks(expr)
    }
}

struct MarkTracer<'a> {
    evaluator: Evaluator<'a>,
    inputs: &'a InputMarks,
}

impl MarkTracer<'_> {
    fn marks(&mut self, expr: &Expr) -> Marks {
        self.item(expr).unwrap_or_default()
    }

    /// `None` if an `if` leaves the item out of its list or map.
    fn item(&mut self, expr: &Expr) -> Option<Marks> {
        // If the evaluation fails, any part may be secret.
        self.form(&expr.form).unwrap_or(Some(Marks::Whole))
    }

    fn form(&mut self, form: &Form) -> Result<Option<Marks>, Error> {
        Ok(Some(match form {
            Form::Scalar(_) | Form::Fault(_) => Marks::None,
            Form::List(items) => Marks::of(items.iter().filter_map(|it| self.item(it)).enumerate()),
            Form::Map(entries) => {
                Marks::of(entries.iter().map(|(key, (_, item))| (key, self.marks(item))))
            }
            Form::Call(function, arguments) => self.call(function, arguments)?,
            Form::If(choice) => {
                let (Some(holds), is_secret) = self.condition(&choice.condition)? else {
                    return Ok(Some(Marks::None));
                };
                let chosen = choice.branch(holds).and_then(|branch| self.item(branch));
                return Ok(chosen.map(|marks| marks.and(&Marks::whole_if(is_secret))));
            }
        }))
    }

    /// Whether it holds, and whether it or a condition that it names reads a secret.
    fn condition(&mut self, condition: &Expr) -> Result<(Option<bool>, bool), Error> {
        self.evaluator.conditions.clear();
        let holds = self.evaluator.holds(condition)?;
        let definitions = &self.evaluator.scope.template.conditions;
        let named = self.evaluator.conditions.keys().filter_map(|name| definitions.get(*name));
        let read = Vec::from_iter(named.chain([condition]));
        Ok((holds, read.into_iter().any(|expr| self.marks(expr).any())))
    }

    fn call(&mut self, function: &Function, arguments: &Expr) -> Result<Marks, Error> {
        let given = self.marks(arguments);
        let keeps_items = matches!(given, Marks::Parts(_)) && function.keeps_items;
        let input = match function.kind {
            Kind::Read(input) if !given.any() => Some(input),
            _ if keeps_items => None,
            _ => return Ok(given.spread()),
        };
        // A call that awaits a value gives none.
        let Some(values) = self.evaluator.value(arguments)?.into_known() else {
            return Ok(Marks::None);
        };
        Ok(match input {
            Some(input) => self.read(input, &values).cloned().unwrap_or_default(),
            None => joined(&given, values.as_array().map_or(&[], Vec::as_slice)),
        })
    }

    fn read(&self, input: Input, arguments: &Value) -> Option<&Marks> {
        let (name, path) = match arguments {
            Value::Array(items) => items.split_first()?,
            name => (name, [].as_slice()),
        };
        let (name, scope, inputs) = (name.as_str()?, self.evaluator.scope, self.inputs);
        let parameter = || match scope.parameters.is_hidden(name) {
            true => &Marks::Whole,
            false => inputs.parameters.part(name).select(path),
        };
        match input {
            Input::File | Input::Mapping | Input::Zones => None,
            Input::Facade => Some(inputs.facade.part(FacadeKey::named(name).into())),
            Input::Parameter => Some(parameter()),
            Input::ResourceOrParameter if self.evaluator.means_parameter(name) => Some(parameter()),
            Input::Resource | Input::ResourceOrParameter => {
                inputs.answers.get(&Lookup::Reference { resource: name.to_owned() })
            }
            Input::Attribute => {
                let (asked, rest) = split_attribute(scope.template.version, path)?;
                let lookup = Lookup::Attribute { resource: name.to_owned(), path: asked.to_vec() };
                Some(inputs.answers.get(&lookup)?.select(rest))
            }
        }
    }
}

/// The marks of several maps that are merged, or of several lists that are put end to end.
fn joined(marks: &Marks, collections: &[Value]) -> Marks {
    let (mut items, mut length) = (HashMap::new(), 0_usize);
    for (at, collection) in collections.iter().enumerate() {
        let own = marks.part(&at.to_string());
        match collection {
            // Its keys are secret too.
            Value::Object(map) if *own == Marks::Whole && !map.is_empty() => return Marks::Whole,
            Value::Object(map) => {
                items.extend(map.keys().map(|key| (key.clone(), own.part(key).clone())));
            }
            Value::Array(list) => {
                let moved =
                    |at: usize| ((length + at).to_string(), own.part(&at.to_string()).clone());
                items.extend((0..list.len()).map(moved));
                length += list.len();
            }
            _ => {}
        }
    }
    Marks::of(items)
}
