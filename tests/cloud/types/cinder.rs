//! The rows of Cinder's types.

use serde_json::json;

use super::nova::tiny;
use super::row::Row;

fn row(kind: &'static str, path: &'static str) -> Row {
    Row::new(kind, "block-storage", path)
}

rows! {
    volume: row("OS::Cinder::Volume", "volumes/<id>")
        .create(
            json!({"size": 1, "imageRef": "cirros", "metadata": {"a": 1}}),
            json!({"volume": {"bootable": "true", "metadata": {"a": "1", "settle_marker": null}}}),
        )
        .update(
            json!({"size": 2, "name": "b", "read_only": true, "metadata": {"b": "2"}}),
            json!({"volume": {"size": 2, "name": "b", "metadata": {"a": null, "b": "2", "readonly": "True"}}}),
        );

    qos_specs: row("OS::Cinder::QoSSpecs", "qos-specs/<id>")
        .create(
            json!({"name": "<unique>", "specs": {"read_iops_sec": 10, "consumer": "front-end"}}),
            json!({"qos_specs": {"consumer": "front-end", "specs": {"read_iops_sec": "10", "settle_marker": null}}}),
        )
        .update(
            json!({"specs": {"write_iops_sec": 20}}),
            json!({"qos_specs": {"consumer": "back-end", "specs": {"read_iops_sec": null, "write_iops_sec": "20"}}}),
        );

    qos_association: row("OS::Cinder::QoSAssociation", "qos-specs/<specs>/associations")
        .given("specs", "Cinder::QoSSpecs", json!({"specs": {"a": "b"}}))
        .given("one", "Cinder::VolumeType", json!({"name": "<unique>-1"}))
        .given("two", "Cinder::VolumeType", json!({"name": "<unique>-2"}))
        .create(json!({"qos_specs": "<specs>", "volume_types": ["<unique>-1"]}), json!({"qos_associations": [{"id": "<one>"}]}))
        .update(json!({"volume_types": ["<two>"]}), json!({"qos_associations": [{"id": "<two>"}]}))
        .deleted(json!({"qos_associations": []}));

    quota: row("OS::Cinder::Quota", "os-quota-sets/<project>")
        .given("project", "Keystone::Project", json!({}))
        .create(json!({"project": "<project>", "volumes": 3, "gigabytes": 9}), json!({"quota_set": {"volumes": 3, "gigabytes": 9}}))
        .update(json!({"volumes": null}), json!({"quota_set": {"volumes": -1, "gigabytes": 9}}))
        .deleted(json!({"quota_set": {"gigabytes": -1}}));

    attachment: row("OS::Cinder::VolumeAttachment", "volumes/<disk>")
        .given("disk", "Cinder::Volume", json!({"size": 1}))
        .given("one", "Nova::Server", tiny(json!([{"allocate_network": "none"}])))
        .given("two", "Nova::Server", tiny(json!([{"allocate_network": "none"}])))
        .create(
            json!({"volume_id": "<disk>", "instance_uuid": "<one>"}),
            json!({"volume": {"status": "in-use", "attachments": [{"server_id": "<one>"}]}}),
        )
        .update(
            json!({"instance_uuid": "<two>", "mountpoint": "/dev/sdc"}),
            json!({"volume": {"status": "in-use", "attachments": [{"server_id": "<two>", "device": "/dev/sdc"}]}}),
        )
        .deleted(json!({"volume": {"status": "available", "attachments": []}}));

    volume_type: row("OS::Cinder::VolumeType", "types/<id>")
        .create(
            json!({"name": "<unique>", "description": "a", "metadata": {"x:a": "1"}}),
            json!({"volume_type": {"is_public": true, "description": "a", "extra_specs": {"x:a": "1"}}}),
        )
        .update(
            json!({"is_public": false, "projects": ["<unique>"], "description": null, "metadata": {"x:b": "2"}}),
            json!({"volume_type": {"is_public": false, "description": "", "extra_specs": {"x:a": null, "x:b": "2"}}}),
        );

    encryption: row("OS::Cinder::EncryptedVolumeType", "types/<kind>/encryption")
        .given("kind", "Cinder::VolumeType", json!({"name": "<unique>"}))
        .create(
            json!({"volume_type": "<unique>", "provider": "luks"}),
            json!({"provider": "luks", "control_location": "front-end"}),
        )
        .update(json!({"key_size": 256}), json!({"key_size": 256}))
        .deleted(json!({"provider": null}));
}
