//! Changes by hand: finding them, and undoing them.

use reqwest::Method;
use serde_json::{Value, json};

use crate::project::{Project, text};
use crate::stack::Stack;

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
