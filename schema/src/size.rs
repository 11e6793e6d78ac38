//! Measuring a record without writing it.

use std::io;

use serde::Serialize;

/// Whether its JSON has at most this many bytes. It looks at no more than those.
pub fn fits(record: &impl Serialize, bytes: usize) -> bool {
    serde_json::to_writer(Allowance(bytes), record).is_ok()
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
