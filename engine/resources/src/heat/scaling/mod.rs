//! Groups whose size follows signals, and the policies that take those signals.
//!
//! Members are alike, and have random names. Which of them stay is decided anew in each step, by
//! [`Present::ranked`], so failed members are the first to go and the oldest are next.

mod adjustment;
mod auto_scaling_group;
mod instance_group;
mod launch_configuration;
mod policy;

use std::time::Duration;

use adjustment::Adjustment;
pub(super) use auto_scaling_group::AutoScalingGroup;
pub(super) use instance_group::InstanceGroup;
pub(super) use launch_configuration::LaunchConfiguration;
pub(super) use policy::ScalingPolicy;
use rand::seq::IndexedRandom;
use settle_template::{Partial, Value};

use super::group::{self, Pace, Present, Readings, Slate};
use super::{known, part};
use crate::lifecycle::{Context, Exported, Failure, Instance, Run, Standing, Step};

/// In a group's data while a create or an update has not completed: the size that it is after.
/// The members cannot tell, since some may be spares.
const UNFINISHED: &str = "unfinished";

/// In a group's data: the seconds since 1970 before which it is not scaled.
const COOLING_UNTIL: &str = "cooling_until";

/// In the data of a group that is being adopted: the names of its members.
const ADOPTED: &str = "adopted";

/// What a group's properties ask for.
struct Fleet {
    /// The definition of every member.
    member: Value,
    min: u64,
    max: u64,
    /// The size that each create and update sets. As in Heat, zero is the same as none.
    desired: Option<u64>,
    cooldown: f64,
    /// Set if the members' definition may have changed, and must do so in batches.
    pace: Option<Pace>,
    /// Whether members keep the definitions that they have, unless a pace is set.
    leaves_members: bool,
}

impl Fleet {
    /// One step of a create or an update.
    async fn converge(&self, cx: &dyn Context, run: &mut Run) -> Result<Step, Failure> {
        if let Some(Value::Array(names)) = run.instance.data.get(ADOPTED) {
            if !run.child_complete {
                let names = names.iter().filter_map(Value::as_str).map(str::to_owned);
                return Ok(self.ask_for(names.collect(), &Present::default()));
            }
            run.instance.data.shift_remove(ADOPTED);
            return Ok(Step::Done);
        }
        let present = Present::read(cx, &run.instance).await?;
        let ranked = present.ranked(&self.member);
        if run.progress["size"].is_null() {
            let held = match run.instance.data.get(UNFINISHED).and_then(Value::as_u64) {
                Some(size) => size,
                None => working(cx, &run.instance).await?.len() as u64,
            };
            let size = self.desired.filter(|&size| size > 0).unwrap_or(held);
            let size = size.min(self.max).max(self.min);
            group::check_size(size, &self.member)?;
            run.instance.data.insert(UNFINISHED.to_owned(), size.into());
            run.progress["size"] = size.into();
            // A group that also grows does so afterwards, and at once.
            run.progress["rolled"] = size.min(ranked.len() as u64).into();
        }
        let [size, rolled] =
            ["size", "rolled"].map(|key| run.progress[key].as_u64().unwrap_or_default() as usize);

        if let Some(pace) = self.pace.filter(|_| run.progress["resized"].is_null()) {
            let goal = self.slate(filled(ranked.clone(), rolled));
            let spares = std::iter::repeat_with(|| (new_name(), self.member.clone()));
            if let Some(step) = group::next_batch(cx, run, &present, &goal, spares, pace)? {
                return Ok(step);
            }
        }
        if run.child_complete && ranked.len() == size {
            run.instance.data.shift_remove(UNFINISHED);
            cool_down(run, self.cooldown);
            return Ok(Step::Done);
        }
        run.progress["resized"] = true.into();
        Ok(self.ask_for(filled(ranked, size), &present))
    }

    /// One step of carrying out a policy's request. A group does not scale while it cools down, nor
    /// after a create or an update that did not complete.
    async fn adjust(&self, cx: &dyn Context, run: &mut Run) -> Result<Step, Failure> {
        let adjustment = Adjustment::read(&run.request)?;
        if run.child_complete {
            cool_down(run, self.cooldown.max(adjustment.cooldown));
            return Ok(Step::Done);
        }
        if run.instance.data.contains_key(UNFINISHED) || run.now < cooling_until(&run.instance) {
            return Ok(Step::Done);
        }
        let held = working(cx, &run.instance).await?.len() as u64;
        let size = adjustment.applied_to(held).min(self.max).max(self.min);
        if size == held {
            return Ok(Step::Done);
        }
        group::check_size(size, &self.member)?;
        let present = Present::read(cx, &run.instance).await?;
        Ok(self.ask_for(filled(present.ranked(&self.member), size as usize), &present))
    }

    fn slate(&self, names: Vec<String>) -> Slate {
        names.into_iter().map(|name| (name, self.member.clone())).collect()
    }

    /// The same members always make the same template.
    fn ask_for(&self, mut names: Vec<String>, present: &Present) -> Step {
        names.sort_unstable();
        let goal = self.slate(names);
        Step::Converge(if self.leaves_members { present.resized(&goal) } else { goal.into_child() })
    }
}

fn import(group: &mut Instance, exported: Exported<'_>) {
    group.data.insert(ADOPTED.to_owned(), exported.members.into());
}

/// The names of the members that have not failed, oldest first.
async fn working(cx: &dyn Context, group: &Instance) -> Result<Vec<String>, Failure> {
    let Some(child) = &group.physical_id else { return Ok(Vec::new()) };
    let members = cx.roster(child).await?.into_iter();
    Ok(members.filter(|it| it.standing != Standing::Failed).map(|it| it.name).collect())
}

/// The members whose attributes count, if the group has been made.
async fn readings<'a>(
    cx: &'a dyn Context,
    group: &'a Instance,
) -> Result<Option<Readings<'a>>, Failure> {
    let names = working(cx, group).await?;
    Ok(group.physical_id.as_deref().map(|child| Readings { cx, child, names }))
}

/// The first `size` names, with new ones if there are too few.
fn filled(mut names: Vec<String>, size: usize) -> Vec<String> {
    names.resize_with(size, new_name);
    names
}

fn new_name() -> String {
    let letters = b"abcdefghijklmnopqrstuvwxyz234567";
    let mut rng = rand::rng();
    (0..12).filter_map(|_| letters.choose(&mut rng)).map(|&letter| char::from(letter)).collect()
}

fn cooling_until(group: &Instance) -> Duration {
    let seconds = group.data.get(COOLING_UNTIL).and_then(Value::as_f64).unwrap_or_default();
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
fn check_bounds(properties: &Partial, names: [&str; 3]) -> Result<(), Failure> {
    let sizes = names.map(|name| Some((name, known(properties, name)?.as_i64()?)));
    let sizes = Vec::from_iter(sizes.into_iter().flatten());
    let negative = sizes.iter().find(|(_, size)| *size < 0);
    let message = match (negative, sizes.windows(2).find(|pair| pair[0].1 > pair[1].1)) {
        (Some((name, _)), _) => format!("{name} is less than zero"),
        (None, Some(pair)) => format!("{} is greater than {}", pair[0].0, pair[1].0),
        (None, None) => return Ok(()),
    };
    Err(Failure::new("StackValidationFailed", message))
}

/// The size that a create gives a group. One that is not known yet is taken for one.
fn first_size(properties: &Partial, [least, desired, _]: [&str; 3]) -> u64 {
    let size = |key| match part(properties, key) {
        Some(Partial::Known(size)) => size.as_u64().unwrap_or_default(),
        Some(_) => 1,
        None => 0,
    };
    size(desired).max(size(least))
}
