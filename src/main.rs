//! The `settle` binary: the command line, and the wiring of the roles.
//!
//! A stack command is a gRPC client, also when the service is in its own process, so there is one
//! path through the code. Results go to stdout; progress, logs and errors go to stderr.

mod client;
mod commands;
mod error;
mod gather;
mod heat;
mod live;
mod logging;
mod node;
mod notify;
mod options;
mod signals;
mod site;
mod sweep;
mod tls;
mod ui;

use std::{process::ExitCode, time::Duration};

use crate::{commands::Cli, error::Error, ui::Terminal};

/// Records are made on one thread and freed on another, which glibc's allocator does slowly.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Templates are walked recursively, to a bounded depth. Untouched stack costs no memory.
const THREAD_STACK_BYTES: usize = 8 << 20;

fn main() -> ExitCode {
    let terminal = Terminal::new();
    let Err(error) = run(&terminal) else { return ExitCode::SUCCESS };
    match &error {
        Error::StdoutClosed => {}
        // Nothing more can be said on a stream that is closed.
        Error::Usage(usage) => _ = usage.print(),
        Error::Documents(errors) => errors.iter().for_each(|it| terminal.error(&it.to_string())),
        other => terminal.error(&other.to_string()),
    }
    ExitCode::from(error.exit_code())
}

fn run(terminal: &Terminal) -> Result<(), Error> {
    let Cli { global, limits, command } = options::parse()?;
    limits.enforce();
    global.allow_logins()?;
    logging::install(global.log_level.unwrap_or(command.log_level()), global.log_format, terminal);
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .enable_all()
        .thread_stack_size(THREAD_STACK_BYTES)
        .build()
        .map_err(|error| Error::Unreachable(format!("cannot start threads: {error}")))?;
    let outcome = runtime.block_on(command.run(&global, terminal));
    // All that matters is committed by now. A name look-up that hangs must not delay the exit.
    runtime.shutdown_timeout(Duration::from_secs(1));
    outcome
}
