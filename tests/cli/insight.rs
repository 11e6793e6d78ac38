//! The commands that explain: `plan`, `why` and `graph`, and what `up` and `down` say beforehand.

use serde_json::json;

use crate::sandbox::{Sandbox, assert_screen, transcript, until};

const SITE: &str = "\
heat_template_version: 2021-04-16
parameters:
  size: {type: string, default: small}
  image: {type: string, default: one}
  count: {type: number, default: 2}
  fail: {type: boolean, default: false}
  wait: {type: number, default: 0}
  secret: {type: string, default: hunter2, hidden: true}
resources:
  disk:
    type: OS::Heat::TestResource
    properties: {value: {get_param: size}, update_replace_value: {get_param: image}}
  lookup:
    type: OS::Heat::Value
    properties: {value: {disk: {get_resource: disk}, key: {get_param: secret}}}
  web:
    type: OS::Heat::ResourceGroup
    depends_on: lookup
    properties:
      count: {get_param: count}
      resource_def:
        type: node.yaml
        properties: {disk: {get_resource: disk}, fail: {get_param: fail}, wait: {get_param: wait}}
";

const NODE: &str = "\
heat_template_version: 2021-04-16
parameters: {disk: {type: string}, fail: {type: boolean}, wait: {type: number}}
resources:
  machine:
    type: OS::Heat::TestResource
    properties:
      update_replace_value: {get_param: disk}
      fail: {get_param: fail}
      action_wait_secs: {create: {get_param: wait}}
";

async fn site() -> Sandbox {
    let sandbox = Sandbox::new().await;
    sandbox.write("site.yaml", SITE);
    sandbox.write("node.yaml", NODE);
    sandbox
}

#[tokio::test]
async fn a_plan_shows_values_and_what_forces_each_replacement() {
    let sandbox = site().await;
    sandbox.run("up chain.yaml").await.exits(0);
    let mut screen = transcript(&sandbox, &["plan chain.yaml --name new"]).await;
    sandbox.run("up site.yaml").await.exits(0);
    let events = sandbox.json("events site --nested").await;
    let plans = [
        "plan site.yaml",
        "plan site.yaml -p size=large -p secret=swordfish",
        "plan site.yaml -p image=two -p count=1",
        "plan site.yaml -p size=large --json",
    ];
    screen += &transcript(&sandbox, &plans).await;
    assert_eq!(sandbox.json("events site --nested").await, events);
    assert_screen!("plan", screen);
}

#[tokio::test]
async fn up_asks_in_a_terminal_before_it_deletes_an_object() {
    let sandbox = site().await;
    let up = async |options: &str, typed| {
        sandbox.at_terminal(&format!("up site.yaml {options}"), typed, "").await
    };
    let disk = async || sandbox.json("resources site").await[0]["physical_id"].clone();
    for harmless in ["", "-p size=large"] {
        assert!(!up(harmless, "").await.exits(0).stdout.contains("[y/N]"));
    }
    let first = disk().await;
    for no in ["n\n", "\n", "yesterday\n"] {
        let shown = up("-p image=two", no).await.exits(1).stdout;
        assert!(shown.contains("This may delete 3 objects in the cloud. Go on? [y/N]"), "{shown}");
        assert_eq!(disk().await, first);
    }
    up("-p image=two", "Y\n").await.exits(0);
    let second = disk().await;
    assert!(!up("-p image=three --yes", "").await.exits(0).stdout.contains("[y/N]"));
    assert!(first != second && second != disk().await);
}

#[tokio::test]
async fn a_terminal_gets_colours_unless_it_says_no() {
    let sandbox = site().await;
    sandbox.run("up site.yaml").await.exits(0);
    for (variables, coloured) in [("TERM=xterm", true), ("TERM=xterm NO_COLOR=1", false)] {
        let shown =
            sandbox.at_terminal("plan site.yaml -p size=large", "", variables).await.exits(0);
        assert_eq!(shown.stdout.contains('\x1b'), coloured, "{shown:?}");
    }
}

#[tokio::test]
async fn why_finds_the_cause_in_a_nested_stack_also_after_a_rollback() {
    let sandbox = site().await;
    sandbox.run("up site.yaml -p count=1 -p fail=true").await.exits(1);
    sandbox.run("up site.yaml --name undone -p count=1 -p fail=true --rollback").await.exits(1);
    sandbox.run("up site.yaml --name late -p count=1 -p wait=-1 --timeout 3s").await.exits(1);
    sandbox.run("up chain.yaml").await.exits(0);
    assert_screen!(
        "why",
        transcript(&sandbox, &["why site", "why undone", "why chain", "why site --json"]).await
    );
    let late = sandbox.json("why late").await;
    assert_eq!(late["causes"].as_array().unwrap().len(), 1, "{late}");
    assert_eq!(late["causes"][0]["kind"], "Timeout");
}

#[tokio::test]
async fn why_tells_what_each_resource_waits_for() {
    let sandbox = site().await;
    sandbox
        .write("site.yaml", format!("{SITE}  last: {{type: OS::Heat::None, depends_on: web}}\n"));
    let server = sandbox.serve("serve").await;
    let up = format!("up site.yaml -p count=1 -p wait=1000 --no-wait --server {}", server.url);
    sandbox.run(&up).await.exits(0);
    until(async || sandbox.json("why site").await["waits"][0]["due_time"].is_string()).await;
    assert_screen!("waits", transcript(&sandbox, &["why site"]).await);
}

#[tokio::test]
async fn down_lists_what_it_retains() {
    let sandbox = site().await;
    sandbox.run("up site.yaml").await.exits(0);
    sandbox
        .run("down site --retain web/7")
        .await
        .exits(2)
        .saying("The Resource (7) could not be found");
    let left = sandbox.run("down site --retain web/1 --retain disk").await.exits(0).stdout;
    assert_screen!("retained", left);
    assert_eq!(sandbox.json("list").await, json!([]));
}

#[tokio::test]
async fn graphs_keep_names_as_text() {
    let sandbox = site().await;
    let name = r#"'"]; <b>x & \ `#1`'"#;
    sandbox.write(
        "site.yaml",
        format!("{SITE}  {name}: {{type: OS::Heat::None, depends_on: disk}}\n"),
    );
    sandbox.run("up site.yaml -p count=1").await.exits(0);
    let commands = [
        "graph site.yaml",
        "graph site --nested",
        "graph site --nested --format dot",
        "graph site -p a=b",
    ];
    assert_screen!("graph", transcript(&sandbox, &commands).await);
}

#[tokio::test]
async fn the_critical_path_goes_through_what_was_waited_for() {
    let sandbox = site().await;
    let side = "  quick: {type: OS::Heat::None}\n  last: {type: OS::Heat::None, depends_on: [quick, web]}\n";
    sandbox.write("site.yaml", format!("{SITE}{side}"));
    sandbox.run("up site.yaml -p count=1").await.exits(0);
    let graph = sandbox.json("graph site --nested").await;
    let critical =
        graph["nodes"].as_array().unwrap().iter().filter(|node| node["critical"] == true);
    let names = Vec::from_iter(critical.map(|node| node["name"].as_str().unwrap()));
    assert_eq!(names, ["disk", "last", "lookup", "web", "0", "machine"]);
}

#[tokio::test]
async fn all_errors_are_reported_at_once_with_their_lines() {
    let sandbox = site().await;
    sandbox.write("node.yaml", NODE.replace("fail: {get", "fial: {get"));
    let more = "  a: {type: OS::Heat::Valeu}
  b: {type: OS::Heat::Value, properties: {vaule: 1, type: text}}
  c: {type: OS::Heat::Value, properties: {value: {get_param: sise}}}
  d: {type: OS::Heat::Value, depends_on: dsik, properties: {value: {get_attr: [disk, outptu]}}}
";
    sandbox.write("site.yaml", format!("{SITE}{more}"));
    sandbox.write(
        "syntax.yaml",
        SITE.replace("properties: {value: {disk", "propertes: {value: {disk")
            .replace("type: string, default: hunter2", "type: strung, default: hunter2"),
    );
    sandbox.write("env.yaml", "parameters:\n  sercet: swordfish\n");
    let commands = ["validate site.yaml", "validate syntax.yaml", "up chain.yaml -e env.yaml"];
    let screen = transcript(&sandbox, &commands).await;
    let server = sandbox.serve("serve").await;
    let remote = sandbox.settle("up site.yaml").env("SETTLE_SERVER", &server.url).run().await;
    assert_eq!(remote.exits(2).stderr, sandbox.run("validate site.yaml").await.stderr);
    assert_screen!("faults", screen);
}

#[tokio::test]
async fn bash_completes_commands_and_options() {
    let sandbox = Sandbox::new().await;
    sandbox.write("script", sandbox.run("completions bash").await.exits(0).stdout);
    let ask = ". ./script; COMP_WORDS=(settle down --ret); COMP_CWORD=2; _settle settle --ret down; echo $COMPREPLY";
    let bash = sandbox.command("bash").env("PATH", &std::env::var("PATH").unwrap());
    assert_eq!(bash.arg("-c").arg(ask).run().await.exits(0).stdout, "--retain\n");
}
