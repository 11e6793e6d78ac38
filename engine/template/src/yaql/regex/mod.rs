//! Python's regular expressions, with every step charged to the budget.
//!
//! An expression can search any number of times, with patterns that it makes itself, and no crate
//! tells what a search has cost. So `fancy-regex` only parses, [`compile`] turns its tree into
//! instructions, and [`search`] backtracks through them as Python does.

mod compile;
mod search;

use std::ops::Range;
use std::rc::Rc;

use fancy_regex::ParseError;

use super::machine::Machine;
use super::value::Text;
use super::{Result, exceeded, refuse, unsupported};
use crate::constraint::pattern;

pub(super) struct Regex {
    program: compile::Program,
    /// The number of each named group.
    pub(super) names: Vec<(Text, usize)>,
}

/// Where the match is, and then each group that took part in it.
pub(super) struct Match(pub(super) Vec<Option<Range<usize>>>);

impl Match {
    pub(super) fn range(&self) -> Range<usize> {
        self.0[0].clone().unwrap_or_default()
    }
}

impl Machine<'_> {
    /// `flags` has some of the letters `i`, `m` and `s`.
    pub(super) fn regex(&mut self, source: &Text, flags: &str) -> Result<Rc<Regex>> {
        if source.len() > pattern::MAX_LENGTH {
            let limit = pattern::MAX_LENGTH;
            return Err(exceeded(format!("a pattern is longer than the limit of {limit} bytes")));
        }
        self.scan(source)?;
        let key = (flags.to_owned(), source.clone());
        if let Some(regex) = self.regexes.get(&key) {
            return Ok(regex.clone());
        }
        self.spend(256 * (4 + source.len()))?;
        let tree = fancy_regex::Expr::parse_tree(&pattern::translate(&whole(source, flags)))
            .map_err(|error| match error {
                fancy_regex::Error::ParseError(_, ParseError::TargetNotRepeatable) => unsupported(
                    "a pattern that repeats a look-around by a count, or repeats nothing,",
                ),
                _ => invalid(),
            })?;
        let names = tree.named_groups.iter();
        let names =
            names.filter_map(|(name, groups)| Some((name.as_str().into(), *groups.first()?)));
        let regex = Regex { names: names.collect(), program: compile::compile(self, &tree.expr)? };
        Ok(self.regexes.entry(key).or_insert(Rc::new(regex)).clone())
    }
}

/// The pattern with all its flags in one group. The empty group keeps a `$` from being last, where
/// the translation takes it for the very end of the text.
fn whole(source: &str, flags: &str) -> String {
    let own = source.strip_prefix("(?").filter(|rest| {
        rest.split_once(')').is_some_and(|(own, _)| own.chars().all(|c| c.is_ascii_lowercase()))
    });
    match own {
        Some(rest) => format!("(?{flags}{rest}(?:)"),
        None => format!("(?{flags}){source}(?:)"),
    }
}

/// The parser's own message could quote the pattern, which may be data.
fn invalid() -> crate::Error {
    refuse("a pattern is not a valid regular expression")
}

impl Regex {
    pub(super) fn groups(&self) -> usize {
        self.program.groups
    }

    pub(super) fn is_in(self: &Rc<Self>, m: &mut Machine<'_>, text: &Text) -> Result<bool> {
        Ok(self.matches(text, 1).next(m)?.is_some())
    }

    /// The first `limit` matches, or all if it is 0.
    pub(super) fn matches(self: &Rc<Self>, text: &Text, limit: i128) -> Matches {
        let left = if limit == 0 { i128::MAX } else { limit };
        Matches { regex: self.clone(), text: text.clone(), from: 0, after_empty: false, left }
    }
}

pub(super) struct Matches {
    regex: Rc<Regex>,
    text: Text,
    from: usize,
    after_empty: bool,
    left: i128,
}

impl Matches {
    pub(super) fn next(&mut self, m: &mut Machine<'_>) -> Result<Option<Match>> {
        if self.left <= 0 {
            return Ok(None);
        }
        self.left -= 1;
        let found = search::find(m, &self.regex.program, &self.text, self.from, self.after_empty)?;
        if let Some(range) = found.as_ref().map(Match::range) {
            (self.from, self.after_empty) = (range.end, range.is_empty());
        }
        Ok(found)
    }
}
