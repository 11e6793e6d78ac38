//! The rows of Octavia's types.

use serde_json::json;

use super::row::Row;

fn row(kind: &'static str, path: &'static str) -> Row {
    Row::new(kind, "load-balancer", path)
}

impl Row {
    pub(super) fn given_balancer(self) -> Self {
        self.given_subnet().given(
            "balancer",
            "Octavia::LoadBalancer",
            json!({"vip_subnet": {"get_resource": "subnet"}}),
        )
    }

    fn given_listener(self) -> Self {
        let listener = json!({"loadbalancer": {"get_resource": "balancer"}, "protocol": "HTTP", "protocol_port": 80});
        self.given_balancer().given("listener", "Octavia::Listener", listener)
    }

    pub(super) fn given_pool(self) -> Self {
        let pool = json!({"loadbalancer": {"get_resource": "balancer"}, "protocol": "HTTP", "lb_algorithm": "ROUND_ROBIN"});
        self.given("pool", "Octavia::Pool", pool)
    }
}

const FLAVOR_DATA: &str = r#"{"loadbalancer_topology": "SINGLE"}"#;
const ZONE_DATA: &str = r#"{"compute_zone": "nova"}"#;

rows! {
    load_balancer: row("OS::Octavia::LoadBalancer", "v2/lbaas/loadbalancers/<id>")
        .given_subnet()
        .create(
            json!({"vip_subnet": "<subnet>", "vip_address": "10.9.0.50", "description": "mine"}),
            json!({"loadbalancer": {"vip_address": "10.9.0.50", "description": "mine", "provisioning_status": "ACTIVE"}}),
        )
        .update(
            json!({"name": "b", "description": null, "admin_state_up": false}),
            json!({"loadbalancer": {"name": "b", "description": "", "admin_state_up": false, "provisioning_status": "ACTIVE"}}),
        )
        .brings(&["ports"]);

    listener: row("OS::Octavia::Listener", "v2/lbaas/listeners/<id>")
        .given_balancer()
        .given_pool()
        .create(
            json!({"loadbalancer": "<balancer>", "protocol": "HTTP", "protocol_port": 80, "default_pool": "<pool>", "allowed_cidrs": ["10.0.0.0/8"]}),
            json!({"listener": {"protocol_port": 80, "default_pool_id": "<pool>", "allowed_cidrs": ["10.0.0.0/8"]}}),
        )
        .update(
            json!({"default_pool": null, "allowed_cidrs": null, "connection_limit": 5}),
            json!({"listener": {"default_pool_id": null, "allowed_cidrs": null, "connection_limit": 5}}),
        );

    pool: row("OS::Octavia::Pool", "v2/lbaas/pools/<id>")
        .given_listener()
        .create(
            json!({"listener": "<listener>", "protocol": "HTTP", "lb_algorithm": "ROUND_ROBIN", "session_persistence": {"type": "APP_COOKIE", "cookie_name": "c"}}),
            json!({"pool": {"listeners": [{"id": "<listener>"}], "session_persistence": {"cookie_name": "c"}}}),
        )
        .update(
            json!({"lb_algorithm": "SOURCE_IP", "session_persistence": null}),
            json!({"pool": {"lb_algorithm": "SOURCE_IP", "session_persistence": null}}),
        );

    member: row("OS::Octavia::PoolMember", "v2/lbaas/pools/<pool>/members")
        .given_balancer()
        .given_pool()
        .create(
            json!({"pool": "<pool>", "address": "10.9.0.7", "protocol_port": 80, "subnet": "<subnet>", "tags": ["a"]}),
            json!({"members": [{"id": "<id>", "address": "10.9.0.7", "subnet_id": "<subnet>", "weight": 1, "tags": ["a"]}]}),
        )
        .update(json!({"weight": 0, "tags": null}), json!({"members": [{"weight": 0, "tags": []}]}))
        .deleted(json!({"members": []}));

    health_monitor: row("OS::Octavia::HealthMonitor", "v2/lbaas/healthmonitors/<id>")
        .given_balancer()
        .given_pool()
        .create(
            json!({"pool": "<pool>", "type": "HTTP", "delay": 5, "timeout": 3, "max_retries": 2, "url_path": "/up"}),
            json!({"healthmonitor": {"pools": [{"id": "<pool>"}], "delay": 5, "url_path": "/up"}}),
        )
        .update(json!({"delay": 9, "url_path": null}), json!({"healthmonitor": {"delay": 9, "url_path": "/"}}));

    l7_policy: row("OS::Octavia::L7Policy", "v2/lbaas/l7policies/<id>")
        .given_listener()
        .given_pool()
        .create(
            json!({"listener": "<listener>", "action": "REDIRECT_TO_POOL", "redirect_pool": "<pool>", "position": 1}),
            json!({"l7policy": {"redirect_pool_id": "<pool>", "position": 1}}),
        )
        .update(
            json!({"action": "REDIRECT_TO_URL", "redirect_pool": null, "redirect_url": "https://example.org/"}),
            json!({"l7policy": {"redirect_pool_id": null, "redirect_url": "https://example.org/"}}),
        );

    l7_rule: row("OS::Octavia::L7Rule", "v2/lbaas/l7policies/<policy>/rules")
        .given_listener()
        .given("policy", "Octavia::L7Policy", json!({"listener": {"get_resource": "listener"}, "action": "REJECT"}))
        .create(
            json!({"l7policy": "<policy>", "type": "HEADER", "key": "X-A", "compare_type": "EQUAL_TO", "value": "b"}),
            json!({"rules": [{"id": "<id>", "key": "X-A", "value": "b"}]}),
        )
        .update(json!({"type": "PATH", "key": null, "value": "/b", "invert": true}), json!({"rules": [{"key": null, "value": "/b", "invert": true}]}))
        .deleted(json!({"rules": []}));

    flavor_profile: row("OS::Octavia::FlavorProfile", "v2/lbaas/flavorprofiles/<id>")
        .create(
            json!({"name": "<unique>", "provider_name": "amphora", "flavor_data": FLAVOR_DATA}),
            json!({"flavorprofile": {"name": "<unique>", "flavor_data": FLAVOR_DATA}}),
        )
        .update(json!({"flavor_data": "{}"}), json!({"flavorprofile": {"flavor_data": "{}"}}));

    flavor: row("OS::Octavia::Flavor", "v2/lbaas/flavors/<id>")
        .given("profile", "Octavia::FlavorProfile", json!({"name": "<unique>", "provider_name": "amphora", "flavor_data": FLAVOR_DATA}))
        .create(json!({"flavor_profile": "<unique>", "description": "mine"}), json!({"flavor": {"flavor_profile_id": "<profile>", "description": "mine"}}))
        .update(json!({"name": "<unique>", "enabled": false}), json!({"flavor": {"name": "<unique>", "enabled": false}}));

    zone_profile: row("OS::Octavia::AvailabilityZoneProfile", "v2/lbaas/availabilityzoneprofiles/<id>")
        .create(
            json!({"name": "<unique>", "provider_name": "amphora", "availability_zone_data": ZONE_DATA}),
            json!({"availability_zone_profile": {"name": "<unique>", "availability_zone_data": ZONE_DATA}}),
        )
        .update(json!({"name": "<unique>-b"}), json!({"availability_zone_profile": {"name": "<unique>-b"}}));

    zone: row("OS::Octavia::AvailabilityZone", "v2/lbaas/availabilityzones/<id>")
        .given("profile", "Octavia::AvailabilityZoneProfile", json!({"provider_name": "amphora", "availability_zone_data": ZONE_DATA}))
        .create(
            json!({"name": "<unique>", "availability_zone_profile": "<profile>", "description": "mine"}),
            json!({"availability_zone": {"name": "<unique>", "description": "mine"}}),
        )
        .update(json!({"enabled": false}), json!({"availability_zone": {"enabled": false}}));

    quota: row("OS::Octavia::Quota", "v2/lbaas/quotas/<project>")
        .given("project", "Keystone::Project", json!({}))
        .create(json!({"project": "<project>", "loadbalancer": 3, "healthmonitor": 2}), json!({"quota": {"load_balancer": 3, "health_monitor": 2}}))
        .update(json!({"loadbalancer": null, "member": 9}), json!({"quota": {"load_balancer": -1, "member": 9}}))
        .deleted(json!({"quota": {"member": -1, "health_monitor": -1}}));
}
