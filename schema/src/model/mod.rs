//! The records that Settle stores, as plain data.
//!
//! Their serde form is a stored format. A field may be added with a default; none may be renamed,
//! retyped or given a new meaning without a migration.

mod access;
mod event;
mod ids;
mod point;
mod resource;
mod stack;
mod state;
mod time;

pub use access::{Changes, Delta, Key, Rows};
pub use event::{Event, Position};
pub use ids::{Digest, PointId, ResourceId, StackId, TraversalId, WorkerId};
pub use point::{Begun, ChildWait, Interrupt, Schedule, SyncPoint, Task, Work};
pub use resource::{Custody, Object, Resource};
pub use stack::{Definition, Output, Parent, Receipt, Secrets, Stack, Traversal};
pub use state::{Action, Failure, Phase, State, Status};
pub use time::Timestamp;

/// A JSON object that keeps the order of its keys.
pub type Map = serde_json::Map<String, serde_json::Value>;
