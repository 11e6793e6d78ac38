//! Picking those values of a block that tell where an object is.

use settle_resources::is_unknown;
use settle_template::{Map, Value};

use super::{Attribute, Block, Nested, Nesting};
use crate::value::Type;

/// The attributes that name nothing which an object could lie within.
const NOT_A_CONTAINER: [&str; 5] = ["id", "name", "owner", "description", "comment"];
/// The most bytes in a text that may be a name.
pub(crate) const LONGEST_NAME: usize = 2048;

impl Block {
    /// The properties that are no secrets and whose names are `chosen`, at any depth.
    pub(crate) fn plain_parts(&self, properties: &Map, is_chosen: &dyn Fn(&str) -> bool) -> Map {
        let given = self.attributes.iter().filter(|it| is_chosen(&it.name)).filter_map(|it| {
            let value = properties.get(&it.name).filter(|it| !it.is_null())?;
            let plain = match &it.nested {
                // Otherwise it is a secret as a whole.
                Some(nested) if it.is_sensitive == nested.block.has_secrets() => {
                    nested.plain_parts(value, is_chosen)
                }
                _ => (!it.is_sensitive).then(|| value.clone())?,
            };
            Some((it.name.clone(), plain))
        });
        given.collect()
    }

    fn lists(&self, is_required: bool) -> impl Iterator<Item = &str> {
        let is_list = |it: &&Attribute| matches!(it.kind, Type::List(_) | Type::Set(_));
        let chosen = move |it: &&Attribute| it.is_settable && it.is_required == is_required;
        self.attributes.iter().filter(chosen).filter(is_list).map(|it| it.name.as_str())
    }

    /// A required list is what an object gives, as a grant's privileges are.
    pub(crate) fn given_lists(&self) -> impl Iterator<Item = &str> {
        self.lists(true)
    }

    /// A list that may be left out narrows what an object covers, as a grant's tables do.
    pub(crate) fn scopes(&self) -> impl Iterator<Item = &str> {
        self.lists(false)
    }

    /// Adds the single texts of a configuration, and those that the plug-in has filled into a state.
    pub(crate) fn mentions(
        &self,
        config: &Value,
        state: &Value,
        found: &mut Vec<(String, String)>,
    ) {
        let is_chosen = |name: &str| !NOT_A_CONTAINER.contains(&name);
        for it in self.attributes.iter().filter(|it| it.is_settable && is_chosen(&it.name)) {
            let (given, held) = (&config[&it.name], &state[&it.name]);
            let value = if given.is_null() && it.is_computed { held } else { given };
            match (&it.nested, value.as_str()) {
                _ if is_unknown(value) => {}
                (Some(Nested { block, nesting: Nesting::Lone, .. }), _) => {
                    block.mentions(&given[0], &held[0], found);
                }
                (Some(Nested { block, nesting: Nesting::Single | Nesting::Group, .. }), _) => {
                    block.mentions(given, held, found);
                }
                (None, Some(text))
                    if !it.is_sensitive && (1..=LONGEST_NAME).contains(&text.len()) =>
                {
                    found.push((it.name.clone(), text.to_owned()));
                }
                _ => {}
            }
        }
    }
}

impl Nested {
    fn plain_parts(&self, value: &Value, is_chosen: &dyn Fn(&str) -> bool) -> Value {
        let one = |value: &Value| match value {
            Value::Object(map) => self.block.plain_parts(map, is_chosen).into(),
            _ => value.clone(),
        };
        match (self.nesting, value) {
            (_, Value::Array(items)) => items.iter().map(one).collect(),
            (Nesting::Map, Value::Object(map)) => {
                map.iter().map(|(key, it)| (key, one(it))).collect()
            }
            _ => one(value),
        }
    }
}
