//! The rows of Glance's types.

use serde_json::json;

use super::row::Row;

fn row(kind: &'static str, path: &'static str) -> Row {
    Row::new(kind, "image", path)
}

rows! {
    // Keystone's version document serves as the disk.
    web_image: row("OS::Glance::WebImage", "v2/images/<id>")
        .create(
            json!({"location": "<auth_url>", "disk_format": "raw", "container_format": "bare", "os_distro": "debian", "extra_properties": {"a": 1}, "tags": ["a"]}),
            json!({"status": "active", "visibility": "private", "os_distro": "debian", "a": "1", "tags": ["a"], "settle_marker": null}),
        )
        .update(
            json!({"os_distro": null, "extra_properties": {"b": "2"}, "tags": null, "visibility": "shared", "members": ["a".repeat(32)], "active": false}),
            json!({"status": "deactivated", "visibility": "shared", "os_distro": null, "a": null, "b": "2", "tags": []}),
        );
}
