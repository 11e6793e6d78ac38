//! Going through collections, and the collections whose items are made on demand.

use super::Result;
use super::library::Sorting;
use super::machine::{Machine, STEP};
use super::value::Value;

type Producer = Box<dyn FnMut(&mut Machine<'_>) -> Result<Option<Value>>>;

/// The state behind [`Value::Stream`], [`Value::Memo`] and [`Value::Sorted`].
#[derive(Default)]
pub(super) struct Lazy {
    /// `None` once a stream has ended.
    streams: Vec<Option<Producer>>,
    /// The source, and what has been read from it.
    memos: Vec<(Items, Vec<Value>)>,
    pub(super) sortings: Vec<Sorting>,
}

/// One pass through a collection. Neither a string nor a map is one.
#[derive(Clone)]
pub(super) struct Items {
    pub(super) source: Value,
    position: usize,
}

impl Items {
    pub(super) fn of(value: &Value) -> Option<Self> {
        let iterable = value.is_stream()
            || value.list().is_some()
            || value.set().is_some()
            || matches!(value, Value::Values(_) | Value::Sorted(_));
        iterable.then(|| Self { source: value.clone(), position: 0 })
    }

    /// Whether the items are simply there, to be read any number of times.
    pub(super) fn is_stored(&self) -> bool {
        self.source.list().is_some() || self.source.set().is_some()
    }

    pub(super) fn next(&mut self, m: &mut Machine<'_>) -> Result<Option<Value>> {
        let position = self.position;
        self.position += 1;
        m.nested(|m| match &self.source {
            Value::Tuple(list) | Value::List(list) | Value::Values(list) => {
                Ok(list.get(position).cloned())
            }
            Value::Set(set) | Value::View(set) => Ok(set.get_index(position).cloned()),
            Value::Stream(id) => m.pull(*id),
            Value::Memo(id) => m.recall(*id, position),
            Value::Sorted(id) => Ok(m.sorted(*id)?.get(position).cloned()),
            _ => Ok(None),
        })
    }

    /// The next item that passes a test.
    pub(super) fn find(
        &mut self,
        m: &mut Machine<'_>,
        mut test: impl FnMut(&mut Machine<'_>, &Value) -> Result<bool>,
    ) -> Result<Option<Value>> {
        while let Some(item) = self.next(m)? {
            if test(m, &item)? {
                return Ok(Some(item));
            }
        }
        Ok(None)
    }

    /// The next items, up to `count` of them.
    pub(super) fn take(&mut self, m: &mut Machine<'_>, count: usize) -> Result<Vec<Value>> {
        let mut items = Vec::new();
        while items.len() < count
            && let Some(item) = self.next(m)?
        {
            items.push(item);
        }
        Ok(items)
    }

    pub(super) fn collect(mut self, m: &mut Machine<'_>) -> Result<Vec<Value>> {
        self.take(m, usize::MAX)
    }

    /// The index of the item that was read last.
    pub(super) fn index(&self) -> i128 {
        self.position as i128 - 1
    }

    pub(super) fn contains(mut self, m: &mut Machine<'_>, wanted: &Value) -> Result<bool> {
        match self.source.set() {
            Some(set) => Ok(set.contains(&m.key(wanted.clone())?)),
            None => Ok(self.find(m, |m, item| m.equal(item, wanted))?.is_some()),
        }
    }
}

impl Machine<'_> {
    pub(super) fn stream(
        &mut self,
        producer: impl FnMut(&mut Machine<'_>) -> Result<Option<Value>> + 'static,
    ) -> Result<Value> {
        self.spend(STEP + size_of_val(&producer))?;
        self.lazy.streams.push(Some(Box::new(producer)));
        Ok(Value::Stream(self.lazy.streams.len() - 1))
    }

    /// A stream of the items of each collection in turn.
    pub(super) fn chain(&mut self, mut parts: Vec<Items>) -> Result<Value> {
        parts.reverse();
        self.stream(move |m| {
            while let Some(part) = parts.last_mut() {
                match part.next(m)? {
                    None => parts.pop(),
                    item => return Ok(item),
                };
            }
            Ok(None)
        })
    }

    /// The same items, in a form that can be read many times.
    pub(super) fn memorize(&mut self, items: Items) -> Result<Items> {
        if items.is_stored() {
            return Ok(items);
        }
        self.spend(3 * STEP)?;
        self.lazy.memos.push((items, Vec::new()));
        Ok(Items { source: Value::Memo(self.lazy.memos.len() - 1), position: 0 })
    }

    /// The items of a value that is known to be a collection.
    pub(super) fn collect(&mut self, collection: &Value) -> Result<Vec<Value>> {
        Items { source: collection.clone(), position: 0 }.collect(self)
    }

    /// A pass through these values.
    pub(super) fn items(&mut self, values: Vec<Value>) -> Result<Items> {
        Ok(Items { source: self.make(values)?, position: 0 })
    }

    /// As Python goes through a value: also a string by its characters, and a map by its keys.
    pub(super) fn iterate(&mut self, value: &Value) -> Result<Option<Items>> {
        match value {
            Value::Text(text) => self.characters(text).and_then(|all| self.items(all)).map(Some),
            Value::Map(map) => self.items(map.keys().cloned().collect()).map(Some),
            _ => Ok(Items::of(value)),
        }
    }

    fn pull(&mut self, id: usize) -> Result<Option<Value>> {
        let Some(mut producer) = self.lazy.streams[id].take() else { return Ok(None) };
        let item = producer(self)?;
        if item.is_some() {
            self.lazy.streams[id] = Some(producer);
        }
        Ok(item)
    }

    fn recall(&mut self, id: usize, position: usize) -> Result<Option<Value>> {
        let (source, seen) = &self.lazy.memos[id];
        if let Some(item) = seen.get(position) {
            return Ok(Some(item.clone()));
        }
        let mut source = source.clone();
        let item = source.next(self)?;
        self.lazy.memos[id].0 = source;
        self.lazy.memos[id].1.extend(item.clone());
        Ok(item)
    }
}
