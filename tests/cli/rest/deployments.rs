//! Software deployments, through the secret URLs.

use serde_json::{Value, json};
use settle_proto::v1;

use super::client::{Reply, Rest, column};
use crate::sandbox::until;

const SERVER: &str = "
heat_template_version: 2021-04-16
resources:
  server: {type: OS::Heat::DeployedServer, metadata: {role: web}}
outputs:
  id: {value: {get_resource: server}}
";

const DEPLOY: &str = "
heat_template_version: 2021-04-16
parameters:
  server: {type: string}
  who: {type: string, default: one}
  era: {type: string, default: first}
  actions: {type: comma_delimited_list, default: 'CREATE,UPDATE'}
  transport: {type: string, default: CFN_SIGNAL}
resources:
  config:
    type: OS::Heat::StructuredConfig
    properties:
      config: {greet: [{get_input: who}]}
      inputs: [{name: who}, {name: era, replace_on_change: true}]
      outputs: [{name: result}, {name: complaint, error_output: true}]
  deploy:
    type: OS::Heat::StructuredDeployment
    properties:
      server: {get_param: server}
      config: {get_resource: config}
      input_values: {who: {get_param: who}, era: {get_param: era}}
      actions: {get_param: actions}
      signal_transport: {get_param: transport}
outputs:
  result: {value: {get_attr: [deploy, result]}}
";

/// A server in a stack of its own: its id, and the URL that it polls.
async fn server(rest: &Rest) -> (Value, String) {
    let stack = rest.create("machine", json!({ "template": SERVER })).await;
    (rest.output(&stack, "id").await, rest.metadata_url(&format!("{stack}/resources/server")).await)
}

async fn deploy(rest: &Rest, name: &str, parameters: Value) -> String {
    rest.begin(name, json!({ "template": DEPLOY, "parameters": parameters })).await
}

#[tokio::test]
async fn each_action_reaches_a_server_in_another_stack_once_and_a_repeat_changes_nothing() {
    let rest = Rest::start("--sweep off --log-level debug").await;
    let (id, url) = server(&rest).await;
    let actions = "CREATE,UPDATE,DELETE,SUSPEND,RESUME";
    let given = json!({ "server": id, "actions": actions, "transport": "TEMP_URL_SIGNAL" });
    let stack = deploy(&rest, "software", given).await;

    let first = rest.work(&url, "CREATE").await;
    assert_eq!(first.0["config"], json!({"greet": ["one"]}));
    assert_eq!(rest.read(&url).await["role"], "web");
    assert_eq!(first.answer(&rest, json!({"result": "hi"})).await.is(200).body["stored"], true);
    rest.settles(&stack, "CREATE_COMPLETE").await;
    let repeat = first.answer(&rest, json!({"result": "late", "deploy_status_code": 1})).await;
    assert_eq!(repeat.is(200).body["stored"], false);
    assert_eq!(rest.output(&stack, "result").await, "hi");

    let mut ids = vec![first.0["id"].clone()];
    for (method, path, body, action) in [
        ("PATCH", "", json!({"parameters": {"who": "two"}}), "UPDATE"),
        ("POST", "/actions", json!({"suspend": null}), "SUSPEND"),
        ("POST", "/actions", json!({"resume": null}), "RESUME"),
        ("DELETE", "", Value::Null, "DELETE"),
    ] {
        rest.call(method, &format!("{stack}{path}"), body).await;
        let work = rest.work(&url, action).await;
        assert!(!ids.contains(&work.0["id"]), "{action}");
        let late = first.answer(&rest, json!({"deploy_status_code": 1})).await;
        assert_eq!(late.is(200).body["stored"], false);
        ids.push(work.0["id"].clone());
        assert_eq!(
            rest.read(&stack).await["stack"]["stack_status"],
            format!("{action}_IN_PROGRESS")
        );
        work.answer(&rest, Value::Null).await.is(200);
        rest.settles(&stack, &format!("{action}_COMPLETE")).await;
    }
    assert_eq!(rest.read(&url).await["deployments"], json!([]));
    assert_eq!(rest.read("software_configs").await["software_configs"], json!([]));
    first.answer(&rest, json!({})).await.fails(404, "EntityNotFound", "deleted or replaced");

    let log = rest.server.process.stop("TERM").await.stderr;
    assert!(log.contains("guest/{token}/signal"), "{log}");
    for secret in [&*url, first.url()] {
        assert!(!log.contains(secret.rsplit('/').nth(1).unwrap()));
    }
}

#[tokio::test]
async fn a_replaced_deployment_still_gets_the_answer_to_its_delete() {
    let rest = Rest::start("--sweep off").await;
    let (id, url) = server(&rest).await;
    let stack =
        deploy(&rest, "software", json!({ "server": id, "actions": "DELETE,UPDATE" })).await;
    rest.settles(&stack, "CREATE_COMPLETE").await;
    rest.call("PATCH", &stack, json!({"parameters": {"who": "two"}})).await.is(202);
    rest.work(&url, "UPDATE").await.answer(&rest, json!({})).await.is(200);
    rest.settles(&stack, "UPDATE_COMPLETE").await;

    rest.call("PATCH", &stack, json!({"parameters": {"era": "second"}})).await.is(202);
    rest.work(&url, "DELETE").await.answer(&rest, json!({})).await.is(200);
    rest.settles(&stack, "UPDATE_COMPLETE").await;
}

#[tokio::test]
async fn a_wait_says_how_far_the_server_has_come() {
    let rest = Rest::start("").await;
    let (id, url) = server(&rest).await;
    let client = rest.server.client().await;
    let says = async |stack: &str, words: &str| {
        let (project, stack) = ("demo".to_owned(), stack.to_owned());
        let request = v1::ListResourcesRequest { project, stack, ..Default::default() };
        until(async || {
            let listed = client.clone().list_resources(request.clone()).await.unwrap();
            listed.into_inner().resources.iter().any(|it| it.waiting_for.contains(words))
        })
        .await;
    };
    deploy(&rest, "astray", json!({ "server": "typo" })).await;
    says("astray", "no stack of this project has a server with that id").await;
    let stack = deploy(&rest, "first", json!({ "server": id })).await;
    let masked = format!("never asked for its metadata at {}/guest/******/", rest.server.url);
    says("first", &masked).await;
    let work = rest.work(&url, "CREATE").await;
    says("first", "it fetched the config at 2").await;
    deploy(&rest, "second", json!({ "server": id })).await;
    says("second", "but not since this config was ready").await;

    let cancel = json!({"cancel_without_rollback": null});
    rest.call("POST", &format!("{stack}/actions"), cancel).await.is(200);
    rest.reaches(&format!("{stack}/resources/deploy"), "CREATE_FAILED").await;
    assert_eq!(work.answer(&rest, json!({})).await.is(200).body["stored"], false);
    let all = rest.read(&format!("software_deployments?server_id={}", id.as_str().unwrap())).await;
    assert_eq!(column(&all["software_deployments"], "status"), ["FAILED", "IN_PROGRESS"]);
}

#[tokio::test]
async fn a_nested_stack_in_place_of_a_server_is_named_as_the_mistake() {
    let rest = Rest::start("").await;
    let template = "
heat_template_version: 2021-04-16
resources:
  child: {type: server.yaml}
  deploy: {type: OS::Heat::SoftwareDeployment, properties: {server: {get_resource: child}}}";
    let body = json!({ "template": template, "files": { "server.yaml": SERVER } });
    let reason = rest.fails_to_create(&rest.begin("slip", body).await).await;
    assert!(reason.contains("is a nested stack") && reason.contains("OS::stack_id"), "{reason}");
}

#[tokio::test]
async fn a_url_allows_one_thing_and_bad_signals_harm_nothing() {
    let rest = Rest::start("").await;
    let (id, url) = server(&rest).await;
    let stack = deploy(&rest, "software", json!({ "server": id })).await;
    let work = rest.work(&url, "CREATE").await;

    let forged = work.url().replacen("/guest/A", "/guest/B", 1);
    for wrong in
        [url.replace("/metadata", "/signal"), work.url().replace("/signal", "/metadata"), forged]
    {
        rest.call("POST", &wrong, json!({})).await.fails(404, "HTTPNotFound", "not a URL");
    }
    rest.get(work.url()).await.fails(405, "HTTPMethodNotAllowed", "POST,PUT");
    let send = |body: String| Reply::to(rest.request("POST", work.url()).body(body));
    send("{\"result\": ".into()).await.fails(400, "HTTPBadRequest", "not valid JSON");
    send("[1]".into()).await.fails(400, "ValueError", "JSON object");
    send(json!({"result": "x".repeat(9 << 20)}).to_string()).await.fails(
        400,
        "RequestLimitExceeded",
        "8 MiB",
    );

    work.answer(&rest, json!({"complaint": "no disk", "deploy_status_code": 3})).await.is(200);
    let reason = rest.fails_to_create(&stack).await;
    let expected = "Error: resources.deploy: Deployment to server failed: deploy_status_code : \
                    Deployment exited with non-zero status code: 3, complaint : no disk";
    assert!(reason.ends_with(expected), "{reason}");
}

#[tokio::test]
async fn another_project_can_neither_deploy_to_a_server_nor_read_its_software() {
    let rest = Rest::start("").await;
    let (id, url) = server(&rest).await;
    let quiet = json!({ "server": id, "transport": "NO_SIGNAL" });
    rest.settles(&deploy(&rest, "software", quiet.clone()).await, "CREATE_COMPLETE").await;
    let own = rest.read(&url).await["deployments"].take();

    let body = json!({ "stack_name": "theirs", "template": DEPLOY, "parameters": quiet });
    let theirs = rest.call("POST", "/v1/other/stacks", body).await.is(201);
    rest.settles(theirs.header("location"), "CREATE_COMPLETE").await;
    assert_eq!(rest.read(&url).await["deployments"], own);

    let path = format!("/v1/other/software_deployments/metadata/{}", id.as_str().unwrap());
    let seen = rest.read(&path).await["metadata"].take();
    assert!(column(&seen, "id").len() == 1 && column(&seen, "id") != column(&own, "id"));
    rest.get(&format!("/v1/other/software_configs/{}", column(&own, "id")[0])).await.is(404);
}

#[tokio::test]
async fn configs_and_deployments_that_clients_make_reach_the_server_too() {
    let rest = Rest::start("--public-url https://cloud.example/heat/").await;
    let (id, url) = server(&rest).await;
    let url = url.strip_prefix("https://cloud.example/heat").unwrap();
    let mut made = Vec::new();
    for name in ["second", "first"] {
        let body = json!({ "name": name, "config": "true", "inputs": [{"name": "a", "value": 1}] });
        let config = rest.call("POST", "software_configs", body).await.is(200).body;
        let body = json!({ "server_id": id, "config_id": config["software_config"]["id"] });
        made.push(rest.call("POST", "software_deployments", body).await.is(200).body["software_deployment"].take());
    }
    let deployed = rest.read(url).await["deployments"].take();
    assert_eq!(column(&deployed, "name"), ["first", "second"]);
    assert_eq!(deployed[0]["inputs"], json!([{"name": "a", "type": "String", "value": 1}]));

    let deployment = format!("software_deployments/{}", made[0]["id"].as_str().unwrap());
    let config = format!("software_configs/{}", made[0]["config_id"].as_str().unwrap());
    rest.call("PUT", &deployment, json!({"status": "FAILED"})).await.is(200);
    assert_eq!(rest.read(&deployment).await["software_deployment"]["status"], "FAILED");
    rest.call("DELETE", &config, Value::Null).await.fails(400, "NotSupported", "names it");
    rest.call("DELETE", &deployment, Value::Null).await.is(204);
    rest.call("DELETE", &config, Value::Null).await.is(204);
    rest.get(&config).await.fails(404, "NotFound", "not found");
    assert_eq!(column(&rest.read(url).await["deployments"], "name"), ["first"]);
    let nameless = rest.call("POST", "software_configs", json!({"inputs": [{}]})).await;
    nameless.fails(400, "StackValidationFailed", "name: this property is required");
}
