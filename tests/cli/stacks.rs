//! The stack commands, from `up` to `down`.

use std::{fs, io, os::unix::fs::PermissionsExt};

use serde_json::json;

use crate::{
    sandbox::{Sandbox, assert_screen, transcript},
    templates::{UNKNOWN_TYPE, WAITING},
};

const LIFE: [&str; 12] = [
    "validate chain.yaml",
    "up chain.yaml",
    "up chain.yaml -p word=two --timeout 90s",
    "list",
    "show chain",
    "outputs chain",
    "outputs chain word",
    "resources chain",
    "events chain",
    "down chain",
    "list --deleted",
    "show chain",
];

#[tokio::test]
async fn a_stack_goes_up_changes_and_comes_down() {
    assert_screen!("life", transcript(&Sandbox::new().await, &LIFE).await);
}

#[tokio::test]
async fn every_command_prints_json_on_stdout() {
    let commands = LIFE.map(|words| format!("{words} --json"));
    let screen = transcript(&Sandbox::new().await, &commands.each_ref().map(String::as_str)).await;
    assert_screen!("life_json", screen);
}

#[tokio::test]
async fn a_failure_is_told_with_its_reason() {
    let commands = [
        "up chain.yaml -p fail=true --log-level off",
        "resources chain",
        "up chain.yaml",
        "up chain.yaml -p word=two -p fail=true --rollback --log-level off",
        "outputs chain word",
    ];
    assert_screen!("failure", transcript(&Sandbox::new().await, &commands).await);
}

#[tokio::test]
async fn bad_input_is_refused_with_its_cause() {
    let sandbox = Sandbox::new().await;
    // It leaves an empty database.
    sandbox.serve("worker").await.process.stop("TERM").await.exits(0);
    sandbox.write("unknown.yaml", UNKNOWN_TYPE);
    sandbox.write("broken.yaml", "heat_template_version: 2021-04-16\nresources: [\n");
    sandbox
        .write("url.yaml", UNKNOWN_TYPE.replace("OS::Heat::Nonesuch", "https://a.example/t.yaml"));
    sandbox.write("missing.yaml", UNKNOWN_TYPE.replace("OS::Heat::Nonesuch", "lib/absent.yaml"));
    let commands = [
        "up unknown.yaml",
        "validate broken.yaml",
        "up url.yaml",
        "up missing.yaml",
        "up absent.yaml",
        "up chain.yaml -e absent.yaml",
        "up chain.yaml -p word",
        "up chain.yaml -p colour=red",
        "up chain.yaml -p wait=soon",
        "up chain.yaml --name 1/2",
        "up chain.yaml --timeout 5",
        "up chain.yaml --no-wait",
        "down nothing",
        "cancel nothing",
        "list --server localhost:8004",
        "list --database redis://localhost",
        "serve --auth keystone",
        "list",
    ];
    assert_screen!("bad_input", transcript(&sandbox, &commands).await);
}

#[tokio::test]
async fn the_example_converges_with_nothing_set_up() {
    let sandbox = Sandbox::new().await;
    let example = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/hello/hello.yaml");
    let up = sandbox.settle("up --json -p servers=2").arg(example).env("SETTLE_DATABASE", "");
    let urls = ["https://web-0.example/", "https://web-1.example/"];
    let outputs = json!({ "greeting": "Hello, world!", "urls": urls });
    assert_eq!(up.run().await.exits(0).json()["outputs"], outputs);

    let data = sandbox.path("home/.local/share/settle");
    assert!(data.join("settle.db").is_file());
    assert_eq!(fs::metadata(data.join("key")).unwrap().permissions().mode() & 0o077, 0);

    let listed = sandbox.settle("resources hello --nested").env("SETTLE_DATABASE", "").run().await;
    let names: Vec<_> = listed.stdout.lines().filter_map(|line| line.split(' ').next()).collect();
    let members = "web/0 web/0/machine web/0/site web/1 web/1/machine web/1/site";
    assert_eq!(names.join(" "), format!("NAME database password web {members}"));
}

#[tokio::test]
async fn a_bad_template_stores_nothing_and_neither_does_validate() {
    let sandbox = Sandbox::new().await;
    sandbox.write("bad.yaml", UNKNOWN_TYPE);
    let run = |words| sandbox.settle(words).env("SETTLE_DATABASE", "").run();
    run("up bad.yaml").await.exits(2).saying("bad.yaml:4:11: ");
    run("validate chain.yaml").await.exits(0);
    assert!(!sandbox.path("home").exists());
}

#[tokio::test]
async fn a_rollback_is_a_failure_and_keeps_its_cause() {
    let sandbox = Sandbox::new().await;
    let stack = sandbox.run("up chain.yaml -p fail=true --rollback --json").await.exits(1).json();
    assert_eq!(stack["status"], "ROLLBACK_COMPLETE");
    assert!(stack["rollback_cause"].as_str().unwrap().contains("resources.second"), "{stack}");
}

#[tokio::test]
async fn an_update_keeps_the_policy_that_it_does_not_name() {
    let sandbox = Sandbox::new().await;
    let policy = async |words| {
        let stack = sandbox.json(words).await;
        json!([stack["rollback_on_failure"], stack["timeout_seconds"]])
    };
    assert_eq!(policy("up chain.yaml --rollback --timeout 10m").await, json!([true, 600]));
    assert_eq!(policy("up chain.yaml").await, json!([true, 600]));
    assert_eq!(policy("up chain.yaml --rollback=false").await, json!([false, 600]));
}

#[tokio::test]
async fn an_operation_that_runs_out_of_time_fails() {
    let sandbox = Sandbox::new().await;
    sandbox.run("up chain.yaml -p wait=-1 --timeout 1s").await.exits(1).saying("is CREATE_FAILED");
}

#[tokio::test]
async fn cancel_stops_an_operation_or_rolls_it_back() {
    let sandbox = Sandbox::new().await;
    sandbox.run("up chain.yaml").await.exits(0);
    sandbox.run("cancel chain").await.exits(2);
    for (cancel, status) in
        [("cancel chain --rollback", "ROLLBACK_COMPLETE"), ("cancel chain", "UPDATE_FAILED")]
    {
        let mut up = sandbox.settle("up chain.yaml -p word=two -p wait=-1").spawn();
        up.says(WAITING).await;
        assert_eq!(sandbox.json(cancel).await["status"], status);
        up.end().await.exits(1).saying(&format!("stack chain is {status}"));
    }
}

#[tokio::test]
async fn an_up_that_is_superseded_does_not_claim_success() {
    let sandbox = Sandbox::new().await;
    let mut up = sandbox.settle("up chain.yaml -p wait=-1").spawn();
    up.says(WAITING).await;
    sandbox.run("down chain").await.exits(0);
    up.end().await.exits(1).saying("is DELETE_COMPLETE, after another operation took over");
}

#[tokio::test]
async fn projects_are_apart() {
    let sandbox = Sandbox::new().await;
    let stack = sandbox.json("up chain.yaml --project red").await;
    assert_eq!(sandbox.json("list --project red").await[0]["id"], stack["id"]);
    assert_eq!(sandbox.json("list").await, json!([]));
    sandbox.run("show chain").await.exits(2);
    // With no authentication everyone is an admin, who finds any project's stack by its id.
    let by_id = sandbox.json(&format!("show {}", stack["id"].as_str().unwrap())).await;
    assert_eq!(by_id["project"], "red");
}

#[tokio::test]
async fn no_text_of_a_template_reaches_the_terminal_as_an_escape_sequence() {
    let sandbox = Sandbox::new().await;
    let template = r#"
heat_template_version: 2021-04-16
description: "\e[2J"
parameters:
  fail: {type: boolean, default: false, description: "\e[2J"}
resources:
  "a\e]0;title\a\x9b": {type: OS::Heat::TestResource, properties: {fail: {get_param: fail}}}
outputs:
  "b\e[2J": {value: "\e[2J\x9b"}
"#;
    sandbox.write("t.yaml", template);
    for words in [
        "up t.yaml",
        "outputs t",
        "outputs t --json",
        "up t.yaml -p fail=true --log-level trace",
        "show t",
        "resources t",
        "events t --follow --json",
    ] {
        // With colours forced on, no sequence is stripped on the way out.
        let ran = sandbox.settle(words).env("CLICOLOR_FORCE", "1").run().await;
        let text = ran.stdout + &ran.stderr;
        assert!(text.contains("\\u001b"), "{words}: {text:?}");
        for raw in ["\x1b[2J", "\x1b]", "\x07", "\u{9b}"] {
            assert!(!text.contains(raw), "{words}: {text:?}");
        }
    }
}

#[tokio::test]
async fn a_closed_pipe_changes_no_exit_code() {
    let sandbox = Sandbox::new().await;
    for (words, code) in [
        ("up chain.yaml", 0),
        ("events chain", 0),
        ("--help", 0),
        ("up chain.yaml -p fail=true --json", 1),
    ] {
        let (_, closed) = io::pipe().unwrap();
        let mut command = sandbox.settle(words).0;
        let status = command.stdout(closed.try_clone().unwrap()).stderr(closed).status().await;
        assert_eq!(status.unwrap().code(), Some(code), "{words}");
    }
}

#[tokio::test]
async fn tags_stay_until_others_are_given_and_can_hide_a_stack() {
    let sandbox = Sandbox::new().await;
    let server = sandbox.serve("serve --hidden-tags internal,secret").await;
    let run = async |words: &str| sandbox.json(&format!("{words} --server {}", server.url)).await;
    let count = async |words| run(words).await.as_array().unwrap().len();
    assert_eq!(run("up chain.yaml --tag a --tag secret").await["tags"], json!(["a", "secret"]));
    assert_eq!(run("up chain.yaml").await["tags"], json!(["a", "secret"]));
    assert_eq!((count("list").await, count("list --hidden").await), (0, 1));
    assert_eq!(run("up chain.yaml --tag=").await["tags"], json!([]));
    assert_eq!(count("list").await, 1);
}
