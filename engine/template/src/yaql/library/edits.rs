//! A collection with items put in or taken out, by their position.

use super::Library;
use crate::yaql::machine::Machine;
use crate::yaql::streams::Items;
use crate::yaql::value::{List, Value, bound};
use crate::yaql::{Result, mismatch};

pub(super) fn register(library: &mut Library) {
    library.method(
        "insert(collection, position, value)",
        |m, (list, at, value): (List, i128, Value)| {
            let mut items = list.to_vec();
            items.insert(bound(at, list.len()), value);
            m.list(items)
        },
    );
    library.method(
        "insert(collection, position, value)",
        |m, (items, at, value): (Items, i128, Value)| {
            if items.source.set().is_some() {
                return Err(mismatch("insert cannot take a set"));
            }
            let values = m.items(if at < 0 { Vec::new() } else { vec![value] })?;
            insert(m, items, at, values)
        },
    );
    library.method("insertMany(collection, position, values)", |m, (items, at, values)| {
        insert(m, items, at, values)
    });
    library.method("delete(collection, position, count)", |m, (items, at, count)| {
        let nothing = m.items(Vec::new())?;
        replace(m, (items, at, nothing, count))
    });
    library.method(
        "replace(collection, position, value, count)",
        |m, (items, at, value, count)| {
            let values = m.items(vec![value])?;
            replace(m, (items, at, values, count))
        },
    );
    library.method("replaceMany(collection, position, values, count)", replace);
}

/// A position past the end is the end, and one before the start is the start.
fn insert(m: &mut Machine<'_>, mut items: Items, at: i128, mut values: Items) -> Result<Value> {
    m.stream(move |m| {
        if items.index() + 1 < at
            && let Some(item) = items.next(m)?
        {
            return Ok(Some(item));
        }
        values.next(m)?.map_or_else(|| items.next(m), |value| Ok(Some(value)))
    })
}

/// A negative count reaches to the end. The values appear only if some item makes way for them.
fn replace(
    m: &mut Machine<'_>,
    (mut items, at, mut values, count): (Items, i128, Items, Option<i128>),
) -> Result<Value> {
    let count = count.unwrap_or(1);
    let gone = at..if count < 0 { i128::MAX } else { at.saturating_add(count) };
    let mut reached = false;
    m.stream(move |m| {
        loop {
            if reached && let Some(value) = values.next(m)? {
                return Ok(Some(value));
            }
            match items.next(m)? {
                Some(_) if gone.contains(&items.index()) => reached = true,
                item => return Ok(item),
            }
        }
    })
}
