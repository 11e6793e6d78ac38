mod entities;
mod relations;

use settle_template::Value;

use crate::testing::{accepted, run};
use crate::{ResourceType, Run};

/// The start of an update of the object `x`.
fn updating(kind: &dyn ResourceType, from: Value, to: Value) -> Run {
    let mut run = run(kind, to);
    run.former_properties = vec![accepted(kind, from)];
    run.instance.physical_id = Some("x".into());
    run
}
