//! Operations on stacks: plans and transitions as pure functions, and their commits.
//!
//! - [`Engine`] accepts operations and answers reads. It is what the front doors call.
//! - [`plan`] decides what should happen: a traversal's graph, and the action for one resource.
//! - [`transition`] holds every change of state, as functions over a [`Tree`].
//! - [`Engine::transact`] runs transitions under a tree's lock and commits what they changed.
//! - [`StackContext`] gives templates and resource types what they need to look up.
//!
//! Public calls answer with boxed futures, which keeps the crates above quick to compile.

mod commit;
mod context;
mod credential;
mod definition;
mod engine;
mod error;
mod guest;
mod operation;
pub mod plan;
mod read;
mod retry;
mod text;
pub mod transition;
mod tree;
mod upkeep;

pub use commit::{Committed, Draft, View};
pub use context::{Current, StackContext, check_external, instance};
pub use definition::{Document, Spec};
pub use engine::{Dispatch, Engine, Task};
pub use error::{Error, catch};
pub use guest::{DeploymentChange, MetadataPass, NewConfig, SignalPass, SoftwarePage};
pub use operation::*;
pub use read::*;
pub use retry::Patience;
pub use text::physical_name;
pub use tree::{Halt, Tree};
pub use upkeep::{Examination, Finding, Retention, audit};
