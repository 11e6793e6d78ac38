//! `--environment-dir`.

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, Server};

const REGISTRY: &str = "\
resource_registry:
  Site::Greeting: ../types/greeting.yaml
  Site::Hello: Site::Greeting
  Site::Value: OS::Heat::None
  Site::Gone: OS::Heat::None
  Site::Broken: absent.yaml
  Old::*: OS::Heat::*
";

const GREETING: &str = "\
heat_template_version: 2021-04-16
description: Greets
parameters:
  name: {type: string}
resources:
  word: {type: Site::Value, properties: {value: {get_file: word.txt}}}
outputs:
  value: {value: {list_join: [' ', [{get_attr: [word, value]}, {get_param: name}]]}}
";

const USER: &str = "\
heat_template_version: 2021-04-16
resources:
  greeting: {type: Site::Hello, properties: {name: ann}}
  old: {type: Old::Value, properties: {value: {get_attr: [greeting, value]}}}
outputs:
  said: {value: {get_attr: [old, value]}}
";

async fn with_site() -> Sandbox {
    let sandbox = Sandbox::new().await;
    sandbox.write("site/10-first.yaml", REGISTRY);
    let later = "resource_registry: {Site::Value: OS::Heat::Value, Site::Gone: null}";
    sandbox.write("site/20-later.yaml", later);
    sandbox.write("site/.hidden", "[");
    sandbox.write("types/greeting.yaml", GREETING);
    sandbox.write("types/word.txt", "hello");
    sandbox.write("user.yaml", USER);
    sandbox
}

async fn get(server: &Server, path: &str) -> Value {
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
    let reply = client.get(format!("{}/v1/default/{path}", server.url)).send().await.unwrap();
    reply.json().await.unwrap()
}

async fn said(sandbox: &Sandbox, server: &Server, words: &str) -> Value {
    sandbox.run(&format!("{words} --server {}", server.url)).await.exits(0);
    get(server, "stacks/user").await["stack"]["outputs"][0]["output_value"].take()
}

#[tokio::test]
async fn a_sites_types_reach_a_worker_that_lacks_the_folder_and_a_stacks_own_entries_win() {
    let sandbox = with_site().await;
    let _worker = sandbox.serve("worker").await;
    let mut server = sandbox.serve("serve --no-worker --environment-dir site").await;
    server.process.says("Site::Broken is left out").await;
    sandbox.run(&format!("validate user.yaml --server {}", server.url)).await.exits(0);
    assert_eq!(said(&sandbox, &server, "up user.yaml").await, "hello ann");

    sandbox.write("own.yaml", GREETING.replace("{get_file: word.txt}", "hi"));
    sandbox.write("env.yaml", "resource_registry: {Site::Greeting: own.yaml}");
    assert_eq!(said(&sandbox, &server, "up user.yaml -e env.yaml --yes").await, "hi ann");
}

#[tokio::test]
async fn a_sites_type_is_reached_through_a_stacks_own_wildcard() {
    let sandbox = with_site().await;
    let server = sandbox.serve("serve --environment-dir site").await;
    sandbox.write("user.yaml", USER.replace("Site::Hello", "Mine::Hello"));
    sandbox.write("env.yaml", "resource_registry: {'Mine::*': 'Site::*'}");
    assert_eq!(said(&sandbox, &server, "up user.yaml -e env.yaml").await, "hello ann");
}

#[tokio::test]
async fn a_change_to_the_site_reaches_a_stack_with_its_next_definition() {
    let sandbox = with_site().await;
    let server = sandbox.serve("serve --environment-dir site").await;
    assert_eq!(said(&sandbox, &server, "up user.yaml").await, "hello ann");
    server.process.stop("TERM").await.exits(0);

    sandbox.write("types/word.txt", "goodbye");
    let server = sandbox.serve("serve --environment-dir site").await;
    assert_eq!(said(&sandbox, &server, "check user").await, "hello ann");
    assert_eq!(said(&sandbox, &server, "up user.yaml --yes").await, "goodbye ann");
    server.process.stop("TERM").await.exits(0);
    sandbox.run("down user").await.exits(0);
}

#[tokio::test]
async fn a_sites_types_are_listed_and_described_and_a_stack_copies_only_those_that_it_uses() {
    let sandbox = with_site().await;
    let server = sandbox.serve("serve --environment-dir site").await;
    assert_eq!(
        get(&server, "resource_types?name=Site|Old").await["resource_types"],
        json!(["Site::Greeting", "Site::Hello", "Site::Value"])
    );
    let hello = get(&server, "resource_types/Site::Hello").await;
    assert_eq!(hello["properties"]["name"]["required"], true, "{hello}");
    assert!(get(&server, "resource_types/Old::Value").await["attributes"]["value"].is_object());

    sandbox.run(&format!("up chain.yaml --server {}", server.url)).await.exits(0);
    assert_eq!(get(&server, "stacks/chain/files").await, json!({}));
    assert!(!get(&server, "stacks/chain/environment").await.to_string().contains("Site::"));
}

#[tokio::test]
async fn a_folder_that_cannot_be_used_stops_the_start() {
    let sandbox = Sandbox::new().await;
    sandbox.write("syntax/a.yaml", "resource_registry: [");
    sandbox.write("single/a.yaml", "resource_registry: {resources: {a: {hooks: pre-create}}}");
    for (folder, complaint) in [
        ("absent", "cannot read absent"),
        ("syntax", "syntax/a.yaml"),
        ("single", "belong in a stack's own environment"),
    ] {
        let serve = format!("serve --listen 127.0.0.1:0 --environment-dir {folder}");
        sandbox.run(&serve).await.exits(2).saying(complaint);
    }
}
