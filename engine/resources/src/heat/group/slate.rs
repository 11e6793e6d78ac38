//! The members of a nested stack, and the template that says so.
//!
//! The template is JSON with one member to a line. Definitions are kept and compared as that text,
//! so one that is read back equals the one that was written.

use indexmap::IndexMap;
use settle_template::{Limits, Map, Value};

use crate::lifecycle::{Child, ChildTemplate, Failure};

/// The version that Heat writes. It decides which maps among a member's values read as functions.
const VERSION: &str = "2015-04-30";

/// What a line takes besides its definition, with room for a name.
const LINE: u64 = 16;

/// Each member's name, and its definition as JSON.
#[derive(Clone, Default)]
pub(in crate::heat) struct Slate(pub(super) IndexMap<String, String>);

impl FromIterator<(String, Value)> for Slate {
    fn from_iter<I: IntoIterator<Item = (String, Value)>>(members: I) -> Self {
        Self(members.into_iter().map(|(name, definition)| (name, definition.to_string())).collect())
    }
}

impl Slate {
    pub(in crate::heat) fn into_child(self) -> Child {
        Child { template: ChildTemplate::Generated(self.write()), parameters: Map::new() }
    }

    pub(super) fn write(&self) -> String {
        let mut text = format!("{{\"heat_template_version\":\"{VERSION}\",\"resources\":{{");
        for (at, (name, definition)) in self.0.iter().enumerate() {
            let name = Value::from(name.as_str()).to_string();
            text.extend([if at == 0 { "\n" } else { ",\n" }, &name, ":", definition]);
        }
        text + "\n}}\n"
    }

    /// Undoes [`Self::write`].
    pub(super) fn read(text: &str) -> Self {
        let member = |line: &str| {
            let mut tokens = serde_json::Deserializer::from_str(line).into_iter::<String>();
            let name = tokens.next()?.ok()?;
            let definition = line[tokens.byte_offset()..].strip_prefix(':')?;
            Some((name, definition.trim_end_matches(',').to_owned()))
        };
        Self(text.lines().filter_map(member).collect())
    }
}

/// Refuses `count` members like this one if their template would be too large, before it is written.
pub(in crate::heat) fn check_size(count: u64, definition: &Value) -> Result<(), Failure> {
    let Limits { resources, document, .. } = *Limits::get();
    let message = if count > resources {
        format!("{count} members are more than the limit of {resources} resources")
    } else if (definition.to_string().len() as u64 + LINE) * count > document as u64 {
        let limit = document >> 20;
        format!("the definitions of {count} members take more than the limit of {limit} MiB")
    } else {
        return Ok(());
    };
    Err(Failure::new("RequestLimitExceeded", message))
}
