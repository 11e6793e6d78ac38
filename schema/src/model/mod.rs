//! The records that Settle stores, as plain data.
//!
//! Their serde form is a stored format. A field may be added with a default; none may change its
//! stored name, its type or its meaning without a migration.

mod access;
mod entry;
mod event;
mod footprint;
mod hand_over;
mod history;
mod ids;
mod options;
mod point;
mod resource;
mod snapshot;
mod stack;
mod state;
mod summary;
mod time;

pub use access::{Changes, CredentialChange, Delta, Key, Rows};
pub use entry::{Contents, Entry, EntryKind};
pub use event::{Event, EventSink, Position, Requester, User};
pub use footprint::Bulk;
pub use hand_over::{Awaited, HandOver, HandOverState, Release};
pub use history::{Moved, Revision};
pub use ids::{Digest, EntryId, PointId, ResourceId, StackId, TraversalId, WorkerId};
pub use options::{Deletion, Hook, ResourceOptions, Sensitive};
pub use point::{
    Begun, BetweenBatches, ChildWait, Interrupt, Pause, Schedule, SyncPoint, Task, Work,
};
pub use resource::{Object, Ownership, Resource};
pub use snapshot::{Origin, Restored, SnapshotOf};
pub use stack::{
    Consent, Definition, FromHeat, History, Output, Parent, Protection, Receipt, Replacement,
    Secrets, Stack, Traversal, TraversalMode,
};
pub use state::{Action, FailureReason, Phase, State, Status};
pub use summary::StackSummary;
pub use time::Timestamp;

/// A JSON object that keeps the order of its keys.
pub type Map = serde_json::Map<String, serde_json::Value>;

/// Leaves a field out of a stored record while it has its default.
fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
