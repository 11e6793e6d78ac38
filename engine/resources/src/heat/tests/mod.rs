mod batches;
mod delay;
mod group;
mod nest;
mod plain;
mod scaling;
mod template;
mod test_resource;

use std::sync::Arc;

use settle_template::Value;

use crate::testing::accepted;
use crate::{Before, Change, Context, Instance, Provider, Result, heat_catalog};

fn kind(name: &str) -> Arc<dyn Provider> {
    heat_catalog().get(name).unwrap().clone()
}

async fn read(
    kind: &dyn Provider,
    cx: &dyn Context,
    instance: &Instance,
    path: Value,
) -> Result<Value> {
    kind.attribute(cx, instance, path.as_array().unwrap()).await
}

fn change(kind: &dyn Provider, held: Value, wanted: Value, failed: bool) -> Change {
    let before = Before { properties: &[accepted(kind, held)], failed };
    kind.change(before, &accepted(kind, wanted)).unwrap()
}

/// Why the type refuses these properties.
fn refusal(kind: &dyn Provider, given: Value) -> String {
    match kind.convert(given.into(), None) {
        Ok(converted) => kind.validate(&converted).unwrap_err().message,
        Err(invalid) => format!("{}: {}", invalid.path.join("."), invalid.failure.message),
    }
}
