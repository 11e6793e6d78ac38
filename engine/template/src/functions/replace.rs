//! `str_replace` and its stricter forms.
//!
//! Longer placeholders are replaced first, so `$ab` is safe from `$a`, and text that has been put
//! in is never searched again.

use std::cmp::Reverse;

use super::Call;
use crate::error::quoted;
use crate::limits::VALUE_SIZE;
use crate::{Error, Value, Version, python};

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Strictness {
    Lenient,
    /// Every placeholder must occur.
    Used,
    /// And no value may be empty.
    UsedAndFilled,
}

#[derive(Clone, Copy)]
enum Piece<'a> {
    Original(&'a str),
    Replaced(&'a str),
}

pub(super) fn lenient(call: &mut Call<'_>, arguments: Value) -> Result<Value, Error> {
    replace(call, &arguments["template"], &arguments["params"], Strictness::Lenient)
}

pub(super) fn strict(call: &mut Call<'_>, arguments: Value) -> Result<Value, Error> {
    replace(call, &arguments["template"], &arguments["params"], Strictness::Used)
}

pub(super) fn very_strict(call: &mut Call<'_>, arguments: Value) -> Result<Value, Error> {
    replace(call, &arguments["template"], &arguments["params"], Strictness::UsedAndFilled)
}

pub(super) fn positional(call: &mut Call<'_>, arguments: Value) -> Result<Value, Error> {
    let [params, template] = call.tuple(arguments)?;
    replace(call, &template, &params, Strictness::Lenient)
}

fn replace(
    call: &mut Call<'_>,
    template: &Value,
    params: &Value,
    strictness: Strictness,
) -> Result<Value, Error> {
    let template = call.string("the template", template)?;
    let params = params.as_object().ok_or_else(|| call.mismatch("params", "a map", params))?;
    let mut replacements = Vec::with_capacity(params.len());
    for (placeholder, value) in params {
        replacements
            .push((placeholder.as_str(), replacement(call, placeholder, value, strictness)?));
    }
    replacements.sort_by_cached_key(|(placeholder, _)| {
        (Reverse(placeholder.chars().count()), *placeholder)
    });

    let mut pieces = vec![Piece::Original(template)];
    let mut growth = 0;
    for (placeholder, text) in &replacements {
        call.budget.search(template)?;
        call.budget.spend(pieces.len())?;
        let before = pieces.len();
        for piece in std::mem::take(&mut pieces) {
            let Piece::Original(mut rest) = piece else {
                pieces.push(piece);
                continue;
            };
            while let Some((head, tail)) = rest.split_once(placeholder) {
                growth += text.len() + VALUE_SIZE;
                call.budget.afford(growth)?;
                pieces.extend([Piece::Original(head), Piece::Replaced(text)]);
                rest = tail;
            }
            pieces.push(Piece::Original(rest));
        }
        if strictness >= Strictness::Used && pieces.len() == before {
            return Err(call.refuse(format!("the template does not hold {}", quoted(placeholder))));
        }
    }
    Ok(pieces
        .into_iter()
        .map(|(Piece::Original(text) | Piece::Replaced(text))| text)
        .collect::<String>()
        .into())
}

fn replacement(
    call: &Call<'_>,
    placeholder: &str,
    value: &Value,
    strictness: Strictness,
) -> Result<String, Error> {
    if placeholder.is_empty() {
        return Err(call.refuse("a placeholder is empty"));
    }
    let what = || format!("the value for {}", quoted(placeholder));
    let is_empty = python::is_falsy(value) && !value.is_boolean() && !value.is_number();
    match value {
        _ if is_empty && strictness == Strictness::UsedAndFilled => {
            Err(call.refuse(format!("{} is empty", what())))
        }
        Value::Null => Ok(String::new()),
        Value::Array(_) | Value::Object(_) if call.version >= Version::Liberty => {
            Ok(python::to_json(value, true))
        }
        Value::Array(_) | Value::Object(_) => {
            Err(call.mismatch(&what(), "a string or a number", value))
        }
        _ => Ok(python::to_text(value)),
    }
}
