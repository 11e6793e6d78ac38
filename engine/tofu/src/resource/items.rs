//! Looking for the items that a create would write over, as a grant does a role's privileges.
//!
//! No rollback can give those back. A read shows only one of the tables that differ, and no options.

use settle_resources::{Context, Failure, Instance, Peer, Result};
use settle_template::Value;

use super::ResourceType;
use super::existing::{Met, Prior};
use super::guess::read_nameless;
use crate::address::has_word;
use crate::plugin::PROVIDER;
use crate::session::Sharing;
use crate::state::Stored;

/// What the words begin with that say to whom a resource gives something.
const GRANTEE: [&str; 5] = ["role", "user", "member", "principal", "grantee"];

impl ResourceType {
    /// For a resource that [gives items](Self::gives_items).
    pub(super) async fn find_prior_items(
        &self,
        cx: &dyn Context,
        own: &Instance,
        config: Value,
    ) -> Result<Prior> {
        let givers = self.givers(cx, own).await?;
        let Some(config) = self.uncovered(config, &givers) else { return Ok(Prior::None) };
        let lists = Vec::from_iter(self.kind.block.given_lists());
        let mut empty = config.clone();
        lists.iter().for_each(|name| empty[name] = Value::Array(Vec::new()));
        let mut session = self.open(cx, &own.properties, Sharing::Guesses).await?;
        let found = read_nameless(&mut session, empty).await?;
        let list = found.as_ref().and_then(|all| lists.iter().find(|it| !all[it][0].is_null()));
        let Some((list, found)) = list.zip(found.as_ref()) else {
            drop(session);
            return self.find_unseen(cx, own, found.is_some()).await;
        };
        let now = read_nameless(&mut session, config.clone()).await?.unwrap_or_default();
        drop(session);

        let items = found[list].as_array().map_or(&[][..], Vec::as_slice);
        let is_given =
            |item| givers.iter().any(|it| it.instance.property(list).list().contains(item));
        if self.covers_all(&config) && items.iter().all(is_given) {
            return Ok(Prior::None);
        }
        let is_older = !self.lies_in_new_object(cx, own, &Value::Null).await?;
        if !is_older || lists.iter().all(|name| has_same_items(&now[name], &config[name])) {
            return Ok(Prior::Met(Met::alike(is_older)));
        } else if Self::may_import(own) {
            return Ok(Prior::Met(Met::written_over(is_older)));
        }
        let is_known = |it: &&Peer| givers.iter().any(|old| old.instance.id == it.instance.id);
        if let Some(late) = self.givers(cx, own).await?.iter().find(|it| !is_known(it)) {
            return Ok(Prior::Busy(late.place()));
        }
        let mut shown = Vec::from_iter(items.iter().filter_map(Value::as_str));
        shown.sort_unstable();
        let examples = match self.kind.block.has_secrets() {
            true => String::new(),
            false => format!(", such as {}", shown.join(", ")),
        };
        let why = format!(
            "what it covers has other {list} already{examples}, and no stack has given them"
        );
        Err(Failure::new("AlreadyExists", Self::with_way_to_import(&why, "write over them")))
    }

    /// The resources that may have given some of what one covers, those that go included.
    async fn givers(&self, cx: &dyn Context, own: &Instance) -> Result<Vec<Peer>> {
        let mut all = self.overlapping(cx, &self.as_planned(own)).await?;
        all.extend(cx.namesakes(own).await?.into_iter().filter(|it| {
            self.kind.plugin.is_same_place(&own.properties, &it.instance.properties)
                && self.may_overlap(own, &it.instance)
        }));
        let texts = || own.properties.iter().filter(|it| it.0 != PROVIDER && it.1.is_string());
        all.retain(|Peer { instance: other, .. }| {
            matches!(Stored::read(&other.data), Ok(Stored::Known(_) | Stored::Unanswered { .. }))
                && texts().all(|(name, it)| other.property(name).value() == it)
        });
        Ok(all)
    }

    fn covers_all(&self, config: &Value) -> bool {
        self.kind.block.scopes().all(|name| config[name][0].is_null())
    }

    /// A configuration for only what none of these covers, if there is any such thing.
    fn uncovered(&self, mut config: Value, givers: &[Peer]) -> Option<Value> {
        let mut has_rest = givers.is_empty();
        for name in self.kind.block.scopes() {
            let theirs = || givers.iter().map(|it| it.instance.property(name).list());
            let mut rest = config[name].as_array().cloned().unwrap_or_default();
            has_rest |= rest.is_empty() && theirs().all(|it| !it.is_empty());
            rest.retain(|item| theirs().all(|it| !it.is_empty() && !it.contains(item)));
            if !rest.is_empty() {
                (config[name], has_rest) = (rest.into(), true);
            }
        }
        has_rest.then_some(config)
    }

    /// No read shows what a grantee from outside the tree has by default, or as an owner. A delete
    /// would take that too. A preview has no grantee that the operation makes, and so has `is_there`.
    async fn find_unseen(&self, cx: &dyn Context, own: &Instance, is_there: bool) -> Result<Prior> {
        let required = self.kind.block.attributes.iter().filter(|it| it.is_required);
        let Some(grantee) = required
            .map(|it| &it.name)
            .find(|it| has_word(it, &GRANTEE) && own.property(it).value().is_string())
        else {
            return Ok(Prior::None);
        };
        if self.named_by(cx, own).await?.iter().any(|it| it.0 == *grantee || it.1.is_new) {
            return Ok(Prior::None);
        }
        let remark = is_there.then(|| {
            format!(
                "a rollback leaves it, since its {grantee} may have it by default or as an owner"
            )
        });
        Ok(Prior::Met(Met { is_older: true, remark, ..Met::default() }))
    }
}

fn has_same_items(a: &Value, b: &Value) -> bool {
    a.as_array().zip(b.as_array()).is_some_and(|(a, b)| {
        a.iter().all(|it| b.contains(it)) && b.iter().all(|it| a.contains(it))
    })
}
