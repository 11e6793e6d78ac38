//! The commands, one to a file.

mod cancel;
mod completions;
mod consent;
mod daemon;
mod desired;
mod doctor;
mod down;
mod drift;
mod events;
mod export;
mod graph;
mod history;
mod import;
mod key;
mod limits;
mod list;
mod manual;
mod outputs;
mod plan;
mod port;
mod protect;
mod resources;
mod serve;
mod show;
mod signal;
mod snapshot;

mod lifecycle;
mod outcome;
mod types;
mod ui;
mod up;
mod validate;
mod why;

mod workers;

use clap::{Parser, Subcommand};
use settle_converge::Visit;

use crate::{
    error::Error,
    logging::Level,
    options::{self, Global},
    sweep,
    ui::Terminal,
};

/// Runs OpenStack Heat templates. Every stack settles.
#[derive(Parser)]
#[command(name = "settle", version, max_term_width = 100, after_help = AFTER_HELP)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Command,
    #[command(flatten)]
    pub(crate) global: Global,
    #[command(flatten)]
    pub(crate) limits: options::limits::Options,
}

const AFTER_HELP: &str = "\
Every option is also a variable and a key in the --config file: --log-level is SETTLE_LOG_LEVEL and \
log-level. A flag wins over a variable, and a variable over the file.

Exit codes: 0 done, 1 the stack failed, 2 bad input, 3 cannot reach the service or the database.";

#[derive(Subcommand)]
pub(crate) enum Command {
    Up(up::Up),
    Plan(plan::Plan),
    Apply(plan::Apply),
    Down(down::Down),
    Why(why::Why),
    Drift(drift::Drift),
    History(history::History),
    Revert(up::Revert),
    Protect(protect::Protect),
    Unprotect(protect::Unprotect),
    Ui(ui::Ui),
    Graph(graph::Graph),
    Validate(validate::Validate),
    Types(types::Types),
    Schema(types::Schema),
    List(list::List),
    Show(show::Show),
    Outputs(outputs::Outputs),
    Resources(resources::Resources),
    Events(events::Events),
    Cancel(cancel::Cancel),
    /// Suspend a stack's resources, and wait
    Suspend(lifecycle::Lifecycle),
    /// Resume a suspended stack, and wait
    Resume(lifecycle::Lifecycle),
    /// Ask the cloud whether each resource is healthy, and wait
    Check(lifecycle::Lifecycle),
    Signal(signal::Signal),
    #[command(subcommand)]
    Snapshot(snapshot::SnapshotCommand),
    Export(export::Export),
    Abandon(export::Abandon),
    Adopt(export::Adopt),
    ImportHeat(import::ImportHeat),
    Serve(serve::Serve),
    Worker(serve::Worker),
    Workers(workers::Workers),
    Doctor(doctor::Doctor),
    Limits(limits::Limits),
    Sweep(sweep::Sweep),
    #[command(subcommand)]
    Key(key::Key),
    Completions(completions::Completions),
    Manual(manual::Manual),
}

impl Command {
    pub(crate) async fn run(self, global: &Global, terminal: &Terminal) -> Result<(), Error> {
        match self {
            Self::Up(command) => command.run(global, terminal).await,
            Self::Plan(command) => command.run(global, terminal).await,
            Self::Apply(command) => command.run(global, terminal).await,
            Self::History(command) => command.run(global, terminal).await,
            Self::Revert(command) => command.run(global, terminal).await,
            Self::Protect(command) => command.run(global, terminal).await,
            Self::Unprotect(command) => command.run(global, terminal).await,
            Self::Ui(command) => command.run(global, terminal).await,
            Self::Why(command) => command.run(global, terminal).await,
            Self::Drift(command) => command.run(global, terminal).await,
            Self::Graph(command) => command.run(global, terminal).await,
            Self::Completions(command) => command.run(terminal),
            Self::Down(command) => command.run(global, terminal).await,
            Self::Validate(command) => command.run(global, terminal).await,
            Self::Types(command) => command.run(global, terminal).await,
            Self::Schema(command) => command.run(global, terminal).await,
            Self::List(command) => command.run(global, terminal).await,
            Self::Show(command) => command.run(global, terminal).await,
            Self::Outputs(command) => command.run(global, terminal).await,
            Self::Resources(command) => command.run(global, terminal).await,
            Self::Events(command) => command.run(global, terminal).await,
            Self::Cancel(command) => command.run(global, terminal).await,
            Self::Suspend(command) => command.run(Visit::Suspend, global, terminal).await,
            Self::Resume(command) => command.run(Visit::Resume, global, terminal).await,
            Self::Check(command) => command.run(Visit::Check, global, terminal).await,
            Self::Signal(command) => command.run(global, terminal).await,
            Self::Snapshot(command) => command.run(global, terminal).await,
            Self::Export(command) => command.run(global, terminal).await,
            Self::Abandon(command) => command.run(global, terminal).await,
            Self::Adopt(command) => command.run(global, terminal).await,
            Self::ImportHeat(command) => command.run(global, terminal).await,
            Self::Manual(command) => command.run(),
            Self::Serve(command) => command.run(global, terminal).await,
            Self::Worker(command) => command.run(global, terminal).await,
            Self::Workers(command) => command.run(global, terminal).await,
            Self::Doctor(command) => command.run(global, terminal).await,
            Self::Limits(command) => command.run(global, terminal).await,
            Self::Sweep(command) => command.run(global).await,
            Self::Key(command) => command.run(global, terminal).await,
        }
    }

    /// The default log level. A stack command prints its progress, which a log would only repeat.
    pub(crate) fn log_level(&self) -> Level {
        match self {
            Self::Serve(_) | Self::Worker(_) => Level::Info,
            _ => Level::Error,
        }
    }
}
