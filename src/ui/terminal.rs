//! The two output streams. A write to stderr suspends the live display of progress.

use std::io::{self, IsTerminal, Write};

use anstyle::{AnsiColor, Style};
use indicatif::{MultiProgress, ProgressBar};
use serde_json::Value;

use super::text;
use crate::error::Error;

/// A cheap handle.
#[derive(Clone)]
pub(crate) struct Terminal {
    live: MultiProgress,
}

impl Terminal {
    pub(crate) fn new() -> Self {
        Self { live: MultiProgress::new() }
    }

    /// Prints a result, as lines that are already escaped.
    pub(crate) fn print(&self, lines: &str) -> Result<(), Error> {
        written(anstream::stdout().lock().write_all(lines.as_bytes()))
    }

    /// Prints a result for another program, byte for byte.
    pub(crate) fn print_exactly(&self, text: &str) -> Result<(), Error> {
        written(writeln!(io::stdout().lock(), "{text}"))
    }

    pub(crate) fn print_json(&self, value: &Value) -> Result<(), Error> {
        self.print_exactly(&text::block(&format!("{value:#}")))
    }

    /// Prints the result of a command that prints nothing without `--json`.
    pub(crate) fn print_json_if(&self, json: bool, value: &Value) -> Result<(), Error> {
        if json { self.print_json(value) } else { Ok(()) }
    }

    pub(crate) fn error(&self, message: &str) {
        self.labelled("error", AnsiColor::Red, message);
    }

    pub(crate) fn warn(&self, message: &str) {
        self.labelled("warning", AnsiColor::Yellow, message);
    }

    pub(crate) fn inform(&self, message: &str) {
        self.labelled("note", AnsiColor::Cyan, message);
    }

    /// Whether there is a person to ask.
    pub(crate) fn can_ask(&self) -> bool {
        io::stdin().is_terminal() && io::stderr().is_terminal()
    }

    /// Shows lines that are already escaped, and asks a question. Only a yes is true.
    pub(crate) async fn confirm(&self, lines: &str, question: &str) -> bool {
        self.note(&format!("{lines}\n{question} [y/N] "));
        let (send, answer) = tokio::sync::oneshot::channel();
        // On a thread of its own, so that a signal can end the command while the read blocks.
        std::thread::spawn(|| send.send(io::stdin().lines().next()));
        matches!(answer.await, Ok(Some(Ok(line))) if ["y", "yes"].contains(&&*line.trim().to_lowercase()))
    }

    pub(crate) fn log(&self, record: &str) {
        self.note(&(text::line(record) + "\n"));
    }

    /// Prints lines that are already escaped on stderr. A closed stderr does not stop a command.
    pub(crate) fn note(&self, lines: &str) {
        _ = self.live.suspend(|| anstream::stderr().lock().write_all(lines.as_bytes()));
    }

    /// A display that redraws itself, unless stderr is not a terminal that can do that.
    pub(super) fn live_display(&self) -> Option<ProgressBar> {
        (!self.live.is_hidden()).then(|| self.live.add(ProgressBar::no_length()))
    }

    fn labelled(&self, label: &str, colour: AnsiColor, message: &str) {
        let style = Style::new().bold().fg_color(Some(colour.into()));
        // The indent keeps a later line of the message from looking like a message of its own.
        let message = text::block(message).replace('\n', "\n  ");
        self.note(&format!("{style}{label}:{style:#} {message}\n"));
    }
}

fn written(result: io::Result<()>) -> Result<(), Error> {
    result.map_err(|error| match error.kind() {
        io::ErrorKind::BrokenPipe => Error::StdoutClosed,
        _ => Error::Input(format!("cannot write to stdout: {error}")),
    })
}
