mod batches;
mod delay;
mod group;
mod nest;
mod plain;
mod scaling;
mod template;
mod test_resource;

use settle_template::Value;

use crate::testing::accepted;
use crate::{Before, Change, Context, Failure, Instance, ResourceType};

async fn read(
    kind: &dyn ResourceType,
    cx: &dyn Context,
    instance: &Instance,
    path: Value,
) -> Result<Value, Failure> {
    kind.attribute(cx, instance, path.as_array().unwrap()).await
}

fn change(kind: &dyn ResourceType, held: Value, wanted: Value, failed: bool) -> Change {
    let before = Before { properties: &[accepted(kind, held)], failed };
    kind.change(before, &accepted(kind, wanted)).unwrap()
}

/// Why the type refuses these properties.
fn refusal(kind: &dyn ResourceType, given: Value) -> String {
    match kind.convert(given.into(), None) {
        Ok(converted) => kind.validate(&converted).unwrap_err().message,
        Err(invalid) => format!("{}: {}", invalid.path.join("."), invalid.failure.message),
    }
}
