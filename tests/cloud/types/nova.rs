//! The rows of Nova's types.

use serde_json::{Value, json};

use super::row::Row;

const KEY: &str =
    "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f";

fn row(kind: &'static str, path: &'static str) -> Row {
    Row::new(kind, "compute", path)
}

pub(super) fn tiny(networks: Value) -> Value {
    json!({"image": "cirros", "flavor": "m1.tiny", "networks": networks})
}

fn on_net() -> Value {
    tiny(json!([{"subnet": {"get_resource": "subnet"}}]))
}

rows! {
    quota: row("OS::Nova::Quota", "os-quota-sets/<project>")
        .given("project", "Keystone::Project", json!({}))
        .create(json!({"project": "<project>", "cores": 3, "injected_files": 2}), json!({"quota_set": {"cores": 3, "injected_files": 2}}))
        .update(json!({"cores": null, "ram": 512}), json!({"quota_set": {"cores": -1, "ram": 512}}))
        .deleted(json!({"quota_set": {"ram": -1}}));
    server: row("OS::Nova::Server", "servers/<id>")
        .given_subnet()
        .brings(&["ports"])
        .create(
            tiny(json!([{"network": "<net>"}])),
            json!({"server": {"status": "ACTIVE", "flavor": {"original_name": "m1.tiny"}}}),
        )
        .update(
            json!({"flavor": "m1.small", "name": "b", "metadata": {"a": 1}, "admin_pass": "new"}),
            json!({"server": {
                "status": "ACTIVE", "flavor": {"original_name": "m1.small"}, "name": "b", "metadata": {"a": "1"},
            }}),
        );

    server_ports: row("OS::Nova::Server", "servers/<id>/os-interface")
        .given_subnet()
        .brings(&["ports"])
        .create(
            tiny(json!([{"subnet": "<subnet>", "fixed_ip": "10.9.0.50"}])),
            json!({"interfaceAttachments": [{"fixed_ips": [{"ip_address": "10.9.0.50"}]}]}),
        )
        .update(
            json!({"networks": [{"network": "<net>", "fixed_ip": "10.9.0.51"}]}),
            json!({"interfaceAttachments": [{"fixed_ips": [{"ip_address": "10.9.0.51"}]}]}),
        );

    keypair: row("OS::Nova::KeyPair", "os-keypairs/<id>")
        .create(json!({"name": "k", "save_private_key": true}), json!({"keypair": {"type": "ssh"}}))
        // A replacement, under the same name.
        .update(json!({"public_key": KEY}), json!({"keypair": {"public_key": KEY}}));

    server_group: row("OS::Nova::ServerGroup", "os-server-groups/<id>")
        .given("another", "Nova::ServerGroup", json!({}))
        .replaces()
        .create(
            json!({"rules": {"max_server_per_host": 2}}),
            json!({"server_group": {"policies": ["anti-affinity"]}}),
        )
        .update(
            json!({"policies": ["affinity"], "rules": null}),
            json!({"server_group": {"policies": ["affinity"]}}),
        );

    flavor: row("OS::Nova::Flavor", "flavors/<id>/os-extra_specs")
        .create(
            json!({"name": "<unique>", "ram": 64, "vcpus": 1, "is_public": false, "extra_specs": {"x:a": 1}}),
            json!({"extra_specs": {"x:a": "1"}}),
        )
        .update(
            json!({"extra_specs": {"x:b": "2"}, "tenants": ["<unique>", "alt{Default}"]}),
            json!({"extra_specs": {"x:a": null, "x:b": "2"}}),
        );

    host_aggregate: row("OS::Nova::HostAggregate", "os-aggregates/<id>")
        .create(
            json!({"name": "<unique>", "hosts": ["minicloud"], "metadata": {"a": "1"}}),
            json!({"aggregate": {"metadata": {"a": "1"}, "hosts": ["minicloud"]}}),
        )
        // The host must leave before the zone comes, since it has other tests' servers.
        .update(
            json!({"name": "<unique>-b", "availability_zone": "<unique>", "metadata": {"b": "2"}, "hosts": null}),
            json!({"aggregate": {
                "name": "<unique>-b", "availability_zone": "<unique>", "metadata": {"a": null, "b": "2"}, "hosts": [],
            }}),
        );

    floating_ip: Row::new("OS::Nova::FloatingIP", "network", "v2.0/floatingips/<id>")
        .create(json!({"pool": "public"}), json!({"floatingip": {"port_id": null}}));

    association: Row::new("OS::Nova::FloatingIPAssociation", "network", "v2.0/floatingips/<address>")
        .given_subnet()
        .given_router()
        .given("address", "Nova::FloatingIP", json!({"pool": "public"}))
        .given("one", "Nova::Server", on_net())
        .given("two", "Nova::Server", on_net())
        .create(
            json!({"floating_ip": "<address>", "server_id": "<one>"}),
            json!({"floatingip": {"port_details": {"device_id": "<one>"}}}),
        )
        .update(json!({"server_id": "<two>"}), json!({"floatingip": {"port_details": {"device_id": "<two>"}}}))
        .deleted(json!({"floatingip": {"port_id": null}}));
}
