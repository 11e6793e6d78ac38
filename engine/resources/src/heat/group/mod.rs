//! What the types that write their nested stack's template have in common.
//!
//! A group says which members it wants, as a [`Slate`], and [`converge`] gets it there, at once or
//! in batches. The members' properties were evaluated in the group's own stack, and go in as plain
//! values. The template has no outputs: attributes are read from the members when asked for.

mod attributes;
mod pace;
mod roll;
mod slate;

pub(super) use attributes::{Readings, member_attribute};
pub(super) use pace::Pace;
pub(super) use roll::{Present, next_batch};
pub use slate::parse_generated;
pub(super) use slate::{Slate, check_size};

use super::nested;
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
        let present = Present::read(cx, &run.instance).await?;
        if let Some(step) = next_batch(cx, run, &present, &goal(), [], pace)? {
            return Ok(step);
        }
    }
    nested::converge(run, || Ok(goal().into_child()))
}

/// A group is updated also after a failure and with the same properties: see [`nested`].
pub(super) fn change(
    schema: &Schema,
    before: Before<'_>,
    properties: &settle_template::Map,
) -> Result<Change, Failure> {
    Ok(schema.change(before, properties)?.max(Change::InPlace))
}
