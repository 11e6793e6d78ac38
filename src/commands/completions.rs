//! `settle completions`.

use clap::{Args, CommandFactory};
use clap_complete::Shell;

use super::Cli;
use crate::{error::Error, ui::Terminal};

/// Print a script that makes a shell complete Settle's commands and options
#[derive(Args)]
pub(crate) struct Completions {
    /// The shell
    shell: Shell,
}

impl Completions {
    pub(super) fn run(self, terminal: &Terminal) -> Result<(), Error> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "settle", &mut script);
        terminal.print_exactly(String::from_utf8_lossy(&script).trim_end())
    }
}
