//! The row of Zun's type.

use serde_json::json;

use super::row::Row;

rows! {
    container: Row::new("OS::Zun::Container", "container", "containers/<id>")
        .given_subnet()
        .brings(&["ports", "volumes"])
        .create(
            json!({
                "image": "web", "command": "serve 'a b'", "environment": {"N": 1}, "labels": {"a": "b"},
                "restart_policy": "on-failure:3", "memory": 128, "mounts": [{"volume_size": 1, "mount_path": "/data"}],
                "networks": [{"network": "<net>", "fixed_ip": "10.9.0.7"}],
            }),
            json!({"status": "Running", "environment": {"N": "1"}, "labels": {"a": "b"}, "addresses": {"<net>": [{"addr": "10.9.0.7"}]}}),
        )
        .update(
            json!({"name": "mine", "memory": 256, "cpu": 0.5, "networks": [{"network": "<net>", "fixed_ip": "10.9.0.8"}]}),
            json!({"name": "mine", "cpu": 0.5, "addresses": {"<net>": [{"addr": "10.9.0.8"}]}}),
        );
}
