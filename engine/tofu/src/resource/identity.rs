//! Which records mean the same object, and which objects cannot exist side by side.
//!
//! A replacement is made before the old object goes, where a plug-in may expect the opposite. Then the
//! create fails, or it writes over the old object. So an object whose id the new one would have too is
//! deleted first, and an object that another record has come to mean is never deleted.

use std::collections::BTreeSet;

use async_trait::async_trait;
use settle_resources::{
    Claim, Context, Fields, HandOver, Instance, Names, Peer, Result, Run, Step,
};
use settle_template::{Map, Marks, Value};

use super::{DELETE_FIRST, ResourceType};
use crate::plugin::PROVIDER;
use crate::state::{self, Object, Stored};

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

    /// An id is not always enough: that of a file is the digest of its contents.
    pub(super) fn is_same_state(&self, a: &Value, b: &Value) -> bool {
        let mut required = self.kind.block.attributes.iter().filter(|it| it.is_required);
        let has_identity =
            self.id_of(a).is_some() || (a.get("id").is_none() && required.clone().count() > 0);
        has_identity && a["id"] == b["id"] && required.all(|it| a[&it.name] == b[&it.name])
    }

    /// The resource that has taken this one's name.
    pub(super) async fn successor(&self, cx: &dyn Context, it: &Instance) -> Result<Option<Peer>> {
        Ok(cx.namesakes(it).await?.into_iter().find(|it| it.stays))
    }

    pub(super) fn has_object(&self, other: &Peer, own: &Instance, now: &Object) -> bool {
        other.stays
            && other.instance.id != own.id
            && other.implementation == self.descriptor.name
            && self.kind.plugin.is_same_account(&other.instance.properties, &own.properties)
            && state::state_of(&other.instance).is_ok_and(|it| self.is_same_state(&it, &now.state))
    }

    /// Whether a resource that stays has the object that was found for one that goes.
    pub(super) async fn is_anothers(
        &self,
        cx: &dyn Context,
        own: &Instance,
        now: &Object,
    ) -> Result<bool> {
        let mut others = Vec::from_iter(self.successor(cx, own).await?);
        if others.iter().any(|it| it.instance.data.field(state::GONE_BEFORE).str() == own.id) {
            return Ok(true);
        }
        if let Some(id) = self.id_of(&now.state) {
            others.extend(cx.staying_peers(id).await?);
        }
        Ok(others.iter().any(|it| self.has_object(it, own, now)))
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

    /// Whether the old object's id is made of values that the new one has too, as a name is.
    fn would_keep_id(&self, old: &Instance, wanted: &Map) -> Result<bool> {
        let state = state::state_of(old)?;
        let (parts, is_whole) =
            self.parts_of_id(&state, |name| old.properties.get(name) == wanted.get(name));
        Ok(is_whole && parts.iter().any(|it| wanted.contains_key(it.0)))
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
        let server = it.properties.get(PROVIDER).and(self.kind.plugin.server_of(&it.properties))?;
        let (state, mut mentions) = (state::state_of(it).ok()?, Vec::new());
        self.kind.block.mentions(&self.kind.config(&it.properties).ok()?, &state, &mut mentions);
        let (id, own) = (self.id_of(&state), self.name_attribute(&state));
        let (mut parts, _) = self.parts_of_id(&state, |_| true);
        parts.sort_by_key(|it| Some(it.0) != own);
        let name = it.property(own.unwrap_or("name")).value().as_str().map(str::to_owned);
        let parts = parts.into_iter().filter(|_| own.is_some()).map(|it| it.1.to_owned()).collect();
        Some(Names { server, id: id.map(str::to_owned), parts, name, mentions })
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

#[async_trait]
impl HandOver for ResourceType {
    fn claims(&self, it: &Instance) -> Vec<Claim> {
        let id = it.physical_id.as_ref().filter(|_| it.data.contains_key(state::STATE));
        let claim = |id| {
            Claim::new(format!("the place of the new one ({id})")).of_record(&it.id).inseparable()
        };
        id.map(claim).into_iter().collect()
    }

    async fn needs(&self, _: &dyn Context, run: &Run) -> Result<Vec<Claim>> {
        let Some(old) = &run.replaces else { return Ok(Vec::new()) };
        let wanted = &run.instance.properties;
        let is_in_the_way = match run.instance.update_policy.field(DELETE_FIRST).value().as_bool() {
            Some(chosen) => chosen,
            None => {
                self.kind.plugin.is_same_place(&old.properties, wanted)
                    && self.would_keep_id(old, wanted)?
            }
        };
        Ok(if is_in_the_way { self.claims(old) } else { Vec::new() })
    }

    async fn release(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        let step = self.delete_step(cx, run).await?;
        if matches!(step, Step::Done) {
            run.instance.data = Stored::Deleted.into_data();
        }
        Ok(step)
    }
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
