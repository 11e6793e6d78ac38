//! `repeat`: a copy of a template for each combination of the values of its placeholders.

use super::Call;
use crate::{Error, Map, Value, Version, limits};

pub(super) fn repeat(call: &mut Call<'_>, arguments: Value) -> Result<Value, Error> {
    let mut arguments = call.map("the argument", arguments)?;
    let permutations = match arguments.get("permutations").filter(|_| call.version >= Version::Pike)
    {
        Some(flag) => {
            flag.as_bool().ok_or_else(|| call.mismatch("permutations", "a boolean", flag))?
        }
        None => true,
    };
    let template = arguments.swap_remove("template").unwrap_or_default();
    let for_each = call.map("for_each", arguments.swap_remove("for_each").unwrap_or_default())?;
    if for_each.is_empty() {
        return Err(call.refuse("for_each is empty"));
    }
    let mut lengths = for_each.values().filter_map(|list| Some(list.as_array()?.len()));
    if !permutations && lengths.next().is_some_and(|first| lengths.any(|length| length != first)) {
        return Err(call.refuse("without permutations, the lists in for_each must be equally long"));
    }

    let mut loops = Vec::new();
    for (placeholder, values) in for_each {
        let values = match values {
            Value::Object(map) if permutations && call.version >= Version::Newton => {
                map.into_iter().map(|(key, _)| key.into()).collect()
            }
            _ => call.list("a value of for_each", values)?,
        };
        loops.push((placeholder, values));
    }
    let lengths = loops.iter().map(|(_, values)| values.len());
    let count = if permutations {
        lengths.fold(1, usize::saturating_mul)
    } else {
        lengths.min().unwrap_or(0)
    };
    call.budget.afford(count.saturating_mul(limits::size(&template) + loops.len()))?;

    let mut copies = Vec::with_capacity(count);
    for copy in 0..count {
        // The first placeholder is the outermost loop.
        let mut period = count;
        let chosen = loops.iter().map(|(placeholder, values)| {
            period = if permutations { period / values.len() } else { 1 };
            (placeholder.as_str(), &values[copy / period % values.len()])
        });
        let chosen: Vec<_> = chosen.collect();
        copies.push(fill(call, &template, &chosen)?);
    }
    Ok(copies.into())
}

fn fill(call: &mut Call<'_>, template: &Value, chosen: &[(&str, &Value)]) -> Result<Value, Error> {
    match template {
        Value::String(text) => fill_text(call, text, chosen).map(Value::String),
        Value::Array(items) => items.iter().map(|item| fill(call, item, chosen)).collect(),
        Value::Object(map) => {
            let entries = map
                .iter()
                .map(|(key, item)| Ok((fill_text(call, key, chosen)?, fill(call, item, chosen)?)));
            entries.collect::<Result<Map, _>>().map(Value::Object)
        }
        _ => Ok(template.clone()),
    }
}

/// Unlike `str_replace`, each placeholder is also replaced in what the ones before it put in.
fn fill_text(call: &mut Call<'_>, text: &str, chosen: &[(&str, &Value)]) -> Result<String, Error> {
    let mut text = text.to_owned();
    for (placeholder, value) in chosen {
        let value = call.string("an item in for_each", value)?;
        call.budget.search(&text)?;
        let count = text.matches(placeholder).count();
        if count > 0 {
            call.budget.spend(count.saturating_mul(value.len() + 1))?;
            text = text.replace(placeholder, value);
        }
    }
    Ok(text)
}
