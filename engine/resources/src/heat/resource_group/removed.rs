//! The names that removal policies have retired. The group numbers its members around them.

use std::collections::{BTreeSet, HashMap, HashSet};

use settle_template::{Limits, Map, Value, python};

use crate::{Context, Exported, Instance, Query, Result};

/// Where the names are in the group's data.
const KEY: &str = "removed";

/// Where Heat exports them, with commas between.
const EXPORTED: &str = "name_blacklist";

#[derive(Default)]
pub(super) struct Removed(BTreeSet<String>);

impl Removed {
    pub(super) fn of(group: &Instance) -> Self {
        let names = group.data.get(KEY).and_then(Value::as_array).into_iter().flatten();
        Self(names.map(python::to_text).collect())
    }

    /// For a group that has no members yet, whatever the policies list.
    pub(super) fn listed(policies: Option<&Value>) -> Self {
        Self(entries(policies).map(python::to_text).collect())
    }

    /// What the group's policies make of the list. An entry is a member's name or its reference,
    /// and one that is neither has no effect.
    pub(super) async fn after_policies(cx: &dyn Context, group: &Instance) -> Result<Self> {
        let policies = group.properties.get("removal_policies");
        let (Self(held), Self(listed)) = (Self::of(group), Self::listed(policies));
        let appends = group.properties.get("removal_policies_mode").is_none_or(|it| it != "update");
        let mut removed: BTreeSet<_> =
            held.iter().filter(|name| appends || listed.contains(*name)).cloned().collect();
        let new = Vec::from_iter(listed.into_iter().filter(|entry| !held.contains(entry)));
        match &group.physical_id {
            Some(child) if !new.is_empty() => removed.extend(resolve(cx, child, new).await?),
            _ => removed.extend(new),
        }
        Ok(Self(removed))
    }

    /// Heat's export has no place for the list. A name is then retired if the members are numbered
    /// around it, or if a policy lists it.
    pub(super) fn import(group: &Instance, exported: Exported<'_>) -> Self {
        let names = exported.data.get(EXPORTED).and_then(Value::as_str);
        if names.is_some() || exported.record.is_some() {
            return Self(
                names.unwrap_or_default().split_terminator(',').map(str::to_owned).collect(),
            );
        }
        let members = BTreeSet::from_iter(exported.members.iter().filter_map(|it| it.parse().ok()));
        let last: u64 = members.last().copied().unwrap_or_default();
        let Self(listed) = Self::listed(group.properties.get("removal_policies"));
        let numbers = (0..last.min(Limits::get().resources))
            .chain(listed.iter().filter_map(|name| name.parse().ok()));
        Self(numbers.filter(|it| !members.contains(it)).map(|it| it.to_string()).collect())
    }

    pub(super) fn export(self) -> Map {
        let names = Vec::from_iter(self.0).join(",");
        Map::from_iter((!names.is_empty()).then(|| (EXPORTED.to_owned(), names.into())))
    }

    pub(super) fn store(self, group: &mut Instance) {
        group.data.insert(KEY.to_owned(), self.into_list());
    }

    /// In the order of text, as Heat has them.
    pub(super) fn into_list(self) -> Value {
        self.0.into_iter().collect()
    }

    pub(super) fn contains(&self, name: &str) -> bool {
        self.0.contains(name)
    }

    /// The names that are left for members, without end.
    pub(super) fn free(&self) -> impl Iterator<Item = String> + Clone {
        self.free_numbers().map(|number| number.to_string())
    }

    /// The same as numbers.
    pub(super) fn free_numbers(&self) -> impl Iterator<Item = u64> + Clone + use<> {
        let number = |name: &String| name.parse().ok().filter(|it: &u64| it.to_string() == *name);
        let taken = BTreeSet::from_iter(self.0.iter().filter_map(number));
        (0..).filter(move |number| !taken.contains(number))
    }
}

fn entries(policies: Option<&Value>) -> impl Iterator<Item = &Value> {
    let policies = policies.and_then(Value::as_array).into_iter().flatten();
    policies.filter_map(|policy| policy["resource_list"].as_array()).flatten()
}

/// The members that these entries stand for.
async fn resolve(cx: &dyn Context, child: &str, entries: Vec<String>) -> Result<Vec<String>> {
    let names =
        Vec::from_iter(cx.list_resources(child).await?.into_iter().map(|member| member.name));
    let known: HashSet<_> = names.iter().collect();
    let (mut found, others): (Vec<_>, Vec<_>) =
        entries.into_iter().partition(|entry| known.contains(entry));
    if !others.is_empty() {
        let references = cx.members(child, &names, &Query::Reference).await?;
        // Of members with the same reference, the oldest is meant.
        let pairs = references.iter().zip(&names).rev();
        let named: HashMap<_, _> =
            pairs.filter_map(|(it, name)| Some((it.as_str()?, name))).collect();
        found.extend(others.iter().filter_map(|entry| named.get(entry.as_str()).copied()).cloned());
    }
    Ok(found)
}
