//! The templates that groups write: JSON, with one member to a line.

use std::collections::HashMap;

use settle_template::{Error, Limits, Map, Template, Value, python};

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

/// The same for the members in a template that one of Heat's groups wrote, in either language.
pub fn generated_from_heat(template: &Value) -> String {
    const KEYS: [(&str, &str); 6] = [
        ("type", "Type"),
        ("properties", "Properties"),
        ("metadata", "Metadata"),
        ("depends_on", "DependsOn"),
        ("deletion_policy", "DeletionPolicy"),
        ("update_policy", "UpdatePolicy"),
    ];
    let member = |given: &Value| {
        let read = |(own, other): (&str, &str)| {
            Some((own.to_owned(), given.get(own).or_else(|| given.get(other))?.clone()))
        };
        let mut definition = essentials(KEYS.into_iter().filter_map(read).collect());
        if definition.get("type").is_some_and(|it| it == "OS::Heat::ScaledResource") {
            definition["type"] = "AWS::EC2::Instance".into();
        }
        Value::from(definition).to_string()
    };
    let all = template.get("resources").or_else(|| template.get("Resources"));
    let all = all.and_then(Value::as_object).into_iter().flatten();
    let members = Vec::from_iter(all.map(|(name, given)| (name.as_str(), member(given))));
    write_generated(members.iter().map(|(name, definition)| (*name, definition.as_str())))
}

/// A member's definition without what has no effect: its description, and whatever is empty.
pub(crate) fn essentials(mut definition: Map) -> Map {
    if let Some(Value::Object(properties)) = definition.get_mut("properties") {
        properties.retain(|_, value| !value.is_null());
    }
    definition.retain(|key, value| key != "description" && !python::is_falsy(value));
    definition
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
