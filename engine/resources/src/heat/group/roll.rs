//! Changing a group in batches.
//!
//! No list of batches is kept. Each step compares the nested stack, as it is stored, with the goal,
//! and asks for the next batch. So a change carries on after a crash, and one that follows a failed
//! or interrupted change starts from wherever that stopped.

use std::time::Duration;

use indexmap::IndexMap;
use serde_json::json;
use settle_template::{Map, Value};

use super::pace::{Pace, Stage};
use super::slate::Slate;
use crate::lifecycle::{Child, ChildTemplate, Context, Failure, Instance, Run, Standing, Step};

/// The members that a group has now, oldest first, with their definitions. One that has failed or
/// was never built has none: it is out of service, and has nothing to keep.
#[derive(Default)]
pub(in crate::heat) struct Present(IndexMap<String, Option<String>>);

impl Present {
    pub(in crate::heat) async fn read(cx: &dyn Context, group: &Instance) -> Result<Self, Failure> {
        let Some(child) = &group.physical_id else { return Ok(Self::default()) };
        let Slate(mut written) = Slate::read(&cx.template(child).await?);
        let members = cx.roster(child).await?.into_iter().map(|member| {
            let definition = written.swap_remove(&member.name);
            (member.name, definition.filter(|_| member.standing == Standing::Sound))
        });
        Ok(Self(members.collect()))
    }

    /// Leaves out the members that go with the first batch, whatever the pace.
    pub(in crate::heat) fn without(mut self, doomed: impl Fn(&str) -> bool) -> Self {
        self.0.retain(|name, _| !doomed(name));
        self
    }

    /// The names, from the member that is most worth keeping: those that have this definition, the
    /// others in service, and the rest. Among equals the youngest comes first.
    pub(in crate::heat) fn ranked(&self, definition: &Value) -> Vec<String> {
        let wanted = definition.to_string();
        let mut members = Vec::from_iter(self.0.iter().rev());
        members.sort_by_key(|(_, held)| (held.is_none(), held.as_ref() != Some(&wanted)));
        members.into_iter().map(|(name, _)| name.clone()).collect()
    }

    /// The members of `goal`, of which those in service stay as they are.
    pub(in crate::heat) fn resized(&self, goal: &Slate) -> Child {
        let member = |(name, wanted): (&String, &String)| {
            (name.clone(), self.in_service(name).unwrap_or(wanted).clone())
        };
        towards(goal, &Slate(goal.0.iter().map(member).collect()))
    }

    fn in_service(&self, name: &str) -> Option<&String> {
        self.0.get(name)?.as_ref()
    }

    fn stage(&self, Slate(goal): &Slate) -> Stage {
        let fresh = goal.iter().filter(|&(name, wanted)| self.in_service(name) == Some(wanted));
        Stage { target: goal.len(), size: self.0.len(), fresh: fresh.count() }
    }
}

/// The next step towards `goal`, or `None` once the group is there. Its last members are updated
/// first. `spares` are the members to add for a while if too few would be in service.
///
/// It keeps the pause in `run.progress["pause"]`.
pub(in crate::heat) fn next_batch(
    cx: &dyn Context,
    run: &mut Run,
    present: &Present,
    goal: &Slate,
    spares: impl IntoIterator<Item = (String, Value)>,
    pace: Pace,
) -> Result<Option<Step>, Failure> {
    let stage = present.stage(goal);
    if stage.is_last() {
        return Ok(None);
    }
    let reached = json!([stage.size, stage.fresh]);
    let pause = &mut run.progress["pause"];
    if pause.is_null() {
        pace.check(stage, cx.stack().timeout)?;
        *pause = json!({ "after": reached, "until": 0 });
    } else if run.child_complete && pause["after"] != reached {
        let until = run.elapsed.saturating_add(pace.pause);
        *pause = json!({ "after": reached, "until": until.as_secs_f64() });
    }
    let until = Duration::try_from_secs_f64(pause["until"].as_f64().unwrap_or_default());
    let left = until.unwrap_or(Duration::MAX).saturating_sub(run.elapsed);
    if !pace.pause.is_zero() && !left.is_zero() {
        let Stage { fresh, target, .. } = stage;
        let on = format!("the pause between batches to end, with {fresh} of {target} members done");
        return Ok(Some(Step::Wait { pause: left.min(cx.stack().timeout), on }));
    }

    let batch = select(present, goal, spares, pace.next(stage));
    Ok(Some(Step::Converge(towards(goal, &batch))))
}

fn towards(goal: &Slate, batch: &Slate) -> Child {
    let mixed = batch.0.iter().any(|(name, definition)| goal.0.get(name) != Some(definition));
    let template = if mixed { ChildTemplate::Transitional } else { ChildTemplate::Generated };
    Child { template: template(batch.write()), parameters: Map::new() }
}

/// The members during a batch that has `size` of them and changes `changed`.
fn select(
    present: &Present,
    Slate(goal): &Slate,
    spares: impl IntoIterator<Item = (String, Value)>,
    (size, changed): (usize, usize),
) -> Slate {
    // Members that have failed are made anew by any operation, so they come first.
    let kept = goal.iter().filter(|(name, _)| present.0.contains_key(*name));
    let mut batch: IndexMap<_, _> = kept
        .map(|(name, wanted)| (name.clone(), present.in_service(name).unwrap_or(wanted).clone()))
        .collect();
    let broken = batch.keys().filter(|name| present.in_service(name).is_none()).count();
    let mut allowed = changed.saturating_sub(broken);

    let missing = goal.iter().filter(|(name, _)| !present.0.contains_key(*name));
    for (name, wanted) in missing.take(allowed.min(size.saturating_sub(batch.len()))) {
        batch.insert(name.clone(), wanted.clone());
        allowed -= 1;
    }

    // Those that are not in the goal stay as they are, for as long as they make up the numbers.
    let others = present.0.iter().rev().filter(|(name, _)| !goal.contains_key(*name));
    let others = others.filter_map(|(name, held)| Some((name.clone(), held.clone()?)));
    batch.extend(others.take(size.saturating_sub(batch.len())));
    let is_free = |name: &String| !goal.contains_key(name) && present.in_service(name).is_none();
    let spares = spares.into_iter().filter(|(name, _)| is_free(name));
    for (name, definition) in spares.take(allowed.min(size.saturating_sub(batch.len()))) {
        batch.insert(name, definition.to_string());
        allowed -= 1;
    }

    let is_stale = |&(name, wanted): &(&String, &String)| {
        present.in_service(name).is_some_and(|held| held != wanted)
    };
    for (name, wanted) in goal.iter().rev().filter(is_stale).take(allowed) {
        batch.insert(name.clone(), wanted.clone());
    }
    Slate(batch)
}
