//! The rows of the types of Neutron's VPN, tap and L2 gateway extensions.

use serde_json::{Value, json};

use super::row::Row;
use crate::update::id;

fn row(kind: &'static str, path: &'static str) -> Row {
    Row::new(kind, "network", path)
}

fn switch(interface: &str) -> Value {
    json!([{"device_name": "switch", "interfaces": [{"name": interface}]}])
}

rows! {
    ike_policy: row("OS::Neutron::IKEPolicy", "v2.0/vpn/ikepolicies/<id>")
        .create(json!({"description": "mine", "auth_algorithm": "sha256"}), json!({"ikepolicy": {"description": "mine", "auth_algorithm": "sha256", "pfs": "group5"}}))
        .update(json!({"ike_version": "v2", "lifetime": {"value": 600}}), json!({"ikepolicy": {"ike_version": "v2", "lifetime": {"value": 600}}}));

    ipsec_policy: row("OS::Neutron::IPsecPolicy", "v2.0/vpn/ipsecpolicies/<id>")
        .create(json!({"auth_algorithm": "sha512"}), json!({"ipsecpolicy": {"auth_algorithm": "sha512", "transform_protocol": "esp"}}))
        .update(json!({"name": "b"}), json!({"ipsecpolicy": {"name": "b"}}));

    vpn_service: row("OS::Neutron::VPNService", "v2.0/vpn/vpnservices/<id>")
        .given_subnet()
        .given_router()
        .create(json!({"router_id": "<router>", "subnet": "<subnet>"}), json!({"vpnservice": {"router_id": "<router>", "subnet_id": "<subnet>"}}));

    site_connection: row("OS::Neutron::IPsecSiteConnection", "v2.0/vpn/ipsec-site-connections/<id>")
        .given_subnet()
        .given_router()
        .given("service", "Neutron::VPNService", json!({"router": id("router"), "subnet": id("subnet")}))
        .given("ike", "Neutron::IKEPolicy", json!({"auth_algorithm": "sha256"}))
        .given("ipsec", "Neutron::IPsecPolicy", json!({"auth_algorithm": "sha256"}))
        .create(
            json!({
                "vpnservice_id": "<service>", "ikepolicy_id": "<ike>", "ipsecpolicy_id": "<ipsec>", "psk": "swordfish",
                "peer_address": "192.0.2.1", "peer_id": "192.0.2.1", "peer_cidrs": ["10.8.0.0/24"], "dpd": {"actions": "restart"},
            }),
            json!({"ipsec_site_connection": {"psk": "swordfish", "dpd": {"action": "restart", "interval": 30}}}),
        )
        .update(json!({"name": "b"}), json!({"ipsec_site_connection": {"name": "b"}}));

    tap_service: row("OS::Neutron::TaaS::TapService", "v2.0/taas/tap_services/<id>")
        .given_subnet()
        .given_port("port")
        .create(json!({"port": "<port>"}), json!({"tap_service": {"port_id": "<port>"}}))
        .update(json!({"name": "b"}), json!({"tap_service": {"name": "b"}}));

    tap_flow: row("OS::Neutron::TaaS::TapFlow", "v2.0/taas/tap_flows/<id>")
        .given_subnet()
        .given_port("from")
        .given_port("to")
        .given("service", "Neutron::TaaS::TapService", json!({"port": id("to"), "name": "<unique>"}))
        .create(json!({"port": "<from>", "tap_service": "<unique>", "direction": "IN"}), json!({"tap_flow": {"source_port": "<from>", "tap_service_id": "<service>"}}))
        .update(json!({"description": "mine"}), json!({"tap_flow": {"description": "mine", "direction": "IN"}}));

    l2_gateway: row("OS::Neutron::L2Gateway", "v2.0/l2-gateways/<id>")
        .create(json!({"name": "<unique>", "devices": switch("a")}), json!({"l2_gateway": {"name": "<unique>", "devices": switch("a")}}))
        .update(json!({"devices": switch("b")}), json!({"l2_gateway": {"devices": switch("b")}}));

    l2_gateway_connection: row("OS::Neutron::L2GatewayConnection", "v2.0/l2-gateway-connections/<id>")
        .given("net", "Neutron::Net", json!({}))
        .given("gateway", "Neutron::L2Gateway", json!({"name": "<unique>", "devices": switch("a")}))
        .create(
            json!({"l2_gateway_id": "<gateway>", "network_id": "<net>", "segmentation_id": "7"}),
            json!({"l2_gateway_connection": {"network_id": "<net>", "l2_gateway_id": "<gateway>"}}),
        )
        .unmarked("v2.0/l2-gateway-connections/<id>");
}
