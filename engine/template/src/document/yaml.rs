//! YAML 1.1: libyaml's events, with their tags applied, handed to the builder.

use std::rc::Rc;

use super::builder::Builder;
use super::libyaml::{Event, EventKind, Parser};
use super::{Node, scalar};
use crate::{Error, Value, limits};

/// libyaml compares each `%TAG` directive with all the others before it gives us an event.
const MAX_TAG_DIRECTIVES: usize = 1000;

pub(super) fn read(text: &str) -> Result<(Rc<Node>, usize), Error> {
    if text.matches("%TAG ").count() + text.matches("%TAG\t").count() > MAX_TAG_DIRECTIVES {
        return Err(limits::exceeded(format!(
            "there are more than {MAX_TAG_DIRECTIVES} %TAG directives"
        )));
    }
    let mut parser = Parser::new(text)?;
    let mut builder = Builder::new(text);
    let mut started = false;
    while let Some(event) = parser.next_event()? {
        let position = event.position;
        if matches!(event.kind, EventKind::Document) && std::mem::replace(&mut started, true) {
            return Err(
                Error::invalid("a second document starts here; a file holds one").at(position)
            );
        }
        build(&mut builder, event).map_err(|error| error.at(position))?;
    }
    Ok(builder.finish())
}

fn build(builder: &mut Builder, event: Event) -> Result<(), Error> {
    let Event { kind, position, span, anchor, tag } = event;
    // A lone `!` asks for no type in particular.
    let tag = tag.as_deref().filter(|tag| *tag != "!");
    let tag = tag
        .map(|tag| tag.strip_prefix("tag:yaml.org,2002:").ok_or_else(unknown_tag))
        .transpose()?;
    match (kind, tag) {
        (EventKind::Document, _) => Ok(()),
        (EventKind::Alias(name), _) => builder.alias(&name, position, span),
        (EventKind::List, None | Some("seq")) => builder.start_list(position, anchor),
        (EventKind::Map, None | Some("map")) => builder.start_map(position, anchor),
        (EventKind::List | EventKind::Map, Some(_)) => Err(unknown_tag()),
        (EventKind::End, _) => builder.end(),
        (EventKind::Scalar { text, plain }, _) => {
            if (plain && text == "<<" || tag == Some("merge")) && builder.merge_key() {
                return Ok(());
            }
            let value = match tag {
                Some(tag) => tagged(tag, text)?,
                None if plain => scalar::resolve(text),
                None => Value::String(text),
            };
            builder.scalar(value, position, span, anchor)
        }
    }
}

fn tagged(tag: &str, text: String) -> Result<Value, Error> {
    let value = match tag {
        "str" | "timestamp" => Some(Value::String(text)),
        "null" => Some(Value::Null),
        "bool" => Some(scalar::resolve(text.to_ascii_lowercase())).filter(Value::is_boolean),
        "int" => scalar::integer(&text),
        "float" => scalar::float(&text),
        _ => return Err(unknown_tag()),
    };
    value.ok_or_else(|| Error::invalid(format!("this value does not fit its tag !!{tag}")))
}

/// The tag is not named: an unquoted password that starts with `!` ends up here.
fn unknown_tag() -> Error {
    Error::invalid("this YAML tag is not supported; if it is text that starts with `!`, quote it")
}
