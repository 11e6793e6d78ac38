//! The row of Ironic's type.

use serde_json::json;

use super::row::Row;

/// One that no other test has, since Ironic takes each only once.
fn mac_address() -> String {
    let [a, b, c, d, ..] = uuid::Uuid::new_v4().into_bytes();
    format!("52:54:{a:02X}:{b:02X}:{c:02X}:{d:02X}")
}

rows! {
    port: Row::new("OS::Ironic::Port", "baremetal", "v1/nodes/<node>/ports/detail")
        .for_administrators()
        .given_posted("node", "v1/nodes", json!({"name": "<unique>", "driver": "fake-hardware"}))
        .create(
            json!({"node": "<unique>", "address": mac_address(), "extra": {"rack": 7}, "physical_network": "a"}),
            json!({"ports": [{"uuid": "<id>", "extra": {"rack": 7, "settle_marker": null}, "physical_network": "a"}]}),
        )
        .update(
            json!({"extra": {"row": 1}, "physical_network": null, "pxe_enabled": false}),
            json!({"ports": [{"extra": {"rack": null, "row": 1}, "physical_network": null, "pxe_enabled": false}]}),
        )
        .deleted(json!({"ports": []}));
}
