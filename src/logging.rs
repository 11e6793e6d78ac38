//! Logs: one record a line, on stderr.

use std::{
    backtrace::{Backtrace, BacktraceStatus},
    io, panic,
};

use clap::ValueEnum;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::{Layer, filter::Targets, fmt, prelude::*};

use crate::ui::Terminal;

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum Level {
    Off,
    Error,
    Warn,
    Info,
    Debug,
    Trace,
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum Format {
    Text,
    Json,
}

pub(crate) fn install(level: Level, format: Format, terminal: &Terminal) {
    let level = match level {
        Level::Off => LevelFilter::OFF,
        Level::Error => LevelFilter::ERROR,
        Level::Warn => LevelFilter::WARN,
        Level::Info => LevelFilter::INFO,
        Level::Debug => LevelFilter::DEBUG,
        Level::Trace => LevelFilter::TRACE,
    };
    // Libraries are held to warnings: below that they log headers and queries, secrets included.
    let filter =
        Targets::new().with_target("settle", level).with_default(level.min(LevelFilter::WARN));
    let terminal = terminal.clone();
    let lines = fmt::layer().with_ansi(false).with_writer(move || Record(terminal.clone()));
    let lines = match format {
        Format::Text => lines.with_target(false).boxed(),
        Format::Json => lines.json().with_current_span(false).boxed(),
    };
    tracing_subscriber::registry().with(lines).with(filter).init();

    // The hook runs where the panic is, so its record has the ids of the spans around it.
    panic::set_hook(Box::new(|panic| {
        let backtrace =
            Some(Backtrace::capture()).filter(|b| b.status() == BacktraceStatus::Captured);
        // A check's boundary logs the message itself, once it has masked the stack's hidden values.
        let in_check =
            tracing::Span::current().metadata().is_some_and(|span| span.name() == "check");
        tracing::error!(
            location = panic.location().map(tracing::field::display),
            backtrace = backtrace.map(tracing::field::display),
            "panicked: {}",
            if in_check { "in a check" } else { panic.payload_as_str().unwrap_or("(no message)") },
        );
    }));
}

/// Receives each record whole, in one write.
struct Record(Terminal);

impl io::Write for Record {
    fn write(&mut self, record: &[u8]) -> io::Result<usize> {
        self.0.log(String::from_utf8_lossy(record).trim_end());
        Ok(record.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
