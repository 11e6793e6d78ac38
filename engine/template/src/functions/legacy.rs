//! The functions that come from CloudFormation, and that have no equivalent in later versions of
//! HOT.

use std::collections::BTreeMap;

use super::{Call, strings};
use crate::{Error, Map, Value, document, python};

pub(super) fn select(call: &mut Call<'_>, arguments: Value) -> Result<Value, Error> {
    let [index, collection] = call.tuple(arguments)?;
    let collection = match collection {
        Value::String(text) if text.is_empty() => Value::Null,
        Value::String(text) => document::parse_json(&text)
            .map_err(|why| call.refuse(format!("the text is not JSON: {why}")))?,
        other => other,
    };
    let selected = match &collection {
        Value::Null => None,
        Value::Object(map) => map.get(call.string("the key", &index)?),
        Value::Array(items) => {
            let index = python::to_integer(&index)
                .ok_or_else(|| call.mismatch("the index", "an integer", &index))?;
            python::offset(index, items.len()).map(|offset| &items[offset])
        }
        _ => return Err(call.mismatch("the second argument", "a list or a map", &collection)),
    };
    Ok(selected.cloned().unwrap_or_else(|| "".into()))
}

/// Unlike `str_split`, it takes null for neither argument.
pub(super) fn split(call: &mut Call<'_>, arguments: Value) -> Result<Value, Error> {
    call.string("the delimiter", &arguments[0])?;
    call.string("the text", &arguments[1])?;
    strings::split(call, arguments)
}

/// Heat leaves the text as it is, because user data is encoded on its way to the server.
pub(super) fn base64(call: &mut Call<'_>, text: Value) -> Result<Value, Error> {
    call.string("the argument", &text)?;
    Ok(text)
}

/// Turns `[".member.0.Name=a", ".member.0.Value=b"]` into `{a: b}`.
pub(super) fn member_list_to_map(call: &mut Call<'_>, arguments: Value) -> Result<Value, Error> {
    let [key_name, value_name, list] = call.tuple(arguments)?;
    let (key_name, value_name) =
        (call.string("the key name", &key_name)?, call.string("the value name", &value_name)?);
    let Value::Array(list) = list else {
        return Err(call.mismatch("the third argument", "a list", &list));
    };
    let mut members: BTreeMap<u64, BTreeMap<&str, &str>> = BTreeMap::new();
    for item in &list {
        let (path, value) = call
            .string("an item", item)?
            .split_once('=')
            .ok_or_else(|| call.refuse("an item has no \"=\""))?;
        if let Some((index, field)) =
            path.strip_prefix(".member.").and_then(|rest| rest.split_once('.'))
            && let Ok(index) = index.parse()
        {
            members.entry(index).or_default().insert(field, value);
        }
    }
    let pair = |member: &BTreeMap<_, &str>| {
        Some(((*member.get(key_name)?).to_owned(), (*member.get(value_name)?).into()))
    };
    Ok(members.values().filter_map(pair).collect::<Map>().into())
}
