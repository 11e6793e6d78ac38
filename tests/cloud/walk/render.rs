//! A design as a template.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::design::{Address, Binding, Card, Design, Form, Mount, TWO};
use crate::update::{id, resource};

struct Page<'a> {
    design: &'a Design,
    resources: Value,
    files: BTreeMap<String, String>,
}

/// The template, and the files of its nested stacks.
pub(super) fn template(design: &Design) -> (Value, BTreeMap<String, String>) {
    let mut page = Page { design, resources: json!({}), files: BTreeMap::new() };
    page.group();
    for at in TWO {
        page.lane(at);
        page.port(at);
        page.floating_ip(at);
        page.volume(at);
        page.server(at);
    }
    (json!({"heat_template_version": "2021-04-16", "resources": page.resources}), page.files)
}

pub(super) fn port_of_rule(at: usize) -> usize {
    22 + at
}

pub(super) fn route(design: &Design, lane: usize) -> Value {
    json!({"destination": format!("192.0.{}.0/24", 2 + lane), "nexthop": design.address(lane, 9)})
}

pub(super) fn mac(last: u8) -> String {
    format!("fa:16:3e:00:77:{last:02x}")
}

impl Page<'_> {
    fn id(&self, kind: &str, at: usize) -> Value {
        id(&self.design.name(kind, at))
    }

    /// Adds a resource. It comes `after` others, which a template must say only across nested stacks.
    fn add(
        &mut self,
        (kind, at): (&str, usize),
        type_name: &str,
        properties: Value,
        after: &[(&str, usize)],
    ) {
        let is_nested = |kind: &str, at: usize| self.design.nested.contains(&format!("{kind}{at}"));
        let mut definition = resource(type_name, properties);
        if is_nested(kind, at) {
            let given = definition["properties"].take();
            definition["properties"] = given
                .as_object()
                .unwrap()
                .keys()
                .map(|key| (key, json!({"get_param": ["given", key]})))
                .collect();
            let inner = json!({
                "heat_template_version": "2021-04-16",
                "parameters": {"given": {"type": "json"}},
                "resources": {"it": definition},
                "outputs": {"OS::stack_id": {"value": id("it")}},
            });
            let file = format!("{kind}{at}.yaml");
            self.files.insert(file.clone(), inner.to_string());
            definition = json!({"type": file, "properties": {"given": given}});
        }
        let has_nested = is_nested(kind, at) || !self.design.nested.is_empty();
        definition["depends_on"] = after
            .iter()
            .filter(|_| has_nested)
            .map(|(kind, at)| self.design.name(kind, *at))
            .collect();
        self.resources[self.design.name(kind, at)] = definition;
    }

    /// What lies between the outside and a lane.
    fn way(&self, lane: usize) -> Vec<(&'static str, usize)> {
        let router = self.design.lanes[lane].router;
        [("interface", lane)]
            .into_iter()
            .chain(self.design.gateways[router].then_some(("gateway", router)))
            .collect()
    }

    fn group(&mut self) {
        let rule = |at| json!({"protocol": "tcp", "port_range_min": port_of_rule(at), "port_range_max": port_of_rule(at)});
        let listed = Vec::from_iter(
            TWO.into_iter().filter(|&at| self.design.rules[at] == Form::Listed).map(rule),
        );
        self.add(("group", 0), "Neutron::SecurityGroup", json!({"rules": listed}), &[]);
        for at in TWO {
            if let Form::Own(text) = self.design.rules[at] {
                let mut rule = rule(at);
                (rule["security_group"], rule["description"]) =
                    (self.id("group", 0), format!("text {text}").into());
                self.add(("rule", at), "Neutron::SecurityGroupRule", rule, &[]);
            }
        }
    }

    fn lane(&mut self, at: usize) {
        let (design, lane) = (self.design, self.design.lanes[at]);
        self.add(("net", at), "Neutron::Net", json!({}), &[]);
        let subnet = json!({
            "network": self.id("net", at),
            "cidr": format!("{}/{}", design.address(at, 0), lane.prefix),
            "gateway_ip": design.address(at, lane.gateway),
            "allocation_pools": [{"start": design.address(at, 100), "end": design.address(at, 120)}],
        });
        self.add(("subnet", at), "Neutron::Subnet", subnet, &[]);
        if design.gateways[at] {
            self.add(("router", at), "Neutron::Router", json!({}), &[]);
            self.add(
                ("gateway", at),
                "Neutron::RouterGateway",
                json!({"router_id": self.id("router", at), "network": "public"}),
                &[],
            );
        } else {
            self.add(
                ("router", at),
                "Neutron::Router",
                json!({"external_gateway_info": {"network": "public"}}),
                &[],
            );
        }
        let router = self.id("router", lane.router);
        self.add(
            ("interface", at),
            "Neutron::RouterInterface",
            json!({"router": router, "subnet": self.id("subnet", at)}),
            &[],
        );
        let mut route = route(design, at);
        match design.routes[at] {
            Form::None => {}
            Form::Listed => self.add(
                ("set", at),
                "Neutron::ExtraRouteSet",
                json!({"router": router, "routes": [route]}),
                &[("interface", at)],
            ),
            Form::Own(_) => {
                route["router_id"] = router;
                self.add(("route", at), "Neutron::ExtraRoute", route, &[("interface", at)]);
            }
        }
    }

    fn port(&mut self, at: usize) {
        let port = self.design.ports[at];
        let mut properties = json!({"network": self.id("net", port.lane)});
        match port.address {
            Address::Any => {}
            Address::OnSubnet => {
                properties["fixed_ips"] = json!([{"subnet": self.id("subnet", port.lane)}])
            }
            Address::Fixed(host) => {
                properties["fixed_ips"] =
                    json!([{"ip_address": self.design.address(port.lane, host)}])
            }
        }
        if let Some(last) = port.mac {
            properties["mac_address"] = mac(last).into();
        }
        if port.is_grouped {
            properties["security_groups"] = json!([self.id("group", 0)]);
        }
        self.add(("port", at), "Neutron::Port", properties, &[("subnet", port.lane)]);
    }

    fn floating_ip(&mut self, at: usize) {
        let (design, mut own, mut way) =
            (self.design, json!({"floating_network": "public"}), Vec::new());
        match design.bindings[at] {
            Binding::None => {}
            Binding::PortId(port) => {
                (own["port_id"], way) = (self.id("port", port), self.way(design.ports[port].lane))
            }
            Binding::Association(port) => {
                let properties = json!({"floatingip_id": self.id("floating", at), "port_id": self.id("port", port)});
                self.add(
                    ("association", at),
                    "Neutron::FloatingIPAssociation",
                    properties,
                    &self.way(design.ports[port].lane),
                );
            }
            Binding::ToServer(server) => {
                let properties = json!({"floating_ip": self.id("floating", at), "server_id": self.id("server", server)});
                let (lane, _) = design.place(design.servers[server].card);
                self.add(
                    ("association", at),
                    "Nova::FloatingIPAssociation",
                    properties,
                    &self.way(lane),
                );
            }
        }
        self.add(("floating", at), "Neutron::FloatingIP", own, &way);
    }

    fn volume(&mut self, at: usize) {
        self.add(("volume", at), "Cinder::Volume", json!({"size": 1, "image": "cirros"}), &[]);
        if let Mount::Attachment(server) = self.design.mounts[at] {
            let properties = json!({"instance_uuid": self.id("server", server), "volume_id": self.id("volume", at)});
            self.add(("attachment", at), "Cinder::VolumeAttachment", properties, &[]);
        }
    }

    fn server(&mut self, at: usize) {
        let (design, server) = (self.design, self.design.servers[at]);
        let card = match server.card {
            Card::Port(port) => json!({"port": self.id("port", port)}),
            Card::Own(lane, Address::Any) => json!({"network": self.id("net", lane)}),
            Card::Own(lane, Address::OnSubnet) => json!({"subnet": self.id("subnet", lane)}),
            Card::Own(lane, Address::Fixed(host)) => {
                json!({"network": self.id("net", lane), "fixed_ip": design.address(lane, host)})
            }
        };
        let disks = TWO.into_iter().filter_map(|volume| match design.mounts[volume] {
            Mount::Boot(own) if own == at => Some(json!({"volume_id": self.id("volume", volume)})),
            Mount::Mapped(own) if own == at => {
                Some(json!({"volume_id": self.id("volume", volume), "boot_index": -1}))
            }
            _ => None,
        });
        let mut properties = json!({
            "flavor": "m1.tiny",
            "networks": [card],
            "user_data": format!("version {}", server.version),
            "user_data_format": "RAW",
            "block_device_mapping_v2": Vec::from_iter(disks),
        });
        if !design.mounts.contains(&Mount::Boot(at)) {
            properties["image"] = "cirros".into();
        }
        if server.is_grouped && matches!(server.card, Card::Own(..)) {
            properties["security_groups"] = json!([self.id("group", 0)]);
        }
        if server.exists {
            self.add(
                ("server", at),
                "Nova::Server",
                properties,
                &[("subnet", design.place(server.card).0)],
            );
        }
    }
}
