//! What a process takes from its machine that would make two runs differ: ids and threads.
//!
//! With the `testing` feature, a simulation can replace both.

use uuid::Uuid;

#[cfg(feature = "testing")]
thread_local! {
    pub(crate) static IDS: std::cell::Cell<Option<fn() -> Uuid>> = const { std::cell::Cell::new(None) };
}

/// A new UUIDv7. Those made by one process sort in the order of their making.
pub fn new_uuid() -> Uuid {
    simulated_ids().map_or_else(Uuid::now_v7, |next| next())
}

/// Whether work may leave the thread that it is on.
pub fn has_threads() -> bool {
    simulated_ids().is_none()
}

fn simulated_ids() -> Option<fn() -> Uuid> {
    #[cfg(feature = "testing")]
    return IDS.get();
    #[cfg(not(feature = "testing"))]
    None
}
