//! The items that there are on what an object covers, as a role's privileges on a grant's tables.
//!
//! A create writes over them, and no rollback can give them back. A read shows only one of the tables
//! that differ, and no options.

use settle_resources::{Context, Failure, Instance, Peer, Result, Run};
use settle_template::Value;

use super::existing::{Met, Prior};
use super::guess::read_nameless;
use super::overlap::mend;
use super::{ResourceType, refresh};
use crate::address::has_word;
use crate::plugin::PROVIDER;
use crate::session::{Session, Sharing};
use crate::state::{Known, Object, STATE, Stored};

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
        // What one that is retained or has just been imported has given must outlast a rollback too.
        let inherited = match givers.iter().any(|it| it.is_retained && it.other_stack.is_none()) {
            true => Prior::Met(Met { is_older: true, ..Met::default() }),
            false => Prior::None,
        };
        let Some(config) = self.uncovered(config, &givers) else { return Ok(inherited) };
        let covers_all = self.kind.block.scopes().all(|name| config[name][0].is_null());
        let found = self.read_items(cx, own, config).await?;
        let is_given = |(list, item): &(&str, Value)| {
            givers.iter().any(|it| it.instance.property(list).list().contains(item))
        };
        let Some(items) = found.as_ref().filter(|it| !it.is_empty()) else {
            return Ok(match self.find_unseen(cx, own, found.is_some()).await? {
                Prior::None => inherited,
                met => met,
            });
        };
        if covers_all && items.iter().all(is_given) {
            return Ok(inherited);
        } else if let Some(old) = self.lost_to_rename(cx, own).await? {
            return Ok(Prior::Met(Met { is_older: old.is_retained, ..Met::default() }));
        }
        let is_older = !self.lies_in_new_object(cx, own, &Value::Null).await?;
        if !is_older || Self::may_import(own) {
            return Ok(Prior::Met(Met::written_over(is_older)));
        }
        let is_known = |it: &&Peer| givers.iter().any(|old| old.instance.id == it.instance.id);
        if let Some(late) = self.givers(cx, own).await?.iter().find(|it| !is_known(it)) {
            return Ok(Prior::Busy(late.place()));
        }
        let mut shown = Vec::from_iter(items.iter().filter_map(|it| it.1.as_str()));
        shown.sort_unstable();
        let examples = match self.kind.block.has_secrets() {
            true => String::new(),
            false => format!(", such as {}", shown.join(", ")),
        };
        Err(refusal(&format!("it would write over {} that no stack manages{examples}", items[0].0)))
    }

    /// Some of the items that there are on what a state covers, each with its list. `None` if the
    /// plug-in does not find that, or cannot tell.
    async fn read_items(
        &self,
        cx: &dyn Context,
        own: &Instance,
        mut state: Value,
    ) -> Result<Option<Vec<(&str, Value)>>> {
        self.kind.block.given_lists().for_each(|name| state[name] = Value::Array(Vec::new()));
        let mut session = self.reopen(cx, own, Sharing::Guesses).await?;
        let Some(found) = read_nameless(&mut session, state).await? else { return Ok(None) };
        let mut all = Vec::new();
        for name in self.kind.block.given_lists() {
            all.extend(found[name].as_array().into_iter().flatten().map(|it| (name, it.clone())));
        }
        Ok(Some(all))
    }

    /// The resource that it replaces, if a rename has carried that one's items over to it.
    async fn lost_to_rename(&self, cx: &dyn Context, own: &Instance) -> Result<Option<Peer>> {
        for old in cx.namesakes(own).await? {
            if old.implementation == self.descriptor.name
                && old.instance.data.contains_key(STATE)
                && self.kind.plugin.is_same_place(&own.properties, &old.instance.properties)
            {
                let mut session = self.open(cx, &own.properties, Sharing::All).await?;
                if refresh(&mut session, &old.instance).await?.is_none() {
                    return Ok(Some(old));
                }
            }
        }
        Ok(None)
    }

    /// Updates an object again while a read shows other items. Each may show only one table.
    pub(super) async fn level_items(
        &self,
        session: &mut Session,
        run: &mut Run,
        config: &Value,
    ) -> Result<()> {
        let mut seen = Vec::new();
        while let Stored::Known(Known { object: mut asked, .. }) = Stored::read(&run.instance.data)?
        {
            self.kind.block.given_lists().for_each(|it| asked.state[it] = config[it].clone());
            let Some(now) = session.read(&asked).await? else { break };
            let plan = session.plan(Some(&now), config).await?;
            let is_level = self.kind.block.given_lists().all(|it| plan.state[it] == now.state[it]);
            if is_level || !plan.forcing.is_empty() || seen.contains(&now.state) {
                break;
            }
            self.apply(session, run, plan).await?;
            seen.push(now.state);
        }
        Ok(())
    }

    /// Deletes an object for each thing that it covers and that has items, and answers whether that has
    /// left nothing. A plug-in refuses to delete a grant as a whole if one of its tables is gone.
    pub(super) async fn delete_in_parts(
        &self,
        cx: &dyn Context,
        run: &Run,
        now: &Object,
    ) -> Result<bool> {
        let covered = |name: &str| now.state[name].as_array().map_or(&[][..], Vec::as_slice);
        let scope = self.kind.block.scopes().max_by_key(|name| covered(name).len());
        let Some(scope) =
            scope.filter(|it| self.gives_items(&run.instance) && !covered(it).is_empty())
        else {
            return Ok(false);
        };
        for thing in covered(scope) {
            let mut part = now.clone();
            part.state[scope] = Value::from([thing.clone()]);
            let Some(items) = self.read_items(cx, &run.instance, part.state.clone()).await? else {
                return Ok(false);
            };
            if !items.is_empty() {
                let mut session = self.reopen(cx, &run.instance, Sharing::All).await?;
                let plan = session.plan_delete(&part);
                match mend(&mut session, plan, run.time_left).await {
                    Ok(()) => {}
                    Err(failure) if failure.transient => return Err(failure),
                    Err(_) => return Ok(false),
                }
            }
        }
        Ok(true)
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

    /// No read shows what a grantee from outside the tree has by default, or as an owner. Unless it
    /// `is_there`, a preview cannot tell it from one that the operation makes.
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
        match (is_there, Self::may_import(own)) {
            (false, _) => Ok(Prior::Met(Met { is_older: true, ..Met::default() })),
            (true, true) => Ok(Prior::Met(Met::written_over(true))),
            (true, false) => Err(refusal(&format!(
                "its {grantee} is not this stack's, and it would write over whatever that has by \
                 default or as an owner"
            ))),
        }
    }
}

fn refusal(why: &str) -> Failure {
    let aim = "allow that, which no rollback undoes";
    Failure::new("AlreadyExists", ResourceType::with_way_to_import(why, aim))
}
