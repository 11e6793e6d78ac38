//! Sets.

use super::{Library, queries};
use crate::yaql::Result;
use crate::yaql::machine::Machine;
use crate::yaql::signature::{Rest, SetLike};
use crate::yaql::streams::Items;
use crate::yaql::value::{Collection, Members, Set, Value};

/// Whether to keep a member, by which of two sets hold it.
type Keep = fn(bool, bool) -> bool;

const UNION: Keep = |_, _| true;
const DIFFERENCE: Keep = |in_a, in_b| in_a && !in_b;

pub(super) fn register(library: &mut Library) {
    library.function("set()", |m, Rest(values)| {
        queries::spread(m, values).and_then(|values| m.members(values))
    });
    library.method("toSet(collection)", |m, items: Items| {
        items.collect(m).and_then(|values| m.members(values))
    });
    library.function("isSet(arg)", |_, value: Value| value.set().is_some());

    for (heading, keep) in [
        ("union(left, right)", UNION),
        ("difference(left, right)", DIFFERENCE),
        ("intersect(left, right)", |in_a, in_b| in_a && in_b),
        ("symmetricDifference(left, right)", |in_a, in_b| in_a != in_b),
    ] {
        library.method(heading, move |m, (a, SetLike(b)): (Set, _)| m.combine_sets(&a, &b, keep));
    }
    for (heading, keep) in [("add(set)", UNION), ("remove(set)", DIFFERENCE)] {
        library.method(heading, move |m, (set, Rest(values)): (Set, _)| {
            let values = m.members(values)?.measured()?;
            m.combine_sets(&set, &values, keep)
        });
    }
}

impl Machine<'_> {
    pub(super) fn members(&mut self, values: Vec<Value>) -> Result<Members> {
        values.into_iter().map(|value| self.key(value)).collect()
    }
}
