//! What the types that write their nested stack's template have in common.
//!
//! A group says which members it wants, as a [`Slate`], and [`converge`] gets it there, at once or
//! in batches. The members' properties were evaluated in the group's own stack, and go in as plain
//! values. The template has no outputs: attributes are read from the members when asked for.

mod attributes;
mod batches;
mod pace;
mod present;
mod roll;
mod slate;

pub(super) use attributes::{Readings, member_attribute};
pub(super) use pace::Pace;
pub(super) use present::Present;
pub(super) use roll::Roll;
use settle_template::Value;
pub use slate::parse_generated;
pub(super) use slate::{Slate, check_size};

use super::nested;
use crate::is_unknown;
use crate::lifecycle::{Before, Change, Context, Failure, Run, Step};
use crate::schema::Schema;

/// One step of a create or an update that ends with these members. With a pace, it goes in batches.
pub(super) async fn converge(
    cx: &dyn Context,
    run: &mut Run,
    goal: impl Fn() -> Slate,
    pace: Option<Pace>,
) -> Result<Step, Failure> {
    if let Some(pace) = pace {
        let present = Present::compare(cx, &run.instance).await?;
        let roll = Roll { present: &present, goal: &goal(), pace, paces_growth: true };
        if let Some(step) = roll.step(cx, run, std::iter::empty())? {
            return Ok(step);
        }
    }
    nested::converge(run, || Ok(goal().into_child()))
}

/// Ends a preview's step if one of these values, which say what members there are, is not known.
pub(super) fn require_known<'a>(
    run: &Run,
    values: impl IntoIterator<Item = &'a Value>,
) -> Result<(), Failure> {
    if run.batches.is_some() && values.into_iter().any(is_unknown) {
        return Err(Failure::new(Run::NOT_KNOWN, "The group's members are not known yet"));
    }
    Ok(())
}

/// The same for these properties, with all that they hold.
pub(super) fn require_properties(run: &Run, names: &[&str]) -> Result<(), Failure> {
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

/// A group is updated also after a failure and with the same properties: see [`nested`].
pub(super) fn change(
    schema: &Schema,
    before: Before<'_>,
    properties: &settle_template::Map,
) -> Result<Change, Failure> {
    Ok(schema.change(before, properties)?.max(Change::InPlace))
}
