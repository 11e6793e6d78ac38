//! What an object's id is made of, and so what it is called.

use std::collections::BTreeSet;

use settle_resources::{Instance, Names};
use settle_template::{Marks, Value};

use super::ResourceType;
use crate::plugin::PROVIDER;
use crate::state;

/// The fewest characters in an id that a server has made up, for no other server to make up the same.
const SHORTEST_UNIQUE_ID: usize = 16;

impl ResourceType {
    /// A state's id, if that may be shown and tells it from others.
    pub(super) fn id_of<'a>(&self, state: &'a Value) -> Option<&'a str> {
        // These are what plug-ins give to objects that have no id.
        const NONE: [&str; 3] = ["", "-", "none"];
        self.kind.block.attribute("id").filter(|it| !it.is_sensitive)?;
        state["id"].as_str().filter(|id| !NONE.contains(id))
    }

    /// The `chosen` attributes whose values are in a state's id, and whether that has nothing else.
    pub(super) fn parts_of_id<'a>(
        &'a self,
        state: &'a Value,
        is_chosen: impl Fn(&str) -> bool,
    ) -> (Vec<(&'a str, &'a str)>, bool) {
        let chosen =
            self.kind.block.attributes.iter().filter(|it| it.is_settable && is_chosen(&it.name));
        let texts = chosen.filter_map(|it| Some((it.name.as_str(), state[&it.name].as_str()?)));
        split_id(self.id_of(state).unwrap_or_default(), texts.collect())
    }

    /// The attribute that has an object's own name, if that is a part of its id. A link, such as a grant,
    /// has none.
    pub(super) fn name_attribute<'a>(&'a self, state: &'a Value) -> Option<&'a str> {
        self.name_among(&self.parts_of_id(state, |_| true).0)
    }

    /// If a state is that of a link between two objects, as a membership is, their names.
    pub(super) fn ends_of<'a>(&'a self, state: &'a Value) -> Option<[&'a str; 2]> {
        let (parts, _) = self.parts_of_id(state, |_| true);
        let [a, b] = parts[..] else { return None };
        self.name_among(&parts).is_none().then_some([a.1, b.1])
    }

    /// If a state's id has its own name, the other parts of that, each with its attribute.
    pub(super) fn containers_in<'a>(&'a self, state: &'a Value) -> Vec<(&'a str, &'a str)> {
        let (mut parts, _) = self.parts_of_id(state, |_| true);
        let name = self.name_among(&parts);
        parts.retain(|it| name.is_some_and(|name| it.0 != name));
        parts
    }

    /// The last word of its type.
    pub(super) fn noun(&self) -> &str {
        self.kind.name.rsplit('_').next().unwrap_or_default()
    }

    fn name_among<'a>(&self, parts: &[(&'a str, &str)]) -> Option<&'a str> {
        let is_single = parts.iter().all(|it| it.1 == parts[0].1);
        let named =
            |is_name: &dyn Fn(&str) -> bool| parts.iter().map(|it| it.0).find(|it| is_name(it));
        named(&|it| it == "name").or_else(|| named(&|it| is_single && it.starts_with(self.noun())))
    }

    /// Whether a state's id is made only of its values, those in lists included.
    pub(super) fn has_derived_id(&self, state: &Value) -> bool {
        let texts = self.texts_in(state, |_| true);
        self.id_of(state)
            .is_some_and(|id| split_id(id, texts.iter().map(|it| ("", it.as_str())).collect()).1)
    }

    /// All that a template could have written into the chosen attributes of a state, as texts.
    pub(super) fn texts_in(
        &self,
        state: &Value,
        is_chosen: impl Fn(&str) -> bool,
    ) -> BTreeSet<String> {
        let mut texts = BTreeSet::new();
        for it in
            self.kind.block.attributes.iter().filter(|it| it.is_settable && is_chosen(&it.name))
        {
            Marks::Whole.texts(&state[&it.name], &mut texts);
        }
        texts
    }

    /// Whether no other server can have an object with a state's id.
    pub(super) fn has_unique_id(&self, state: &Value) -> bool {
        self.id_of(state).is_some_and(|id| id.len() >= SHORTEST_UNIQUE_ID)
            && self.parts_of_id(state, |_| true).0.is_empty()
    }

    /// `None` for an object that needs no configuration, and so is on no server.
    pub(super) fn names_of(&self, it: &Instance) -> Option<Names> {
        let configuration = it.properties.get(PROVIDER)?.clone();
        let server = self.kind.plugin.server_of(&it.properties)?;
        let (state, mut mentions) = (state::state_of(it).ok()?, Vec::new());
        self.kind.block.mentions(&self.kind.config(&it.properties).ok()?, &state, &mut mentions);
        let (mut parts, _) = self.parts_of_id(&state, |_| true);
        let (id, own) = (self.id_of(&state).map(str::to_owned), self.name_among(&parts));
        parts.sort_by_key(|it| Some(it.0) != own);
        let name = it.property(own.unwrap_or("name")).value().as_str().map(str::to_owned);
        let parts = parts.into_iter().filter(|_| own.is_some()).map(|it| it.1.to_owned()).collect();
        let plugin = self.kind.plugin.name().to_owned();
        Some(Names { plugin, server, configuration, id, parts, name, mentions })
    }
}

/// Those of the named texts that are in an id, and whether it has nothing else.
fn split_id<'a>(id: &str, mut texts: Vec<(&'a str, &'a str)>) -> (Vec<(&'a str, &'a str)>, bool) {
    texts.retain(|it| !it.1.is_empty());
    texts.sort_by_key(|it| (std::cmp::Reverse(it.1.len()), it.1));
    let (mut rest, mut parts) = (id.to_owned(), Vec::<(_, &str)>::new());
    for same in texts.chunk_by(|a, b| a.1 == b.1) {
        if rest.contains(same[0].1) {
            rest = rest.replace(same[0].1, " ");
            parts.extend(same);
        }
    }
    let is_whole = !rest.contains(char::is_alphanumeric);
    // A short name may be in a random id by chance.
    let is_word = |(at, text): (usize, &str)| {
        !id[..at].ends_with(char::is_alphanumeric)
            && !id[at + text.len()..].starts_with(char::is_alphanumeric)
    };
    parts.retain(|it| is_whole || id.match_indices(it.1).any(is_word));
    (parts, is_whole)
}

#[cfg(test)]
mod tests {
    use super::split_id;

    #[test]
    fn a_name_is_a_part_of_an_id_unless_it_is_there_by_chance() {
        let (name, zone) = (("name", "db"), ("zone", "north"));
        for (id, parts, is_whole) in [
            ("north.db", vec![zone, name], true),
            ("/groups/db", vec![name], false),
            ("7c1db2e0-44f1", vec![], false),
        ] {
            assert_eq!(split_id(id, vec![name, zone, ("note", "")]), (parts, is_whole), "{id}");
        }
    }
}
