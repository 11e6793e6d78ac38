//! Changing a group in batches.
//!
//! Each step compares the nested stack, as it is stored, with the goal, and asks for the next batches.
//! So a change that follows a failed or interrupted one starts from wherever that stopped. The first
//! batch has an operation to itself. Those that follow share one while no spare comes or goes, since
//! every operation costs as much as the whole group.
//!
//! The nested stack has one set of files and one environment, which are the new ones from the first
//! batch on. So members that wait for their turn are not converged at all.

use std::collections::{HashSet, VecDeque};
use std::time::Duration;

use serde_json::json;
use settle_template::Value;

use super::batch_policy::Stage;
use super::batches::Batches;
use super::current::Need;
use super::{BatchPolicy, CurrentMembers, Definitions};
use crate::{Context, Result, Run, Sequence, Step, is_unknown};

/// In an action's progress, once it goes in batches: the latest pause.
const PAUSE: &str = "pause";

/// In an action's progress: that it has converged the members that seemed to need nothing.
const VERIFIED: &str = "verified";

/// A change from the members that a group has to those that it is to have.
pub(in crate::heat) struct RollingUpdate<'a> {
    pub(in crate::heat) current: &'a CurrentMembers,
    pub(in crate::heat) goal: &'a Definitions,
    pub(in crate::heat) batching: BatchPolicy,
    /// Whether new members come in batches even if no member that exists has to change.
    pub(in crate::heat) batches_growth: bool,
}

impl RollingUpdate<'_> {
    /// The next step, or `None` if what is left can be done at once. The goal's last members are
    /// updated first. `spares` are the members to add for a while if too few would be in service.
    pub(in crate::heat) fn step(
        &self,
        cx: &dyn Context,
        run: &mut Run,
        spares: impl Iterator<Item = (String, Value)> + Clone,
    ) -> Result<Option<Step>> {
        let Self { current, goal, batching, .. } = *self;
        let mut batches = Batches::new(current, goal, spares.clone(), batching);
        let stage = batches.stage();
        let reached = json!([stage.size, stage.fresh]);
        if run.progress[PAUSE].is_null() {
            let changes = goal.0.iter().any(|(name, wanted)| current.differs(name, wanted));
            if !batches.has_queue() || !(changes || self.batches_growth) {
                return Ok(None);
            }
            let mut all = Vec::from_iter(Batches::new(current, goal, spares, batching));
            if run.batches.is_none() || self.is_certain() {
                batching.check(all.len(), cx.stack().timeout)?;
            }
            if let Some(previewed) = &mut run.batches {
                all.retain(|batch| !batch.is_empty());
                *previewed = all;
                return Ok(None);
            }
            run.progress[PAUSE] = json!({ "after": reached, "until": 0 });
        } else if run.child_complete {
            run.progress[VERIFIED] = true.into();
            if run.progress[PAUSE]["after"] != reached {
                let until = run.elapsed.saturating_add(batching.pause);
                run.progress[PAUSE] = json!({ "after": reached, "until": until.as_secs_f64() });
            }
        }

        // A batch that stopped may not have reached a member whose definition it had written. That
        // member must not change along with a full batch, so it goes first, with the repairs.
        let mut batch = Vec::new();
        if run.progress[VERIFIED].is_null() {
            let fresh = goal.0.iter().filter(|it| current.need(it.0, it.1) == Need::Nothing);
            batch.extend(fresh.map(|(name, _)| name.clone()).chain(batches.repairs()));
        }
        if batch.is_empty() {
            let Some(next) = batches.next() else { return Ok(None) };
            batch = next;
        }
        if let Some(pause) = self.pause(cx, run, stage) {
            return Ok(Some(pause));
        }
        let (surplus, mut all) = (batches.surplus.clone(), vec![batch]);
        // Members that wait keep the definitions of the last operation that has completed.
        if !run.progress[VERIFIED].is_null() && !all[0].is_empty() {
            all.extend(batches.with_same_surplus());
        }
        let progress = (stage.fresh, stage.target);
        Ok(Some(self.converge(Sequence { batches: all, pause: batching.pause, progress }, surplus)))
    }

    /// How many spare members the first batch needs if it begins to change all of them.
    pub(in crate::heat) fn spares_at_start(&self) -> usize {
        let Self { current, goal, batching, .. } = *self;
        let size = current.members().count();
        let is_stale = |(name, wanted): (&String, &String)| {
            current.is_in_service(name) && current.differs(name, wanted)
        };
        if !goal.0.iter().all(is_stale) {
            return 0;
        }
        batching.next(Stage { target: goal.0.len(), size, fresh: 0 }).0.saturating_sub(size)
    }

    fn pause(&self, cx: &dyn Context, run: &Run, stage: Stage) -> Option<Step> {
        let until = run.progress[PAUSE]["until"].as_f64().unwrap_or_default();
        let until = Duration::try_from_secs_f64(until).unwrap_or(Duration::MAX);
        let left = until.saturating_sub(run.elapsed);
        if self.batching.pause.is_zero() || left.is_zero() {
            return None;
        }
        let Stage { fresh, target, .. } = stage;
        let on = format!("the pause between batches to end, with {fresh} of {target} members done");
        Some(Step::Wait { pause: left.min(cx.stack().timeout), on })
    }

    /// Gives the members of some batches their new definitions, and leaves the others as they are.
    fn converge(&self, sequence: Sequence, surplus: VecDeque<(String, String)>) -> Step {
        let batch: HashSet<_> = sequence.batches.iter().flatten().cloned().collect();
        let member = |(name, wanted): (&String, &String)| {
            let definition = match self.current.need(name, wanted) {
                _ if batch.contains(name.as_str()) => wanted,
                Need::Create => return None,
                _ => self.current.written(name)?,
            };
            Some((name.clone(), definition.clone()))
        };
        let members = Definitions(self.goal.0.iter().filter_map(member).chain(surplus).collect());
        Step::Converge(members.into_child_leaving(|name| !batch.contains(name), sequence))
    }

    /// Whether a preview's batches will be needed, whatever its unknown values turn out to be.
    fn is_certain(&self) -> bool {
        let may_stay = |(name, wanted): (&String, &String)| {
            let parse = |text: &String| serde_json::from_str::<Value>(text).ok();
            let held = self.current.written(name).filter(|held| *held != wanted);
            let both = held.and_then(parse).zip(parse(wanted));
            !self.current.is_outdated(name) && both.is_some_and(|(a, b)| may_equal(&a, &b))
        };
        !self.goal.0.iter().any(may_stay)
    }
}

fn may_equal(held: &Value, wanted: &Value) -> bool {
    match (held, wanted) {
        (Value::Array(held), Value::Array(wanted)) => {
            held.len() == wanted.len() && held.iter().zip(wanted).all(|(a, b)| may_equal(a, b))
        }
        (Value::Object(held), Value::Object(wanted)) => {
            let is_met = |(key, b)| may_equal(held.get(key).unwrap_or(&Value::Null), b);
            held.keys().all(|key| wanted.contains_key(key)) && wanted.iter().all(is_met)
        }
        _ => held == wanted || is_unknown(wanted),
    }
}
