//! The members that a group has now, and how each stands to what the group is to hold.

use std::collections::HashSet;

use indexmap::IndexMap;

use super::Definitions;
use crate::source::essentials;
use crate::{Context, Instance, Member, MemberState, Result};

/// The members by name, oldest first.
#[derive(Default)]
pub(in crate::heat) struct CurrentMembers {
    members: IndexMap<String, Member>,
    /// The definition that each was last given. An operation that stopped may not have reached it.
    written: Definitions,
    /// Those that the files or the environment would change, whatever their definitions are.
    outdated: HashSet<String>,
}

/// What it takes to give a member a definition.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Need {
    Nothing,
    /// It does not exist.
    Create,
    /// It is out of service, or half changed, and cannot wait for its turn.
    Repair,
    /// A batch.
    Update,
}

/// Heat writes a definition in another order, and with other keys left out.
fn means_the_same(written: &str, wanted: &str) -> bool {
    let read = |text| serde_json::from_str(text).ok().map(essentials);
    written == wanted || read(written) == read(wanted)
}

impl CurrentMembers {
    pub(in crate::heat) async fn read(cx: &dyn Context, group: &Instance) -> Result<Self> {
        let Some(child) = &group.physical_id else { return Ok(Self::default()) };
        let written = Definitions::read(&cx.template(child).await?);
        let members = cx.list_resources(child).await?.into_iter().map(|it| (it.name.clone(), it));
        Ok(Self { members: members.collect(), written, outdated: HashSet::new() })
    }

    /// The same, for a change in batches, which must also know what the members' files say.
    pub(in crate::heat) async fn compare(cx: &dyn Context, group: &Instance) -> Result<Self> {
        let mut current = Self::read(cx, group).await?;
        if let Some(child) = &group.physical_id {
            current.outdated = cx.outdated(&group.name, child).await?;
        }
        Ok(current)
    }

    /// Leaves out the members that go with the first batch, whatever the batch policy.
    pub(in crate::heat) fn without(mut self, is_removed: impl Fn(&str) -> bool) -> Self {
        self.members.retain(|name, _| !is_removed(name));
        self
    }

    /// Oldest first.
    pub(in crate::heat) fn members(&self) -> impl DoubleEndedIterator<Item = &Member> {
        self.members.values()
    }

    /// The definition of a member that has been made, and that nobody has asked to replace.
    pub(super) fn definition(&self, name: &str) -> Option<&String> {
        let state = self.members.get(name)?.state;
        self.written(name).filter(|_| matches!(state, MemberState::Healthy | MemberState::Impaired))
    }

    pub(super) fn written(&self, name: &str) -> Option<&String> {
        self.written.0.get(name)
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.members.contains_key(name)
    }

    pub(super) fn is_outdated(&self, name: &str) -> bool {
        self.outdated.contains(name)
    }

    /// Whether a member works, as far as is known, and nothing is at work on it.
    pub(in crate::heat) fn is_in_service(&self, name: &str) -> bool {
        self.members.get(name).is_some_and(|it| it.state == MemberState::Healthy && it.settled)
    }

    /// Whether an operation on the nested stack may pass a member by.
    pub(super) fn can_wait(&self, name: &str) -> bool {
        self.definition(name).is_some() && self.members.get(name).is_some_and(|it| it.settled)
    }

    /// Whether a member has been made from something else than `wanted` and the present files.
    pub(super) fn differs(&self, name: &str, wanted: &str) -> bool {
        let is_built = self.members.get(name).is_some_and(|it| it.state != MemberState::Unbuilt);
        is_built
            && (self.written(name).is_none_or(|it| !means_the_same(it, wanted))
                || self.is_outdated(name))
    }

    pub(super) fn need(&self, name: &str, wanted: &str) -> Need {
        let Some(member) = self.members.get(name) else { return Need::Create };
        match member.state {
            MemberState::Unbuilt => Need::Create,
            MemberState::Failed => Need::Repair,
            // The clean-up after a batch would take what its last change may have to go back to.
            _ if !member.settled || self.written(name).is_none() => Need::Repair,
            MemberState::Marked => Need::Update,
            _ if self.differs(name, wanted) => Need::Update,
            MemberState::Impaired => Need::Repair,
            MemberState::Healthy => Need::Nothing,
        }
    }
}
