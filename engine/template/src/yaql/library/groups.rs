//! A collection in parts.

use indexmap::IndexMap;

use super::{Library, count};
use crate::yaql::Result;
use crate::yaql::machine::{Machine, STEP};
use crate::yaql::scopes::{Lambda, select};
use crate::yaql::streams::Items;
use crate::yaql::value::{Value, bound};
use crate::{Error, ErrorKind};

pub(super) fn register(library: &mut Library) {
    library.method("slice(collection, length)", |m, (mut items, length): (Items, i128)| {
        m.stream(move |m| {
            let part = items.take(m, count(length)?)?;
            (!part.is_empty()).then(|| m.make(part)).transpose()
        })
    });
    library.method("splitAt(collection, index)", |m, (items, index): (Items, i128)| {
        let mut first = items.collect(m)?;
        let second = first.split_off(bound(index, first.len()));
        let parts = vec![m.make(first)?, m.make(second)?];
        m.list(parts)
    });
    library.method("splitWhere(collection, predicate)", split_where);
    library.method("sliceWhere(collection, predicate)", slice_where);
    library.method("groupBy(collection, keySelector, valueSelector, aggregator)", group_by);
}

/// The items that pass the test are the separators.
fn split_where(m: &mut Machine<'_>, (mut items, test): (Items, Lambda)) -> Result<Value> {
    m.stream(move |m| {
        let mut part = Vec::new();
        while let Some(item) = items.next(m)? {
            if test.holds(m, &item)? {
                return m.make(part).map(Some);
            }
            part.push(item);
        }
        (!part.is_empty()).then(|| m.make(part)).transpose()
    })
}

/// A part ends where the test's answer changes.
fn slice_where(m: &mut Machine<'_>, (mut items, test): (Items, Lambda)) -> Result<Value> {
    let (mut part, mut answer) = (Vec::new(), None);
    m.stream(move |m| {
        while let Some(item) = items.next(m)? {
            let now = test.call(m, &[&item])?;
            match answer.replace(now.clone()) {
                Some(before) if !m.equal(&before, &now)? => {
                    return m.make(std::mem::replace(&mut part, vec![item])).map(Some);
                }
                _ => part.push(item),
            }
        }
        (!part.is_empty()).then(|| m.make(std::mem::take(&mut part))).transpose()
    })
}

fn group_by(
    m: &mut Machine<'_>,
    (mut items, key, value, aggregator): (Items, Lambda, Option<Lambda>, Option<Lambda>),
) -> Result<Value> {
    let mut groups = IndexMap::<_, Vec<_>>::new();
    while let Some(item) = items.next(m)? {
        let (value, key) = (select(m, value.as_ref(), &item)?, key.call(m, &[&item])?);
        m.spend(STEP)?;
        groups.entry(m.key(key)?).or_default().push(value);
    }
    let mut groups = groups.into_iter();
    let mut aggregator =
        aggregator.map(|body| Aggregator { body, may_be_old: true, failure: None });
    m.stream(move |m| {
        let Some((key, values)) = groups.next() else { return Ok(None) };
        let values = m.list(values)?;
        match &mut aggregator {
            Some(aggregator) => aggregator.apply(m, key, values).map(Some),
            None => m.make(vec![key, values]).map(Some),
        }
    })
}

/// An aggregator turns a group's values into one. Before yaql 1.1.2 it turned `[key, values]` into
/// another pair, and Python still tries that on one that fails.
struct Aggregator {
    body: Lambda,
    may_be_old: bool,
    failure: Option<Error>,
}

impl Aggregator {
    fn apply(&mut self, m: &mut Machine<'_>, key: Value, values: Value) -> Result<Value> {
        let is_limit = |error: &Error| error.kind == ErrorKind::RequestLimitExceeded;
        let first_of_pair =
            |value: &Value| Some(value.list().filter(|list| list.len() == 2)?[0].clone());
        let failure = match self.failure.take().map_or_else(|| self.body.call(m, &[&values]), Err) {
            Ok(result) => {
                self.may_be_old &= match (first_of_pair(&values), first_of_pair(&result)) {
                    (Some(before), Some(after)) => m.equal(&before, &after)?,
                    _ => false,
                };
                return m.make(vec![key, result]);
            }
            Err(error) if is_limit(&error) || !self.may_be_old => return Err(error),
            Err(error) => self.failure.insert(error),
        };
        let pair = m.make(vec![key, values])?;
        match self.body.call(m, &[&pair]) {
            Ok(result) if first_of_pair(&result).is_some() => Ok(result),
            Err(error) if is_limit(&error) => Err(error),
            _ => Err(failure.clone()),
        }
    }
}
