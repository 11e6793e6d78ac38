//! Turns records into sealed bodies and back.
//!
//! Properties, parameters, outputs and reasons can all hold secrets, so a record is sealed whole.

mod json;
mod key;
mod key_file;
mod keyring;

pub(crate) use key::{KeyId, key_id_of};
pub use key_file::KeyFile;
pub use keyring::Keyring;
use serde::{Serialize, de::DeserializeOwned};

use crate::error::{Error, Result};

/// The most bytes in a sealed body. With its row it fits MariaDB's default packet of 16 MiB.
const MAX_BODY: usize = 15 << 20;

/// The row that a body belongs to. It does not open in any other.
#[derive(Clone, Copy)]
pub(crate) struct RowId<'a> {
    pub(crate) table: &'static str,
    pub(crate) id: &'a [u8],
}

impl RowId<'_> {
    pub(crate) fn corrupt(self, problem: &str) -> Error {
        let id = hex::encode(self.id);
        Error::Corrupt(format!("row {id} of {} {problem}", self.table))
    }
}

impl Keyring {
    pub(crate) fn seal_record(&self, place: RowId<'_>, record: &impl Serialize) -> Result<Vec<u8>> {
        let text = json::encode(record)
            .map_err(|why| Error::Refused(format!("a record of {} {why}", place.table)))?;
        self.seal(place, &text)
    }

    pub(crate) fn open_record<T: DeserializeOwned>(
        &self,
        place: RowId<'_>,
        mut body: Vec<u8>,
    ) -> Result<T> {
        // serde's own message would quote the record.
        json::decode(self.open(place, &mut body)?)
            .map_err(|error| place.corrupt(&format!("does not decode at byte {}", error.column())))
    }
}
