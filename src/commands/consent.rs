//! Asking before something is destroyed.

use clap::Args;

use crate::{error::Error, ui::Terminal};

/// For a command whose whole purpose is to destroy. A script that runs it is not asked.
#[derive(Args)]
#[group(skip)]
pub(crate) struct Confirmation {
    /// Do not ask. Only a terminal is ever asked
    #[arg(long, short)]
    yes: bool,
}

impl Confirmation {
    pub(super) fn should_ask(&self, terminal: &Terminal) -> bool {
        !self.yes && terminal.can_ask()
    }
}

/// Shows lines that are already escaped, and goes on only if the person at the terminal agrees.
pub(super) async fn ask(
    terminal: &Terminal,
    lines: &str,
    question: &str,
    stack: &str,
) -> Result<(), Error> {
    match terminal.confirm(lines, &format!("{} Go on?", crate::ui::text::line(question))).await {
        true => Ok(()),
        false => Err(Error::Failed(format!("stack {stack} is left as it is"))),
    }
}
