//! The commands, one to a file.

mod cancel;
mod completions;
mod consent;
mod daemon;
mod doctor;
mod down;
mod drift;
mod events;
mod graph;
mod handover;
mod key;
mod list;
mod outputs;
mod plan;
mod port;
mod resources;
mod serve;
mod show;
mod signal;
mod snapshot;
pub(crate) mod sweep;
mod up;
mod validate;
mod verdict;
mod visit;
mod why;
mod worker;
mod workers;

use clap::Subcommand;
use settle_converge::Visit;

use crate::{error::Error, logging::Level, options::Global, ui::Terminal};

#[derive(Subcommand)]
pub(crate) enum Command {
    Up(up::Up),
    Plan(plan::Plan),
    Down(down::Down),
    Why(why::Why),
    Drift(drift::Drift),
    Graph(graph::Graph),
    Validate(validate::Validate),
    List(list::List),
    Show(show::Show),
    Outputs(outputs::Outputs),
    Resources(resources::Resources),
    Events(events::Events),
    Cancel(cancel::Cancel),
    /// Pause a stack's servers, and wait
    Suspend(visit::Visit),
    /// End a suspension, and wait
    Resume(visit::Visit),
    /// Ask the cloud whether each resource is sound, and wait
    Check(visit::Visit),
    Signal(signal::Signal),
    #[command(subcommand)]
    Snapshot(snapshot::Snapshot),
    Export(handover::Export),
    Abandon(handover::Abandon),
    Adopt(handover::Adopt),
    Serve(serve::Serve),
    Worker(worker::Worker),
    Workers(workers::Workers),
    Doctor(doctor::Doctor),
    Sweep(sweep::Sweep),
    #[command(subcommand)]
    Key(key::Key),
    Completions(completions::Completions),
}

impl Command {
    pub(crate) async fn run(self, global: &Global, terminal: &Terminal) -> Result<(), Error> {
        match self {
            Self::Up(command) => command.run(global, terminal).await,
            Self::Plan(command) => command.run(global, terminal).await,
            Self::Why(command) => command.run(global, terminal).await,
            Self::Drift(command) => command.run(global, terminal).await,
            Self::Graph(command) => command.run(global, terminal).await,
            Self::Completions(command) => command.run(terminal),
            Self::Down(command) => command.run(global, terminal).await,
            Self::Validate(command) => command.run(global, terminal).await,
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
            Self::Serve(command) => command.run(global, terminal).await,
            Self::Worker(command) => command.run(global, terminal).await,
            Self::Workers(command) => command.run(global, terminal).await,
            Self::Doctor(command) => command.run(global, terminal).await,
            Self::Sweep(command) => command.run(global).await,
            Self::Key(command) => command.run(global, terminal).await,
        }
    }

    /// The default. A stack command tells its story as progress, which a log would only repeat.
    pub(crate) fn log_level(&self) -> Level {
        match self {
            Self::Serve(_) | Self::Worker(_) => Level::Info,
            _ => Level::Error,
        }
    }
}
