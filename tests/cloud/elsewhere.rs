//! What a stack puts outside itself: a remote stack with a login of its own, and a guest's first settings.

use reqwest::Method;
use serde_json::{Value, json};

use crate::project::{Project, Session, client, text};
use crate::proxy::{Fault, Proxy};
use crate::service::{Service, spawn};
use crate::services::of;
use crate::stack::Stack;
use crate::update::resource;

/// Keeps a login in Barbican, and answers with the secret's URL.
async fn keep(user: &Session, auth: Value) -> Value {
    let payload = json!({"auth_type": "v3password", "auth": auth}).to_string();
    let secret = json!({"payload": payload, "payload_content_type": "text/plain"});
    user.call(Method::POST, "key-manager", "v1/secrets", secret).await["secret_ref"].take()
}

#[tokio::test]
async fn a_remote_stack_logs_in_where_it_is_allowed_and_outlives_a_new_secret() {
    let (ours, theirs, folder) =
        (Project::create().await, Project::create().await, tempfile::tempdir().unwrap());
    // The other cloud is this one behind a proxy, with a server in its catalog.
    let mut variables = theirs.variables();
    let proxy = Proxy::start(&theirs, &mut variables, Fault::Aimed).await;
    let (_server, url) = spawn(&folder, "serve", &theirs.variables()).await;
    proxy.add_region(&format!("{url}/v1/far"));
    let keystone = &variables["OS_AUTH_URL"];
    let auth = json!({"auth_url": keystone, "username": theirs.name, "password": variables["OS_PASSWORD"], "project_id": theirs.id, "user_domain_id": "default"});
    let with = |secret: Value| {
        let context = json!({"credential_secret_id": secret, "region_name": "Far"});
        let inner = of(json!({"net": {"type": "OS::Neutron::Net"}})).to_string();
        of(json!({"far": resource("Heat::Stack", json!({"context": context, "template": inner}))}))
            .to_string()
    };
    let (mut stack, user) = (Stack::new(&ours), &ours.member);
    let first = keep(user, auth.clone()).await;
    stack.up(&with(first.clone()), &[]).await.assert_error(1, "--allow-cloud");
    assert_eq!(proxy.calls(), [""; 0]);

    stack.variables.insert("SETTLE_ALLOW_CLOUD", keystone.clone());
    stack.up(&with(first.clone()), &[]).await.outputs();
    let network = theirs.only("networks").await;
    user.call(Method::DELETE, "key-manager", &text(&first), Value::Null).await;
    stack.up(&with(keep(user, auth.clone()).await), &[]).await.outputs();
    assert_eq!(theirs.only("networks").await, network);

    let mut with_file = auth;
    with_file["cacert"] = "ca.pem".into();
    stack.up(&with(keep(user, with_file).await), &[]).await.assert_failure("auth.cacert");
    stack.down(ours).await;
    theirs.remove().await;
}

#[tokio::test]
async fn an_agent_that_polls_swift_is_told_there_where_its_deployments_are() {
    let (service, project) = tokio::join!(Service::start("service"), Project::create());
    let (_worker, user) = (service.worker().await, &project.member);
    let with = |name: &str| {
        let place =
            |object: &str| json!({"container": "agents", "object": format!("{name}/{object}")});
        let server = json!({"image": "cirros", "flavor": "m1.tiny", "networks": [{"allocate_network": "none"}], "user_data_format": "SOFTWARE_CONFIG", "deployment_swift_data": place("nova")});
        let deployment = json!({"server": {"get_resource": "old"}, "signal_transport": "NO_SIGNAL", "name": "hello"});
        json!({"stack_name": "s", "template": of(json!({
            "old": resource("Heat::DeployedServer", json!({"deployment_swift_data": place("old")})),
            "new": resource("Nova::Server", server),
            "run": resource("Heat::SoftwareDeployment", deployment),
        }))})
    };
    let objects = async || {
        let listed = user.get("object-store", "agents?format=json").await;
        Vec::from_iter(listed.as_array().unwrap().iter().map(|it| text(&it["name"])))
    };
    let stacks = format!("{}/stacks", project.id);
    let made = service.call(user, Method::POST, &stacks, with("a")).await;
    let stack = format!("{stacks}/s/{}", text(&made["stack"]["id"]));
    service.settles(user, &stack, "CREATE_COMPLETE").await;
    let settings = user.get("object-store", "agents/a/old").await;
    let url = text(&settings["os-collect-config"]["request"]["metadata_url"]);
    let polled: Value = client().get(url).send().await.unwrap().json().await.unwrap();
    assert_eq!(polled["deployments"][0]["name"], "hello");

    service.call(user, Method::PUT, &stack, with("b")).await;
    service.settles(user, &stack, "UPDATE_COMPLETE").await;
    assert_eq!(objects().await, ["b/nova", "b/old"]);
    user.call(Method::PUT, "object-store", "agents/b/old", json!({"written": "by another"})).await;
    service.delete(user, &stack).await;
    assert_eq!(objects().await, ["b/old"]);
    project.remove().await;
    service.stop().await;
}
