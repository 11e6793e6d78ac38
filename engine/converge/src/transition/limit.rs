//! Size limits that leave room in every record to store a failure.
//!
//! The store refuses a record above a size. Were users' data allowed to fill a record, the write of
//! its failure, or of its deletion, would be refused too. So wherever such data enters a record it
//! must fit a lower limit, and every other transition adds only a little.

use serde::Serialize;
use settle_schema::{Map, Resource, fits};

use crate::Error;
use crate::tree::Result;

/// The most that a stack or a resource may hold, as JSON.
pub(super) const RECORD: usize = 12 << 20;

/// The most progress that an action may store, as JSON.
pub(super) const PROGRESS: usize = 1 << 20;

pub(super) fn check(what: &str, value: &impl Serialize, limit: usize) -> Result<()> {
    if fits(value, limit) {
        return Ok(());
    }
    let message = format!("{what} would take more than the limit of {} MiB", limit >> 20);
    Err(Error::Invalid(message).into())
}

/// Checks a record in which `part` has just been replaced. A tiny part is lost in the room that the
/// limit leaves, and does not add up, so the rest need not be measured again.
pub(super) fn check_part(what: &str, part: &Map, record: &Resource) -> Result<()> {
    const TINY: usize = 1 << 10;
    if fits(part, TINY) { Ok(()) } else { check(what, record, RECORD) }
}
