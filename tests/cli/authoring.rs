//! What helps to write a template, and to review and deploy it from a pipeline.

use serde_json::json;

use crate::{
    sandbox::{Sandbox, assert_screen, transcript},
    templates::UNKNOWN_TYPE,
};

const ECHO: &str = "\
heat_template_version: 2021-04-16
parameters: {text: {type: string}}
resources: {echo: {type: OS::Heat::Value, properties: {value: {get_param: text}}}}
outputs: {text: {value: {get_attr: [echo, value]}}}";

#[tokio::test]
async fn types_are_found_by_a_part_of_their_name_and_described() {
    let sandbox = Sandbox::new().await;
    let commands = ["types waitcondition", "types OS::Heat::RandomString", "types OS::Nova::Sever"];
    assert_screen!("types", transcript(&sandbox, &commands).await);
    let described = sandbox.json("types OS::Cinder::Volume").await;
    assert!(described["properties"].as_array().unwrap().iter().any(|it| it["name"] == "size"));
}

#[tokio::test]
async fn validate_prints_its_errors_as_json() {
    let sandbox = Sandbox::new().await;
    sandbox.write("bad.yaml", UNKNOWN_TYPE);
    let said = sandbox.run("validate bad.yaml").await.exits(2).stderr;
    let error = sandbox.run("validate bad.yaml --json").await.exits(2).json()["errors"][0].take();
    let message = error["message"].as_str().unwrap();
    assert_eq!(error["file"], "bad.yaml");
    assert!(said.contains(&format!("bad.yaml:{}:{}: {message}\n", error["line"], error["column"])));
    let absent = sandbox.run("validate absent.yaml --json").await.exits(2).json();
    assert_eq!(absent["errors"][0]["line"], json!(null));
}

#[tokio::test]
async fn a_parameter_comes_from_a_file_however_that_was_saved() {
    let sandbox = Sandbox::new().await;
    sandbox.write("echo.yaml", ECHO);
    for (saved, value) in [
        ("pässword\n", "pässword"),
        ("\u{feff}pass word \r\n", "pass word "),
        ("-----BEGIN\nkey\n", "-----BEGIN\nkey\n"),
    ] {
        sandbox.write("secret", saved);
        let stack = sandbox.json("up echo.yaml --parameter-file text=secret").await;
        assert_eq!(stack["outputs"]["text"], value);
    }
    sandbox.write("empty", "\n");
    sandbox.run("plan echo.yaml --parameter-file text=empty").await.exits(2).saying("it is empty");
    let mistyped = sandbox.run("plan echo.yaml -p text:hunter2").await.exits(2);
    assert!(!mistyped.saying("expected KEY=VALUE").stderr.contains("hunter2"));
    sandbox.run("plan echo.yaml --parameter-file text=absent").await.exits(2).saying("absent");
    sandbox
        .run("plan echo.yaml --parameter-file text=secret -p text=a")
        .await
        .exits(2)
        .saying("twice");
}

#[tokio::test]
async fn a_plan_says_by_its_exit_code_whether_anything_would_change() {
    let sandbox = Sandbox::new().await;
    sandbox.write("echo.yaml", ECHO);
    sandbox.run("up echo.yaml -p text=a").await.exits(0);
    sandbox.run("plan echo.yaml -p text=a --exit-code").await.exits(0);
    sandbox.run("plan echo.yaml -p text=b").await.exits(0);
    let ran = sandbox.run("plan echo.yaml -p text=b --exit-code --json").await.exits(1);
    assert_eq!(ran.json()["changes"][0]["path"], json!(["echo"]));
}

#[tokio::test]
async fn a_plan_in_markdown_keeps_users_text_within_its_block() {
    let sandbox = Sandbox::new().await;
    sandbox.write("echo.yaml", ECHO);
    sandbox.run("up echo.yaml -p text=a").await.exits(0);
    let plan = "plan echo.yaml --format markdown -p text=";
    assert_screen!(
        "markdown",
        transcript(&sandbox, &[&format!("{plan}a"), &format!("{plan}````<b>")]).await
    );
}

#[tokio::test]
async fn a_signal_takes_the_path_of_a_nested_resource() {
    let sandbox = Sandbox::new().await;
    sandbox.write(
        "top.yaml",
        "heat_template_version: 2021-04-16\nresources: {outer: {type: chain.yaml}}",
    );
    let hook = "resource_registry: {resources: {outer: {second: {hooks: pre-create}}}}";
    sandbox.write("hook.yaml", hook);
    let mut up = sandbox.settle("up top.yaml -e hook.yaml").spawn();
    up.says("paused until Hook pre-create is cleared").await;
    sandbox.run("signal top other/second --clear-hook pre-create").await.exits(2).saying("other");
    sandbox.run("signal top outer/second --clear-hook pre-create").await.exits(0);
    up.end().await.exits(0);
}

#[tokio::test]
async fn what_is_hardly_meant_is_named() {
    let sandbox = Sandbox::new().await;
    let template = |value: &str| {
        format!(
            "heat_template_version: 2021-04-16\nparameters: {{size: {{type: string, default: x}}}}\nresources:\n  web:\n    type: OS::Heat::TestResource\n    properties:\n      value: {value}\n"
        )
    };
    sandbox.write("typo.yaml", template("{get_parm: size}"));
    sandbox.write("space.yaml", template("{\u{a0}get_param: size}"));
    sandbox.write(
        "twice.yaml",
        template("one\n      value: two\noutputs:\n  size: {value: {get_parm: size}}"),
    );
    sandbox.write(
        "outer.yaml",
        "heat_template_version: 2021-04-16\nresources: {inner: {type: twice.yaml}}",
    );
    sandbox.write("hooks.yaml", "resource_registry:\n  resources:\n    inner:\n      wbe: {hooks: pre-create}\n    iner: {hooks: pre-create}\n    'in*': {hooks: pre-delete}\n");
    sandbox.run("up twice.yaml").await.exits(0).saying("stands twice");
    let commands = [
        "validate typo.yaml",
        "validate space.yaml",
        "validate twice.yaml",
        "plan outer.yaml -e hooks.yaml",
    ];
    assert_screen!("warnings", transcript(&sandbox, &commands).await);
    assert_eq!(sandbox.json("validate twice.yaml").await["warnings"][0]["line"], 8);
}

#[tokio::test]
async fn a_path_names_a_nested_stack_wherever_one_is_read() {
    let sandbox = Sandbox::new().await;
    sandbox.write("echo.yaml", ECHO);
    let outer = "heat_template_version: 2021-04-16\nresources: {inner: {type: echo.yaml, properties: {text: hi}}}";
    sandbox.write("outer.yaml", outer);
    sandbox.run("up outer.yaml").await.exits(0);
    assert_eq!(sandbox.json("outputs outer/inner").await, json!({"text": "hi"}));
    assert_eq!(
        sandbox.json("events outer --resource inner/echo").await.as_array().unwrap().len(),
        2
    );
    sandbox.run("show outer/inner/echo").await.exits(2).saying("could not be found");
}
