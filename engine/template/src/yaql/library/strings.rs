//! Strings. Positions and lengths count characters.

use std::collections::BTreeSet;

use super::Library;
use crate::error::quoted;
use crate::python::is_space;
use crate::yaql::machine::Machine;
use crate::yaql::signature::{Keywords, Nullable, Rest};
use crate::yaql::streams::Items;
use crate::yaql::value::{Map, Text, Value, bound};
use crate::yaql::{Result, mismatch, refuse};

pub(super) fn register(library: &mut Library) {
    library.function("str(value)", |m, value: Value| m.text(&value).map(Value::Text));
    library.function("isString(arg)", |_, value: Value| matches!(value, Value::Text(_)));
    library.function("concat(string)", |m, (first, Rest(others)): (Text, Rest<Text>)| {
        joined(m, &[vec![first], others].concat(), "")
    });
    library.method("join(sequence, separator)", |m, (items, between): (Items, Text)| {
        join(m, items, &between)
    });
    library.method("join(separator, sequence)", |m, (between, items): (Text, Items)| {
        join(m, items, &between)
    });
    library.method("toUpper(string)", |_, text: Text| text.to_uppercase());
    library.method("toLower(string)", |_, text: Text| text.to_lowercase());
    library.method("toCharArray(string)", |m, text: Text| m.characters(&text));
    library.function("characters()", characters);

    library
        .method("split(string, separator, maxSplits)", |m, arguments| split(m, arguments, false));
    library.method("rightSplit(string, separator, maxSplits)", |m, arguments| {
        split(m, arguments, true)
    });

    library.method("trim(string, chars)", |m, (text, chars): (Text, _)| {
        among(m, chars).and_then(|unwanted| m.make(text.trim_matches(unwanted)))
    });
    library.method("trimLeft(string, chars)", |m, (text, chars): (Text, _)| {
        among(m, chars).and_then(|unwanted| m.make(text.trim_start_matches(unwanted)))
    });
    library.method("trimRight(string, chars)", |m, (text, chars): (Text, _)| {
        among(m, chars).and_then(|unwanted| m.make(text.trim_end_matches(unwanted)))
    });
    library.either("norm(string, chars)", |m, (Nullable(text), chars): (Nullable<Text>, _)| {
        let text = text.unwrap_or_default();
        let text = text.trim_matches(among(m, chars)?);
        m.make(Some(text).filter(|text| !text.is_empty()))
    });
    library.either(
        "isEmpty(string, trim, chars)",
        |m, (Nullable(text), trim, chars): (Nullable<Text>, Option<bool>, _)| {
            let blank = among(m, chars)?;
            Ok(text.unwrap_or_default().chars().all(|c| trim != Some(false) && blank(c)))
        },
    );

    library.method(
        "replace(string, old, new, count)",
        |m, (text, old, new, most): (Text, Text, Text, _)| {
            replace(m, &text, &old, &new, most).map(Value::Text)
        },
    );
    library.method(
        "replace(string, replacements, count)",
        |m, (mut text, map, most): (Text, Map, _)| {
            for (old, new) in map.iter() {
                let (old, new) = (m.text(old)?, m.text(new)?);
                text = replace(m, &text, &old, &new, most)?;
            }
            Ok(Value::Text(text))
        },
    );

    library.method("substring(string, start, length)", substring);
    library
        .method("indexOf(string, sub, start, length)", |_, arguments| index_of(arguments, false));
    library.method("lastIndexOf(string, sub, start, length)", |_, arguments| {
        index_of(arguments, true)
    });
    library.method("startsWith(string)", |_, (text, Rest(starts)): (Text, Rest<Text>)| {
        starts.iter().any(|start| text.starts_with(&**start))
    });
    library.method("endsWith(string)", |_, (text, Rest(ends)): (Text, Rest<Text>)| {
        ends.iter().any(|end| text.ends_with(&**end))
    });
}

/// A test for these characters, or else for white space.
fn among(
    m: &mut Machine<'_>,
    Nullable(chars): Nullable<Text>,
) -> Result<impl Fn(char) -> bool + use<>> {
    m.spend(chars.as_ref().map_or(0, |chars| 8 * chars.len()))?;
    let chars: Option<BTreeSet<_>> = chars.map(|chars| chars.chars().collect());
    Ok(move |c| chars.as_ref().map_or_else(|| is_space(c), |chars| chars.contains(&c)))
}

/// A negative limit is none.
fn at_most(limit: Option<i128>) -> usize {
    limit.and_then(|limit| limit.try_into().ok()).unwrap_or(usize::MAX)
}

fn joined(m: &mut Machine<'_>, parts: &[Text], between: &str) -> Result<String> {
    m.afford(parts.iter().map(|part| part.len() + between.len()).sum())?;
    Ok(parts.join(between))
}

fn join(m: &mut Machine<'_>, items: Items, between: &str) -> Result<String> {
    let parts: Result<Vec<_>> = items.collect(m)?.iter().map(|item| m.text(item)).collect();
    joined(m, &parts?, between)
}

fn split(
    m: &mut Machine<'_>,
    (text, Nullable(separator), most): (Text, Nullable<Text>, Option<i128>),
    from_right: bool,
) -> Result<Value> {
    let count = at_most(most).saturating_add(1);
    let mut parts = match separator.as_deref() {
        Some("") => return Err(refuse("a separator cannot be empty")),
        Some(separator) if from_right => m.texts(text.rsplitn(count, separator))?,
        Some(separator) => m.texts(text.splitn(count, separator))?,
        None => m.texts(words(&text, count, from_right))?,
    };
    if from_right {
        parts.reverse();
    }
    m.list(parts)
}

/// The last of `count` parts is all that is left, with the white space at its far end.
fn words(mut rest: &str, count: usize, from_right: bool) -> impl Iterator<Item = &str> {
    (0..count).rev().map_while(move |more| {
        let split = if from_right {
            rest = rest.trim_end_matches(is_space);
            rest.rsplit_once(is_space).map(|(rest, word)| (word, rest))
        } else {
            rest = rest.trim_start_matches(is_space);
            rest.split_once(is_space)
        };
        let word;
        (word, rest) = split.filter(|_| more > 0).unwrap_or((rest, ""));
        (!word.is_empty()).then_some(word)
    })
}

fn replace(
    m: &mut Machine<'_>,
    text: &str,
    old: &str,
    new: &str,
    most: Option<i128>,
) -> Result<Text> {
    m.scan(old)?;
    let count = text.matches(old).take(at_most(most)).count();
    m.spend(8 + text.len() + count.saturating_mul(4 + new.len()))?;
    Ok(text.replacen(old, new, count).into())
}

/// The byte offset of the character at `index`, or of the end.
fn offset(text: &str, index: usize) -> usize {
    text.char_indices().nth(index).map_or(text.len(), |(offset, _)| offset)
}

/// `text[start:end]` in Python, and the index of its first character.
fn slice(text: &str, start: i128, end: i128) -> Option<(usize, &str)> {
    let length = text.chars().count();
    let (first, end) = (bound(start, length), bound(end, length));
    (first <= end && start <= length as i128)
        .then(|| (first, &text[offset(text, first)..offset(text, end)]))
}

fn substring(
    m: &mut Machine<'_>,
    (text, start, length): (Text, i128, Option<i128>),
) -> Result<Value> {
    let all = text.chars().count() as i128;
    let start = if start < 0 { start + all } else { start };
    let end = start.saturating_add(length.filter(|length| *length >= 0).unwrap_or(all));
    m.make(slice(&text, start, end).map_or("", |(_, part)| part))
}

fn index_of(
    (text, part, start, length): (Text, Text, Option<i128>, Option<i128>),
    last: bool,
) -> i128 {
    let all = text.chars().count() as i128;
    let start = start.unwrap_or(0);
    let start = if start < 0 && length.is_some() { start + all } else { start };
    let end =
        length.filter(|length| *length >= 0).map_or(all, |length| start.saturating_add(length));
    let found = slice(&text, start, end).and_then(|(first, within)| {
        let at = if last { within.rfind(&*part) } else { within.find(&*part) }?;
        Some(first + within[..at].chars().count())
    });
    found.map_or(-1, |index| index as i128)
}

fn characters(m: &mut Machine<'_>, Keywords(classes): Keywords) -> Result<Vec<Value>> {
    let mut chosen = BTreeSet::new();
    for (class, wanted) in classes {
        let test: fn(&char) -> bool = match &*class {
            "digits" => char::is_ascii_digit,
            "hexdigits" => char::is_ascii_hexdigit,
            "octdigits" => |c| c.is_digit(8),
            "asciiLowercase" | "lowercase" => char::is_ascii_lowercase,
            "asciiUppercase" | "uppercase" => char::is_ascii_uppercase,
            "asciiLetters" | "letters" => char::is_ascii_alphabetic,
            "punctuation" => char::is_ascii_punctuation,
            "whitespace" => |c| c.is_whitespace(),
            "printable" => |c| c.is_ascii_graphic() || c.is_whitespace(),
            _ => return Err(mismatch(format!("characters has no class {}", quoted(&class)))),
        };
        m.spend(256)?;
        chosen.extend(('\0'..='\x7f').filter(|c| wanted.is_true() && test(c)));
    }
    m.characters(&String::from_iter(chosen))
}
