//! Keeping room in every record for the word FAILED.
//!
//! The store refuses a record above a size. Were users' data allowed to fill a record, the write of
//! its failure, or of its deletion, would be refused too. So wherever such data enters a record it
//! must fit a lower limit, and every other transition adds only a little.

use std::io;

use serde::Serialize;

use crate::{Error, Halt};

/// The most that a stack or a resource may hold, as JSON.
pub(super) const RECORD: usize = 12 << 20;

/// The most progress that an action may store, as JSON.
pub(super) const PROGRESS: usize = 1 << 20;

pub(super) fn check(what: &str, value: &impl Serialize, limit: usize) -> Result<(), Halt> {
    serde_json::to_writer(Allowance(limit), value).map_err(|_| {
        Error::Invalid(format!("{what} would take more than the limit of {} MiB", limit >> 20))
            .into()
    })
}

/// Takes this many bytes, and then no more.
struct Allowance(usize);

impl io::Write for Allowance {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0 = self.0.checked_sub(bytes.len()).ok_or(io::ErrorKind::FileTooLarge)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
