//! Gathering nested templates, environments and files from disk.

use std::fs;

use serde_json::json;

use crate::{
    sandbox::Sandbox,
    templates::{UNKNOWN_TYPE, WAITING},
};

const MAIN: &str = "\
heat_template_version: 2021-04-16
parameters:
  word: {type: string}
resources:
  direct: {type: lib/part.yaml}
  mapped: {type: My::Leaf}
outputs:
  texts:
    value: [{get_file: text}, {get_attr: [direct, texts]}, {get_attr: [mapped, text]}]
  word: {value: {get_param: word}}
";

const PART: &str = "\
heat_template_version: 2021-04-16
resources:
  leaf: {type: ../../common/leaf.yaml}
outputs:
  texts: {value: [{get_file: text}, {get_attr: [leaf, text]}]}
";

const LEAF: &str = "\
heat_template_version: 2021-04-16
outputs:
  text: {value: {get_file: ./text}}
";

/// Three folders, each with a file of the same name.
async fn project() -> Sandbox {
    let sandbox = Sandbox::new().await;
    sandbox.write("app/main.yaml", MAIN);
    sandbox.write("app/lib/part.yaml", PART);
    sandbox.write("common/leaf.yaml", LEAF);
    sandbox.write(
        "common/env.yaml",
        "resource_registry: {My::Leaf: leaf.yaml}\nparameters: {word: env}",
    );
    for folder in ["app", "app/lib", "common"] {
        sandbox.write(&format!("{folder}/text"), folder);
    }
    sandbox
}

#[tokio::test]
async fn each_document_names_files_from_its_own_folder() {
    let sandbox = project().await;
    let stack = sandbox.json("up app/main.yaml -e common/env.yaml").await;
    assert_eq!(stack["outputs"]["texts"], json!(["app", ["app/lib", "common"], "common"]));
}

#[tokio::test]
async fn later_environments_win_and_parameters_win_over_all() {
    let sandbox = project().await;
    sandbox.write("later.yaml", "parameters: {word: later}");
    let up = "up app/main.yaml -e common/env.yaml -e later.yaml";
    assert_eq!(sandbox.json(up).await["outputs"]["word"], "later");
    assert_eq!(sandbox.json(&format!("{up} -p word=a=b")).await["outputs"]["word"], "a=b");
}

#[tokio::test]
async fn an_error_names_a_path_that_opens_and_its_true_line() {
    let sandbox = project().await;
    let server = sandbox.serve("serve").await;
    // The name on the line before the error is rewritten on its way to the engine.
    let faulty = PART.replace("outputs:", "  thing:\n    type: OS::Heat::Nonesuch\noutputs:");
    sandbox.write("app/lib/part.yaml", faulty);
    for via in [String::new(), format!("--server {}", server.url)] {
        let ran = sandbox.run(&format!("up app/main.yaml -e common/env.yaml {via}")).await;
        ran.exits(2).saying("error: app/lib/part.yaml:5:11: ");
        let elsewhere = sandbox.settle(&format!("validate ../app/main.yaml -e env.yaml {via}"));
        let ran = elsewhere.inside(sandbox.path("common")).run().await;
        ran.exits(2).saying("error: ../app/lib/part.yaml:5:11: ");
    }
    assert_eq!(sandbox.json("list --deleted").await, json!([]));
}

#[tokio::test]
async fn the_same_files_in_another_place_are_the_same_definition() {
    let sandbox = Sandbox::new().await;
    sandbox.write("here/main.yaml", UNKNOWN_TYPE.replace("OS::Heat::Nonesuch", "../chain.yaml"));
    sandbox.write("here/env.yaml", "parameter_defaults: {wait: -1}");
    let server = sandbox.serve("serve").await;
    let up = |words| sandbox.settle(words).env("SETTLE_SERVER", &server.url);
    let mut first = up("up here/main.yaml -e here/env.yaml").spawn();
    first.says(&WAITING.replace("second", "thing/second")).await;
    let running = sandbox.json("show main").await;

    fs::rename(sandbox.path("here"), sandbox.path("there")).unwrap();
    let again = up("up main.yaml -e ./env.yaml --no-wait --json").inside(sandbox.path("there"));
    assert_eq!(again.run().await.exits(0).json()["operation_id"], running["operation_id"]);
}

#[tokio::test]
async fn a_file_arrives_exactly_or_as_base64_if_it_is_not_text() {
    let sandbox = Sandbox::new().await;
    sandbox.write("leaf.yaml", LEAF);
    sandbox.write("text", "a\r\n\x1b");
    sandbox.run("up leaf.yaml").await.exits(0);
    assert_eq!(sandbox.run("outputs leaf text").await.stdout, "a\r\n\x1b\n");
    sandbox.write("text", [0xff; 58]);
    let expected = format!("{}\n/w==\n", "/".repeat(76));
    assert_eq!(sandbox.json("up leaf.yaml").await["outputs"]["text"], expected);
}

#[tokio::test]
async fn what_cannot_be_gathered_is_refused() {
    let sandbox = Sandbox::new().await;
    sandbox.write("loop.yaml", UNKNOWN_TYPE.replace("OS::Heat::Nonesuch", "loop.yaml"));
    sandbox.run("validate loop.yaml").await.exits(2).saying("does a template include itself?");

    sandbox.write("leaf.yaml", LEAF);
    fs::create_dir(sandbox.path("text")).unwrap();
    sandbox
        .run("validate leaf.yaml")
        .await
        .exits(2)
        .saying("cannot read text: it is not a regular file");

    fs::remove_dir(sandbox.path("text")).unwrap();
    fs::File::create(sandbox.path("text")).unwrap().set_len(65 << 20).unwrap();
    sandbox.run("validate leaf.yaml").await.exits(2).saying("may not exceed 64 MiB");
}

#[tokio::test]
async fn a_template_that_get_file_names_brings_its_own_files() {
    let sandbox = Sandbox::new().await;
    let quoting = |name| {
        format!(
            "heat_template_version: 2021-04-16\noutputs: {{it: {{value: {{get_file: {name}}}}}}}"
        )
    };
    sandbox.write("top.yaml", quoting("far/remote.yaml"));
    sandbox.write("far/remote.yaml", quoting("boot.sh"));
    sandbox.run("up top.yaml").await.exits(2).saying("cannot read far/boot.sh");
    sandbox.write("far/boot.sh", "echo heat_template_version");
    sandbox.run("up top.yaml").await.exits(0);
    assert!(sandbox.run("outputs top it").await.stdout.contains("far/boot.sh"));
}
