//! A bound on the work of checking a whole tree.
//!
//! Each expression has a budget of its own, and a few lines can ask for thousands of expressions that
//! each stay just within it. So their costs are added up too.

use settle_template::{Error, ErrorKind, Limits, Partial, Position, size};

use crate::{Blueprint, Result};

/// How many expressions of the greatest size a tree may have.
const EXPANSIONS: usize = 4;

/// What each resource adds to the allowance, so that a large tree is not refused for being large.
const PER_RESOURCE: usize = 16 << 10;

/// What has been spent on a tree.
#[derive(Default)]
pub(super) struct Effort {
    spent: usize,
    resources: usize,
}

/// One stack, and how much of its effort has been counted.
pub(super) struct Meter<'a> {
    stack: &'a Blueprint,
    counted: usize,
}

impl Effort {
    /// Begins on a stack. A nested template is gone through again for each use.
    pub(super) fn enter<'a>(&mut self, stack: &'a Blueprint) -> Meter<'a> {
        self.spent += stack.source.template.size();
        self.resources += stack.source.template.resources.len();
        Meter { stack, counted: 0 }
    }

    /// Counts what has been spent on a stack since the last call.
    pub(super) fn count(&mut self, meter: &mut Meter<'_>, position: Position) -> Result<(), Error> {
        let total = meter.stack.parameters.effort();
        self.spent += total - std::mem::replace(&mut meter.counted, total);
        let limit =
            Limits::get().expansion.saturating_mul(EXPANSIONS) + self.resources * PER_RESOURCE;
        if self.spent > limit {
            return Err(meter.exceeded("the templates and their functions", limit, position));
        }
        Ok(())
    }

    /// Any fault of an output is that output's alone, except passing a limit.
    pub(super) fn try_outputs(&mut self, meter: &mut Meter<'_>) -> Result<(), Error> {
        let (scope, mut total) = (meter.stack.scope(), 0);
        let limit = Limits::get().expansion;
        for output in scope.template.outputs.values() {
            if scope.enabled(&output.condition)? == Some(true) {
                match scope.preview(&output.value) {
                    Ok(Partial::Known(value)) => total += size(&value),
                    Err(error) if error.kind == ErrorKind::RequestLimitExceeded => {
                        return Err(error);
                    }
                    _ => {}
                }
            }
            if total > limit {
                return Err(meter.exceeded("the outputs", limit, output.position));
            }
            self.count(meter, output.position)?;
        }
        Ok(())
    }
}

impl Meter<'_> {
    fn exceeded(&self, what: &str, limit: usize, position: Position) -> Error {
        let message =
            format!("{what} together expand to more than the limit of {} MiB", limit >> 20);
        let error = Error::new(ErrorKind::RequestLimitExceeded, message);
        error.at(position).in_file(&self.stack.source.template.file)
    }
}

impl Blueprint {
    /// The same bound on one stack alone, while it is compiled.
    pub(super) fn check_effort(&self, position: Position) -> Result<(), Error> {
        let mut effort = Effort::default();
        let mut meter = effort.enter(self);
        effort.count(&mut meter, position)
    }
}
