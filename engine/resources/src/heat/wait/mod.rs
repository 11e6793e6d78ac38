//! Wait conditions and their handles, in Heat's spelling and in CloudFormation's.
//!
//! A handle keeps its signals, so they count whether they come before the wait or during it.

mod condition;
mod handle;
mod queue;

use std::sync::Arc;

use crate::Provider;

pub(super) fn types() -> Vec<Arc<dyn Provider>> {
    vec![
        Arc::new(condition::Condition::heat()),
        Arc::new(condition::Condition::aws()),
        Arc::new(handle::Handle::new(handle::HEAT)),
        Arc::new(handle::Handle::new(handle::AWS)),
        Arc::new(handle::Handle::new(handle::UPDATE)),
    ]
}
