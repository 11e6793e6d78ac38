//! What a policy asks of a group.

use serde::{Deserialize, Serialize};
use settle_template::Value;

use crate::{Failure, Result};

/// It is stored from the signal until the group has been scaled.
#[derive(Debug, Deserialize, Serialize)]
pub(super) struct Adjustment {
    pub(super) kind: Kind,
    pub(super) amount: f64,
    /// The least that a change by percent adds or takes away.
    pub(super) min_step: u64,
    /// In seconds.
    pub(super) cooldown: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Kind {
    Change,
    Exact,
    Percent,
}

impl Adjustment {
    pub(super) fn read(request: &Value) -> Result<Self> {
        Self::deserialize(request)
            .map_err(|_| Failure::new("ValueError", "this is no request to scale a group"))
    }

    /// The size that it asks of a group of this size, before the group's own bounds.
    pub(super) fn applied_to(&self, size: u64) -> u64 {
        let size = size as f64;
        let wanted = match self.kind {
            Kind::Exact => self.amount.trunc(),
            Kind::Change => size + self.amount.trunc(),
            Kind::Percent => {
                let share = size * self.amount / 100.0;
                // Less than one member counts as one.
                let members =
                    if share.abs() < 1.0 { share.abs().ceil() } else { share.abs().floor() };
                let members = members.max(self.min_step as f64);
                if share > 0.0 { size + members } else { size - members }
            }
        };
        // The cast makes zero of a negative size.
        wanted as u64
    }
}
