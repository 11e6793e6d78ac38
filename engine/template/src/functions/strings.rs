//! Joining a list into a string, and splitting a string into a list.

use super::Call;
use crate::{Error, Value, Version, python};

pub(super) fn join(call: &mut Call<'_>, arguments: Value) -> Result<Value, Error> {
    // Several lists, and lists and maps as items, came in one version.
    let extended = call.version >= Version::Liberty;
    let mut arguments = call.items(arguments)?.into_iter();
    let delimiter = arguments.next().unwrap_or_default();
    let delimiter = call.string("the delimiter", &delimiter)?;
    if !extended && arguments.len() > 1 {
        return Err(call.function.misused());
    }
    let mut parts = Vec::new();
    for list in arguments.filter(|list| !(extended && python::is_falsy(list))) {
        for item in call.list("what is joined", list)? {
            parts.push(match item {
                Value::Null => String::new(),
                Value::String(text) => text,
                Value::Array(_) | Value::Object(_) if extended => python::to_json(&item, true),
                _ if extended => {
                    return Err(call.mismatch("an item", "a string, a list or a map", &item));
                }
                _ => return Err(call.mismatch("an item", "a string", &item)),
            });
        }
    }
    call.budget.afford(delimiter.len().saturating_mul(parts.len()))?;
    Ok(parts.join(delimiter).into())
}

pub(super) fn split(call: &mut Call<'_>, arguments: Value) -> Result<Value, Error> {
    let arguments = call.items(arguments)?;
    let [delimiter, text, rest @ ..] = arguments.as_slice() else {
        return Err(call.function.misused());
    };
    if text.is_null() {
        return Ok(Value::Null);
    }
    let text = call.string("the text", text)?;
    let parts = match delimiter {
        Value::Null => {
            call.budget.collect(text.split(python::is_space).filter(|part| !part.is_empty()))?
        }
        _ => match call.string("the delimiter", delimiter)? {
            "" => return Err(call.refuse("the delimiter is empty")),
            delimiter => call.budget.collect(text.split(delimiter))?,
        },
    };
    let Some(index) = rest.first() else { return Ok(parts.into()) };
    let index =
        python::to_integer(index).ok_or_else(|| call.refuse("the index is not an integer"))?;
    match python::offset(index, parts.len()) {
        Some(offset) => Ok(parts[offset].into()),
        None => Err(call.refuse(format!("the index is out of range for {} parts", parts.len()))),
    }
}
