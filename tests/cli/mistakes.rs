//! Everyday mistakes, and whether the message leads to their place and their remedy.

use crate::{sandbox::Sandbox, templates::CHAIN};

const NEEDY: &str = "\
heat_template_version: 2021-04-16
parameters:
  image: {type: string}
  size: {type: number, default: 1}
  flavor: {type: string}
  key: {type: string}
";

async fn refusal(sandbox: &Sandbox, words: &str) -> String {
    let stderr = sandbox.settle(words).env("SETTLE_DATABASE", "").run().await.exits(2).stderr;
    assert!(!sandbox.path("home").exists(), "`{words}` made a database or a key");
    stderr.trim_start_matches("error: ").lines().next().unwrap().to_owned()
}

#[tokio::test]
async fn all_missing_parameters_are_named_before_a_database_is_made() {
    let sandbox = Sandbox::new().await;
    sandbox.write("t.yaml", NEEDY);
    assert_eq!(
        refusal(&sandbox, "up t.yaml").await,
        r#"t.yaml:3:3: parameter "image" has no value and no default; the same goes for "flavor", "key""#
    );
    sandbox.run("validate t.yaml").await.exits(0);
}

#[tokio::test]
async fn a_bad_value_is_blamed_on_the_line_that_gave_it() {
    let sandbox = Sandbox::new().await;
    sandbox.write("env/good.yaml", "parameters: {wait: 0}\n");
    sandbox.write("env/bad.yaml", "parameters:\n  word: two\n  wait: soon\n");
    sandbox.write("env/null.yaml", "parameters: {wait: null}\n");
    sandbox.write("env/defaults.yaml", "parameter_defaults:\n  wait: soon\n");
    sandbox.write("env/typo.yaml", "parameters:\n  wiat: 1\n");
    let invalid = r#"parameter "wait" is invalid"#;
    for (options, place, cause) in [
        ("-e env/good.yaml -e env/bad.yaml -e env/null.yaml", "env/bad.yaml:3:3", invalid),
        ("-e env/defaults.yaml", "env/defaults.yaml:2:3", invalid),
        ("-e env/good.yaml -p wait=soon", "chain.yaml:5:3", invalid),
        ("-e env/typo.yaml", "env/typo.yaml:2:3", r#"parameter "wiat" is given a value"#),
    ] {
        let message = refusal(&sandbox, &format!("up chain.yaml {options}")).await;
        assert!(message.starts_with(&format!("{place}: {cause}")), "{message}");
    }
}

#[tokio::test]
async fn what_an_editor_does_not_show_is_named() {
    let sandbox = Sandbox::new().await;
    for (text, cause) in [
        (NEEDY.replace("  image", "\timage"), "; indent with spaces, not tabs"),
        (
            NEEDY.replacen(": ", ":\u{a0}", 1),
            "; line 1 has a no-break space (U+00A0) in place of a space",
        ),
        (String::new(), "t.yaml:1:1: the template is empty"),
    ] {
        sandbox.write("t.yaml", text);
        let message = refusal(&sandbox, "up t.yaml").await;
        assert!(message.ends_with(cause), "{message}");
    }
}

#[tokio::test]
async fn a_file_that_cannot_name_its_stack_asks_for_a_name() {
    let sandbox = Sandbox::new().await;
    sandbox.write("01-net.yaml", CHAIN);
    assert_eq!(
        refusal(&sandbox, "up 01-net.yaml").await,
        r#"the file's name, "01-net", cannot be a stack's; give one with --name"#
    );
    assert_eq!(sandbox.json("up 01-net.yaml --name net").await["name"], "net");
}

#[tokio::test]
async fn a_bad_name_is_refused_before_a_database_is_made() {
    let message = refusal(&Sandbox::new().await, "up chain.yaml --name 1st").await;
    assert!(message.contains("starts with a letter"), "{message}");
}

#[tokio::test]
async fn an_empty_name_does_not_stand_for_the_default() {
    let sandbox = Sandbox::new().await;
    for words in ["down chain --project=", "up chain.yaml --name="] {
        let message = refusal(&sandbox, words).await;
        assert!(message.contains("it cannot be empty"), "{message}");
    }
}

#[tokio::test]
async fn an_unknown_output_is_answered_with_the_known_ones() {
    let sandbox = Sandbox::new().await;
    sandbox.run("up chain.yaml").await.exits(0);
    let ran = sandbox.run("outputs chain wrod").await;
    ran.exits(2).saying(r#"stack chain has no output "wrod"; it has word, numbers"#);
}
