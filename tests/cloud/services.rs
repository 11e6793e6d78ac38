//! What the rows cannot show of Swift's, Barbican's, Keystone's and Designate's types.

use reqwest::Method;
use serde_json::{Value, json};

use crate::hand_overs::up;
use crate::project::{Project, client, text};
use crate::service::until;
use crate::stack::{Ending, Stack};
use crate::update::{id, resource, with_ids};

const SWIFT: &str = "object-store";

pub(crate) fn of(resources: Value) -> Value {
    json!({"heat_template_version": "2021-04-16", "resources": resources})
}

#[tokio::test]
async fn a_wait_in_swift_counts_each_signal_once_and_fails_on_a_failure() {
    let project = Project::create().await;
    let stack = Stack::new(&project);
    let handle = || resource("Heat::SwiftSignalHandle", json!({}));
    let url = text(&up(&stack, of(json!({"handle": handle()}))).await["handle"]);
    let send = async |signal: Value| {
        client()
            .put(&url)
            .body(signal.to_string())
            .send()
            .await
            .unwrap()
            .error_for_status()
            .unwrap();
    };
    let waiting = |count| {
        let wait = resource(
            "Heat::SwiftSignal",
            json!({"handle": id("handle"), "count": count, "timeout": 120}),
        );
        let mut template = of(json!({"handle": handle(), "wait": wait}));
        template["outputs"] = json!({"data": {"value": {"get_attr": ["wait", "data"]}}});
        template.to_string()
    };
    send(json!({"id": "a", "data": 1})).await;
    send(json!({"id": "a", "data": 2})).await;
    let mut running = stack.start_up(&waiting(2), &[]);
    until(async || stack.says("why demo").await.1.contains("1 of 2 signals")).await;
    send(json!({"id": "b"})).await;
    assert_eq!(Ending::of(&mut running).await.outputs()["data"], r#"{"a": 2, "b": null}"#);

    send(json!({"status": "FAILURE", "reason": "no disk"})).await;
    stack.up(&waiting(3), &[]).await.assert_error(1, "no disk");
    stack.try_down().await.outputs();
    assert_eq!(project.member.get(SWIFT, "?format=json").await, json!([]));
    project.remove().await;
}

#[tokio::test]
async fn a_container_keeps_its_objects_unless_told_and_is_never_anothers() {
    let project = Project::create().await;
    let stack = Stack::new(&project);
    let with = |name, purges| {
        of(
            json!({"box": resource("Swift::Container", json!({"name": name, "PurgeOnDelete": purges}))}),
        )
    };
    let put = async |path| {
        project
            .member
            .request(Method::PUT, SWIFT, path)
            .body("x")
            .send()
            .await
            .unwrap()
            .error_for_status()
            .unwrap()
    };
    put("theirs").await;
    stack.up(&with_ids(with("theirs", true)), &[]).await.assert_error(1, "exists already");

    up(&stack, with("ours", false)).await;
    put("ours/a/b c").await;
    stack.up(&of(json!({})).to_string(), &[]).await.assert_error(2, "PurgeOnDelete is false");
    up(&stack, with("ours", true)).await;
    assert_ne!(project.member.get_if_present(SWIFT, "ours/a/b c").await, Value::Null);
    assert!(
        stack
            .plan(&of(json!({})).to_string(), &[])
            .await
            .printed
            .to_string()
            .contains("its objects (1)")
    );
    stack.try_down().await.outputs();
    let left = [
        project.member.get_if_present(SWIFT, "ours").await,
        project.member.get_if_present(SWIFT, "theirs").await,
    ];
    assert_eq!(left.map(|it| it.is_null()), [true, false]);
    project.remove().await;
}

#[tokio::test]
async fn barbicans_secrets_are_read_by_attributes_and_masked_in_plans() {
    let project = Project::create().await;
    let stack = Stack::new(&project);
    let with = |payload| {
        let pair = resource(
            "Barbican::Order",
            json!({"type": "asymmetric", "algorithm": "rsa", "bit_length": 2048}),
        );
        let mut template = of(
            json!({"secret": resource("Barbican::Secret", json!({"payload": payload})), "pair": pair}),
        );
        let attribute = |resource, name| json!({"value": {"get_attr": [resource, name]}});
        template["outputs"] = json!({"payload": attribute("secret", "decrypted_payload"), "public": attribute("pair", "public_key")});
        template.to_string()
    };
    let outputs = stack.up(&with("swordfish"), &[]).await.outputs();
    assert_eq!(outputs["payload"], "swordfish");
    assert!(text(&outputs["public"]).starts_with("-----BEGIN PUBLIC KEY"), "{outputs}");
    let plan = stack.plan(&with("marlin"), &[]).await.printed.to_string();
    assert!(
        plan.contains("******") && !plan.contains("swordfish") && !plan.contains("marlin"),
        "{plan}"
    );
    stack.down(project).await;
}

#[tokio::test]
async fn a_role_that_was_there_first_outlives_its_assignment() {
    let mut project = Project::create().await;
    let mut stack = Stack::new(&project);
    stack.variables.insert("OS_USERNAME", project.add_user("admin").await.user_name);
    let roles = ["member", "reader"].map(|role| json!({"role": role, "project": project.id}));
    let assignment =
        resource("Keystone::UserRoleAssignment", json!({"user": project.name, "roles": roles}));
    let held = async || {
        let path = format!("projects/{}/users/{}/roles", project.id, project.user_id);
        let listed = project.admin.get("identity", &path).await;
        let mut names =
            Vec::from_iter(listed["roles"].as_array().unwrap().iter().map(|it| text(&it["name"])));
        names.sort();
        names
    };
    up(&stack, of(json!({"assignment": assignment}))).await;
    assert_eq!(held().await, ["member", "reader"]);
    stack.try_down().await.outputs();
    assert_eq!(held().await, ["member"]);
    project.remove().await;
}

#[tokio::test]
async fn a_plan_names_the_records_that_a_zones_delete_would_take_along() {
    let project = Project::create().await;
    let stack = Stack::new(&project);
    let name = format!("{}.example.org.", project.name);
    let zone = || resource("Designate::Zone", json!({"name": name, "email": "a@example.org"}));
    let ids = up(&stack, of(json!({"zone": zone()}))).await;
    let record = json!({"name": format!("www.{name}"), "type": "A", "records": ["192.0.2.1"]});
    let theirs = project
        .member
        .call(Method::POST, "dns", &format!("v2/zones/{}/recordsets", text(&ids["zone"])), record)
        .await;
    let plan = stack.plan(&of(json!({})).to_string(), &[]).await.printed.to_string();
    assert!(plan.contains(&format!("its record set {}", text(&theirs["id"]))), "{plan}");
    let drift = stack.says("drift demo").await.1;
    assert!(drift.contains(&format!("the record set {}", text(&theirs["id"]))), "{drift}");
    // A rename keeps the zone, and so that record.
    let renamed = stack.up(&with_ids(of(json!({"renamed": zone()}))), &[]).await.outputs();
    assert_eq!(renamed["renamed"], ids["zone"]);
    stack.down(project).await;
}
