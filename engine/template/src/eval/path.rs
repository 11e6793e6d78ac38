//! Walking into a value along keys and indexes. A path that leads nowhere is not an error.

use std::borrow::Cow;

use crate::{Value, python};

/// The part of an attribute's value that `path` names, or null if there is none.
pub fn select(value: &Value, path: &[Value]) -> Value {
    find(value, path).unwrap_or(Value::Null)
}

pub(super) fn find(value: &Value, path: &[Value]) -> Option<Value> {
    walk(value, path, |step| step.as_i64().or(step.as_bool().map(i64::from)))
}

/// Unlike an attribute, a parameter takes `"0"` as an index, and gives `""` for what is missing.
pub(super) fn select_in_parameter(value: &Value, path: &[Value]) -> Value {
    let index = |step: &Value| if step.is_f64() { None } else { python::to_integer(step) };
    walk(value, path, index).unwrap_or_else(|| "".into())
}

fn walk(value: &Value, path: &[Value], index: fn(&Value) -> Option<i64>) -> Option<Value> {
    let mut value = Cow::Borrowed(value);
    for step in path {
        let offset = |length| python::offset(index(step)?, length);
        value = match value {
            Cow::Borrowed(Value::Object(map)) => Cow::Borrowed(map.get(step.as_str()?)?),
            Cow::Borrowed(Value::Array(items)) => Cow::Borrowed(items.get(offset(items.len())?)?),
            // Python indexes a string like a list of its characters.
            other => {
                let text = other.as_str()?;
                Cow::Owned(text.chars().nth(offset(text.chars().count())?)?.to_string().into())
            }
        };
    }
    Some(value.into_owned())
}
