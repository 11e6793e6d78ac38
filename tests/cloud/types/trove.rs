//! The rows of Trove's types.

use serde_json::json;

use super::row::Row;

rows! {
    instance: Row::new("OS::Trove::Instance", "database", "instances/<id>")
        .given_subnet()
        .given_router()
        .create(
            json!({
                "name": "mine", "flavor": "m1.tiny", "size": 1, "datastore_type": "mysql", "datastore_version": "8.0",
                "networks": [{"network": "<net>", "fixed_ip": "10.9.0.7"}], "databases": [{"name": "shop"}],
                "users": [{"name": "clerk", "password": "first", "databases": ["shop"]}],
            }),
            json!({"instance": {"name": "mine", "status": "ACTIVE", "volume": {"size": 1}, "ip": ["10.9.0.7"]}}),
        )
        .update(
            json!({"name": "ours", "size": 2, "databases": [{"name": "shop"}, {"name": "blog"}]}),
            json!({"instance": {"name": "ours", "status": "ACTIVE", "volume": {"size": 2}}}),
        );

    cluster: Row::new("OS::Trove::Cluster", "database", "clusters/<id>")
        .given_subnet()
        .given_router()
        .create(
            json!({
                "datastore_type": "mariadb", "datastore_version": "11.4",
                "instances": vec![json!({"flavor": "m1.tiny", "volume_size": 1, "networks": [{"network": "<net>"}]}); 3],
            }),
            json!({"cluster": {"task": {"name": "NONE"}, "instances": vec![json!({"status": "ACTIVE"}); 3]}}),
        );
}
