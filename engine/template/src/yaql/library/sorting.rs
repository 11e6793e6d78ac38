//! `orderBy` and `thenBy`.

use std::cmp::Ordering;
use std::rc::Rc;

use super::Library;
use crate::yaql::Result;
use crate::yaql::machine::{Machine, STEP};
use crate::yaql::operators::Binary;
use crate::yaql::scopes::Lambda;
use crate::yaql::signature::Sorted;
use crate::yaql::streams::Items;
use crate::yaql::value::Value;

/// The sort waits for its first reader, since `thenBy` can add keys until then.
#[derive(Clone)]
pub(in crate::yaql) struct Sorting {
    source: Items,
    keys: Vec<Key>,
    sorted: Option<Rc<[Value]>>,
}

#[derive(Clone)]
struct Key {
    selector: Lambda,
    descending: bool,
}

pub(super) fn register(library: &mut Library) {
    for (order_by, then_by, descending) in [
        ("orderBy(collection, selector)", "thenBy(collection, selector)", false),
        ("orderByDescending(collection, selector)", "thenByDescending(collection, selector)", true),
    ] {
        library.method(order_by, move |m, (source, selector): (Items, Lambda)| {
            let keys = vec![Key { selector, descending }];
            m.lazy.sortings.push(Sorting { source, keys, sorted: None });
            Value::Sorted(m.lazy.sortings.len() - 1)
        });
        library.method(then_by, move |m, (Sorted(id), selector): (Sorted, Lambda)| {
            m.lazy.sortings[id].keys.push(Key { selector, descending });
            Value::Sorted(id)
        });
    }
}

impl Machine<'_> {
    pub(in crate::yaql) fn sorted(&mut self, id: usize) -> Result<Rc<[Value]>> {
        if let Some(sorted) = &self.lazy.sortings[id].sorted {
            return Ok(sorted.clone());
        }
        let Sorting { source, keys, .. } = self.lazy.sortings[id].clone();
        self.spend(STEP * keys.len())?;
        let items = source.collect(self)?;
        let mut sorter = Sorter { known: vec![Vec::new(); items.len()], items, keys };
        let order = sorter.sort(self, 0..sorter.items.len())?;
        let sorted = order.into_iter().map(|index| sorter.items[index].clone()).collect();
        Ok(self.lazy.sortings[id].sorted.insert(sorted).clone())
    }
}

/// A stable merge sort. The standard one can neither fail nor tolerate a partial order.
struct Sorter {
    items: Vec<Value>,
    keys: Vec<Key>,
    /// Each item's first keys. As in Python, a later one is worked out only to break a tie.
    known: Vec<Vec<Value>>,
}

impl Sorter {
    fn sort(&mut self, m: &mut Machine<'_>, range: std::ops::Range<usize>) -> Result<Vec<usize>> {
        if range.len() < 2 {
            return Ok(range.collect());
        }
        let middle = range.start + range.len() / 2;
        let left = self.sort(m, range.start..middle)?;
        let mut right = self.sort(m, middle..range.end)?.into_iter().peekable();
        let mut merged = Vec::with_capacity(range.len());
        for index in left {
            while let Some(&other) = right.peek()
                && self.precedes(m, other, index)?
            {
                merged.extend(right.next());
            }
            merged.push(index);
        }
        merged.extend(right);
        Ok(merged)
    }

    fn precedes(&mut self, m: &mut Machine<'_>, a: usize, b: usize) -> Result<bool> {
        for (rank, key) in self.keys.iter().enumerate() {
            m.spend(STEP / 2)?;
            for index in [a, b] {
                if self.known[index].len() == rank {
                    self.known[index].push(key.selector.call(m, &[&self.items[index]])?);
                }
            }
            match m.order(Binary::Less, &self.known[a][rank], &self.known[b][rank])? {
                Some(Ordering::Equal) | None => {}
                Some(order) => return Ok(order.is_lt() != key.descending),
            }
        }
        Ok(false)
    }
}
