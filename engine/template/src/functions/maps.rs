//! Merging maps, and renaming their keys and values. Neither looks below the top level.

use super::Call;
use crate::{Error, Map, Value, limits, python};

pub(super) fn merge(call: &mut Call<'_>, arguments: Value) -> Result<Value, Error> {
    let mut merged = Map::new();
    for map in call.items(arguments)? {
        merged.extend(call.map("each argument", map)?);
    }
    Ok(merged.into())
}

pub(super) fn replace(call: &mut Call<'_>, arguments: Value) -> Result<Value, Error> {
    let [input, changes] = call.tuple(arguments)?;
    let input = call.map("the first argument", input)?;
    let mut changes = call.map("the second argument", changes)?;
    let mut take = |key| call.map(key, changes.swap_remove(key).unwrap_or_default());
    let (keys, values) = (take("keys")?, take("values")?);
    if !changes.is_empty() {
        return Err(call.function.misused());
    }

    let mut output = Map::new();
    let mut size = 0;
    for (old, value) in &input {
        let key = match keys.get(old).filter(|key| !key.is_null()) {
            Some(key) => {
                python::to_key(key).ok_or_else(|| call.mismatch("a new key", "a scalar", key))?
            }
            None => old.clone(),
        };
        if key != *old && (input.contains_key(&key) || output.contains_key(&key)) {
            return Err(call.refuse("a new key is the same as another key of the map"));
        }
        let value = value.as_str().and_then(|text| values.get(text)).unwrap_or(value);
        size += limits::size(value);
        call.budget.afford(size)?;
        output.insert(key, value.clone());
    }
    Ok(output.into())
}
