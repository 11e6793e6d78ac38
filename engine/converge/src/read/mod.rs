//! Reads. None takes a tree's lock, so none waits for an operation or delays one.

mod about;
mod detail;
mod documents;
mod drift;
mod events;
mod explain;
mod export;
pub(crate) mod history;
pub(crate) mod mask;
mod parameters;
mod reader;
mod resources;
mod schema;
mod snapshots;
mod stacks;
mod types;
mod watch;

use settle_schema::Stack;

use crate::text::path;
pub use about::{
    BuildInfo, FunctionInfo, Service, build_info, template_functions, template_versions,
};
pub use detail::ResourceDetail;
pub use drift::{Drift, DriftReport};
pub use events::{EventFilter, EventId, STACK_TYPE};
pub use explain::{Explanation, RootCause, Wait};
pub(crate) use export::Secrecy;
pub use history::{History, RevisionView};
pub use parameters::{Interface, NestedInterface, ParameterInfo};
pub use resources::{ResourceFilter, ResourceView};
pub use schema::template_schema;
pub use snapshots::{SnapshotPart, SnapshotView};
pub use stacks::Description;
pub use types::{TemplateFormat, TypeInfo, resource_type, resource_type_template, resource_types};

/// The depth that takes in all nested stacks.
pub const ANY_DEPTH: usize = usize::MAX;

/// Part of a list.
#[derive(Debug)]
pub struct Page<T, Cursor> {
    /// The items. There are fewer than were asked for only on the last page.
    pub items: Vec<T>,
    /// Where to go on from, unless the list has surely ended.
    pub next: Option<Cursor>,
}

/// Whether a value passes a filter. An empty one passes all.
fn passes<T: PartialEq<V>, V>(filter: &[T], value: V) -> bool {
    filter.is_empty() || filter.iter().any(|wanted| *wanted == value)
}

/// Whether the stack at `inner` is `stack`, or at most `depth` levels below it.
fn within(stack: &Stack, depth: usize, inner: &[String]) -> bool {
    inner.strip_prefix(path(stack)).is_some_and(|below| below.len() <= depth)
}
