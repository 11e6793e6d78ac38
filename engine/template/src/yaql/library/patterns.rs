//! Regular expressions.

use std::rc::Rc;

use super::Library;
use crate::yaql::lexer::{control, octal};
use crate::yaql::machine::{Machine, STEP};
use crate::yaql::regex::{Match, Regex};
use crate::yaql::scopes::Lambda;
use crate::yaql::signature::Nullable;
use crate::yaql::value::{Entries, Text, Value};
use crate::yaql::{Result, mismatch, refuse};

type Flag = Nullable<bool>;

pub(super) fn register(library: &mut Library) {
    library.function(
        "regex(pattern, ignoreCase, multiLine, dotAll)",
        |m, (source, any_case, lines, dot_all): (Text, Flag, Flag, Flag)| {
            let flags = [('i', any_case), ('m', lines), ('s', dot_all)].into_iter();
            let flags: String = flags.filter_map(|(flag, on)| on.0?.then_some(flag)).collect();
            m.regex(&source, &flags).map(Value::Regex)
        },
    );
    library.function("isRegex(value)", |_, value: Value| matches!(value, Value::Regex(_)));
    library.function("escapeRegex(string)", |_, text: Text| {
        let special = |c: char| "()[]{}?*+-|^$\\.&~# \t\n\r\x0b\x0c".contains(c);
        text.chars()
            .flat_map(|c| special(c).then_some('\\').into_iter().chain([c]))
            .collect::<String>()
    });

    library.method("matches(regexp, string)", |m, (regex, text): (Rc<Regex>, Text)| {
        regex.is_in(m, &text)
    });
    library.method("matches(string, regexp)", |m, (text, source): (Text, Text)| {
        m.regex(&source, "")?.is_in(m, &text)
    });
    library.method(
        "search(regexp, string, selector)",
        |m, (regex, text, selector): (Rc<Regex>, Text, Option<Lambda>)| {
            let found = regex.matches(&text, 1).next(m)?;
            Ok(found.map(|found| select(m, &regex, &text, &found, selector.as_ref())))
        },
    );
    library.method(
        "searchAll(regexp, string, selector)",
        |m, (regex, text, selector): (Rc<Regex>, Text, Option<Lambda>)| {
            let mut matches = regex.matches(&text, 0);
            m.stream(move |m| {
                let found = matches.next(m)?;
                found.map(|found| select(m, &regex, &text, &found, selector.as_ref())).transpose()
            })
        },
    );

    library.method("split(regexp, string, maxSplit)", split);
    library.method("split(string, regexp, maxSplit)", |m, (text, regex, most)| {
        split(m, (regex, text, most))
    });
    library.method("replace(regexp, string, repl, count)", replace);
    library.method("replace(string, regexp, repl, count)", |m, (text, regex, with, most)| {
        replace(m, (regex, text, with, most))
    });
    library.method("replaceBy(regexp, string, repl, count)", replace_by);
    library.method("replaceBy(string, regexp, repl, count)", |m, (text, regex, with, most)| {
        replace_by(m, (regex, text, with, most))
    });
}

/// The matched text, or what a selector makes of the match (`$1`) and its groups (from `$2`).
fn select(
    m: &mut Machine<'_>,
    regex: &Regex,
    text: &str,
    found: &Match,
    selector: Option<&Lambda>,
) -> Result<Value> {
    let Some(selector) = selector else { return m.make(&text[found.range()]) };
    let mut groups = Vec::new();
    for range in &found.0 {
        m.spend(text.len() / 16)?;
        let index = |offset: usize| Value::Int(text[..offset].chars().count() as i128);
        let values = match range {
            Some(range) => [m.make(&text[range.clone()])?, index(range.start), index(range.end)],
            None => [Value::Null, Value::Int(-1), Value::Int(-1)],
        };
        let keys = m.texts(["value", "start", "end"].into_iter())?;
        groups.push(m.make(keys.into_iter().zip(values).collect::<Entries>())?);
    }
    let named = regex.names.iter();
    let named = named.filter_map(|(name, group)| Some((name.clone(), groups.get(*group)?.clone())));
    let named = named.collect();
    selector.call_with(m, groups, named)
}

/// The groups of each separator stay, between the parts.
fn split(
    m: &mut Machine<'_>,
    (regex, text, most): (Rc<Regex>, Text, Option<i128>),
) -> Result<Value> {
    let (mut matches, mut parts, mut done) =
        (regex.matches(&text, most.unwrap_or(0)), Vec::new(), 0);
    while let Some(found) = matches.next(m)? {
        parts.push(m.make(&text[done..found.range().start])?);
        for group in &found.0[1..] {
            m.spend(STEP)?;
            parts.push(m.make(group.clone().map(|range| &text[range]))?);
        }
        done = found.range().end;
    }
    parts.push(m.make(&text[done..])?);
    m.list(parts)
}

fn substitute(
    m: &mut Machine<'_>,
    (regex, text, most): (&Rc<Regex>, &Text, Option<i128>),
    write: impl Fn(&mut Machine<'_>, &Match, &mut String) -> Result<()>,
) -> Result<String> {
    let (mut matches, mut out, mut done) =
        (regex.matches(text, most.unwrap_or(0)), String::new(), 0);
    while let Some(found) = matches.next(m)? {
        out.push_str(&text[done..found.range().start]);
        write(m, &found, &mut out)?;
        done = found.range().end;
    }
    Ok(out + &text[done..])
}

fn replace_by(
    m: &mut Machine<'_>,
    (regex, text, with, most): (Rc<Regex>, Text, Lambda, Option<i128>),
) -> Result<String> {
    substitute(m, (&regex, &text, most), |m, found, out| {
        match select(m, &regex, &text, found, Some(&with))? {
            Value::Text(new) => m.spend(new.len()).map(|()| out.push_str(&new)),
            Value::Null => Ok(()),
            other => Err(mismatch(format!("replaceBy needs a string, not {}", other.type_name()))),
        }
    })
}

fn replace(
    m: &mut Machine<'_>,
    (regex, text, with, most): (Rc<Regex>, Text, Text, Option<i128>),
) -> Result<String> {
    let pieces = pieces(m, &regex, &with)?;
    substitute(m, (&regex, &text, most), |m, found, out| {
        for piece in &pieces {
            let mut buffer = [0; 4];
            let new = match piece {
                Piece::Plain(plain) => *plain,
                Piece::Escaped(c) => c.encode_utf8(&mut buffer),
                Piece::Group(group) => &text[found.0[*group].clone().unwrap_or_default()],
            };
            m.spend(4 + new.len())?;
            out.push_str(new);
        }
        Ok(())
    })
}

/// A part of a replacement.
enum Piece<'a> {
    Plain(&'a str),
    Escaped(char),
    Group(usize),
}

fn pieces<'a>(m: &mut Machine<'_>, regex: &Regex, mut rest: &'a str) -> Result<Vec<Piece<'a>>> {
    let mut pieces = Vec::new();
    while let Some((plain, escaped)) = rest.split_once('\\') {
        m.spend(2 * STEP + regex.names.len())?;
        let (piece, length) = escape(regex, escaped)
            .ok_or_else(|| refuse("a replacement has a bad escape, or names a missing group"))?;
        pieces.extend([Piece::Plain(plain), piece]);
        rest = &escaped[length..];
    }
    pieces.push(Piece::Plain(rest));
    Ok(pieces)
}

/// What the text after a backslash stands for, and how long that text is.
fn escape(regex: &Regex, text: &str) -> Option<(Piece<'static>, usize)> {
    let group =
        |number: usize, length| (number < regex.groups()).then_some((Piece::Group(number), length));
    match (text.chars().next()?, octal(text)) {
        ('g', _) => {
            let (name, _) = text.strip_prefix("g<")?.split_once('>')?;
            let named = || Some(regex.names.iter().find(|(known, _)| **known == *name)?.1);
            group(name.parse().ok().or_else(named)?, name.len() + 3)
        }
        ('0', Some((c, length))) | (_, Some((c, length @ 3))) => {
            (c <= '\u{ff}').then_some((Piece::Escaped(c), length))
        }
        ('1'..='9', _) => {
            let length = text.chars().take(2).take_while(char::is_ascii_digit).count();
            group(text[..length].parse().ok()?, length)
        }
        ('\\', _) => Some((Piece::Escaped('\\'), 1)),
        (letter, _) if letter.is_ascii_alphabetic() => Some((Piece::Escaped(control(letter)?), 1)),
        _ => Some((Piece::Escaped('\\'), 0)),
    }
}
