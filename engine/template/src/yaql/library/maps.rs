//! Maps.

use super::{Library, queries};
use crate::yaql::machine::{Machine, STEP};
use crate::yaql::scopes::{Lambda, select};
use crate::yaql::signature::{Rest, Rules};
use crate::yaql::streams::Items;
use crate::yaql::value::{Collection, Entries, Map, Members, Value};
use crate::yaql::{Result, mismatch};

pub(super) fn register(library: &mut Library) {
    library.function("dict()", |m, rules| with_rules(m, &Entries::new(), rules));
    library.function("dict(items)", from_pairs);
    library.method("toDict(collection, keySelector, valueSelector)", to_dict);
    library.function("isDict(arg)", |_, value: Value| matches!(value, Value::Map(_)));

    library.method(
        "get(dict, key, default)",
        |m, (map, key, default): (Map, Value, Option<Value>)| {
            Ok(map.get(&m.key(key)?).cloned().or(default))
        },
    );
    library.method("containsKey(dict, key)", |m, (map, key): (Map, Value)| {
        Ok(map.contains_key(&m.key(key)?))
    });
    library.method("containsValue(dict, value)", |m, (map, value): (Map, Value)| {
        m.items(map.values().cloned().collect())?.contains(m, &value)
    });
    library.method("keys(dict)", |m, map: Map| view(m, map.keys().cloned().collect()));
    library.method("items(dict)", |m, map: Map| {
        let pairs = map.iter().map(|(key, value)| m.make(vec![key.clone(), value.clone()]));
        pairs.collect::<Result<_>>().and_then(|pairs| view(m, pairs))
    });
    library.method("values(dict)", |m, map: Map| {
        m.spend(STEP * map.len())?;
        map.values().cloned().collect::<Vec<_>>().measured().map(Value::Values)
    });

    library.method("set(dict)", |m, (map, rules): (Map, Rules)| with_rules(m, &map, rules));
    library.method("set(dict, key, value)", |m, (map, key, value): (Map, Value, Value)| {
        updated(m, &map, [(&key, &value)])
    });
    library.method("set(dict, replacements)", |m, (map, more): (Map, Map)| {
        updated(m, &map, more.iter())
    });
    library.method("delete(dict)", |m, (map, Rest(keys)): (Map, _)| without(m, &map, keys));
    library.method("deleteAll(dict, keys)", |m, (map, keys): (Map, Items)| {
        keys.collect(m).and_then(|keys| without(m, &map, keys))
    });
    library.method(
        "mergeWith(dict, another, listMerger, itemMerger, maxLevels)",
        |m, (a, b, lists, items, levels): (Map, Map, _, _, Option<i128>)| {
            Merger { lists, items }.maps(m, &a, &b, levels.unwrap_or(0))
        },
    );
}

/// Charged at once, since the function that holds it may recurse or fail before it returns.
fn copy(m: &mut Machine<'_>, map: &Entries) -> Result<Entries> {
    m.spend(STEP * map.len()).map(|()| map.clone())
}

pub(in crate::yaql) fn updated<'v>(
    m: &mut Machine<'_>,
    map: &Entries,
    changes: impl IntoIterator<Item = (&'v Value, &'v Value)>,
) -> Result<Entries> {
    let mut entries = copy(m, map)?;
    for (key, value) in changes {
        entries.insert(m.key(key.clone())?, value.clone());
    }
    Ok(entries)
}

fn with_rules(m: &mut Machine<'_>, map: &Entries, Rules(rules): Rules) -> Result<Entries> {
    let mut entries = copy(m, map)?;
    for (key, value) in rules {
        let key = key.value(m)?;
        entries.insert(m.key(key)?, value.value(m)?);
    }
    Ok(entries)
}

fn without(m: &mut Machine<'_>, map: &Entries, keys: Vec<Value>) -> Result<Entries> {
    let keys = m.members(keys)?;
    let mut entries = Entries::new();
    for (key, value) in map {
        if !keys.contains(&m.key(key.clone())?) {
            entries.insert(key.clone(), value.clone());
        }
    }
    Ok(entries)
}

fn view(m: &mut Machine<'_>, values: Vec<Value>) -> Result<Value> {
    m.spend(STEP * values.len())?;
    m.members(values).and_then(Members::measured).map(Value::View)
}

fn from_pairs(m: &mut Machine<'_>, mut pairs: Items) -> Result<Entries> {
    let mut entries = Entries::new();
    while let Some(pair) = pairs.next(m)? {
        let parts = m.iterate(&pair)?.map(|mut parts| parts.take(m, 2)).transpose()?;
        let Some([key, value]) = parts.as_deref() else {
            return Err(mismatch("dict needs a key and a value in each item"));
        };
        entries.insert(m.key(key.clone())?, value.clone());
    }
    Ok(entries)
}

fn to_dict(
    m: &mut Machine<'_>,
    (mut items, key, value): (Items, Lambda, Option<Lambda>),
) -> Result<Entries> {
    let mut entries = Entries::new();
    while let Some(item) = items.next(m)? {
        let key = key.call(m, &[&item])?;
        entries.insert(m.key(key)?, select(m, value.as_ref(), &item)?);
    }
    Ok(entries)
}

/// By default two lists are joined without repeats, and of two other values the second counts.
struct Merger {
    lists: Option<Lambda>,
    items: Option<Lambda>,
}

impl Merger {
    /// Goes `levels` deep, or all the way if that is 0.
    fn maps(&self, m: &mut Machine<'_>, a: &Entries, b: &Entries, levels: i128) -> Result<Value> {
        let mut merged = copy(m, a)?;
        for (key, second) in b {
            let value = match a.get(&m.key(key.clone())?) {
                Some(first) => m.nested(|m| self.values(m, first, second, levels))?,
                None => second.clone(),
            };
            merged.insert(key.clone(), value);
        }
        m.make(merged)
    }

    fn values(&self, m: &mut Machine<'_>, a: &Value, b: &Value, levels: i128) -> Result<Value> {
        if levels == 1 || !matches!(b, Value::Map(_) | Value::Tuple(_) | Value::List(_)) {
            return self.items.as_ref().map_or(Ok(b.clone()), |merge| merge.call(m, &[a, b]));
        }
        match (a, b, a.list().zip(b.list()), &self.lists) {
            (Value::Map(a), Value::Map(b), ..) => self.maps(m, a, b, levels.max(1) - 1),
            (.., Some(_), Some(merge)) => merge.call(m, &[a, b]),
            (.., Some((a, b)), None) => {
                let both = m.items([a.as_slice(), b].concat())?;
                let once = queries::distinct(m, both, None)?;
                m.collect(&once).and_then(|items| m.make(items))
            }
            _ => Err(mismatch(format!(
                "mergeWith cannot merge {} with {}",
                a.type_name(),
                b.type_name()
            ))),
        }
    }
}
