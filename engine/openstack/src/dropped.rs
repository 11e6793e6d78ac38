//! The values that an object has kept although its template has dropped them.

use std::sync::Arc;

use settle_resources::{Descriptor, Fields, Instance};

/// Their key in a resource's data. To bring one back, as a rollback does, is no change. A stored name.
pub(crate) const DROPPED: &str = "dropped";

/// An instance with the values that its object keeps, of the properties that are left open.
pub(crate) fn with_dropped(descriptor: &Descriptor, instance: &Instance) -> Instance {
    let mut full = instance.clone();
    for (key, value) in instance.data.field(DROPPED).entries() {
        if descriptor.property(key).is_some_and(|it| it.is_left_open(&instance.properties)) {
            Arc::make_mut(&mut full.properties).insert(key.clone(), value.clone());
        }
    }
    full
}
