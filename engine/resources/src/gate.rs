//! The gate that every call to the outside passes last, after any queue.
//!
//! A step may wait a long time for its turn at a service, and its worker may be paused meanwhile.
//! So whether the call is still wanted is asked straight before it is sent, and not before the step.

use std::sync::Arc;

use async_trait::async_trait;

use crate::Result;

/// What a call does to the outside world.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// It only looks.
    Read,
    /// It may change something.
    Write,
}

/// Decides whether the calls of a step are still wanted.
#[async_trait]
pub trait Gate: Send + Sync {
    /// Fails if a call must not be sent now.
    async fn pass(&self, access: Access) -> Result<()>;
}

tokio::task_local! {
    static GATE: Arc<dyn Gate>;
}

/// Runs a step whose calls must pass this gate.
pub fn guarded<F: Future>(gate: Arc<dyn Gate>, step: F) -> impl Future<Output = F::Output> {
    GATE.scope(gate, step)
}

/// Asks the gate of the running step. Calls outside a step, such as a plan's, have none.
pub async fn pass(access: Access) -> Result<()> {
    match GATE.try_with(Arc::clone) {
        Ok(gate) => gate.pass(access).await,
        Err(_) => Ok(()),
    }
}
