//! One value from a whole collection.

use std::cmp::Ordering;

use super::Library;
use crate::Error;
use crate::yaql::machine::Machine;
use crate::yaql::operators::Binary;
use crate::yaql::scopes::{Lambda, select};
use crate::yaql::signature::{SetLike, Stream};
use crate::yaql::streams::Items;
use crate::yaql::value::{List, Map, Text, Value};
use crate::yaql::{Result, refuse};

pub(super) fn register(library: &mut Library) {
    library.either("len(sequence)", |_, list: List| list.len());
    library.either("len(string)", |_, text: Text| text.chars().count());
    library.either("len(dict)", |_, map: Map| map.len());
    library.either("len(set)", |_, SetLike(set)| set.len());
    library.either("len(collection)", |m, Stream(items)| Ok(items.collect(m)?.len()));
    library.method("count(collection)", |m, items: Items| Ok(items.collect(m)?.len()));
    library.function("isList(arg)", |_, value: Value| value.list().is_some());
    library.function("isIterable(value)", |_, value: Value| Items::of(&value).is_some());

    library.either(
        "any(collection, predicate)",
        |m, (mut items, test): (Items, Option<Lambda>)| {
            let passes = |m: &mut Machine<'_>, item: &Value| {
                test.as_ref().map_or(Ok(true), |test| test.holds(m, item))
            };
            Ok(items.find(m, passes)?.is_some())
        },
    );
    library.either(
        "all(collection, predicate)",
        |m, (mut items, test): (Items, Option<Lambda>)| {
            Ok(items.find(m, |m, item| Ok(!select(m, test.as_ref(), item)?.is_true()))?.is_none())
        },
    );
    library.method("contains(collection, value)", |m, (items, value): (Items, Value)| {
        items.contains(m, &value)
    });

    library.method(
        "first(collection, default)",
        |m, (mut items, default): (Items, Option<Value>)| {
            items.next(m)?.or(default).ok_or_else(empty)
        },
    );
    library.method("last(collection, default)", |m, (items, default): (Items, Option<Value>)| {
        let last = match items.source.list() {
            Some(list) => list.last().cloned(),
            None => items.collect(m)?.pop(),
        };
        last.or(default).ok_or_else(empty)
    });
    library.method("single(collection)", |m, mut items: Items| {
        match items.take(m, 2)?.as_slice() {
            [only] => Ok(only.clone()),
            _ => Err(refuse("single needs a collection of exactly one item")),
        }
    });

    library.method("indexOf(collection, item)", |m, (items, wanted): (Items, Value)| {
        index(m, items, false, &|m, item| m.equal(item, &wanted))
    });
    library.method("lastIndexOf(collection, item)", |m, (items, wanted): (Items, Value)| {
        index(m, items, true, &|m, item| m.equal(item, &wanted))
    });
    library.method("indexWhere(collection, predicate)", |m, (items, test): (Items, Lambda)| {
        index(m, items, false, &|m, item| test.holds(m, item))
    });
    library.method("lastIndexWhere(collection, predicate)", |m, (items, test): (Items, Lambda)| {
        index(m, items, true, &|m, item| test.holds(m, item))
    });

    library.method(
        "aggregate|reduce(collection, selector, seed)",
        |m, (items, step, seed): (_, Lambda, _)| {
            fold(m, items, seed, &|m, a, b| step.call(m, &[&a, &b]))
        },
    );
    library.method("sum(collection, initial)", |m, (items, seed)| {
        fold(m, items, seed, &|m, a, b| m.operate(Binary::Add, &a, &b))
    });
    library.method("max(collection, initial)", |m, (items, seed)| fold(m, items, seed, &max));
    library.method("min(collection, initial)", |m, (items, seed)| fold(m, items, seed, &min));
    library.function("max(a, b)", |m, (a, b)| max(m, a, b));
    library.function("min(a, b)", |m, (a, b)| min(m, a, b));
}

pub(super) fn empty() -> Error {
    refuse("a collection is empty, and there is no default or initial value")
}

fn index(
    m: &mut Machine<'_>,
    mut items: Items,
    last: bool,
    test: &dyn Fn(&mut Machine<'_>, &Value) -> Result<bool>,
) -> Result<i128> {
    let mut index = -1;
    while (last || index < 0) && items.find(m, test)?.is_some() {
        index = items.index();
    }
    Ok(index)
}

fn fold(
    m: &mut Machine<'_>,
    mut items: Items,
    seed: Option<Value>,
    step: &dyn Fn(&mut Machine<'_>, Value, Value) -> Result<Value>,
) -> Result<Value> {
    let mut total = match seed {
        Some(seed) => seed,
        None => items.next(m)?.ok_or_else(empty)?,
    };
    while let Some(item) = items.next(m)? {
        total = step(m, total, item)?;
    }
    Ok(total)
}

fn max(m: &mut Machine<'_>, a: Value, b: Value) -> Result<Value> {
    Ok(if m.order(Binary::Greater, &b, &a)? == Some(Ordering::Greater) { b } else { a })
}

fn min(m: &mut Machine<'_>, a: Value, b: Value) -> Result<Value> {
    Ok(if m.order(Binary::Greater, &b, &a)? == Some(Ordering::Greater) { a } else { b })
}
