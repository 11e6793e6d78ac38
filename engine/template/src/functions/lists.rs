//! Lists, and the comparison of values, which follows Python: `1`, `1.0` and `true` are equal.

use std::collections::HashSet;

use super::Call;
use crate::python::{canonical, equal, is_falsy};
use crate::{Error, Value};

pub(super) fn concat(call: &mut Call<'_>, arguments: Value) -> Result<Value, Error> {
    flatten(call, arguments).map(Value::Array)
}

pub(super) fn concat_unique(call: &mut Call<'_>, arguments: Value) -> Result<Value, Error> {
    let mut seen = HashSet::new();
    Ok(flatten(call, arguments)?.into_iter().filter(|item| seen.insert(canonical(item))).collect())
}

fn flatten(call: &Call<'_>, arguments: Value) -> Result<Vec<Value>, Error> {
    let mut all = Vec::new();
    for list in call.items(arguments)? {
        all.extend(call.list("each argument", list)?);
    }
    Ok(all)
}

pub(super) fn filter(call: &mut Call<'_>, arguments: Value) -> Result<Value, Error> {
    let [unwanted, list] = call.tuple(arguments)?;
    let list = call.list("the second argument", list)?;
    let unwanted =
        if is_falsy(&unwanted) { Vec::new() } else { call.list("the first argument", unwanted)? };
    let unwanted: HashSet<_> = unwanted.iter().map(canonical).collect();
    Ok(list.into_iter().filter(|item| !unwanted.contains(&canonical(item))).collect())
}

pub(super) fn contains(call: &mut Call<'_>, arguments: Value) -> Result<Value, Error> {
    let [wanted, within] = call.tuple(arguments)?;
    match &within {
        Value::Array(items) => {
            let wanted = canonical(&wanted);
            Ok(items.iter().any(|item| canonical(item) == wanted).into())
        }
        Value::String(text) => {
            Ok(text.contains(call.string("what is looked for in a string", &wanted)?).into())
        }
        _ => Err(call.mismatch("the second argument", "a list", &within)),
    }
}

pub(super) fn equals(call: &mut Call<'_>, arguments: Value) -> Result<Value, Error> {
    let [a, b] = call.tuple(arguments)?;
    Ok(equal(&a, &b).into())
}
