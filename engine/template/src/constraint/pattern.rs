//! Python's regular expressions, translated where `fancy-regex` would read them differently.

use std::iter::Peekable;
use std::str::Chars;
use std::sync::Arc;

use fancy_regex::{Regex, RegexBuilder};

use crate::{Error, limits};

pub(crate) const MAX_LENGTH: usize = 16 << 10;

/// How a look-around begins.
const LOOKS: [&str; 4] = ["(?=", "(?!", "(?<=", "(?<!"];

/// Nearly every pattern compiles within the first size. Counted Unicode classes, such as
/// `\w{1,255}`, need the later ones.
const SIZES: [usize; 3] = [64 << 10, 2 << 20, 32 << 20];

/// The memory that the patterns of one template may take, counted by [`SIZES`].
const BUDGET: usize = 256 << 20;

/// The memory that the patterns of one template have taken.
#[derive(Default)]
pub(crate) struct PatternBudget {
    spent: usize,
    /// The part of it beyond the smallest of the [`SIZES`].
    pub(crate) large: usize,
}

#[derive(Clone, Debug)]
pub(super) struct Pattern {
    source: Arc<str>,
    regex: Arc<Regex>,
}

impl Pattern {
    pub(super) fn new(source: &str, budget: &mut PatternBudget) -> Result<Self, Error> {
        if source.len() > MAX_LENGTH {
            return Err(limits::exceeded(format!(
                "the pattern is longer than the limit of {MAX_LENGTH} bytes"
            )));
        }
        let translated = translate(source);
        let build = |size| {
            RegexBuilder::new(&translated).delegate_size_limit(size).build().map(|it| (it, size))
        };
        let built =
            SIZES[1..].iter().fold(build(SIZES[0]), |built, size| built.or_else(|_| build(*size)));
        let (regex, size) =
            built.map_err(|error| Error::invalid(format!("the pattern is invalid: {error}")))?;
        budget.spent += size;
        budget.large += size - SIZES[0];
        if budget.spent > BUDGET {
            return Err(limits::exceeded("the template has too many large patterns"));
        }
        Ok(Self { source: source.into(), regex: Arc::new(regex) })
    }

    pub(super) fn source(&self) -> &str {
        &self.source
    }

    /// `None` if the search gave up. As in Heat, the first match must cover the text, so `a|ab`
    /// does not accept `ab`.
    pub(super) fn matches(&self, text: &str) -> Option<bool> {
        let looks_around = LOOKS.iter().any(|mark| self.source.contains(mark));
        // Each look-around may read the whole text, and counts as one step.
        if looks_around && text.len() > MAX_LENGTH {
            return None;
        }
        let found = self.regex.find(text).ok()?;
        Some(found.is_some_and(|found| found.range() == (0..text.len())))
    }
}

pub(crate) fn translate(source: &str) -> String {
    // Python takes flags for the whole pattern only at its start.
    let (flags, body) = source
        .strip_prefix("(?")
        .and_then(|rest| rest.split_once(')'))
        .filter(|(flags, _)| flags.chars().all(|flag| "aimsux".contains(flag)))
        .unwrap_or(("", source));
    let ascii = flags.contains('a');
    let mut out: String =
        flags.matches(['i', 'm', 's', 'x']).map(|flag| format!("(?{flag})")).collect();
    let (mut chars, mut groups) = (body.chars().peekable(), Vec::new());
    while let Some(c) = chars.next() {
        match c {
            '\\' => escape(&mut chars, ascii, &mut out),
            '[' => class(&mut chars, ascii, &mut out),
            '(' => {
                groups.push(out.len());
                out.push(c);
            }
            ')' => close(groups.pop(), &mut chars, &mut out),
            // Python's `$` also matches before a final newline. At the very end that cannot matter.
            '$' if !flags.contains('m') && chars.peek().is_some() => {
                out.push_str(r"(?:$|(?=\n\z))")
            }
            _ => out.push(c),
        }
    }
    out
}

/// Ends the group that began at `start`. Python lets a look-around be repeated, which is as good as
/// trying it once.
fn close(start: Option<usize>, chars: &mut Peekable<Chars<'_>>, out: &mut String) {
    out.push(')');
    if let Some(start) = start
        && LOOKS.iter().any(|look| out[start..].starts_with(look))
        && let Some(times) = chars.next_if(|c| "*+?".contains(*c))
    {
        chars.next_if(|c| "+?".contains(*c));
        if times != '+' {
            out.insert_str(start, "(?:");
            out.push_str("|)");
        }
    }
}

/// Python has no nested classes and no set operators, so their characters are literal.
fn class(chars: &mut Peekable<Chars<'_>>, ascii: bool, out: &mut String) {
    out.push('[');
    out.extend(chars.next_if_eq(&'^'));
    let mut first = true;
    while let Some(c) = chars.next() {
        if c == ']' && !first {
            out.push(']');
            return;
        }
        first = false;
        member(c, chars, ascii, out);
        if chars.next_if_eq(&'-').is_some() {
            match chars.next_if(|end| *end != ']') {
                Some(end) => {
                    out.push('-');
                    member(end, chars, ascii, out);
                }
                None => literal('-', out),
            }
        }
    }
}

fn member(c: char, chars: &mut Peekable<Chars<'_>>, ascii: bool, out: &mut String) {
    match c {
        '\\' if chars.next_if_eq(&'b').is_some() => literal('\x08', out),
        '\\' => escape(chars, ascii, out),
        _ => literal(c, out),
    }
}

fn escape(chars: &mut Peekable<Chars<'_>>, ascii: bool, out: &mut String) {
    // Other digits than these name a group.
    let octal: String = chars.clone().take(3).take_while(|digit| digit.is_digit(8)).collect();
    if let Ok(code) = u8::from_str_radix(&octal, 8)
        && (octal.len() == 3 || octal.starts_with('0'))
    {
        chars.nth(octal.len() - 1);
        return literal(code.into(), out);
    }
    let Some(c) = chars.next() else { return out.push('\\') };
    match c {
        'Z' => out.push_str(r"\z"),
        'd' | 'D' | 'w' | 'W' | 's' | 'S' if ascii => {
            let members = match c.to_ascii_lowercase() {
                'd' => "0-9",
                'w' => "0-9A-Za-z_",
                _ => r"\x09-\x0d\x20",
            };
            out.extend(["[", if c.is_uppercase() { "^" } else { "" }, members, "]"]);
        }
        's' => out.push_str(r"[\s\x1c-\x1f]"),
        'S' => out.push_str(r"[^\s\x1c-\x1f]"),
        _ if c.is_ascii_alphanumeric() => out.extend(['\\', c]),
        _ => literal(c, out),
    }
}

fn literal(c: char, out: &mut String) {
    if c.is_alphanumeric() {
        out.push(c);
    } else {
        out.push_str(&format!(r"\x{{{:x}}}", c as u32));
    }
}
