//! Evaluation. One walk serves every purpose: it yields a value with holes, and notes the look-ups
//! that would fill them.
//!
//! A caller answers those and evaluates again. The second round is nearly always the last, since a
//! look-up seldom depends on another, and starting over leaves no state to keep in between.

mod conditions;
mod evaluator;
mod inputs;
mod marks;
mod path;
mod references;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use evaluator::Evaluator;
pub use marks::InputMarks;
pub use path::select;
use references::Calls;

use crate::{
    DeletionPolicy, Error, Expr, Parameters, Partial, Position, ResourceDefinition, Template,
    Value, limits,
};

/// The files that come with a template, by the name under which it asks for them.
pub type Files = BTreeMap<String, Arc<str>>;

/// A question about a resource, or about the cloud.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Lookup {
    /// What `get_resource` gives.
    Reference {
        /// The resource's name.
        resource: String,
    },
    /// What `get_attr` gives, with the whole path applied.
    Attribute {
        /// The resource's name.
        resource: String,
        /// The attribute's name, then keys and indexes into it. Empty for the map of all
        /// attributes.
        path: Vec<Value>,
    },
    /// What `Fn::GetAZs` gives: the names of the compute service's zones.
    AvailabilityZones,
}

/// The look-ups that have been answered.
pub type Answers = HashMap<Lookup, Value>;

/// The outcome of an evaluation.
#[derive(Clone, Debug, PartialEq)]
pub enum Evaluated<T> {
    /// It is finished.
    Value(T),
    /// It lacks these answers: all that can be named so far, and at least one.
    Needs(Vec<Lookup>),
}

/// A mention of a resource in an expression.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reference {
    /// The resource's name.
    pub resource: String,
    /// The attribute, if one is asked for and its name is known.
    pub attribute: Option<String>,
    /// Where the call is.
    pub position: Position,
}

/// What a template's expressions can see, apart from resources.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    /// The template that the expressions come from.
    pub template: &'a Template,
    /// Its parameters.
    pub parameters: &'a Parameters,
    /// What `get_file` reads.
    pub files: &'a Files,
}

impl Scope<'_> {
    /// Evaluates an expression, or says which answers it still needs.
    pub fn evaluate(&self, expr: &Expr, answers: &Answers) -> Result<Evaluated<Value>, Error> {
        self.run(expr, answers, |evaluator| match evaluator.value(expr)? {
            Partial::Known(value) => limits::check_depth(&value).map(|()| Evaluated::Value(value)),
            _ if evaluator.needs.is_empty() => {
                Err(Error::invalid("this depends on a parameter that is not known yet"))
            }
            _ => Ok(Evaluated::Needs(evaluator.needs.drain(..).collect())),
        })
    }

    /// What is known of an expression without any answers. An error is one that no answer could
    /// avoid.
    pub fn preview(&self, expr: &Expr) -> Result<Partial, Error> {
        self.preview_with(expr, &Answers::new())
    }

    /// What is known of an expression with only these answers.
    pub fn preview_with(&self, expr: &Expr, answers: &Answers) -> Result<Partial, Error> {
        self.run(expr, answers, |evaluator| {
            let value = evaluator.value(expr)?;
            value.known().map_or(Ok(()), limits::check_depth)?;
            Ok(value)
        })
    }

    /// The resources that an expression mentions. It is an error if the stack does not have one.
    ///
    /// Of an `if`, only the branch that is taken counts, and neither while the condition is
    /// unknown.
    pub fn references(&self, expr: &Expr) -> Result<Vec<Reference>, Error> {
        self.mentions(expr, Calls::All)
    }

    /// Those [`references`](Self::references) that are made by `get_attr`. They are all that Heat
    /// checks of an output; a `get_resource` that names nothing there fails only its own output.
    pub fn attribute_references(&self, expr: &Expr) -> Result<Vec<Reference>, Error> {
        self.mentions(expr, Calls::ForAttributes)
    }

    fn mentions(&self, expr: &Expr, calls: Calls) -> Result<Vec<Reference>, Error> {
        let mut found = Vec::new();
        self.run(expr, &Answers::new(), |evaluator| evaluator.references(expr, calls, &mut found))?;
        Ok(found)
    }

    /// Whether the `condition` of a resource or an output holds; a missing one does. `None` if that
    /// depends on a parameter that is not known.
    pub fn enabled<'e>(
        &self,
        condition: impl Into<Option<&'e Expr>>,
    ) -> Result<Option<bool>, Error> {
        match condition.into() {
            Some(condition) => {
                self.run(condition, &Answers::new(), |evaluator| evaluator.holds(condition))
            }
            None => Ok(Some(true)),
        }
    }

    /// A resource's deletion policy. `None` if it depends on a parameter that is not known.
    pub fn deletion_policy(
        &self,
        resource: &ResourceDefinition,
    ) -> Result<Option<DeletionPolicy>, Error> {
        let Some(expr) = &resource.deletion_policy else {
            return Ok(Some(DeletionPolicy::default()));
        };
        self.run(expr, &Answers::new(), |evaluator| {
            let policy = evaluator.ahead_of_time(expr, "deletion_policy")?;
            policy.map(|policy| DeletionPolicy::read(&policy, self.template.version)).transpose()
        })
    }

    fn run<T>(
        &self,
        expr: &Expr,
        answers: &Answers,
        work: impl FnOnce(&mut Evaluator<'_>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let mut evaluator = Evaluator::new(*self, answers);
        let outcome = work(&mut evaluator);
        self.parameters.record_effort(evaluator.budget.spent());
        outcome.map_err(|error| error.at(expr.position).in_file(&self.template.file))
    }
}
