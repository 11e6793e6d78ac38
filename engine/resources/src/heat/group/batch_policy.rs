//! How fast a group may change, and the arithmetic of its batches.

use std::time::Duration;

use settle_template::{Constraint, Value};

use crate::{Failure, Property, Result};

/// The limits on a change that is made in batches.
#[derive(Clone, Copy, Debug)]
pub(in crate::heat) struct BatchPolicy {
    /// How many members may be created or updated at once. At least one.
    pub(in crate::heat) batch: usize,
    /// How many must be left alone meanwhile. Spare members are made if there are too few.
    pub(in crate::heat) in_service: usize,
    pub(in crate::heat) pause: Duration,
}

/// How far a change has come.
#[derive(Clone, Copy, Debug)]
pub(super) struct Stage {
    /// How many members there are to be.
    pub(super) target: usize,
    /// How many there are.
    pub(super) size: usize,
    /// How many are as they are to be.
    pub(super) fresh: usize,
}

impl BatchPolicy {
    /// The keys of a policy that leaves no member in service.
    pub(in crate::heat) fn batch_keys() -> Vec<Property> {
        vec![
            Property::integer("max_batch_size")
                .about("How many members change at once.")
                .default(1)
                .constraint(Constraint::range(Some(1.0), None)),
            Property::number("pause_time")
                .about("The seconds between two batches.")
                .default(0)
                .constraint(Constraint::range(Some(0.0), None)),
        ]
    }

    /// The keys of a policy that does.
    pub(in crate::heat) fn rolling_keys() -> Vec<Property> {
        let in_service = Property::integer("min_in_service")
            .about("How many members each batch leaves alone.")
            .default(0)
            .constraint(Constraint::range(Some(0.0), None));
        [in_service].into_iter().chain(Self::batch_keys()).collect()
    }

    /// From a map with either set of keys, if there is one.
    pub(in crate::heat) fn of(policy: Option<&Value>) -> Option<Self> {
        let policy = policy.filter(|policy| policy.is_object())?;
        let count = |key| policy[key].as_u64().unwrap_or_default() as usize;
        let pause = policy["pause_time"].as_f64().unwrap_or_default();
        Some(Self {
            batch: count("max_batch_size").max(1),
            in_service: count("min_in_service"),
            pause: Duration::try_from_secs_f64(pause).unwrap_or(Duration::MAX),
        })
    }

    /// The group's size during the next batch, and how many members that batch creates or updates.
    pub(super) fn next(self, Stage { target, size, fresh }: Stage) -> (usize, usize) {
        let changed = self.batch.min(target - fresh);
        let in_service = self.in_service.min(target).min(size);
        (changed + size.min(target - changed).max(in_service), changed)
    }

    /// Refuses a change whose pauses alone would outlast the operation.
    pub(super) fn check(self, batches: usize, timeout: Duration) -> Result<()> {
        let pauses = u32::try_from(batches.saturating_sub(1)).unwrap_or(u32::MAX);
        let total = self.pause.saturating_mul(pauses);
        if total.is_zero() || total < timeout {
            return Ok(());
        }
        let message = format!(
            "The current update policy will result in stack update timeout. Its pauses take {} s, and the stack has {} s.",
            total.as_secs(),
            timeout.as_secs()
        );
        Err(Failure::new("ValueError", message))
    }
}
