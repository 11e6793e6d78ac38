//! Operations on stacks: plans and transitions as pure functions, and their commits.
//!
//! A module uses only those that are listed before it. These work on data alone:
//!
//! - `text`, `error`, `request`: names, errors, and what every operation is given.
//! - `signature`: the signatures of the URLs that Heat has given out.
//! - [`memory`]: the parts of the process's limit, and waiting for room in them.
//! - `spec`, `site`: a stack as a user describes it, and the types that an operator puts beneath that.
//! - `sensitivity`, `difference`: which values are secret, and how two may be shown side by side.
//! - [`plan`]: what should happen: a traversal's graph, and the action for one resource.
//! - `tree`, [`transition`]: every change of state, as a function over a [`Tree`].
//!
//! These reach the database or the cloud:
//!
//! - `retry`, `turns`, `watchers`, `cache`, `engine`: the [`Engine`] handle, which the modules below
//!   give its methods.
//! - `limits`: how much one project may have.
//! - `commit`: [`Engine::transact`] runs transitions under a tree's lock, and commits them.
//! - `definition`: compiles what a user sends, and loads what is stored.
//! - `credential`: the login with which a tree reaches the cloud.
//! - `directory`: finds a project's configs, deployments and servers.
//! - `context`: [`StackContext`] answers the look-ups of templates and resource types.
//! - `read`, `operation`, `guest`, `upkeep`, `import`: what the APIs and the commands call.
//!
//! Public calls answer with boxed futures, which keeps the crates above quick to compile.

mod cache;
mod commit;
mod context;
mod credential;
mod definition;
mod difference;
mod directory;
mod engine;
mod error;
mod guest;
mod import;
mod limits;
pub mod memory;
mod operation;
pub mod plan;
mod read;
mod request;
mod retry;
mod sensitivity;
mod signature;
mod site;
mod spec;
mod text;
pub mod transition;
mod tree;
mod turns;
mod upkeep;
mod watchers;

pub use commit::{Committed, Draft, View};
pub use context::{Current, Detour, StackContext, check_external};
pub use difference::Difference;
pub use engine::{Dispatch, Engine, PointRef};
pub use error::{BoxResult, Error, FailureKind, INTERNAL_ERROR, Result, catch};
pub use guest::{
    DeploymentChange, HeatCaller, MetadataGrant, NewConfig, SignalGrant, SoftwarePage,
};
pub use import::{HeatSettings, Imported};
pub use limits::Limit;
pub use operation::*;
pub use plan::instance;
pub use read::*;
pub use request::{Accepted, Policy, Request, TypeRules};
pub use retry::Retry;
pub use signature::{ACCESS_KEY, Signed};
pub use site::Site;
pub use spec::{Document, Spec};
pub use text::physical_name;
pub use tree::{Abort, Tree};
pub use turns::{Project, Rotation, Turn, Turns};
pub use upkeep::{Diagnosis, Finding, Retention, UnusedContents, audit};
