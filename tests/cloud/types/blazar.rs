//! The rows of Blazar's types. They need the only host to themselves.

use serde_json::json;

use super::row::Row;

rows! {
    host: Row::new("OS::Blazar::Host", "reservation", "os-hosts/<id>").create(
        json!({"name": "minicloud", "extra_capability": {"gpu": true}}),
        json!({"host": {"service_name": "minicloud", "gpu": "true"}}),
    );

    lease: Row::new("OS::Blazar::Lease", "reservation", "leases/<id>")
        .for_administrators()
        .given("host", "Blazar::Host", json!({"name": "minicloud"}))
        .create(
            json!({
                "name": "<unique>", "start_date": "2099-01-01 10:00", "end_date": "2099-01-02 10:00",
                "reservations": [{"resource_type": "physical:host", "min": 1, "max": 1}],
            }),
            json!({"lease": {"name": "<unique>", "status": "PENDING", "reservations": [{"min": 1}]}}),
        )
        .update(
            json!({"name": "<unique>-2", "end_date": "2099-01-03 10:00"}),
            json!({"lease": {"name": "<unique>-2", "end_date": "2099-01-03T10:00:00.000000"}}),
        );
}
