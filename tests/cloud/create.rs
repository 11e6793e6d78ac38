//! Creating and deleting, also when things go wrong.

use reqwest::Method;
use serde_json::{Value, json};

use crate::project::{Project, text};
use crate::proxy::{Fault, Proxy};
use crate::stack::{Ending, Stack};

const EXAMPLE: &str = include_str!("../../examples/cloud/two-servers.yaml");
const RESOURCES: usize = 10;
const TINY: [&str; 4] = ["-p", "image=cirros", "-p", "flavor=m1.tiny"];

const NETWORK: &str =
    "heat_template_version: 2021-04-16\nresources: {net: {type: OS::Neutron::Net}}";

/// Checks that the project holds the example once, and that the outputs are true.
async fn assert_built(project: &Project, outputs: &Value) {
    let once = json!({"servers": 2, "floatingips": 2, "ports": 3, "routers": 1, "subnets": 1, "networks": 1});
    assert_eq!(project.census().await, once);
    let (servers, ports) = (project.list("servers").await, project.list("ports").await);
    let floating_ips = project.list("floatingips").await;
    for name in ["web", "db"] {
        let server = servers
            .iter()
            .find(|it| text(&it["name"]).starts_with(&format!("demo-{name}-")))
            .unwrap();
        assert_eq!(server["status"], "ACTIVE");
        let port = ports
            .iter()
            .find(|port| port["device_id"] == server["id"])
            .expect("the server has no port");
        assert_eq!(outputs[format!("{name}_private_ip")], port["fixed_ips"][0]["ip_address"]);
        let floating_ip = floating_ips.iter().find(|it| it["port_id"] == port["id"]).unwrap();
        assert_eq!(outputs[format!("{name}_public_ip")], floating_ip["floating_ip_address"]);
    }
}

#[tokio::test]
async fn up_builds_the_example_and_down_leaves_nothing() {
    let project = Project::create().await;
    let stack = Stack::new(&project);
    let outputs = stack.up(EXAMPLE, &TINY).await.outputs();
    assert_built(&project, &outputs).await;
    assert_eq!(stack.up(EXAMPLE, &TINY).await.outputs(), outputs);
    stack.down(project).await;
}

#[tokio::test]
async fn up_carries_on_after_a_kill_in_the_middle_of_each_create() {
    let project = Project::create().await;
    let mut stack = Stack::new(&project);
    let proxy = Proxy::start(&project, &mut stack.variables, Fault::HoldReply).await;
    let outputs = loop {
        let holding = proxy.holding.notified();
        let mut up = stack.start_up(EXAMPLE, &TINY);
        tokio::select! {
            ending = Ending::of(&mut up) => break ending.outputs(),
            () = holding => {}
        }
        up.kill().await.unwrap();
    };
    assert_eq!(proxy.creates(), RESOURCES);
    assert_built(&project, &outputs).await;
    stack.down(project).await;
}

#[tokio::test]
async fn down_finds_what_was_made_just_before_a_kill() {
    let project = Project::create().await;
    let mut stack = Stack::new(&project);
    let proxy = Proxy::start(&project, &mut stack.variables, Fault::HoldReply).await;
    let holding = proxy.holding.notified();
    let mut up = stack.start_up(NETWORK, &[]);
    tokio::select! {
        ending = Ending::of(&mut up) => panic!("up ended without a reply: {ending:?}"),
        () = holding => {}
    }
    up.kill().await.unwrap();
    assert_eq!(project.census().await, json!({"networks": 1}));
    stack.down(project).await;
}

#[tokio::test]
async fn lost_replies_make_no_duplicates() {
    let project = Project::create().await;
    let mut stack = Stack::new(&project);
    let proxy = Proxy::start(&project, &mut stack.variables, Fault::LoseReply).await;
    let outputs = stack.up(EXAMPLE, &TINY).await.outputs();
    assert_eq!(proxy.creates(), RESOURCES);
    assert_built(&project, &outputs).await;
    stack.down(project).await;
}

#[tokio::test]
async fn requests_that_arrive_late_leave_no_duplicates() {
    let project = Project::create().await;
    let mut stack = Stack::new(&project);
    let proxy = Proxy::start(&project, &mut stack.variables, Fault::Delay).await;
    let outputs = stack.up(EXAMPLE, &TINY).await.outputs();
    assert_eq!(proxy.creates(), RESOURCES);
    assert_built(&project, &outputs).await;
    stack.down(project).await;
}

#[tokio::test]
async fn an_impossible_flavor_fails_in_the_clouds_words_and_deletes_clean() {
    let project = Project::create().await;
    let stack = Stack::new(&project);
    let ending = stack.up(EXAMPLE, &["-p", "image=cirros", "-p", "flavor=m1.impossible"]).await;
    ending.assert_error(1, "Went to status ERROR due to \"Message: No valid host was found.");
    assert_eq!(ending.printed["status"], "CREATE_FAILED");
    assert_eq!(ending.printed["failure"]["kind"], "ResourceInError");
    stack.down(project).await;
}

#[tokio::test]
async fn a_possible_flavor_mends_the_stack_and_keeps_what_was_sound() {
    let project = Project::create().await;
    let stack = Stack::new(&project);
    stack
        .up(EXAMPLE, &["-p", "image=cirros", "-p", "flavor=m1.impossible"])
        .await
        .assert_error(1, "No valid host");
    let network = project.only("networks").await;
    assert_built(&project, &stack.up(EXAMPLE, &TINY).await.outputs()).await;
    assert_eq!(project.only("networks").await["id"], network["id"]);
    stack.down(project).await;
}

#[tokio::test]
async fn bad_input_is_refused_before_anything_is_made() {
    let project = Project::create().await;
    let mut stack = Stack::new(&project);
    let ending = stack.up(EXAMPLE, &["-p", "image=no:such/image?", "-p", "flavor=1"]).await;
    ending.assert_error(2, "The image \"no:such/image?\" could not be found");
    let policy = NETWORK.replace("}}", "}, qos: {type: OS::Neutron::QoSPolicy}}");
    stack.up(&policy, &[]).await.assert_error(2, "OS::Neutron::QoSPolicy: it needs the admin role");
    stack.variables.insert("OS_PASSWORD", "wrong".to_owned());
    stack.up(EXAMPLE, &TINY).await.assert_error(2, "Cannot log in");
    project.remove().await;
}

#[tokio::test]
async fn every_kind_of_login_reaches_the_same_project() {
    let project = Project::create().await;
    let path = format!("users/{}/application_credentials", project.user_id);
    let body = json!({"application_credential": {"name": "robot", "secret": "s3cret"}});
    let id = text(
        &project.member.call(Method::POST, "identity", &path, body).await["application_credential"]
            ["id"],
    );
    let secret = ("OS_APPLICATION_CREDENTIAL_SECRET", "s3cret");
    let token = ("OS_TOKEN", project.member.token.as_str());
    let logins: [&[(&'static str, &str)]; 4] = [
        &[("OS_APPLICATION_CREDENTIAL_ID", &id), secret],
        &[("OS_APPLICATION_CREDENTIAL_NAME", "robot"), ("OS_USERNAME", &project.name), secret],
        &[token],
        &[token, ("OS_PROJECT_ID", &project.id)],
    ];
    let mut stack = Stack::new(&project);
    for (round, login) in logins.into_iter().enumerate() {
        stack.variables = login.iter().map(|(name, value)| (*name, (*value).to_owned())).collect();
        stack.variables.insert("OS_AUTH_URL", project.auth_url.origin().ascii_serialization());
        let template = NETWORK.replace("Net}", &format!("Net, properties: {{name: n{round}}}}}"));
        stack.up(&template, &[]).await.outputs();
        assert_eq!(project.only("networks").await["name"], format!("n{round}"));
    }
    stack.down(project).await;
}
