//! The templates that groups write: JSON, with one member to a line.

use std::collections::HashMap;

use settle_template::{Error, Limits, Template, Value};

use crate::Result;

/// The version is the one that Heat writes. It decides which maps among a member's values read as
/// functions.
const HEAD: &str = r#"{"heat_template_version":"2015-04-30","resources":{"#;
const TAIL: &str = "\n}}\n";

/// About how much text is parsed at a time.
const PIECE: usize = 256 << 10;

/// The template that has these members, each with its definition as JSON.
pub(crate) fn write_generated<'a>(members: impl IntoIterator<Item = (&'a str, &'a str)>) -> String {
    let mut text = HEAD.to_owned();
    for (at, (name, definition)) in members.into_iter().enumerate() {
        let name = Value::from(name).to_string();
        text.extend([if at == 0 { "\n" } else { ",\n" }, &name, ":", definition]);
    }
    text + TAIL
}

/// The same template, but the members that are `waiting` are as the `former` one has them, or lacks them.
pub fn keeping_former(text: &str, former: &str, waiting: impl Fn(&str) -> bool) -> String {
    let (members, former) =
        (Vec::from_iter(members_of(text)), HashMap::<_, _>::from_iter(members_of(former)));
    write_generated(members.iter().filter_map(|(name, new)| {
        Some((name.as_str(), if waiting(name) { *former.get(name)? } else { *new }))
    }))
}

/// The members in a template that a group wrote, each with its definition as JSON.
pub fn members_of(text: &str) -> impl Iterator<Item = (String, &str)> {
    text.lines().filter_map(|line| {
        let mut tokens = serde_json::Deserializer::from_str(line).into_iter::<String>();
        let name = tokens.next()?.ok()?;
        let definition = line[tokens.byte_offset()..].strip_prefix(':')?;
        Some((name, definition.trim_end_matches(',')))
    })
}

/// Parses a template that a group wrote, which may be larger than a user's. It is taken in pieces of
/// whole lines, so that the parser's own tree stays small.
pub fn parse_generated(file: &str, text: &str) -> Result<Template, Error> {
    let Some(mut rest) = text.strip_prefix(HEAD).and_then(|text| text.strip_suffix(TAIL)) else {
        return Template::parse(file, text);
    };
    let parse = |lines: &str| Template::parse(file, &format!("{HEAD}{lines}{TAIL}"));
    let (mut whole, least) = (parse("")?, PIECE.min(Limits::get().document / 2));
    while !rest.is_empty() {
        let end = rest.bytes().skip(least).position(|byte| byte == b'\n');
        let (piece, later) = rest.split_at(end.map_or(rest.len(), |end| least + end));
        whole.resources.extend(parse(piece.trim_end_matches(','))?.resources);
        rest = later;
    }
    Ok(whole)
}
