//! Groups whose size follows signals, and the policies that take those signals.
//!
//! Members are alike, and have random names. Which of them stay is decided anew in each step, by
//! [`ranked`], so in a shrink failed members are the first to go and the oldest are next.

mod adjustment;
mod auto_scaling_group;
mod instance_group;
mod launch_configuration;
mod model;
mod policy;

use std::time::Duration;

use rand::seq::IndexedRandom;
use settle_template::{Partial, Value};

use super::group::{self, BatchPolicy, CurrentMembers, Definitions, MemberReader, RollingUpdate};
use crate::{Context, Exported, Failure, Fields, Instance, Member, MemberState, Result, Run, Step};
use adjustment::Adjustment;

pub(super) use auto_scaling_group::AutoScalingGroup;
pub(super) use instance_group::InstanceGroup;
pub(super) use launch_configuration::LaunchConfiguration;
pub(super) use policy::ScalingPolicy;

/// In a group's data while a create or an update has not completed: the size that it is after.
/// The members cannot tell, since some may be spares.
const UNFINISHED: &str = "unfinished";

/// In a group's data: the seconds since 1970 before which it is not scaled.
const COOLING_UNTIL: &str = "cooling_until";

/// In the data of a group that is being adopted: the names of its members.
const ADOPTED: &str = "adopted";

/// How the name of a member begins that is there only for the length of a rolling update.
const SPARE: &str = "spare-";

/// What a group's properties ask for.
struct Scaling {
    /// The definition of every member.
    member: Value,
    min: u64,
    max: u64,
    /// The size that each create and update sets. As in Heat, zero is the same as none.
    desired: Option<u64>,
    cooldown: f64,
    /// The group's rolling update, if it has one.
    batching: Option<BatchPolicy>,
    scope: UpdateScope,
    /// Whether spare members stay, and the oldest go in their place.
    keeps_spares: bool,
}

/// Which of the members that exist an update gives the group's definition.
#[derive(Clone, Copy)]
enum UpdateScope {
    All,
    /// Those that have its properties already.
    SameProperties,
    None,
}

impl Scaling {
    /// One step of a create or an update.
    async fn converge(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        if let Some(Value::Array(names)) = run.instance.data.get(ADOPTED) {
            if !run.child_complete {
                let names = names.iter().filter_map(Value::as_str).map(str::to_owned);
                let goal = self.goal(names.collect(), &CurrentMembers::default(), UpdateScope::All);
                return Ok(Step::Converge(goal.into_child()));
            }
            run.instance.data.shift_remove(ADOPTED);
            return Ok(Step::Done);
        }
        let batching = self.batching.filter(|_| run.progress["resized"].is_null());
        let current = match batching {
            Some(_) => CurrentMembers::compare(cx, &run.instance).await?,
            None => CurrentMembers::read(cx, &run.instance).await?,
        };
        if run.progress["size"].is_null() {
            let count = ranked(&current, false).len() as u64;
            let held = run.instance.data.field(UNFINISHED).count().unwrap_or(count);
            let size = self.desired.filter(|&size| size > 0).unwrap_or(held);
            let size = size.min(self.max).max(self.min);
            group::check_size(size, &self.member)?;
            run.instance.data.insert(UNFINISHED.to_owned(), size.into());
            run.progress["size"] = size.into();
            run.progress["shrinks"] = (size < held).into();
            // A group that also grows does so afterwards, and at once.
            run.progress["rolled"] = size.min(count).into();
        }
        let [size, rolled] =
            ["size", "rolled"].map(|key| run.progress[key].as_u64().unwrap_or_default() as usize);
        let mut names = ranked(&current, run.progress["shrinks"] == true);

        if let Some(batching) = batching {
            let goal = |names: &[String]| self.goal(filled(names, rolled), &current, self.scope);
            let rolling =
                |goal| RollingUpdate { current: &current, goal, batching, batches_growth: false };
            let unchanged = goal(&names);
            // A group that is to grow has room for all that it has.
            let displaces = self.keeps_spares && size == rolled;
            if displaces && current.members().all(|it| current.is_in_service(&it.name)) {
                // As the youngest members, they also come first in the steps that follow.
                let kept = filled(&[], rolling(&unchanged).spares_at_start());
                if !kept.is_empty() {
                    run.progress["displaced"] = true.into();
                }
                names.splice(..0, kept);
            }
            let spares =
                std::iter::repeat_with(|| (SPARE.to_owned() + &new_name(), self.member.clone()));
            if let Some(step) = rolling(&goal(&names)).step(cx, run, spares)? {
                return Ok(step);
            }
        }
        // Spares that stay are converged once more, since Heat's clients expect them to be updated.
        let owes_a_pass = run.progress["displaced"] == true && run.progress["resized"].is_null();
        if run.child_complete && current.members().count() == size && !owes_a_pass {
            run.instance.data.shift_remove(UNFINISHED);
            cool_down(run, self.cooldown);
            return Ok(Step::Done);
        }
        run.progress["resized"] = true.into();
        let goal = self.goal(filled(&names, size), &current, self.scope);
        Ok(Step::Converge(if owes_a_pass {
            goal.into_child_reaching_all()
        } else {
            goal.into_child()
        }))
    }

    /// One step of carrying out a policy's request. A group does not scale while it cools down, nor
    /// after a create or an update that did not complete.
    async fn adjust(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        let adjustment = Adjustment::read(&run.request)?;
        if run.child_complete {
            cool_down(run, self.cooldown.max(adjustment.cooldown));
            return Ok(Step::Done);
        }
        if run.instance.data.contains_key(UNFINISHED) || run.now < cooling_until(&run.instance) {
            return Ok(Step::Done);
        }
        let current = CurrentMembers::read(cx, &run.instance).await?;
        // An impaired member counts, or a signal to grow could drop it.
        let counts = |it: &&Member| !matches!(it.state, MemberState::Failed | MemberState::Marked);
        let held = current.members().filter(counts).count() as u64;
        let size = adjustment.applied_to(held).min(self.max).max(self.min);
        if size == held {
            return Ok(Step::Done);
        }
        group::check_size(size, &self.member)?;
        let names = filled(&ranked(&current, true), size as usize);
        Ok(Step::Converge(
            self.goal(names, &current, UpdateScope::None).into_resized_child(&current),
        ))
    }

    /// The same members always make the same template.
    fn goal(
        &self,
        mut names: Vec<String>,
        current: &CurrentMembers,
        scope: UpdateScope,
    ) -> Definitions {
        names.sort_unstable();
        let goal: Definitions = names.into_iter().map(|name| (name, self.member.clone())).collect();
        let has_properties = |held: &str| {
            let held = serde_json::from_str::<Value>(held);
            held.is_ok_and(|held| held["properties"] == self.member["properties"])
        };
        goal.keeping(current, |held| match scope {
            UpdateScope::All => false,
            UpdateScope::SameProperties => !has_properties(held),
            UpdateScope::None => true,
        })
    }
}

/// The names, from the member that is most worth keeping: the youngest of those that have been made
/// and that nobody has marked. Only in a `shrink` does a failed check or update count against one.
///
/// Definitions play no part, so a preview finds the same order without knowing them.
fn ranked(current: &CurrentMembers, shrink: bool) -> Vec<String> {
    let mut members = Vec::from_iter(current.members().rev());
    members.retain(|member| !member.name.starts_with(SPARE));
    members.sort_by_key(|member| match member.state {
        MemberState::Healthy => 0,
        MemberState::Impaired => u8::from(shrink),
        MemberState::Unbuilt => 2,
        MemberState::Marked | MemberState::Failed => 3,
    });
    members.into_iter().map(|member| member.name.clone()).collect()
}

/// Heat's metadata says when the cooldown ends, or in early releases when it began.
fn import(group: &mut Instance, exported: Exported<'_>, cooldown: f64) {
    if exported.record.is_none() {
        group.data.insert(ADOPTED.to_owned(), exported.members.into());
    }
    let seconds = |key| {
        let time = exported.metadata?.get(key)?.as_object()?.keys().next()?.parse().ok()?;
        Some(jiff::tz::Offset::UTC.to_timestamp(time).ok()?.as_duration().as_secs_f64())
    };
    let until = seconds("cooldown_end").or(seconds("cooldown").map(|began| began + cooldown));
    group.data.extend(until.map(|until| (COOLING_UNTIL.to_owned(), until.into())));
}

/// The names of the members that have not failed, oldest first.
async fn working(cx: &dyn Context, group: &Instance) -> Result<Vec<String>> {
    let Some(child) = &group.physical_id else { return Ok(Vec::new()) };
    let members = cx.list_resources(child).await?.into_iter();
    let works = |it: &Member| matches!(it.state, MemberState::Healthy | MemberState::Unbuilt);
    Ok(members.filter(works).map(|it| it.name).collect())
}

/// The members whose attributes count, if the group has been made.
async fn member_reader<'a>(
    cx: &'a dyn Context,
    group: &'a Instance,
) -> Result<Option<MemberReader<'a>>> {
    let names = working(cx, group).await?;
    Ok(group.physical_id.as_deref().map(|child| MemberReader { cx, child, names }))
}

/// The first `size` names, with new ones if there are too few.
fn filled(names: &[String], size: usize) -> Vec<String> {
    names.iter().cloned().chain(std::iter::repeat_with(new_name)).take(size).collect()
}

fn new_name() -> String {
    let letters = b"abcdefghijklmnopqrstuvwxyz234567";
    let mut rng = rand::rng();
    (0..12).filter_map(|_| letters.choose(&mut rng)).map(|&letter| char::from(letter)).collect()
}

fn cooling_until(group: &Instance) -> Duration {
    let seconds = group.data.field(COOLING_UNTIL).number();
    Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX)
}

/// Begins a cooldown, unless the one under way ends later.
fn cool_down(run: &mut Run, seconds: f64) {
    let until = run.now.as_secs_f64() + seconds;
    if seconds > 0.0 && until > cooling_until(&run.instance).as_secs_f64() {
        run.instance.data.insert(COOLING_UNTIL.to_owned(), until.into());
    }
}

/// Checks the properties with these names: the least, the desired and the greatest size.
fn check_bounds(properties: &Partial, names: [&str; 3]) -> Result<()> {
    let sizes = names.map(|name| Some((name, properties.field(name).known()?.as_i64()?)));
    let sizes = Vec::from_iter(sizes.into_iter().flatten());
    let negative = sizes.iter().find(|(_, size)| *size < 0);
    let message = match (negative, sizes.windows(2).find(|pair| pair[0].1 > pair[1].1)) {
        (Some((name, _)), _) => format!("{name} is less than zero"),
        (None, Some(pair)) => format!("{} is greater than {}", pair[0].0, pair[1].0),
        (None, None) => return Ok(()),
    };
    Err(Failure::invalid(message))
}

/// The size that a create gives a group. One that is not known yet is taken for one.
fn first_size(properties: &Partial, [least, desired, _]: [&str; 3]) -> u64 {
    let size = |key| match properties.field(key).partial() {
        Some(Partial::Known(size)) => size.as_u64().unwrap_or_default(),
        Some(_) => 1,
        None => 0,
    };
    size(desired).max(size(least))
}
