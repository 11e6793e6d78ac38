//! What the types that write their nested stack's template have in common.
//!
//! A group says which members it wants, as a [`Definitions`], and [`converge`] gets it there, at once or
//! in batches. The members' properties were evaluated in the group's own stack, and go in as plain
//! values. The template has no outputs: attributes are read from the members when asked for.

mod attributes;
mod batch_policy;
mod batches;
mod current;
mod definitions;
mod rolling_update;

use settle_template::Value;

use super::nested;
use crate::{Context, Failure, Result, Run, Step, is_unknown};

pub(super) use attributes::{MemberReader, member_attribute};
pub(super) use batch_policy::BatchPolicy;
pub(super) use current::CurrentMembers;
pub(super) use definitions::{Definitions, check_size};
pub(super) use rolling_update::RollingUpdate;

/// One step of a create or an update that ends with these members. With a batch policy, it goes in batches.
pub(super) async fn converge(
    cx: &dyn Context,
    run: &mut Run,
    goal: impl Fn() -> Definitions,
    batching: Option<BatchPolicy>,
) -> Result<Step> {
    if let Some(batching) = batching {
        let current = CurrentMembers::compare(cx, &run.instance).await?;
        let rolling =
            RollingUpdate { current: &current, goal: &goal(), batching, batches_growth: true };
        if let Some(step) = rolling.step(cx, run, std::iter::empty())? {
            return Ok(step);
        }
    }
    nested::converge(run, || Ok(goal().into_child()))
}

/// Ends a preview's step if one of these values, which say what members there are, is not known.
pub(super) fn require_known<'a>(
    run: &Run,
    values: impl IntoIterator<Item = &'a Value>,
) -> Result<()> {
    if run.batches.is_some() && values.into_iter().any(is_unknown) {
        return Err(Failure::new(Run::NOT_KNOWN, "The group's members are not known yet"));
    }
    Ok(())
}

/// The same for these properties, with all that they hold.
pub(super) fn require_properties(run: &Run, names: &[&str]) -> Result<()> {
    let mut open = Vec::from_iter(names.iter().filter_map(|it| run.instance.properties.get(*it)));
    while let Some(value) = open.pop() {
        match value {
            Value::Array(items) => open.extend(items),
            Value::Object(map) => open.extend(map.values()),
            _ => require_known(run, [value])?,
        }
    }
    Ok(())
}
