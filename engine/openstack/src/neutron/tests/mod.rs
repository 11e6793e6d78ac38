mod links;
mod objects;

use settle_resources::testing::{accepted, run};
use settle_resources::{Provider, Run};
use settle_template::Value;

/// The start of an update of the object `x`.
fn updating(kind: &dyn Provider, from: Value, to: Value) -> Run {
    let mut run = run(kind, to);
    run.former_properties = vec![accepted(kind, from)];
    run.instance.physical_id = Some("x".into());
    run
}
