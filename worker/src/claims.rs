//! The claims that a worker holds in memory, each in one of its slots.

use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;
use settle_schema::PointId;
use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore};

/// The right to hold one claim.
pub(crate) type Slot = OwnedSemaphorePermit;

type Held = Arc<Mutex<HashMap<PointId, Arc<Seat>>>>;

#[derive(Default)]
struct Seat {
    nudge: Notify,
    /// A claim that is not committed yet has none.
    slot: Mutex<Option<Slot>>,
}

pub(crate) struct Claims {
    slots: Arc<Semaphore>,
    total: u32,
    held: Held,
}

/// One claim in memory. It is forgotten when this is dropped, however its check ends.
pub(crate) struct Hold {
    point: PointId,
    seat: Arc<Seat>,
    held: Held,
}

impl Claims {
    pub(crate) fn new(slots: usize) -> Self {
        let total = u32::try_from(slots).unwrap_or(u32::MAX).clamp(1, 1 << 20);
        Self { slots: Arc::new(Semaphore::new(total as usize)), total, held: Held::default() }
    }

    pub(crate) fn free(&self) -> usize {
        self.slots.available_permits()
    }

    pub(crate) async fn slot(&self) -> Option<Slot> {
        self.slots.clone().acquire_owned().await.ok()
    }

    pub(crate) fn try_slot(&self) -> Option<Slot> {
        self.slots.clone().try_acquire_owned().ok()
    }

    pub(crate) async fn all_free(&self) {
        let _ = self.slots.acquire_many(self.total).await;
    }

    pub(crate) fn hold(&self, point: PointId) -> Hold {
        let seat = Arc::<Seat>::default();
        self.held.lock().insert(point, seat.clone());
        Hold { point, seat, held: self.held.clone() }
    }

    /// Gives a slot to the hold on a point.
    pub(crate) fn seat(&self, point: PointId, slot: Option<Slot>) {
        if let Some(seat) = self.held.lock().get(&point) {
            *seat.slot.lock() = slot;
        }
    }

    pub(crate) fn holds(&self, point: PointId) -> bool {
        self.held.lock().contains_key(&point)
    }

    /// Cuts short the wait of a point that is held here.
    pub(crate) fn nudge(&self, point: PointId) {
        if let Some(seat) = self.held.lock().get(&point) {
            seat.nudge.notify_one();
        }
    }
}

impl Hold {
    pub(crate) async fn nudged(&self) {
        self.seat.nudge.notified().await;
    }

    /// Ends the hold, and passes its slot on.
    pub(crate) fn into_slot(self) -> Option<Slot> {
        self.seat.slot.lock().take()
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        let mut held = self.held.lock();
        // The point may have been lost and claimed anew while this hold's check was still running.
        if held.get(&self.point).is_some_and(|seat| Arc::ptr_eq(seat, &self.seat)) {
            held.remove(&self.point);
        }
    }
}
