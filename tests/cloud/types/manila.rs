//! The rows of Manila's types.

use serde_json::json;

use super::row::Row;

fn row(kind: &'static str, path: &'static str) -> Row {
    Row::new(kind, "sharev2", path)
}

fn from(address: &str, level: &str) -> serde_json::Value {
    json!({"access_type": "ip", "access_to": address, "access_level": level})
}

rows! {
    share: row("OS::Manila::Share", "shares/<id>")
        .create(
            json!({"share_protocol": "NFS", "size": 1, "share_type": "default", "description": "mine", "metadata": {"a": 1}, "access_rules": [from("10.0.0.0/8", "rw")]}),
            json!({"share": {"status": "available", "description": "mine", "metadata": {"a": "1"}, "access_rules_status": "active"}}),
        )
        .update(
            json!({"size": 2, "name": "b", "metadata": {"b": "2"}, "access_rules": [from("10.0.0.0/8", "ro")]}),
            json!({"share": {"status": "available", "size": 2, "name": "b", "metadata": {"a": null, "b": "2"}}}),
        );

    share_type: row("OS::Manila::ShareType", "types/<id>")
        .create(
            json!({"name": "<unique>", "driver_handles_share_servers": false, "is_public": false, "extra_specs": {"a": 1}}),
            json!({"share_type": {"share_type_access:is_public": false, "extra_specs": {"a": "1", "snapshot_support": "True"}}}),
        )
        .update(json!({"extra_specs": {"b": "2"}}), json!({"share_type": {"extra_specs": {"a": null, "b": "2"}}}));

    security_service: row("OS::Manila::SecurityService", "security-services/<id>")
        .create(
            json!({"type": "ldap", "server": "a", "user": "u", "password": "swordfish", "description": "mine"}),
            json!({"security_service": {"server": "a", "password": "swordfish", "description": "mine"}}),
        )
        .update(json!({"server": null, "name": "b"}), json!({"security_service": {"server": null, "name": "b"}}));

    share_network: row("OS::Manila::ShareNetwork", "share-networks/<id>")
        .given_subnet()
        .given("one", "Manila::SecurityService", json!({"type": "ldap", "name": "<unique>"}))
        .given("two", "Manila::SecurityService", json!({"type": "ldap"}))
        .create(
            json!({"neutron_subnet": "<subnet>", "security_services": ["<unique>"]}),
            json!({"share_network": {"neutron_net_id": "<net>", "neutron_subnet_id": "<subnet>"}}),
        )
        .update(json!({"name": "b", "security_services": ["<two>"]}), json!({"share_network": {"name": "b"}}));
}
