//! `str_replace` and its stricter forms.
//!
//! Longer placeholders are replaced first, so `$ab` is safe from `$a`, and text that has been put
//! in is never searched again.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use aho_corasick::{AhoCorasick, AhoCorasickKind};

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

    // By where it begins: where each placeholder that is replaced ends, and its text.
    let mut chosen = BTreeMap::<usize, (usize, &str)>::new();
    let found = occurrences(call, template, replacements.iter().map(|it| it.0))?;
    let mut growth = 0;
    for ((placeholder, text), starts) in replacements.iter().zip(found) {
        let before = chosen.len();
        for start in starts {
            let end = start + placeholder.len();
            if chosen.range(..end).next_back().is_none_or(|(_, other)| other.0 <= start) {
                growth += text.len() + VALUE_SIZE;
                call.budget.afford(growth)?;
                chosen.insert(start, (end, text));
            }
        }
        if strictness >= Strictness::Used && chosen.len() == before {
            return Err(call.refuse(format!("the template does not hold {}", quoted(placeholder))));
        }
    }
    let (mut result, mut reached) = (String::new(), 0);
    for (start, (end, text)) in chosen {
        result.extend([&template[reached..start], text]);
        reached = end;
    }
    Ok((result + &template[reached..]).into())
}

/// Every place at which each placeholder begins, found in one pass.
fn occurrences<'a>(
    call: &mut Call<'_>,
    template: &str,
    placeholders: impl ExactSizeIterator<Item = &'a str>,
) -> Result<Vec<Vec<usize>>, Error> {
    /// What a byte of a placeholder takes in the automaton.
    const STATE_SIZE: usize = 32;
    let mut found = vec![Vec::new(); placeholders.len()];
    let possible = placeholders.enumerate().filter(|(_, it)| it.len() <= template.len());
    let (places, patterns): (Vec<_>, Vec<_>) = possible.unzip();
    call.budget.spend(
        template.len() / 4 + patterns.iter().map(|it| STATE_SIZE * it.len()).sum::<usize>(),
    )?;
    let finder =
        AhoCorasick::builder().kind(Some(AhoCorasickKind::NoncontiguousNFA)).build(patterns);
    let finder = finder.map_err(|_| call.refuse("the placeholders are too long"))?;
    for occurrence in finder.find_overlapping_iter(template) {
        call.budget.spend(size_of::<usize>())?;
        found[places[occurrence.pattern()]].push(occurrence.start());
    }
    Ok(found)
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
