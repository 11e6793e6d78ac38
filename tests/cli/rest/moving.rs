//! Importing and adopting what the real Heat has stored. `tests/heat/run move --record` records that.

use std::sync::LazyLock;

use diesel::{Connection, SqliteConnection, connection::SimpleConnection};
use serde_json::{Value, json};

use super::client::{Reply, Rest, column};
use crate::sandbox::{Sandbox, until};

static HEAT: LazyLock<Value> =
    LazyLock::new(|| serde_json::from_str(include_str!("../../heat/rows.json")).unwrap());

const IMPORT: &str = "import-heat heat.conf.d";

fn recorded(key: &str) -> &'static str {
    HEAT[key].as_str().unwrap()
}

/// Gives a sandbox Heat's configuration, and its database with this many copies of each stack.
fn install(sandbox: &Sandbox, copies: i64) {
    let mut script = String::from("BEGIN;");
    for (table, stored) in HEAT["tables"].as_object().unwrap() {
        let columns: Vec<String> = serde_json::from_value(stored["columns"].clone()).unwrap();
        script += &format!("CREATE TABLE {table} (`{}`);", columns.join("`, `"));
        let copies = if ["alembic_version", "service"].contains(&&**table) { 1 } else { copies };
        for (copy, row) in (0..copies)
            .flat_map(|copy| stored["rows"].as_array().unwrap().iter().map(move |row| (copy, row)))
        {
            let cells = columns.iter().zip(row.as_array().unwrap());
            let cells = Vec::from_iter(cells.map(|(column, it)| literal(column, it, copy)));
            // No two resources have one login.
            if copy == 0 || !cells.iter().any(|it| it == "'access_key'" || it == "'user_id'") {
                script += &format!("INSERT INTO {table} VALUES ({});", cells.join(", "));
            }
        }
    }
    alter(sandbox, &(script + "UPDATE stack SET user_creds_id = NULL; COMMIT"));
    let database = sandbox.path("heat.db");
    let own = format!(
        "[DEFAULT]\nauth_encryption_key = wrong\n[database]\nconnection = sqlite:///{}\n",
        database.display()
    );
    sandbox.write("heat.conf.d/00.conf", own);
    let later = "[DEFAULT]\nauth_encryption_key = heat-peer-key-that-is-not-secret\n\
                 heat_waitcondition_server_url = http://127.0.0.1:21019/v1/waitcondition\n";
    sandbox.write("heat.conf.d/50.conf", later);
    alter(sandbox, "UPDATE service SET updated_at = '2020-01-01 00:00:00'");
}

/// A cell in SQL. A copy has other ids and names.
fn literal(column: &str, value: &Value, copy: i64) -> String {
    let text = match value {
        Value::Number(id) if column == "id" || column.ends_with("_id") => {
            return (id.as_i64().unwrap() + copy * 1000).to_string();
        }
        Value::String(id) if copy > 0 && id.len() == 36 && id.parse::<uuid::Uuid>().is_ok() => {
            format!("{copy:04}{}", &id[4..])
        }
        Value::String(name) if copy > 0 && column == "name" && name.starts_with("scenario") => {
            format!("copy{copy}-{name}")
        }
        Value::String(text) => text.clone(),
        other => return other.to_string(),
    };
    format!("'{}'", text.replace('\'', "''"))
}

fn alter(sandbox: &Sandbox, script: &str) {
    let path = sandbox.path("heat.db");
    SqliteConnection::establish(path.to_str().unwrap()).unwrap().batch_execute(script).unwrap();
}

/// A server that has imported both stacks, and the address of the one with this key.
async fn imported(key: &str) -> (Rest, String) {
    let rest = Rest::start("").await;
    install(&rest.sandbox, 1);
    rest.sandbox.run(IMPORT).await.exits(0).saying("2 stacks imported");
    let named = rest.get(&format!("/v1/{}/stacks/{}", recorded("project"), recorded(key))).await;
    let stack = named.header("location").to_owned();
    (rest, stack)
}

async fn outputs(rest: &Rest, stack: &str) -> Value {
    let shown = rest.read(stack).await;
    let pair = |it: &Value| (it["output_key"].as_str().unwrap().into(), it["output_value"].clone());
    Value::Object(shown["stack"]["outputs"].as_array().unwrap().iter().map(pair).collect())
}

/// Calls a URL that Heat has given out, as if Heat's host name now led to this server.
async fn call_old(rest: &Rest, method: &str, url: &str, body: &Value) -> (u16, String) {
    let (host, path) = url.strip_prefix("http://").unwrap().split_once('/').unwrap();
    let request = rest.request(method, &format!("/{path}")).header("host", host);
    let response = if body.is_null() { request } else { request.json(body) }.send().await.unwrap();
    (response.status().as_u16(), response.text().await.unwrap())
}

#[tokio::test]
async fn an_imported_stack_reads_as_in_heat_and_an_update_with_no_change_changes_nothing() {
    let (rest, stack) = imported("whole").await;
    let shown = rest.read(&stack).await["stack"].take();
    let kept = ["id", "tags", "timeout_mins"].map(|key| shown[key].clone());
    assert_eq!(kept, [HEAT["export"]["id"].clone(), json!(["blue"]), json!(77)]);
    assert_eq!(outputs(&rest, &stack).await, HEAT["outputs"]);
    rest.update("PATCH", &stack, json!({})).await;
    assert_eq!(outputs(&rest, &stack).await, HEAT["outputs"]);
    rest.call("DELETE", &stack, Value::Null).await.is(204);
    rest.settles(&stack, "DELETE_COMPLETE").await;
}

#[tokio::test]
async fn an_old_alarm_url_scales_its_group_and_opens_nothing_else() {
    let (rest, stack) = imported("whole").await;
    let url = HEAT["outputs"]["alarm_url"].as_str().unwrap();
    let (place, signature) = url.split_once('?').unwrap();
    let poll = recorded("poll_url").split_once('?').unwrap();
    for (method, forged) in [
        ("POST", url.replace("/grow?", "/greeting?")),
        ("POST", url.replace("Signature=", "Signature=AAAA")),
        ("PUT", url.to_owned()),
        ("POST", format!("{place}?{}", poll.1)),
        ("GET", format!("{}?Action=DescribeStackResource&{signature}", poll.0)),
    ] {
        assert_eq!(call_old(&rest, method, &forged, &Value::Null).await.0, 403, "{forged}");
    }
    assert_eq!(call_old(&rest, "POST", url, &Value::Null).await.0, 200);
    until(async || outputs(&rest, &stack).await["size"] == 2).await;
    let said = rest.sandbox.run(&format!("{IMPORT} --dry-run")).await.exits(0).stdout;
    assert_eq!(said.matches("Settle has acted on it since").count(), 1, "{said}");
}

#[tokio::test]
async fn a_guest_that_polls_as_heat_has_told_it_gets_a_new_deployment() {
    let (rest, stack) = imported("whole").await;
    let poll = async || {
        let (status, text) = call_old(&rest, "GET", recorded("poll_url"), &Value::Null).await;
        assert_eq!(status, 200, "{text}");
        let text = text.split_once("<Metadata>").unwrap().1.split_once("</Metadata>").unwrap().0;
        let mut metadata: Value = serde_json::from_str(&text.replace("&amp;", "&")).unwrap();
        super::guest::Work(metadata["deployments"][0].take())
    };
    assert_eq!(poll().await.input("who"), "first");
    rest.call("PATCH", &stack, json!({"parameters": {"who": "second"}})).await.is(202);
    until(async || poll().await.input("who") == "second").await;
    let answer = json!({"result": "hello second", "deploy_status_code": 0});
    assert_eq!(call_old(&rest, "POST", poll().await.url(), &answer).await.0, 200);
    rest.settles(&stack, "UPDATE_COMPLETE").await;
    assert_eq!(outputs(&rest, &stack).await["fed"][1], "hello second");
}

#[tokio::test]
async fn a_stack_that_heat_left_in_progress_has_failed_and_is_mended() {
    let (rest, stack) = imported("stuck").await;
    let reason = rest.settles(&stack, "UPDATE_FAILED").await["stack_status_reason"].take();
    assert_eq!(reason, "Heat stopped while it was UPDATE_IN_PROGRESS");
    rest.update("PATCH", &stack, json!({"parameters": {"gate": "open"}})).await;
    let resources = rest.read(&format!("{stack}/resources")).await;
    assert!(!column(&resources["resources"], "resource_name").contains(&"wait"));
}

#[tokio::test]
async fn a_dry_run_stores_nothing_and_a_stack_that_cannot_move_holds_up_no_other() {
    let sandbox = Sandbox::new().await;
    install(&sandbox, 1);
    let said = sandbox.run(&format!("{IMPORT} --dry-run")).await.exits(0).stdout;
    assert!(said.contains("would touch nothing") && said.contains("replace wait"), "{said}");

    alter(&sandbox, "UPDATE service SET updated_at = datetime(), report_interval = 600");
    sandbox.run(IMPORT).await.exits(2).saying("--allow-running-heat");
    let stuck = format!("SELECT raw_template_id FROM stack WHERE name = '{}'", recorded("stuck"));
    let unknown = "replace(template, 'OS::Heat::Value', 'Vendor::Box')";
    alter(&sandbox, &format!("UPDATE raw_template SET template = {unknown} WHERE id = ({stuck})"));
    let ran = sandbox.run(&format!("{IMPORT} --allow-running-heat")).await.exits(1);
    assert!(ran.stdout.contains("cannot move") && ran.stdout.contains("Vendor::Box"), "{ran:?}");
    let list = format!("list --project {}", recorded("project"));
    assert_eq!(column(&sandbox.json(&list).await, "name"), [recorded("whole")]);
}

#[tokio::test]
async fn a_wrong_key_or_an_unknown_schema_is_named() {
    let sandbox = Sandbox::new().await;
    install(&sandbox, 1);
    let said = sandbox.run("import-heat heat.conf.d/00.conf").await.exits(1).stdout;
    assert!(said.contains("auth_encryption_key"), "{said}");
    alter(&sandbox, "UPDATE alembic_version SET version_num = 'later'");
    sandbox.run(IMPORT).await.exits(2).saying("later");
}

#[tokio::test]
async fn an_import_that_is_killed_and_run_again_gives_the_same_result() {
    let mut results = Vec::new();
    for kills in [&[][..], &["[1/", "[4/", "[9/"]] {
        let sandbox = Sandbox::new().await;
        install(&sandbox, 8);
        for line in kills {
            let mut import = sandbox.settle(IMPORT).spawn();
            import.prints(line).await;
            import.stop("KILL").await;
        }
        sandbox.run(IMPORT).await.exits(0);
        let server = sandbox.serve("serve --no-worker").await;
        let of = format!("--server {} --project {}", server.url, recorded("project"));
        let mut read = vec![sandbox.json(&format!("list {of}")).await];
        for id in column(&read[0].clone(), "id") {
            read.push(sandbox.json(&format!("resources {id} --nested {of}")).await);
            read.push(sandbox.json(&format!("events {id} --nested {of}")).await);
        }
        results.push(read);
    }
    assert_eq!((results[0].len(), &results[0]), (33, &results[1]));
}

/// A server that has adopted an export, and the stack's address.
async fn adopted(export: &Value, status: &str) -> (Rest, String) {
    let rest = Rest::start("").await;
    let body = json!({"stack_name": "s", "adopt_stack_data": export.to_string()});
    let reply: Reply = rest.call("POST", "stacks", body).await.is(201);
    let stack = reply.header("location").to_owned();
    rest.settles(&stack, status).await;
    (rest, stack)
}

#[tokio::test]
async fn heats_export_is_adopted_and_nothing_is_replaced_for_want_of_a_deployments_output() {
    let (rest, stack) = adopted(&HEAT["export"], "ADOPT_COMPLETE").await;
    assert_eq!(rest.read(&stack).await["stack"]["tags"], json!(["blue"]));
    rest.update("PATCH", &stack, json!({})).await;
    let fed = rest.read(&format!("{stack}/resources/fed")).await;
    assert_eq!(fed["resource"]["physical_resource_id"], HEAT["outputs"]["fed"][0]);
    let now = outputs(&rest, &stack).await;
    for key in ["password", "strings", "length", "size"] {
        assert_eq!(now[key], HEAT["outputs"][key]);
    }
}

#[tokio::test]
async fn a_stack_that_has_been_adopted_is_not_imported_too() {
    let sandbox = Sandbox::new().await;
    install(&sandbox, 1);
    sandbox.write("export.json", HEAT["export"].to_string());
    sandbox
        .run(&format!("adopt trial export.json --project {}", recorded("project")))
        .await
        .exits(0);
    let said = sandbox.run(IMPORT).await.exits(1).saying("1 stack imported").stdout;
    assert!(said.contains("adopted here as stack trial"), "{said}");
}

#[tokio::test]
async fn a_failed_stack_is_adopted_and_then_mended() {
    let mut export = HEAT["export"].clone();
    let resources = &mut export["resources"];
    resources["password"]["status"] = "FAILED".into();
    resources["length"] = json!({"action": "INIT", "status": "COMPLETE", "resource_id": null});
    export["status"] = "FAILED".into();
    let (rest, stack) = adopted(&export, "ADOPT_COMPLETE").await;
    rest.update("PATCH", &stack, json!({})).await;
    let now = outputs(&rest, &stack).await;
    assert_eq!((&now["length"], &now["strings"]), (&json!(13), &HEAT["outputs"]["strings"]));
}

#[tokio::test]
async fn our_own_export_keeps_outputs_and_the_timeout() {
    let (from, stack) = imported("whole").await;
    let export = from.call("DELETE", &format!("{stack}/abandon"), Value::Null).await.is(200).body;
    let (rest, stack) = adopted(&export, "ADOPT_COMPLETE").await;
    assert_eq!(rest.update("PATCH", &stack, json!({})).await["timeout_mins"], 77);
    assert_eq!(outputs(&rest, &stack).await["fed"], HEAT["outputs"]["fed"]);
}
