//! `settle manual`.

use std::path::PathBuf;

use clap::{Args, CommandFactory};

use super::Cli;
use crate::error::Error;

/// Write a manual page for each command
#[derive(Args)]
pub(crate) struct Manual {
    /// A folder that exists
    folder: PathBuf,
}

impl Manual {
    pub(super) fn run(self) -> Result<(), Error> {
        clap_mangen::generate_to(Cli::command(), &self.folder).map_err(|error| {
            Error::Input(format!("cannot write to {}: {error}", self.folder.display()))
        })
    }
}
