//! Comparing the cloud with a design, through the cloud's own API.

use serde_json::{Value, json};

use super::design::{Address, Binding, Card, Design, Form, TWO};
use super::render::{mac, port_of_rule, route};
use crate::project::{Project, text};

/// Each way in which the project is not what the design asks for.
pub(super) async fn faults(project: &Project, design: &Design, ids: &Value) -> Vec<String> {
    let mut wrong = Vec::new();
    let mut expect = |what: String, found: Value, wanted: Value| {
        wrong.extend((found != wanted).then(|| format!("{what} is {found}, not {wanted}")));
    };
    let id = |kind: &str, at: usize| ids[design.name(kind, at)].clone();
    let [subnets, routers, ports, floating_ips, servers, networks] = [
        project.list("subnets").await,
        project.list("routers").await,
        project.list("ports").await,
        project.list("floatingips").await,
        project.list("servers").await,
        project.list("networks").await,
    ];
    let (volumes, group) =
        (project.volumes().await, project.show("security_group", &id("group", 0)).await);
    let find = |all: &[Value], key: &str, id: Value| {
        all.iter().find(|it| it[key] == id).cloned().unwrap_or_default()
    };
    let card = |server: usize| find(&ports, "device_id", id("server", server));

    let present = Vec::from_iter(TWO.into_iter().filter(|&at| design.servers[at].exists));
    let own_cards =
        present.iter().filter(|&&at| matches!(design.servers[at].card, Card::Own(..))).count();
    let counts =
        [&networks, &subnets, &routers, &floating_ips, &volumes, &servers, &ports].map(Vec::len);
    expect(
        "the count of each kind".into(),
        json!(counts),
        json!([2, 2, 2, 2, 2, present.len(), 4 + own_cards]),
    );
    let groups = project
        .member
        .get("network", &format!("v2.0/security-groups?project_id={}", project.id))
        .await;
    expect(
        "the count of groups".into(),
        groups["security_groups"].as_array().unwrap().len().into(),
        2.into(),
    );

    let mut plugs = Vec::from_iter(TWO.map(|at| {
        let port = design.ports[at];
        (
            format!("port {at}"),
            find(&ports, "id", id("port", at)),
            (port.lane, port.address),
            port.is_grouped,
        )
    }));
    for &at in &present {
        let server = design.servers[at];
        expect(
            format!("the status of server {at}"),
            find(&servers, "id", id("server", at))["status"].take(),
            "ACTIVE".into(),
        );
        match server.card {
            Card::Port(port) => {
                expect(format!("the port of server {at}"), card(at)["id"].take(), id("port", port))
            }
            Card::Own(..) => plugs.push((
                format!("the card of server {at}"),
                card(at),
                design.place(server.card),
                server.is_grouped,
            )),
        }
    }
    for (what, port, (lane, address), is_grouped) in plugs {
        let addresses = port["fixed_ips"].as_array().cloned().unwrap_or_default();
        expect(
            format!("the subnet of {what}"),
            addresses.iter().map(|it| it["subnet_id"].clone()).collect(),
            json!([id("subnet", lane)]),
        );
        if let Address::Fixed(host) = address {
            expect(
                format!("the address of {what}"),
                port["fixed_ips"][0]["ip_address"].clone(),
                design.address(lane, host).into(),
            );
        }
        let groups = port["security_groups"].as_array().cloned().unwrap_or_default();
        expect(
            format!("the groups of {what}"),
            groups.iter().map(|it| *it == group["id"]).collect(),
            json!([is_grouped]),
        );
    }

    for at in TWO {
        let (lane, subnet) = (design.lanes[at], find(&subnets, "id", id("subnet", at)));
        let (cidr, gateway) = (
            format!("{}/{}", design.address(at, 0), lane.prefix),
            design.address(at, lane.gateway),
        );
        expect(
            format!("subnet {at}"),
            json!([subnet["network_id"], subnet["cidr"], subnet["gateway_ip"]]),
            json!([id("net", at), cidr, gateway]),
        );
        let interface =
            find(&ports, "fixed_ips", json!([{"subnet_id": subnet["id"], "ip_address": gateway}]));
        expect(
            format!("the router of lane {at}"),
            interface["device_id"].clone(),
            id("router", lane.router),
        );

        let router = find(&routers, "id", id("router", at));
        expect(
            format!("the gateway of router {at}"),
            router["external_gateway_info"].is_object().into(),
            true.into(),
        );
        let mut routes = router["routes"].as_array().cloned().unwrap_or_default();
        routes.sort_by_key(|route| text(&route["destination"]));
        let lanes = TWO
            .into_iter()
            .filter(|&lane| design.lanes[lane].router == at && design.routes[lane] != Form::None);
        expect(
            format!("the routes of router {at}"),
            routes.into(),
            lanes.map(|lane| route(design, lane)).collect(),
        );

        if let Some(last) = design.ports[at].mac {
            expect(
                format!("the MAC address of port {at}"),
                find(&ports, "id", id("port", at))["mac_address"].take(),
                mac(last).into(),
            );
        }
        let end = match design.bindings[at] {
            Binding::None => Value::Null,
            Binding::PortId(port) | Binding::Association(port) => {
                find(&ports, "id", id("port", port))
            }
            Binding::ToServer(server) => card(server),
        };
        let floating = find(&floating_ips, "id", id("floating", at));
        expect(
            format!("floating IP {at}"),
            json!([floating["port_id"], floating["fixed_ip_address"]]),
            json!([end["id"], end["fixed_ips"][0]["ip_address"]]),
        );

        let mut volume = find(&volumes, "id", id("volume", at));
        let holders = volume["attachments"]
            .take()
            .as_array()
            .into_iter()
            .flatten()
            .map(|it| it["server_id"].clone())
            .collect();
        expect(
            format!("the servers of volume {at}"),
            holders,
            design.mounts[at].server().map(|at| id("server", at)).into_iter().collect(),
        );

        let rule = find(
            group["security_group_rules"].as_array().unwrap(),
            "port_range_min",
            port_of_rule(at).into(),
        );
        match design.rules[at] {
            Form::Own(text) => expect(
                format!("rule {at}"),
                rule["description"].clone(),
                format!("text {text}").into(),
            ),
            form => expect(
                format!("whether there is rule {at}"),
                rule.is_object().into(),
                (form == Form::Listed).into(),
            ),
        }
    }
    wrong
}
