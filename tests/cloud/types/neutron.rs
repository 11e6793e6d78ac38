//! The rows of Neutron's types.

use serde_json::{Value, json};

use super::row::Row;

fn row(kind: &'static str, path: &'static str) -> Row {
    Row::new(kind, "network", path)
}

fn route(network: u8) -> Value {
    json!({"destination": format!("10.{network}.0.0/16"), "nexthop": "10.9.0.9"})
}

fn tcp(port: u16) -> Value {
    json!({"protocol": "tcp", "port_range_min": port, "port_range_max": port})
}

fn vlan(key: &str, port: &str, id: u16) -> Value {
    json!({key: port, "segmentation_type": "vlan", "segmentation_id": id})
}

rows! {
    net: row("OS::Neutron::Net", "v2.0/networks/<id>")
        .create(
            json!({"name": "a", "tags": ["x"], "value_specs": {"mtu": 1400, "description": "mine"}}),
            json!({"network": {"name": "a", "tags": ["x"], "mtu": 1400, "description": "mine"}}),
        )
        .update(
            json!({"name": "b", "tags": null, "port_security_enabled": false}),
            json!({"network": {"name": "b", "tags": [], "port_security_enabled": false}}),
        );

    provider_net: row("OS::Neutron::ProviderNet", "v2.0/networks/<id>")
        .create(
            json!({"network_type": "vlan", "physical_network": "physnet1", "shared": false}),
            json!({"network": {"provider:network_type": "vlan", "provider:physical_network": "physnet1"}}),
        )
        .update(json!({"admin_state_up": false}), json!({"network": {"admin_state_up": false}}));

    subnet: row("OS::Neutron::Subnet", "v2.0/subnets/<id>")
        .given("net", "Neutron::Net", json!({"name": "outer"}))
        .create(
            json!({"network": "outer", "cidr": "10.9.0.0/24", "gateway_ip": ""}),
            json!({"subnet": {"network_id": "<net>", "gateway_ip": null}}),
        )
        // The same network, by its id and under the old key.
        .update(
            json!({"network": null, "network_id": "<net>", "host_routes": [route(1)]}),
            json!({"subnet": {"host_routes": [route(1)]}}),
        );

    subnet_pool: row("OS::Neutron::SubnetPool", "v2.0/subnetpools/<id>")
        .create(json!({"prefixes": ["10.1.0.0/16"]}), json!({"subnetpool": {"prefixes": ["10.1.0.0/16"]}}))
        .update(
            json!({"prefixes": ["10.1.0.0/16", "10.3.0.0/16"], "default_quota": 256}),
            json!({"subnetpool": {"prefixes": ["10.1.0.0/16", "10.3.0.0/16"], "default_quota": 256}}),
        );

    port: row("OS::Neutron::Port", "v2.0/ports/<id>")
        .given_subnet()
        .given("group", "Neutron::SecurityGroup", json!({"name": "web"}))
        .create(
            json!({"network": "<net>", "security_groups": ["web"]}),
            json!({"port": {"security_groups": ["<group>"], "fixed_ips": [{"subnet_id": "<subnet>"}]}}),
        )
        .update(
            json!({"fixed_ips": [{"ip_address": "10.9.0.50"}], "security_groups": []}),
            json!({"port": {"security_groups": [], "fixed_ips": [{"ip_address": "10.9.0.50"}]}}),
        );

    replaced_port: row("OS::Neutron::Port", "v2.0/ports/<id>")
        .given_subnet()
        .create(
            json!({"network": "<net>", "fixed_ips": [{"ip_address": "10.9.0.50"}]}),
            json!({"port": {"fixed_ips": [{"ip_address": "10.9.0.50"}]}}),
        )
        .update(
            json!({"mac_address": "fa:16:3e:00:00:02"}),
            json!({"port": {"mac_address": "fa:16:3e:00:00:02", "fixed_ips": [{"ip_address": "10.9.0.50"}]}}),
        )
        .replaces();

    router: row("OS::Neutron::Router", "v2.0/routers/<id>")
        .create(
            json!({"external_gateway_info": {"network": "public"}}),
            json!({"router": {"external_gateway_info": {"enable_snat": true}}}),
        )
        .update(json!({"external_gateway_info": null}), json!({"router": {"external_gateway_info": null}}))
        .brings(&["ports"]);

    router_interface: row("OS::Neutron::RouterInterface", "v2.0/ports?network_id=<net>")
        .given_subnet()
        .given("one", "Neutron::Router", json!({}))
        .given("two", "Neutron::Router", json!({}))
        .create(json!({"router": "<one>", "subnet": "<subnet>"}), json!({"ports": [{"device_id": "<one>"}]}))
        .update(json!({"router": "<two>"}), json!({"ports": [{"device_id": "<two>"}]}))
        .replaces()
        .deleted(json!({"ports": []}))
        .brings(&["ports"]);

    router_gateway: row("OS::Neutron::RouterGateway", "v2.0/routers?name=<unique>")
        .given("one", "Neutron::Router", json!({"name": "<unique>"}))
        .given("two", "Neutron::Router", json!({"name": "<unique>"}))
        .create(
            json!({"router_id": "<one>", "network": "public"}),
            json!({"routers": [
                {"id": "<one>", "external_gateway_info": {"enable_snat": true}},
                {"id": "<two>", "external_gateway_info": null},
            ]}),
        )
        .update(
            json!({"router_id": "<two>"}),
            json!({"routers": [
                {"id": "<one>", "external_gateway_info": null},
                {"id": "<two>", "external_gateway_info": {"enable_snat": true}},
            ]}),
        )
        .replaces()
        .deleted(json!({"routers": [{"id": "<one>"}, {"id": "<two>", "external_gateway_info": null}]}))
        .brings(&["ports"]);

    extra_route: row("OS::Neutron::ExtraRoute", "v2.0/routers/<router>")
        .given_subnet()
        .given_router()
        .create(
            json!({"router_id": "<router>", "destination": "10.1.0.0/16", "nexthop": "10.9.0.9"}),
            json!({"router": {"routes": [route(1)]}}),
        )
        .update(route(2), json!({"router": {"routes": [route(2)]}}))
        .replaces()
        .deleted(json!({"router": {"routes": []}}));

    extra_route_set: row("OS::Neutron::ExtraRouteSet", "v2.0/routers/<router>")
        .given_subnet()
        .given_router()
        .given("other", "Neutron::ExtraRouteSet", json!({"router": {"get_resource": "router"}, "routes": [route(7)]}))
        .create(
            json!({"router": "<router>", "routes": [route(1), route(2)]}),
            json!({"router": {"routes": [route(1), route(2), route(7)]}}),
        )
        .update(
            json!({"routes": [route(2), route(3)]}),
            json!({"router": {"routes": [route(2), route(3), route(7)]}}),
        )
        .deleted(json!({"router": {"routes": [route(7)]}}));

    floating_ip: row("OS::Neutron::FloatingIP", "v2.0/floatingips/<id>")
        .given_subnet()
        .given_router()
        .given_port("port")
        .create(
            json!({"floating_network": "public", "port_id": "<port>"}),
            json!({"floatingip": {"port_id": "<port>"}}),
        )
        .update(json!({"port_id": null}), json!({"floatingip": {"port_id": null}}))
        .brings(&["ports"]);

    floating_ip_association: row("OS::Neutron::FloatingIPAssociation", "v2.0/floatingips?port_id=<port>")
        .given_subnet()
        .given_router()
        .given_port("port")
        .given("one", "Neutron::FloatingIP", json!({"floating_network": "public"}))
        .given("two", "Neutron::FloatingIP", json!({"floating_network": "public"}))
        .create(json!({"floatingip_id": "<one>", "port_id": "<port>"}), json!({"floatingips": [{"id": "<one>"}]}))
        .update(json!({"floatingip_id": "<two>"}), json!({"floatingips": [{"id": "<two>"}]}))
        .deleted(json!({"floatingips": []}));

    security_group: row("OS::Neutron::SecurityGroup", "v2.0/security-groups/<id>")
        .create(
            json!({"description": "mine", "rules": [
                tcp(80),
                {"remote_mode": "remote_group_id"},
                {"direction": "egress", "protocol": "udp", "remote_ip_prefix": "0.0.0.0/0"},
            ]}),
            json!({"security_group": {"description": "mine", "security_group_rules": [
                tcp(80), {"remote_group_id": "<id>"}, {"direction": "egress", "protocol": "udp"},
            ]}}),
        )
        .update(
            json!({"description": null, "rules": [tcp(80), {"protocol": "icmp", "ethertype": "IPv6"}]}),
            json!({"security_group": {"description": "", "security_group_rules": [
                tcp(80),
                {"direction": "ingress", "ethertype": "IPv6"},
                {"direction": "egress", "ethertype": "IPv4", "protocol": null},
                {"direction": "egress", "ethertype": "IPv6"},
            ]}}),
        )
        .brings(&["security_group_rules"]);

    security_group_rule: row("OS::Neutron::SecurityGroupRule", "v2.0/security-group-rules/<id>")
        .given("group", "Neutron::SecurityGroup", json!({"name": "web"}))
        .create(
            json!({"security_group": "web", "port_range_min": 22, "port_range_max": 22}),
            json!({"security_group_rule": {"protocol": "tcp", "port_range_max": 22}}),
        )
        .update(json!({"remote_group": "<group>"}), json!({"security_group_rule": {"remote_group_id": "<group>"}}))
        .replaces();

    trunk: row("OS::Neutron::Trunk", "v2.0/trunks/<id>")
        .given_subnet()
        .given_port("parent")
        .given_port("one")
        .given_port("two")
        .create(
            json!({"port": "<parent>", "sub_ports": [vlan("port", "<one>", 10)]}),
            json!({"trunk": {"port_id": "<parent>", "sub_ports": [vlan("port_id", "<one>", 10)]}}),
        )
        .update(
            json!({"description": "mine", "sub_ports": [vlan("port", "<one>", 11), vlan("port", "<two>", 10)]}),
            json!({"trunk": {"description": "mine", "sub_ports": [vlan("port_id", "<one>", 11), vlan("port_id", "<two>", 10)]}}),
        );

    qos_policy: row("OS::Neutron::QoSPolicy", "v2.0/qos/policies/<id>")
        .create(json!({"description": "mine"}), json!({"policy": {"description": "mine"}}))
        .update(json!({"name": "b"}), json!({"policy": {"name": "b", "description": "mine"}}));

    qos_bandwidth_limit_rule: row("OS::Neutron::QoSBandwidthLimitRule", "v2.0/qos/policies/<policy>")
        .given("policy", "Neutron::QoSPolicy", json!({"name": "<unique>"}))
        .create(
            json!({"policy": "<unique>", "max_kbps": 100}),
            json!({"policy": {"rules": [{"id": "<id>", "max_kbps": 100, "direction": "egress"}]}}),
        )
        .update(
            json!({"max_kbps": 200, "direction": "ingress"}),
            json!({"policy": {"rules": [{"id": "<id>", "max_kbps": 200, "direction": "ingress"}]}}),
        )
        .deleted(json!({"policy": {"rules": []}}));

    address_scope: row("OS::Neutron::AddressScope", "v2.0/address-scopes/<id>")
        .create(
            json!({"name": "a", "ip_version": 6}),
            json!({"address_scope": {"name": "a", "ip_version": 6, "shared": false}}),
        )
        .update(json!({"name": "b"}), json!({"address_scope": {"name": "b"}}));

    qos_dscp_marking_rule: row("OS::Neutron::QoSDscpMarkingRule", "v2.0/qos/policies/<policy>")
        .given("policy", "Neutron::QoSPolicy", json!({}))
        .create(json!({"policy": "<policy>", "dscp_mark": 16}), json!({"policy": {"rules": [{"id": "<id>", "dscp_mark": 16}]}}))
        .update(json!({"dscp_mark": 0}), json!({"policy": {"rules": [{"id": "<id>", "dscp_mark": 0}]}}))
        .unmarked("v2.0/qos/policies/<policy>/dscp_marking_rules/<id>")
        .deleted(json!({"policy": {"rules": []}}));

    qos_minimum_bandwidth_rule: row("OS::Neutron::QoSMinimumBandwidthRule", "v2.0/qos/policies/<policy>")
        .given("policy", "Neutron::QoSPolicy", json!({}))
        .create(json!({"policy": "<policy>", "min_kbps": 10}), json!({"policy": {"rules": [{"min_kbps": 10, "direction": "egress"}]}}))
        .update(json!({"min_kbps": 20, "direction": "ingress"}), json!({"policy": {"rules": [{"min_kbps": 20, "direction": "ingress"}]}}))
        .unmarked("v2.0/qos/policies/<policy>/minimum_bandwidth_rules/<id>")
        .deleted(json!({"policy": {"rules": []}}));

    qos_minimum_packet_rate_rule: row("OS::Neutron::QoSMinimumPacketRateRule", "v2.0/qos/policies/<policy>")
        .given("policy", "Neutron::QoSPolicy", json!({}))
        .create(json!({"policy": "<policy>", "min_kpps": 10}), json!({"policy": {"rules": [{"min_kpps": 10, "direction": "egress"}]}}))
        .update(json!({"min_kpps": 20, "direction": "any"}), json!({"policy": {"rules": [{"min_kpps": 20, "direction": "any"}]}}))
        .unmarked("v2.0/qos/policies/<policy>/minimum_packet_rate_rules/<id>")
        .deleted(json!({"policy": {"rules": []}}));

    metering_label: row("OS::Neutron::MeteringLabel", "v2.0/metering/metering-labels/<id>")
        .create(json!({"description": "mine"}), json!({"metering_label": {"description": "mine", "shared": false}}))
        .update(json!({"name": "<unique>", "description": null}), json!({"metering_label": {"name": "<unique>"}}))
        .replaces();

    metering_rule: row("OS::Neutron::MeteringRule", "v2.0/metering/metering-label-rules?metering_label_id=<label>")
        .given("label", "Neutron::MeteringLabel", json!({}))
        .create(
            json!({"metering_label_id": "<label>", "remote_ip_prefix": "10.0.0.0/8", "excluded": true}),
            json!({"metering_label_rules": [{"id": "<id>", "direction": "ingress", "excluded": true}]}),
        )
        .unmarked("v2.0/metering/metering-label-rules/<id>")
        .deleted(json!({"metering_label_rules": []}));

    port_forward: row("OS::Neutron::FloatingIPPortForward", "v2.0/floatingips/<address>/port_forwardings")
        .given_subnet()
        .given_router()
        .given("port", "Neutron::Port", json!({"network": {"get_resource": "net"}, "fixed_ips": [{"ip_address": "10.9.0.50"}]}))
        .given("address", "Neutron::FloatingIP", json!({"floating_network": "public"}))
        .create(
            json!({"floating_ip": "<address>", "protocol": "tcp", "external_port": 2222, "internal_port": "<port>", "internal_ip_address": "10.9.0.50", "internal_port_number": 22}),
            json!({"port_forwardings": [{"id": "<id>", "internal_port_id": "<port>", "internal_port": 22, "external_port": 2222}]}),
        )
        .update(json!({"internal_port_number": 23}), json!({"port_forwardings": [{"internal_port": 23}]}))
        .deleted(json!({"port_forwardings": []}));

    quota: row("OS::Neutron::Quota", "v2.0/quotas/<project>")
        .given("project", "Keystone::Project", json!({"name": "<unique>-other"}))
        .given("other", "Neutron::Quota", json!({"project": {"get_resource": "project"}, "router": 7}))
        .create(json!({"project": "<unique>-other", "port": 0, "network": 3}), json!({"quota": {"port": 0, "network": 3, "router": 7}}))
        .update(json!({"port": null, "network": 4}), json!({"quota": {"port": -1, "network": 4, "router": 7}}))
        .deleted(json!({"quota": {"port": -1, "network": -1, "router": 7}}));

    rbac_policy: row("OS::Neutron::RBACPolicy", "v2.0/rbac-policies/<id>")
        .given("net", "Neutron::Net", json!({"name": "<unique>"}))
        .create(
            json!({"object_type": "network", "object_id": "<unique>", "action": "access_as_shared", "target_tenant": "a".repeat(32)}),
            json!({"rbac_policy": {"object_id": "<net>", "action": "access_as_shared", "target_tenant": "a".repeat(32)}}),
        )
        // The same network, by its id.
        .update(
            json!({"object_id": "<net>", "target_tenant": "b".repeat(32)}),
            json!({"rbac_policy": {"object_id": "<net>", "target_tenant": "b".repeat(32)}}),
        );

    // A segment shows no project, so the inventory knows it only by its name.
    segment: row("OS::Neutron::Segment", "v2.0/segments/<id>")
        .given("net", "Neutron::Net", json!({}))
        .create(
            json!({"network": "<net>", "network_type": "vxlan", "name": "<unique>", "description": "mine"}),
            json!({"segment": {"network_id": "<net>", "network_type": "vxlan", "description": "mine"}}),
        )
        .update(
            json!({"name": "<unique>-b", "description": null}),
            json!({"segment": {"name": "<unique>-b", "description": ""}}),
        );
}
