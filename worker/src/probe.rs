//! Fault injection: tests can fail a check at any of its stages.

use settle_schema::SyncPoint;

/// The stages of a check, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stage {
    /// Reading the stack and its resources.
    Load,
    /// Evaluating properties or outputs.
    Evaluate,
    /// A step of the resource's type.
    Act,
    /// Reading the attributes of a resource whose action is done.
    ReadAttributes,
    /// Storing a result and reporting to dependents, inside the transaction.
    Report,
    /// Completing the stack, inside the transaction.
    CompleteStack,
    /// Storing a failure, inside the transaction.
    WriteFailure,
}

/// Watches checks pass through their stages.
pub trait Probe: Send + Sync {
    /// An error or a panic here counts as one of the stage itself.
    fn at(&self, stage: Stage, point: &SyncPoint) -> Result<(), String>;
}
