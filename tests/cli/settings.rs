//! Help, and where options get their values.

use serde_json::Value;

use crate::sandbox::{Sandbox, assert_screen};

#[tokio::test]
async fn help_describes_every_command() {
    let sandbox = Sandbox::new().await;
    let mut screen = sandbox.run("--help").await.exits(0).stdout;
    sandbox.run("").await.exits(2).saying("Commands:").saying("--json  ");
    for command in
        "up plan down why drift graph validate list show outputs resources events cancel serve worker key".split(' ')
    {
        let help = sandbox.run(&format!("{command} --help")).await.exits(0).stdout;
        let (own, _) = help.split_once("Global options:").unwrap();
        screen += &format!("\n--- {command}\n{}\n", own.trim_end());
    }
    assert_screen!("help", screen);
}

#[tokio::test]
async fn the_manual_names_every_option() {
    let sandbox = Sandbox::new().await;
    let manual = include_str!("../../docs/cli.md");
    let top = sandbox.run("--help").await.stdout;
    let commands = top.lines().skip_while(|line| *line != "Commands:").skip(1);
    for line in commands.take_while(|line| !line.starts_with("  help")) {
        let command = line.split_whitespace().next().unwrap();
        let help = sandbox.run(&format!("{command} --help")).await.exits(0).stdout;
        let words = help.split(|c: char| !c.is_ascii_lowercase() && c != '-');
        for option in words.filter(|word| word.starts_with("--")) {
            assert!(manual.contains(option), "{command} {option}");
        }
    }
}

#[tokio::test]
async fn neither_help_nor_an_error_shows_a_setting() {
    let sandbox = Sandbox::new().await;
    sandbox.write("good.toml", "database = 'postgres://me:hunter2@localhost/db'");
    sandbox.write("bad.toml", "\ndatabase = 'postgres://me:hunter2@localhost/db");
    for (words, code) in
        [("up --help --config good.toml", 0), ("list --config bad.toml", 2), ("up chain.yaml", 2)]
    {
        let ran = sandbox.settle(words).env("SETTLE_PARAMETER", "hunter2").run().await.exits(code);
        assert!(!format!("{ran:?}").contains("hunter2"), "{ran:?}");
    }
}

#[tokio::test]
async fn a_flag_wins_over_a_variable_and_a_variable_over_the_file() {
    let sandbox = Sandbox::new().await;
    let file = "json = true\nproject = 'file'\nname = 'top'\n[up]\nname = 'file'\nparameter = ['word=file']";
    sandbox.write("settle.toml", file);
    let up = |words| sandbox.settle(words).env("SETTLE_CONFIG", "settle.toml");
    let with_variables = |words| {
        let up = up(words).env("SETTLE_PROJECT", "variable").env("SETTLE_NAME", "variable");
        up.env("SETTLE_PARAMETER", "wait=0\nword=variable")
    };
    for (command, source) in [
        (up("up chain.yaml"), "file"),
        (with_variables("up chain.yaml"), "variable"),
        (with_variables("--project flag up chain.yaml --name flag -p word=flag"), "flag"),
    ] {
        let stack = command.run().await.exits(0).json();
        assert_eq!([&stack["project"], &stack["name"], &stack["outputs"]["word"]], [source; 3]);
    }

    for off in [up("list --json=false"), up("list").env("SETTLE_JSON", "0")] {
        assert!(off.run().await.exits(0).stdout.starts_with("NAME"));
    }
}

#[tokio::test]
async fn a_bad_setting_is_refused_by_its_source() {
    let sandbox = Sandbox::new().await;
    for (file, complaint) in [
        ("colour = 'red'", "s.toml: unknown key `colour`"),
        ("config = 'other.toml'", "s.toml: unknown key `config`"),
        ("[list]\nlease = '1s'", "s.toml: unknown key `list.lease`"),
        ("lease = 5", "s.toml: lease: expected a time with its unit"),
        ("slots = [1, 2]", "s.toml: slots: expected a string, a number or a boolean"),
        ("log-format = 'xml'", "s.toml: log-format: expected one of: text, json"),
        ("\nslots = ", "s.toml:2: "),
    ] {
        sandbox.write("s.toml", file);
        sandbox.run("worker --config s.toml").await.exits(2).saying(complaint);
    }
    sandbox.run("list --config absent.toml").await.exits(2).saying("cannot read absent.toml");
    let worker = |words| sandbox.settle(words).env("SETTLE_SLOTS", "0");
    worker("worker").run().await.exits(2).saying("SETTLE_SLOTS: ");
    worker("worker --slots 1").serve().await;
}

#[tokio::test]
async fn logs_are_json_lines_on_request_and_carry_request_ids() {
    let sandbox = Sandbox::new().await;
    let server = sandbox.serve("serve --log-format json --log-level trace").await;
    sandbox.run(&format!("show nothing --server {}", server.url)).await.exits(2);
    let log = server.process.stop("TERM").await.stderr;
    let records: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let refusal = records.iter().find(|record| record["fields"]["code"] == "NotFound").unwrap();
    assert!(refusal["spans"][0]["request"].as_str().unwrap().starts_with("req-"), "{refusal}");
}

#[tokio::test]
async fn a_key_that_is_not_the_databases_is_bad_input() {
    let sandbox = Sandbox::new().await;
    sandbox.run("up chain.yaml --key-file one.key").await.exits(0);
    sandbox.run("up chain.yaml --key-file other.key").await.exits(2).saying("another key");
}
