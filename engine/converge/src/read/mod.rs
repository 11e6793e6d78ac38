//! Reads. None takes a tree's lock, so none waits for an operation or delays one.

mod events;
mod resources;
mod stacks;
mod watch;

pub use events::EventFilter;
pub use resources::ResourceView;
pub use stacks::Description;
pub(crate) use watch::Watchers;

/// Part of a list.
#[derive(Debug)]
pub struct Page<T, Cursor> {
    /// The items. There may be few, or none, although more follow.
    pub items: Vec<T>,
    /// Where to go on from, unless the list has surely ended.
    pub next: Option<Cursor>,
}
