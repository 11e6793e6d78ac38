//! Finds the resources that an expression mentions, which are the edges of a stack's graph.
//!
//! Only names and conditions are evaluated, so a fault elsewhere in an output does not stop a
//! stack.

use super::{Evaluator, Reference};
use crate::functions::Form;
use crate::functions::{Function, Input, Kind};
use crate::{Error, Expr, Partial, Position, Value, Version};

/// Which calls to look for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Calls {
    All,
    ForAttributes,
}

impl Evaluator<'_> {
    pub(super) fn references(
        &mut self,
        expr: &Expr,
        calls: Calls,
        found: &mut Vec<Reference>,
    ) -> Result<(), Error> {
        match &expr.form {
            Form::Scalar(_) => Ok(()),
            Form::Fault(error) => Err(Error::clone(error).at(expr.position)),
            Form::List(items) => {
                items.iter().try_for_each(|item| self.references(item, calls, found))
            }
            Form::Map(entries) => {
                entries.values().try_for_each(|(_, item)| self.references(item, calls, found))
            }
            Form::If(choice) => {
                let branch = self.holds(&choice.condition)?.and_then(|holds| choice.branch(holds));
                branch.map_or(Ok(()), |branch| self.references(branch, calls, found))
            }
            Form::Call(function, arguments) => {
                if calls == Calls::All || matches!(function.kind, Kind::Read(Input::Attribute)) {
                    found.extend(
                        self.reference(function, arguments, expr.position)
                            .map_err(|error| error.at(expr.position))?,
                    );
                }
                self.references(arguments, calls, found)
            }
        }
    }

    fn reference(
        &mut self,
        function: &Function,
        arguments: &Expr,
        position: Position,
    ) -> Result<Option<Reference>, Error> {
        let (input, name, attribute) = match (function.kind, &arguments.form) {
            (Kind::Read(input @ (Input::Resource | Input::ResourceOrParameter)), _) => {
                (input, Some(arguments), None)
            }
            (Kind::Read(input @ Input::Attribute), Form::List(items)) => {
                (input, items.first(), items.get(1))
            }
            _ => return Ok(None),
        };
        let name = name.ok_or_else(|| function.malformed())?;
        let resource = match self.ahead_of_time(name, "the name of a resource")? {
            Some(Value::String(name)) => name,
            Some(_) => return Err(function.malformed()),
            None => return Ok(None),
        };
        if matches!(input, Input::ResourceOrParameter) && self.means_parameter(&resource) {
            return Ok(None);
        }
        self.check_resource(&resource)?;
        let whole = self.scope.template.version >= Version::Liberty;
        let attribute = attribute.map(|attribute| self.value(attribute)).transpose()?;
        let attribute = match attribute.and_then(Partial::into_known) {
            Some(Value::String(attribute)) => Some(attribute),
            Some(Value::Null) if whole => None,
            Some(_) => return Err(function.malformed()),
            None => None,
        };
        Ok(Some(Reference { resource, attribute, position }))
    }
}
