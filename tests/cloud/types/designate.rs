//! The rows of Designate's types.

use serde_json::json;

use super::row::Row;

fn row(kind: &'static str, path: &'static str) -> Row {
    Row::new(kind, "dns", path)
}

rows! {
    zone: row("OS::Designate::Zone", "v2/zones/<id>")
        .create(
            json!({"name": "<unique>.example.org.", "email": "a@example.org", "description": "mine"}),
            json!({"name": "<unique>.example.org.", "description": "mine", "status": "ACTIVE"}),
        )
        .update(json!({"ttl": 60, "description": null}), json!({"ttl": 60, "description": null, "status": "ACTIVE"}));

    record_set: row("OS::Designate::RecordSet", "v2/zones/<zone>/recordsets?type=A")
        .given("zone", "Designate::Zone", json!({"name": "<unique>.example.org.", "email": "a@example.org"}))
        .create(
            json!({"zone": "<unique>.example.org.", "name": "www", "type": "A", "records": ["192.0.2.1"], "ttl": 60}),
            json!({"recordsets": [{"id": "<id>", "name": "www.<unique>.example.org.", "records": ["192.0.2.1"], "status": "ACTIVE"}]}),
        )
        // The same name, spelled whole.
        .update(
            json!({"name": "www.<unique>.example.org.", "records": ["192.0.2.2", "192.0.2.3"], "ttl": null}),
            json!({"recordsets": [{"records": ["192.0.2.2", "192.0.2.3"], "ttl": null}]}),
        )
        .deleted(json!({"recordsets": []}));
}
