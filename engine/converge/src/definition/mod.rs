//! From what a user sends to what is stored, and back to what a worker evaluates.
//!
//! All of it happens outside the tree's lock. Templates, files and environments are stored by
//! digest, so a thousand nested stacks of one template store it once and parse it once.

mod imported;
mod load;
mod nested;
mod prepare;
mod undo;

pub(crate) use imported::Compiled;
pub(crate) use load::Stored;
pub(crate) use nested::nested_start;
pub(crate) use prepare::Prepared;
use serde::Serialize;
use settle_schema::{StackId, host};
use settle_template::Identity;

use crate::spec::{Document, Spec};
use crate::{Engine, Error, Result};

pub(crate) fn identity(id: StackId, name: &str, project: &str) -> Identity {
    Identity {
        stack_id: id.to_string(),
        stack_name: name.to_owned(),
        project_id: project.to_owned(),
    }
}

impl Engine {
    /// Runs [`blocking`] work in its project's turn.
    pub(crate) async fn in_turn<T: Send + 'static>(
        &self,
        project: &str,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let turn = settle_resources::queue::wait(self.cores().take(project.into())).await;
        // The thread cannot be stopped, so it keeps the turn even if its caller leaves.
        blocking(move || {
            let _turn = turn;
            work()
        })
        .await
    }
}

/// Runs work whose length a user decides away from the threads that serve everyone else.
pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    if !host::has_threads() {
        return work();
    }
    match tokio::task::spawn_blocking(work).await.map_err(|error| error.try_into_panic()) {
        Ok(result) => result,
        Err(Ok(panic)) => Err(Error::from_panic(&*panic)),
        Err(Err(_)) => Err(Error::Unavailable("The process is shutting down.".into())),
    }
}

pub(crate) fn to_json(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(|error| Error::Internal(error.to_string()))
}
