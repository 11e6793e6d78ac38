//! Changes by hand: finding them, and undoing them.

use reqwest::Method;
use serde_json::{Value, json};

use crate::hand_overs::{routed, server};
use crate::project::{Project, text};
use crate::stack::Stack;
use crate::update::{id, resource, with_ids};

const TEMPLATE: &str = "heat_template_version: 2021-04-16
resources:
  net: {type: OS::Neutron::Net, properties: {name: ours}}
  router: {type: OS::Neutron::Router}
";

#[tokio::test]
async fn drift_is_reported_until_it_is_repaired() {
    let project = Project::create().await;
    let stack = Stack::new(&project);
    stack.up(TEMPLATE, &[]).await.outputs();
    assert_eq!(stack.says("drift demo").await, (Some(0), String::new()));

    let path = async |kind| format!("v2.0/{kind}/{}", text(&project.only(kind).await["id"]));
    let renamed = json!({"network": {"name": "theirs"}});
    project.member.call(Method::PUT, "network", &path("networks").await, renamed).await;
    project.member.call(Method::DELETE, "network", &path("routers").await, Value::Null).await;
    let report = r#"  ~ changed net (OS::Neutron::Net)
      name: "ours" -> "theirs"
  - gone router (OS::Neutron::Router)
"#;
    assert_eq!(stack.says("drift demo").await, (Some(1), report.to_owned()));
    let plan = r#"  ~ update net (OS::Neutron::Net)
      name: "theirs" -> "ours"
-/+ replace router (OS::Neutron::Router): it is gone from the cloud

0 to create, 1 to update, 1 to replace, 0 to delete.
"#;
    assert_eq!(
        stack.says("plan template.yaml --name demo --repair").await,
        (Some(0), plan.to_owned())
    );

    stack.up(TEMPLATE, &["--repair"]).await.outputs();
    assert_eq!(stack.says("drift demo").await, (Some(0), String::new()));
    stack.down(project).await;
}

#[tokio::test]
async fn a_repair_mends_what_is_declared_and_names_what_others_have_added() {
    let template = with_ids(routed(json!({
        "group": resource("Neutron::SecurityGroup", json!({"rules": [{"protocol": "icmp"}]})),
        "rule": resource("Neutron::SecurityGroupRule", json!({"security_group": id("group"), "protocol": "udp"})),
        "port": resource("Neutron::Port", json!({"network": id("net"), "tags": ["ours"]})),
        "volume": resource("Cinder::Volume", json!({"size": 1, "metadata": {"ours": "1"}})),
        "server": server(json!({"security_groups": [id("group")], "metadata": {"ours": "1"}})),
    })));
    let project = Project::create().await;
    let (stack, member) = (Stack::new(&project), &project.member);
    let ids = stack.up(&template, &[]).await.outputs();
    assert_eq!(stack.says("drift demo").await, (Some(0), String::new()));

    let path = |form: &str, name: &str| form.replace("ID", &text(&ids[name]));
    let rule = json!({"security_group_id": ids["group"], "direction": "ingress", "protocol": "tcp", "port_range_min": 22, "port_range_max": 22});
    let route =
        json!({"router": {"routes": [{"destination": "192.0.2.0/24", "nexthop": "10.9.0.9"}]}});
    let theirs = json!({"metadata": {"theirs": "2"}});
    for (method, service, path, body) in [
        (
            Method::POST,
            "network",
            "v2.0/security-group-rules".to_owned(),
            json!({"security_group_rule": rule}),
        ),
        (Method::PUT, "network", path("v2.0/routers/ID", "router"), route),
        (Method::PUT, "network", path("v2.0/ports/ID/tags", "port"), json!({"tags": ["theirs"]})),
        (Method::PUT, "block-storage", path("volumes/ID/metadata", "volume"), theirs.clone()),
        (Method::PUT, "compute", path("servers/ID/metadata", "server"), theirs),
        (
            Method::POST,
            "compute",
            path("servers/ID/action", "server"),
            json!({"removeSecurityGroup": {"name": ids["group"]}}),
        ),
    ] {
        member.call(method, service, &path, body).await;
    }
    project.act(&ids["server"], json!({"os-stop": null}), "SHUTOFF").await;
    let added = [
        "the rule \"ingress IPv4 tcp 22 from anywhere\"",
        "the route to 192.0.2.0/24 by 10.9.0.9",
        "theirs among its tags",
        "theirs among its metadata",
        "the status SHUTOFF",
    ];
    let (code, report) = stack.says("drift demo").await;
    assert!(
        code == Some(1) && added.iter().chain(&["security_groups"]).all(|it| report.contains(it)),
        "{report}"
    );

    let ending = stack.up(&template, &["--repair"]).await;
    assert_eq!(ending.outputs(), ids);
    assert!(added.iter().all(|it| ending.stderr.contains(it)), "{}", ending.stderr);
    let both = json!({"ours": "1", "theirs": "2"});
    let server = project.server(&ids["server"]).await;
    assert_eq!((&server["metadata"], &project.volumes().await[0]["metadata"]), (&both, &both));
    assert_eq!(
        (&server["status"], server["security_groups"].as_array().map(Vec::len)),
        (&json!("SHUTOFF"), Some(1))
    );
    assert_eq!(project.show("port", &ids["port"]).await["tags"], json!(["ours", "theirs"]));
    let drifts = stack.run("drift demo").await.printed["drifts"].take();
    let drifts = drifts.as_array().unwrap();
    assert!(
        drifts.len() == 5 && drifts.iter().all(|it| it["differences"] == json!([])),
        "{drifts:#?}"
    );

    member
        .call(
            Method::PUT,
            "network",
            &path("v2.0/routers/ID", "router"),
            json!({"router": {"routes": []}}),
        )
        .await;
    stack.down(project).await;
}

#[tokio::test]
async fn a_link_that_is_gone_is_made_again_without_consent() {
    let project = Project::create().await;
    let stack = Stack::new(&project);
    let ids = stack.up(&with_ids(routed(json!({}))), &[]).await.outputs();
    let path = format!("v2.0/routers/{}/remove_router_interface", text(&ids["router"]));
    project.member.call(Method::PUT, "network", &path, json!({"subnet_id": ids["subnet"]})).await;
    stack.run("up template.yaml --name demo --repair").await.outputs();
    assert_eq!(stack.says("drift demo").await, (Some(0), String::new()));
    stack.down(project).await;
}
