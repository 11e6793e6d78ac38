//! Reading a schema from its message.

use prost::Message;

use super::{Attribute, Block, Nested, Nesting};
use crate::protocol::{Protocol, messages};
use crate::value::Type;

/// How deep attributes may be nested in each other. The decoder limits blocks by itself.
const DEEPEST: usize = 32;

impl Block {
    /// `None` if it makes no sense.
    pub(crate) fn read(message: messages::Block, protocol: Protocol) -> Option<Self> {
        let mut attributes = attributes(&message.attributes, protocol, 0)?;
        for nested in message.blocks {
            let block = Self::read(nested.block, protocol)?;
            let (nesting, kind) = nesting(nested.nesting, &block)?;
            let is_lone = nesting == Nesting::Many && nested.max_items == 1;
            let nesting = if is_lone { Nesting::Lone } else { nesting };
            attributes.push(Attribute {
                name: nested.name,
                about: block.about.clone(),
                kind,
                is_required: nested.min_items > 0,
                is_settable: true,
                is_computed: false,
                is_sensitive: block.has_secrets(),
                nested: Some(Nested { block, nesting, is_block: true }),
            });
        }
        Some(Self::new(message.description, attributes))
    }

    fn new(about: String, mut attributes: Vec<Attribute>) -> Self {
        attributes.sort_by(|a, b| a.name.cmp(&b.name));
        let kind =
            Type::Object(attributes.iter().map(|it| (it.name.clone(), it.kind.clone())).collect());
        Self { about, attributes, kind }
    }

    pub(crate) fn has_secrets(&self) -> bool {
        self.attributes.iter().any(|it| it.is_sensitive)
    }

    /// The older SDK declares the `id` that it gives every object as one that may be set.
    pub(crate) fn without_settable_id(mut self) -> Self {
        let is_id = |it: &&mut Attribute| it.name == "id" && it.is_computed && it.about.is_empty();
        self.attributes.iter_mut().filter(is_id).for_each(|it| it.is_settable = false);
        self
    }
}

fn attributes(all: &[Vec<u8>], protocol: Protocol, depth: usize) -> Option<Vec<Attribute>> {
    let one = |bytes: &Vec<u8>| {
        let it = messages::Attribute::decode(&bytes[..]).ok().filter(|_| depth < DEEPEST)?;
        let object = match protocol {
            Protocol::V5 => None,
            Protocol::V6 => messages::NestedType::decode(&bytes[..]).ok()?.object,
        };
        let (kind, nested) = match object {
            None => (Type::parse(&serde_json::from_slice(&it.type_json).ok()?)?, None),
            Some(object) => {
                let within = attributes(&object.attributes, protocol, depth + 1)?;
                let block = Block::new(String::new(), within);
                let (nesting, kind) = nesting(object.nesting, &block)?;
                (kind, Some(Nested { block, nesting, is_block: false }))
            }
        };
        Some(Attribute {
            name: it.name,
            about: it.description,
            kind,
            is_required: it.required,
            is_settable: it.required || it.optional,
            is_computed: it.computed,
            is_sensitive: it.sensitive || nested.as_ref().is_some_and(|it| it.block.has_secrets()),
            nested,
        })
    };
    all.iter().map(one).collect()
}

fn nesting(number: i32, block: &Block) -> Option<(Nesting, Type)> {
    let item = block.kind.clone();
    Some(match number {
        1 => (Nesting::Single, item),
        2 => (Nesting::Many, Type::List(item.into())),
        3 => (Nesting::Many, Type::Set(item.into())),
        4 => (Nesting::Map, Type::Map(item.into())),
        5 => (Nesting::Group, item),
        _ => return None,
    })
}
