//! The rows of Swift's types.

use serde_json::json;

use super::row::Row;

fn row(kind: &'static str, path: &'static str) -> Row {
    Row::new(kind, "object-store", path)
}

rows! {
    container: row("OS::Swift::Container", "<id>")
        .create(
            json!({"name": "<unique>", "X-Container-Read": ".r:*", "X-Container-Meta": {"Colour": "red"}, "X-Account-Meta": {"Size": 1}}),
            json!({"x-container-read": ".r:*", "x-container-meta-colour": "red", "x-container-meta-settle-marker": null}),
        )
        .update(
            json!({"X-Container-Read": null, "X-Container-Meta": {"Shape": "round"}}),
            json!({"x-container-read": null, "x-container-meta-colour": null, "x-container-meta-shape": "round"}),
        );

    signal_handle: row("OS::Heat::SwiftSignalHandle", "<id>").create(json!({}), json!({"x-container-object-count": "0"}));
}
