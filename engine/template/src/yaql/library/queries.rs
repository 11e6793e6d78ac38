//! Streams of the items of other collections.

use std::mem;

use super::{Library, count};
use crate::yaql::machine::Machine;
use crate::yaql::scopes::{Lambda, select};
use crate::yaql::signature::{Keywords, Rest};
use crate::yaql::streams::Items;
use crate::yaql::value::{Members, Value};
use crate::yaql::{Result, number};

pub(super) fn register(library: &mut Library) {
    library.method(
        "where|filter(collection, predicate)",
        |m, (mut items, test): (Items, Lambda)| {
            m.stream(move |m| items.find(m, |m, item| test.holds(m, item)))
        },
    );
    library.method("select|map(collection, selector)", |m, (mut items, make): (Items, Lambda)| {
        m.stream(move |m| items.next(m)?.map(|item| make.call(m, &[&item])).transpose())
    });
    library.method("selectMany(collection, selector)", select_many);
    library.either("distinct(collection, keySelector)", |m, (items, key)| distinct(m, items, key));
    library.method("flatten(collection)", |m, items| flatten(m, items, |_| true));

    library.method("skip(collection, count)", |m, (mut items, skipped): (Items, i128)| {
        let mut skipped = count(skipped)?;
        m.stream(move |m| items.take(m, mem::take(&mut skipped)).and_then(|_| items.next(m)))
    });
    library.method("limit|take(collection, count)", |m, (mut items, most): (Items, i128)| {
        let mut turns = 0..count(most)?;
        m.stream(move |m| turns.next().map_or(Ok(None), |_| items.next(m)))
    });
    library.method("takeWhile(collection, predicate)", |m, (mut items, test): (Items, Lambda)| {
        m.stream(move |m| match items.next(m)? {
            Some(item) if test.holds(m, &item)? => Ok(Some(item)),
            _ => Ok(None),
        })
    });
    library.method("skipWhile(collection, predicate)", |m, (mut items, test): (Items, Lambda)| {
        let mut skipping = true;
        m.stream(move |m| match mem::take(&mut skipping) {
            true => items.find(m, |m, item| Ok(!test.holds(m, item)?)),
            false => items.next(m),
        })
    });

    library.either("append(collection)", |m, (items, Rest(more)): (Items, Rest<Value>)| {
        let more = m.items(more)?;
        m.chain(vec![items, more])
    });
    library.either("concat(collection)", |m, (first, Rest(others)): (Items, Rest<Items>)| {
        m.chain([vec![first], others].concat())
    });
    library.either("enumerate(collection, start)", enumerate);
    library.method("zip()", |m, Rest(sources)| zip(m, sources, None));
    library.method("zipLongest()", |m, (Rest(sources), Keywords(named))| {
        let filler = named.into_iter().rfind(|(name, _)| &**name == "default");
        zip(m, sources, Some(filler.map_or(Value::Null, |(_, value)| value)))
    });
    library.method("join(collection1, collection2, predicate, selector)", join);
    library.method("reverse(collection)", |m, items: Items| {
        let mut all = items.collect(m)?;
        m.stream(move |_| Ok(all.pop()))
    });

    library.method("memorize(collection)", |m, items| Ok(m.memorize(items)?.source));
    library.method("defaultIfEmpty(collection, default)", |m, (items, default): (Items, Items)| {
        let mut items = m.memorize(items)?;
        match items.next(m)? {
            Some(_) => Ok(items.source),
            None if default.is_stored() => Ok(default.source),
            None => m.chain(vec![default]),
        }
    });
    library.method("toList(collection)", |m, items: Items| items.collect(m));
    library.function("list()", |m, Rest(values)| spread(m, values));
}

fn select_many(m: &mut Machine<'_>, (mut items, make): (Items, Lambda)) -> Result<Value> {
    let mut inner: Option<Items> = None;
    m.stream(move |m| {
        loop {
            if let Some(inner) = &mut inner
                && let Some(item) = inner.next(m)?
            {
                return Ok(Some(item));
            }
            let Some(item) = items.next(m)? else { return Ok(None) };
            let made = make.call(m, &[&item])?;
            inner = Items::of(&made);
            if inner.is_none() {
                return Ok(Some(made));
            }
        }
    })
}

pub(super) fn distinct(
    m: &mut Machine<'_>,
    mut items: Items,
    key: Option<Lambda>,
) -> Result<Value> {
    let mut seen = Members::new();
    m.stream(move |m| {
        items.find(m, |m, item| {
            let key = select(m, key.as_ref(), item)?;
            Ok(seen.insert(m.key(key)?))
        })
    })
}

/// Puts in place of each collection that `opens` accepts its items, at any depth.
fn flatten(m: &mut Machine<'_>, items: Items, opens: fn(&Value) -> bool) -> Result<Value> {
    let mut open = vec![items];
    m.stream(move |m| {
        while let Some(items) = open.last_mut() {
            match items.next(m)? {
                Some(item) => match Items::of(&item).filter(|_| opens(&item)) {
                    Some(inner) => open.push(inner),
                    None => return Ok(Some(item)),
                },
                None => drop(open.pop()),
            }
        }
        Ok(None)
    })
}

/// The arguments of `list` or `set`: a stream stands for its items, and a list for itself.
pub(super) fn spread(m: &mut Machine<'_>, values: Vec<Value>) -> Result<Vec<Value>> {
    let values = m.items(values)?;
    let flat = flatten(m, values, Value::is_stream)?;
    m.collect(&flat)
}

fn enumerate(m: &mut Machine<'_>, (mut items, start): (Items, Option<i128>)) -> Result<Value> {
    m.stream(move |m| {
        let Some(item) = items.next(m)? else { return Ok(None) };
        let index = items.index().checked_add(start.unwrap_or(0)).ok_or_else(number::overflow)?;
        m.list(vec![Value::Int(index), item]).map(Some)
    })
}

/// Ends with the shortest source, or if there is a filler with the longest.
fn zip(m: &mut Machine<'_>, mut sources: Vec<Items>, filler: Option<Value>) -> Result<Value> {
    m.stream(move |m| {
        let (mut row, mut any) = (Vec::new(), false);
        for source in &mut sources {
            let item = source.next(m)?;
            any |= item.is_some();
            let Some(item) = item.or_else(|| filler.clone()) else { return Ok(None) };
            row.push(item);
        }
        any.then(|| m.make(row)).transpose()
    })
}

fn join(
    m: &mut Machine<'_>,
    (mut lefts, rights, test, make): (Items, Items, Lambda, Lambda),
) -> Result<Value> {
    let rights = m.memorize(rights)?;
    let mut current: Option<(Value, Items)> = None;
    m.stream(move |m| {
        loop {
            if let Some((left, rights)) = &mut current
                && let Some(right) =
                    rights.find(m, |m, right| Ok(test.call(m, &[left, right])?.is_true()))?
            {
                return make.call(m, &[left, &right]).map(Some);
            }
            let Some(left) = lefts.next(m)? else { return Ok(None) };
            current = Some((left, rights.clone()));
        }
    })
}
