//! The backtracking search.

use std::ops::Range;

use fancy_regex::Assertion;

use super::Match;
use super::compile::{Inner, Instruction, Program};
use crate::yaql::Result;
use crate::yaql::lexer::is_word;
use crate::yaql::machine::{Machine, STEP};

/// What one instruction counts for in the budget.
const INSTRUCTION: usize = 6;

/// What to do when the way ahead fails.
enum Undo {
    Try { next: usize, at: usize },
    Restore { slot: usize, to: Option<usize> },
}

struct Search<'s, 'a> {
    m: &'s mut Machine<'a>,
    code: &'s [Instruction],
    text: &'s str,
    slots: Vec<Option<usize>>,
    trail: Vec<Undo>,
}

/// The first match at or after `from`. With `after_empty`, it must not also end there.
pub(super) fn find(
    m: &mut Machine<'_>,
    program: &Program,
    text: &str,
    from: usize,
    after_empty: bool,
) -> Result<Option<Match>> {
    m.spend(STEP + 8 * program.slots)?;
    let slots = vec![None; program.slots];
    let mut search = Search { m, code: &program.code, text, slots, trail: Vec::new() };
    for start in (from..=text.len()).filter(|start| text.is_char_boundary(*start)) {
        if search.run(0, start, after_empty.then_some(from))?.is_some() {
            return Ok(Some(Match((0..program.groups).map(|group| search.group(group)).collect())));
        }
    }
    Ok(None)
}

impl Search<'_, '_> {
    /// Where the match from `at` ends. If there is none, the slots are as they were.
    fn run(
        &mut self,
        mut next: usize,
        mut at: usize,
        no_end: Option<usize>,
    ) -> Result<Option<usize>> {
        let base = self.trail.len();
        loop {
            self.m.spend(INSTRUCTION)?;
            if matches!(self.code[next], Instruction::Done) && no_end != Some(at) {
                return Ok(Some(at));
            }
            match self.step(next, at)?.or_else(|| self.backtrack(base)) {
                Some(state) => (next, at) = state,
                None => return Ok(None),
            }
        }
    }

    fn backtrack(&mut self, base: usize) -> Option<(usize, usize)> {
        while self.trail.len() > base {
            match self.trail.pop()? {
                Undo::Try { next, at } => return Some((next, at)),
                Undo::Restore { slot, to } => self.slots[slot] = to,
            }
        }
        None
    }

    fn remember(&mut self, undo: Undo) -> Result<()> {
        self.trail.push(undo);
        self.m.afford(self.trail.len() * size_of::<Undo>())
    }

    /// The next instruction and position, unless this instruction fails.
    fn step(&mut self, this: usize, at: usize) -> Result<Option<(usize, usize)>> {
        let ahead = || self.text[at..].chars().next();
        let past = |c: char| (this + 1, at + c.len_utf8());
        Ok(match &self.code[this] {
            Instruction::Char { wanted, any_case } => {
                ahead().filter(|c| alike(*c, *wanted, *any_case)).map(past)
            }
            Instruction::Class(ranges) => ahead()
                .filter(|c| {
                    let range = ranges.get(ranges.partition_point(|(_, end)| end < c));
                    range.is_some_and(|(start, _)| start <= c)
                })
                .map(past),
            Instruction::Assert(assertion) => self.holds(assertion, at).then_some((this + 1, at)),
            Instruction::Repeated { group, any_case } => {
                self.repeated(*group, *any_case, at)?.map(|end| (this + 1, end))
            }
            Instruction::Fork(first, second) => {
                self.remember(Undo::Try { next: *second, at })?;
                Some((*first, at))
            }
            Instruction::Jump(to) => Some((*to, at)),
            Instruction::Save(slot) => {
                let to = self.slots[*slot].replace(at);
                self.remember(Undo::Restore { slot: *slot, to })?;
                Some((this + 1, at))
            }
            Instruction::LeaveIfStuck { slot, to } => {
                Some((if self.slots[*slot] == Some(at) { *to } else { this + 1 }, at))
            }
            Instruction::IfMatched { group, otherwise } => {
                Some((if self.group(*group).is_some() { this + 1 } else { *otherwise }, at))
            }
            Instruction::Inner { kind, after } => {
                self.inner(*kind, this + 1, at)?.map(|end| (*after, end))
            }
            Instruction::Done => None,
        })
    }

    fn group(&self, number: usize) -> Option<Range<usize>> {
        let (start, end) = (self.slots[2 * number]?, self.slots[2 * number + 1]?);
        (start <= end).then_some(start..end)
    }

    fn holds(&self, assertion: &Assertion, at: usize) -> bool {
        let (before, after) = self.text.split_at(at);
        match assertion {
            Assertion::StartText => before.is_empty(),
            Assertion::EndText => after.is_empty(),
            Assertion::StartLine { .. } => before.is_empty() || before.ends_with('\n'),
            Assertion::EndLine { .. } => after.is_empty() || after.starts_with('\n'),
            Assertion::NotWordBoundary => {
                !self.text.is_empty() && before.ends_with(is_word) == after.starts_with(is_word)
            }
            _ => before.ends_with(is_word) != after.starts_with(is_word),
        }
    }

    fn repeated(&mut self, group: usize, any_case: bool, mut at: usize) -> Result<Option<usize>> {
        let Some(range) = self.group(group) else { return Ok(None) };
        for wanted in self.text[range].chars() {
            self.m.spend(INSTRUCTION)?;
            match self.text[at..].chars().next() {
                Some(c) if alike(c, wanted, any_case) => at += c.len_utf8(),
                _ => return Ok(None),
            }
        }
        Ok(Some(at))
    }

    /// The recursion is as deep as the pattern's parentheses, which its parser limits.
    fn inner(&mut self, kind: Inner, first: usize, at: usize) -> Result<Option<usize>> {
        let start = match kind {
            Inner::Look { back: back @ 1.., .. } => {
                self.m.spend(back.min(at))?;
                self.text[..at].char_indices().nth_back(back - 1).map(|(start, _)| start)
            }
            _ => Some(at),
        };
        let base = self.trail.len();
        let end = start.map(|start| self.run(first, start, None)).transpose()?.flatten();
        // Its choices are final, but its groups must be undone if what follows fails.
        let made = self.trail.split_off(base);
        self.m.spend(made.len())?;
        self.trail.extend(made.into_iter().filter(|undo| matches!(undo, Undo::Restore { .. })));
        Ok(match kind {
            Inner::Atomic => end,
            Inner::Look { wanted, .. } => (end.is_some() == wanted).then_some(at),
        })
    }
}

fn alike(a: char, b: char, any_case: bool) -> bool {
    a == b || any_case && a.to_lowercase().next() == b.to_lowercase().next()
}
