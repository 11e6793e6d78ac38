//! A server's first metadata as an object in the cloud's store, for an agent that was told beforehand
//! to poll there. It tells the agent the URL to poll from then on, so it is written only once.

use settle_template::{Constraint, Map, python};

use super::server;
use crate::provider::guests::Endpoint;
use crate::{Context, Fields, Instance, Property, Result, Run, StoredObject};

/// The name of [`property`].
pub const PROPERTY: &str = "deployment_swift_data";

/// The property that says where the object is.
pub fn property() -> Property {
    let keys = [
        Property::string("container").about("The container; else one of its own."),
        Property::string("object").about("The object; else its record's id."),
    ];
    Property::map_of(PROPERTY, keys.map(|key| key.constraint(Constraint::length(Some(1), None))))
        .about("Where in Swift to leave the settings for an agent that polls there.")
        .calls("object-store")
        .updatable()
}

fn place<'a>(run: &'a Run, properties: &'a Map) -> Option<StoredObject<'a>> {
    let given = Some(properties.field(PROPERTY)).filter(|it| it.is_set())?;
    let container = given.field("container").text();
    Some(StoredObject {
        container: container.unwrap_or(&run.physical_name),
        owns_container: container.is_none(),
        name: given.field("object").text().unwrap_or(&run.instance.id),
    })
}

/// Ends a create or an update: writes the object, and removes it from where it was before. `first`
/// are collectors to run before ours.
pub async fn write(cx: &dyn Context, run: &Run, first: &[&str]) -> Result<()> {
    let wanted = place(run, &run.instance.properties);
    if let Some(object) = wanted {
        let without_deployments = Instance { physical_id: None, ..run.instance.clone() };
        let metadata = server::metadata(cx, &without_deployments, first).await?;
        cx.cloud().await?.write_object(object, &python::to_json(&metadata.into(), false)).await?;
    }
    remove_all_but(cx, run, wanted).await
}

/// Removes the object, as a delete does.
pub async fn remove(cx: &dyn Context, run: &Run) -> Result<()> {
    remove_all_but(cx, run, None).await
}

/// One that a replacement has written over is that one's.
async fn remove_all_but(cx: &dyn Context, run: &Run, kept: Option<StoredObject<'_>>) -> Result<()> {
    for properties in run.former_properties.iter().chain([&run.instance.properties]) {
        if let Some(object) = place(run, properties).filter(|it| Some(*it) != kept) {
            let url = cx.guests().url(&run.instance.id, Endpoint::Metadata).await?;
            cx.cloud().await?.delete_object(object, &url).await?;
        }
    }
    Ok(())
}
