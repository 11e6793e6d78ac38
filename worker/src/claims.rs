//! The claims that a worker holds in memory, each in one of its slots.

use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;
use settle_schema::PointId;
use tokio::sync::Notify;

use crate::slots::Slot;

type Held = Arc<Mutex<HashMap<PointId, Arc<ClaimState>>>>;

#[derive(Default)]
struct ClaimState {
    wake: Notify,
    /// A claim that is not committed yet has none.
    slot: Mutex<Option<Slot>>,
}

#[derive(Default)]
pub(crate) struct Claims {
    held: Held,
}

/// One claim in memory. It is forgotten when this is dropped, however its check ends.
pub(crate) struct HeldClaim {
    point: PointId,
    state: Arc<ClaimState>,
    held: Held,
}

impl Claims {
    pub(crate) fn hold(&self, point: PointId) -> HeldClaim {
        let state = Arc::<ClaimState>::default();
        self.held.lock().insert(point, state.clone());
        HeldClaim { point, state, held: self.held.clone() }
    }

    /// Gives a slot to the claim on a point, once that is committed.
    pub(crate) fn give_slot(&self, point: PointId, slot: Option<Slot>) {
        if let Some(state) = self.held.lock().get(&point) {
            *state.slot.lock() = slot;
        }
    }

    /// Frees the slot of a claim whose step has to queue.
    pub(crate) fn give_up_slot(&self, point: PointId) {
        if let Some(state) = self.held.lock().get(&point) {
            state.slot.lock().iter_mut().for_each(Slot::give_up);
        }
    }

    pub(crate) fn holds(&self, point: PointId) -> bool {
        self.held.lock().contains_key(&point)
    }

    /// Cuts short the wait of a point that is held here.
    pub(crate) fn wake(&self, point: PointId) {
        if let Some(state) = self.held.lock().get(&point) {
            state.wake.notify_one();
        }
    }
}

impl HeldClaim {
    pub(crate) async fn woken(&self) {
        self.state.wake.notified().await;
    }

    /// Forgets the claim, and passes its slot on.
    pub(crate) fn into_slot(self) -> Option<Slot> {
        self.state.slot.lock().take()
    }
}

impl Drop for HeldClaim {
    fn drop(&mut self) {
        let mut held = self.held.lock();
        // The point may have been lost and claimed anew while this claim's check was still running.
        if held.get(&self.point).is_some_and(|state| Arc::ptr_eq(state, &self.state)) {
            held.remove(&self.point);
        }
    }
}
