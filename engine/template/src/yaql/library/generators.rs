//! Streams that make their own items, some without end.

use std::collections::VecDeque;

use super::{Library, folds};
use crate::yaql::machine::Machine;
use crate::yaql::scopes::{Lambda, select};
use crate::yaql::streams::Items;
use crate::yaql::value::{Members, Value};
use crate::yaql::{Result, mismatch, number, refuse};

pub(super) fn register(library: &mut Library) {
    library.function("range(stop)", |m, stop: i128| steps(m, 0, Some(stop), 1));
    library.function("range(start, stop, step)", |m, (start, stop, step): (_, _, Option<i128>)| {
        match step.unwrap_or(1) {
            0 => Err(refuse("the step of a range cannot be 0")),
            step => steps(m, start, Some(stop), step),
        }
    });
    library.function("sequence(start, step)", |m, (start, step): (Option<i128>, Option<i128>)| {
        steps(m, start.unwrap_or(0), None, step.unwrap_or(1))
    });
    library.method("repeat(value, times)", |m, (value, times): (Value, Option<i128>)| {
        let mut turns = 0..times.filter(|times| *times >= 0).unwrap_or(i128::MAX);
        m.stream(move |_| Ok(turns.next().map(|_| value.clone())))
    });
    library.method("cycle(collection)", |m, items: Items| {
        let start = m.memorize(items)?;
        let mut pass = start.clone();
        m.stream(move |m| match pass.next(m)? {
            None => {
                pass = start.clone();
                pass.next(m)
            }
            item => Ok(item),
        })
    });
    library.method("accumulate(collection, selector, seed)", accumulate);
    library.function("generate(initial, predicate, producer, selector, decycle)", generate);
    library
        .function("generateMany(initial, producer, selector, decycle, depthFirst)", generate_many);
}

fn steps(m: &mut Machine<'_>, start: i128, stop: Option<i128>, step: i128) -> Result<Value> {
    let mut next = Some(start);
    m.stream(move |_| {
        let current = next.ok_or_else(number::overflow)?;
        next = current.checked_add(step);
        let within = stop.is_none_or(|stop| if step > 0 { current < stop } else { current > stop });
        Ok(within.then_some(Value::Int(current)))
    })
}

fn accumulate(
    m: &mut Machine<'_>,
    (mut items, step, mut seed): (Items, Lambda, Option<Value>),
) -> Result<Value> {
    let mut total = None;
    m.stream(move |m| {
        total = match (&total, seed.take()) {
            (_, Some(seed)) => Some(seed),
            (None, None) => Some(items.next(m)?.ok_or_else(folds::empty)?),
            (Some(total), None) => {
                items.next(m)?.map(|item| step.call(m, &[total, &item])).transpose()?
            }
        };
        Ok(total.clone())
    })
}

/// The items that have been made, if one that comes again is to be noticed.
struct Seen(Option<Members>);

impl Seen {
    fn new(decycle: Option<bool>) -> Self {
        Self((decycle == Some(true)).then(Members::new))
    }

    fn is_new(&mut self, m: &mut Machine<'_>, item: &Value) -> Result<bool> {
        self.0.as_mut().map_or(Ok(true), |seen| Ok(seen.insert(m.key(item.clone())?)))
    }
}

fn generate(
    m: &mut Machine<'_>,
    (mut item, test, produce, selector, decycle): (
        Value,
        Lambda,
        Lambda,
        Option<Lambda>,
        Option<bool>,
    ),
) -> Result<Value> {
    let (mut seen, mut started) = (Seen::new(decycle), false);
    m.stream(move |m| {
        if std::mem::replace(&mut started, true) {
            item = produce.call(m, &[&item])?;
        }
        let goes_on = test.holds(m, &item)? && seen.is_new(m, &item)?;
        goes_on.then(|| select(m, selector.as_ref(), &item)).transpose()
    })
}

fn generate_many(
    m: &mut Machine<'_>,
    (root, produce, selector, decycle, depth_first): (
        Value,
        Lambda,
        Option<Lambda>,
        Option<bool>,
        Option<bool>,
    ),
) -> Result<Value> {
    let (mut seen, mut queue, mut latest) = (Seen::new(decycle), VecDeque::from([root]), None);
    m.stream(move |m| {
        if let Some(parent) = latest.take() {
            let children = produce.call(m, &[&parent])?;
            let children = m.iterate(&children)?;
            let children = children
                .ok_or_else(|| mismatch("generateMany: the producer must give a collection"))?;
            let children = children.collect(m)?;
            match depth_first {
                Some(true) => children.into_iter().rev().for_each(|child| queue.push_front(child)),
                _ => queue.extend(children),
            }
        }
        while let Some(item) = queue.pop_front() {
            if seen.is_new(m, &item)? {
                return select(m, selector.as_ref(), latest.insert(item)).map(Some);
            }
        }
        Ok(None)
    })
}
