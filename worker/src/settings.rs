//! How a worker is set up.

use std::{sync::Arc, time::Duration};

use settle_converge::Retention;

use crate::Probe;

/// Which trees a worker serves.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Role {
    /// Any tree.
    Shared {
        /// The URL at which other processes reach it.
        address: String,
    },
    /// Only those of its own process, and those that it is told to serve. It has no address.
    Private,
}

/// A worker's limits and intervals.
#[derive(Clone)]
pub struct Settings {
    /// How many sync points it holds at once.
    pub slots: usize,
    /// How long its claims outlive its last heartbeat.
    pub lease: Duration,
    /// How often it looks in the database for points that no message has brought. `None` is never.
    pub sweep: Option<Duration>,
    /// How long one step may take before its outcome counts as unknown.
    pub step_timeout: Duration,
    /// How long an unanswered create is given to show in the cloud before it is made again.
    pub marker_grace: Duration,
    /// How many more times a resource is made if its object goes wrong in the cloud.
    pub create_retries: u32,
    /// What a worker that serves any tree purges. By default, nothing.
    pub retention: Retention,
    /// Consulted at each stage of each check.
    pub probe: Option<Arc<dyn Probe>>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            slots: 1024,
            lease: Duration::from_secs(5),
            sweep: Some(Duration::from_secs(1)),
            step_timeout: Duration::from_secs(5 * 60),
            marker_grace: Duration::from_secs(2),
            create_retries: 5,
            retention: Retention::default(),
            probe: None,
        }
    }
}

impl Settings {
    /// The time between two heartbeats: several may be missed before the lease runs out.
    pub(crate) fn heartbeat_interval(&self) -> Duration {
        self.lease / 5
    }
}
