//! What a type can see of its stack's template, to find dependencies that nobody wrote down.

use std::cell::OnceCell;
use std::collections::HashMap;

use settle_template::{Partial, Value};

/// Stands for `get_resource` in a sketch, before the resource's name. No id or name has a NUL.
const REFERENCE: char = '\0';

/// What a property points at, as far as the template tells.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Target<'a> {
    /// The resource of this stack with this name, by `get_resource`.
    Resource(&'a str),
    /// This text, which is not empty: the name or id of something outside the stack.
    Text(&'a str),
    /// Something that is known only later, such as an attribute.
    Unknown,
}

/// The resources of one stack. Properties are worked out when first asked for, so a stack whose
/// types ask nothing pays nothing.
pub struct Siblings<'a> {
    resources: Vec<(&'a str, &'a str, OnceCell<Partial>)>,
    index: OnceCell<Index<'a>>,
    sketch: &'a dyn Fn(&str) -> Partial,
}

#[derive(Default)]
struct Index<'a> {
    by_name: HashMap<&'a str, usize>,
    by_type: HashMap<&'a str, Vec<usize>>,
}

/// One resource among [`Siblings`].
#[derive(Clone, Copy)]
pub struct Sibling<'a> {
    name: &'a str,
    properties: &'a OnceCell<Partial>,
    sketch: &'a dyn Fn(&str) -> Partial,
}

impl<'a> Siblings<'a> {
    /// From each resource's name and implementation. `sketch` gives a resource's converted
    /// properties, with [`Self::stand_in`] for each `get_resource`.
    pub(crate) fn new(
        resources: impl Iterator<Item = (&'a str, &'a str)>,
        sketch: &'a dyn Fn(&str) -> Partial,
    ) -> Self {
        let resources = resources.map(|(name, kind)| (name, kind, OnceCell::new())).collect();
        Self { resources, index: OnceCell::new(), sketch }
    }

    pub(crate) fn stand_in(resource: &str) -> Value {
        format!("{REFERENCE}{resource}").into()
    }

    pub(crate) fn stands_for(text: &str) -> Option<&str> {
        text.strip_prefix(REFERENCE)
    }

    /// Those whose type is implemented by the one with this name, in template order.
    pub fn of(&self, implementation: &str) -> impl Iterator<Item = Sibling<'_>> + use<'_, 'a> {
        let positions = self.index().by_type.get(implementation);
        positions.into_iter().flatten().map(|&position| self.at(position))
    }

    /// The one with this name.
    pub fn get(&self, name: &str) -> Option<Sibling<'_>> {
        self.index().by_name.get(name).map(|&position| self.at(position))
    }

    pub(crate) fn at(&self, position: usize) -> Sibling<'_> {
        let (name, _, properties) = &self.resources[position];
        Sibling { name, properties, sketch: self.sketch }
    }

    fn index(&self) -> &Index<'a> {
        self.index.get_or_init(|| {
            let mut index = Index::default();
            for (position, (name, implementation, _)) in self.resources.iter().enumerate() {
                index.by_name.insert(name, position);
                index.by_type.entry(implementation).or_default().push(position);
            }
            index
        })
    }
}

impl<'a> Sibling<'a> {
    /// Its name in the template.
    pub fn name(&self) -> &'a str {
        self.name
    }

    /// What its properties point at along a path of modern names, where `*` means every item of a
    /// list, as in `["fixed_ips", "*", "subnet"]`. Empty if nothing is given there.
    pub fn targets(&self, path: &[&str]) -> Vec<Target<'a>> {
        let mut found = Vec::new();
        collect(self.properties.get_or_init(|| (self.sketch)(self.name)), path, &mut found);
        found
    }
}

fn collect<'a>(value: &'a Partial, path: &[&str], found: &mut Vec<Target<'a>>) {
    match (value, path) {
        (Partial::Known(value), _) => collect_known(value, path, found),
        (Partial::Unknown, _) => found.push(Target::Unknown),
        (Partial::List(items), ["*", rest @ ..]) => {
            items.iter().for_each(|item| collect(item, rest, found));
        }
        (Partial::Map(map), [key, rest @ ..]) => {
            map.get(*key).into_iter().for_each(|item| collect(item, rest, found));
        }
        _ => {}
    }
}

fn collect_known<'a>(value: &'a Value, path: &[&str], found: &mut Vec<Target<'a>>) {
    match (value, path) {
        (Value::String(text), []) if !text.is_empty() => {
            found.push(Siblings::stands_for(text).map_or(Target::Text(text), Target::Resource));
        }
        (Value::Array(items), ["*", rest @ ..]) => {
            items.iter().for_each(|item| collect_known(item, rest, found));
        }
        (Value::Object(map), [key, rest @ ..]) => {
            map.get(*key).into_iter().for_each(|item| collect_known(item, rest, found));
        }
        _ => {}
    }
}
