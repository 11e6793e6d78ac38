//! Bounds on the memory, time and stack that a document can make us spend.
//!
//! Aliases, `repeat` and `str_replace` let a few lines describe gigabytes. So sizes are worked out
//! before anything is built, in one unit: bytes of text, plus a fixed amount for each value.

use std::cell::Cell;
use std::sync::OnceLock;

use crate::{Error, ErrorKind, Value};

/// The deepest nesting of lists and maps, in a document and in any result.
///
/// It is half of what `serde_json` reads, so a stored record can wrap a value and be read back.
pub const MAX_DEPTH: usize = 64;

/// What one value counts for, apart from its text.
pub(crate) const VALUE_SIZE: usize = 64;

/// How much more than its text a densely written template counts for.
const DENSITY: usize = 10;

/// What an expression may spend and still be cheap: a millisecond or two.
const CHEAP: usize = 1 << 20;

static IN_FORCE: OnceLock<Limits> = OnceLock::new();

thread_local! {
    /// Within [`if_cheap`], whether everything has been cheap so far.
    static WAS_CHEAP: Cell<Option<bool>> = const { Cell::new(None) };
}

/// The limits that an operator can set.
///
/// They guard the memory of a process, so there is one set for the process, fixed as it starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// The longest template or environment, in bytes.
    pub document: usize,
    /// The longest request, in bytes.
    pub request: usize,
    /// The [`size`] that aliases may give a document, and that one expression may produce.
    pub expansion: usize,
    /// How many levels of nested stacks a root may have below it. A group is a level.
    pub nesting: usize,
    /// How many resources a tree may have, over all its stacks.
    pub resources: u64,
    /// The bytes of memory that all of users' work may take.
    pub memory: usize,
}

impl Limits {
    /// The limits of a process that sets none.
    pub const DEFAULT: Self = Self {
        document: 16 << 20,
        request: 64 << 20,
        expansion: 64 << 20,
        nesting: 10,
        resources: 250_000,
        memory: 4 << 30,
    };

    /// The limits in force.
    pub fn get() -> &'static Self {
        IN_FORCE.get().unwrap_or(&Self::DEFAULT)
    }

    /// Puts these limits in force. Only the first call in a process has an effect.
    pub fn enforce(self) {
        IN_FORCE.get_or_init(|| self);
    }

    /// The [`size`] that all the nested templates of a tree may have, and all its environments.
    pub fn parsed(&self) -> usize {
        self.for_text(self.document)
    }

    fn for_text(&self, length: usize) -> usize {
        self.expansion.max(length.saturating_mul(DENSITY))
    }
}

/// Evaluates, but gives up early, with `None`, if an expression turns out to be costly. The caller can
/// then evaluate again where that holds up nobody.
pub fn if_cheap<T>(evaluate: impl FnOnce() -> T) -> Option<T> {
    struct Reset;
    impl Drop for Reset {
        fn drop(&mut self) {
            WAS_CHEAP.set(None);
        }
    }
    WAS_CHEAP.set(Some(true));
    let _reset = Reset;
    Some(evaluate()).filter(|_| WAS_CHEAP.get() == Some(true))
}

/// What has been spent on expanding one document, or on evaluating one expression.
pub(crate) struct Budget {
    spent: usize,
    limit: usize,
}

impl Default for Budget {
    fn default() -> Self {
        Self { spent: 0, limit: Limits::get().expansion }
    }
}

impl Budget {
    /// For an expression, whose evaluation leaves nothing behind and so can be repeated.
    pub(crate) fn for_expression() -> Self {
        let most = if WAS_CHEAP.get().is_some() { CHEAP } else { usize::MAX };
        Self { spent: 0, limit: Limits::get().expansion.min(most) }
    }
    /// For a document, which is not to be refused for what is plainly written in it.
    pub(crate) fn for_text(text: &str) -> Self {
        Self { spent: 0, limit: Limits::get().for_text(text.len()) }
    }

    pub(crate) fn spent(&self) -> usize {
        self.spent
    }

    /// Fails if `size` more could not be spent. Call it before building something that large.
    pub(crate) fn afford(&self, size: usize) -> Result<(), Error> {
        if size > self.limit - self.spent {
            WAS_CHEAP.set(WAS_CHEAP.get().and(Some(false)));
            let limit = self.limit >> 20;
            return Err(exceeded(format!("this expands to more than the limit of {limit} MiB")));
        }
        Ok(())
    }

    pub(crate) fn spend(&mut self, size: usize) -> Result<(), Error> {
        self.afford(size)?;
        self.spent += size;
        Ok(())
    }

    /// Collects the parts of a text, unless there are too many of them to become values.
    pub(crate) fn collect<'a>(
        &self,
        parts: impl Iterator<Item = &'a str>,
    ) -> Result<Vec<&'a str>, Error> {
        parts
            .enumerate()
            .map(|(count, part)| self.afford(count * VALUE_SIZE).map(|()| part))
            .collect()
    }

    /// Charges for searching `text`, which takes time even when nothing is found.
    pub(crate) fn search(&mut self, text: &str) -> Result<(), Error> {
        self.spend(4 + text.len() / 16)
    }
}

/// What a value counts for against the [`Limits`]: its text, and 64 bytes for each value in it.
pub fn size(value: &Value) -> usize {
    VALUE_SIZE
        + match value {
            Value::String(text) => text.len(),
            Value::Array(items) => items.iter().map(size).sum(),
            Value::Object(map) => map.iter().map(|(key, value)| key.len() + size(value)).sum(),
            _ => 0,
        }
}

pub(crate) fn check_depth(value: &Value) -> Result<(), Error> {
    fn fits(value: &Value, room: usize) -> bool {
        match value {
            Value::Array(items) => room > 0 && items.iter().all(|item| fits(item, room - 1)),
            Value::Object(map) => room > 0 && map.values().all(|item| fits(item, room - 1)),
            _ => true,
        }
    }
    if fits(value, MAX_DEPTH) { Ok(()) } else { Err(too_deep()) }
}

pub(crate) fn too_deep() -> Error {
    exceeded(format!("lists and maps are nested deeper than the limit of {MAX_DEPTH}"))
}

pub(crate) fn exceeded(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::RequestLimitExceeded, message)
}
