//! An instance that a launch configuration or a group takes as the model for its own.

use settle_template::{Constraint, Map, Value};

use crate::{Context, Instance, Property, Result};

/// The property that names an instance for others to be like.
pub(super) const MODEL: &str = "InstanceId";

/// The key, in a resource's data, of what it has taken from that instance. A stored name.
const TAKEN: &str = "model";

pub(super) fn property() -> Property {
    Property::string(MODEL)
        .about("An instance whose image, flavor, keypair and security groups are taken.")
        .constraint(Constraint::custom("nova.server"))
        .calls("compute")
}

/// The properties of an instance like the one that a resource names, as they were when first read.
pub(super) async fn like_model(cx: &dyn Context, me: &Instance) -> Result<Map> {
    match (me.data.get(TAKEN), me.property(MODEL).text()) {
        (Some(Value::Object(taken)), _) => Ok(taken.clone()),
        (_, Some(model)) => cx.cloud().await?.launch_properties(model).await,
        (_, None) => Ok(Map::new()),
    }
}

/// The same, kept for when that instance has changed or gone.
pub(super) async fn take_from_model(cx: &dyn Context, me: &mut Instance) -> Result<Map> {
    let taken = like_model(cx, me).await?;
    me.data.extend((!taken.is_empty()).then(|| (TAKEN.to_owned(), taken.clone().into())));
    Ok(taken)
}
