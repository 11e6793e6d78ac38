//! Deleting what others have got in the way of.

use reqwest::Method;
use serde_json::{Value, json};

use crate::project::{Project, text};
use crate::stack::Stack;

const NETWORK: &str = "heat_template_version: 2021-04-16
resources:
  net: {type: OS::Neutron::Net}
  subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, cidr: 10.9.0.0/24}}
  port: {type: OS::Neutron::Port, properties: {network: {get_resource: net}}}
  router: {type: OS::Neutron::Router}
  joint:
    type: OS::Neutron::RouterInterface
    properties: {router: {get_resource: router}, subnet: {get_resource: subnet}}
";

#[tokio::test]
async fn anothers_port_is_named_and_left_alone_and_all_else_goes() {
    let project = Project::create().await;
    let stack = Stack::new(&project);
    stack.up(NETWORK, &[]).await.outputs();
    let port =
        json!({"port": {"name": "theirs", "network_id": project.only("networks").await["id"]}});
    let id =
        text(&project.member.call(Method::POST, "network", "v2.0/ports", port).await["port"]["id"]);

    stack.try_down().await.assert_error(1, &format!("is still in use by port {id} \"theirs\""));
    assert_eq!(project.census().await, json!({"ports": 1, "subnets": 1, "networks": 1}));
    project.member.call(Method::DELETE, "network", &format!("v2.0/ports/{id}"), Value::Null).await;
    stack.down(project).await;
}

#[tokio::test]
async fn what_was_deleted_by_hand_counts_as_deleted() {
    let project = Project::create().await;
    let stack = Stack::new(&project);
    stack.up(NETWORK, &[]).await.outputs();
    let path = format!(
        "v2.0/routers/{}/remove_router_interface",
        text(&project.only("routers").await["id"])
    );
    let subnet = json!({"subnet_id": project.only("subnets").await["id"]});
    project.member.call(Method::PUT, "network", &path, subnet).await;
    for kind in ["routers", "ports", "networks"] {
        let path = format!("v2.0/{kind}/{}", text(&project.only(kind).await["id"]));
        project.member.call(Method::DELETE, "network", &path, Value::Null).await;
    }
    stack.down(project).await;
}
