//! Who did it, as events and the log tell.

use serde_json::{Value, json};
use settle_proto::v1;

use crate::{
    sandbox::{Sandbox, until},
    tenants::{Tenants, by},
};

const NESTING: &str = "\
heat_template_version: 2021-04-16
resources:
  inner: {type: chain.yaml}
";

/// Each event that names a user, as `RESOURCE STATUS USER`.
fn named(events: &Value) -> Vec<String> {
    let events = events["events"].as_array().unwrap().iter();
    let line = |event: &Value| {
        let words = ["resource_name", "resource_status", "user_name"].map(|it| event[it].as_str());
        Some(words.into_iter().collect::<Option<Vec<_>>>()?.join(" "))
    };
    events.filter_map(line).collect()
}

#[tokio::test]
async fn events_and_the_log_name_the_user_of_each_change_over_both_apis() {
    let it = Tenants::start("").await;
    let stack = it.create("ann", "chain.yaml").await;
    let id = stack.rsplit('/').next().unwrap();
    let mark = json!({"mark_unhealthy": true});
    let marked = it.rest("ruth", &format!("PATCH {stack}/resources/first"), mark).await.is(200);
    let updated = it.rest("bob", &format!("PATCH {stack}"), json!({})).await.is(202);
    it.settles(&stack, "UPDATE_COMPLETE").await;
    let (stack_id, request_id) = (id.into(), "by-root".into());
    let delete = v1::DeleteStackRequest { stack: stack_id, request_id, ..Default::default() };
    it.server.client().await.delete_stack(by("root", delete)).await.unwrap();
    it.settles(&stack, "DELETE_COMPLETE").await;

    let events = it.get("rita", &format!("{stack}/events?sort_dir=asc")).await.is(200).body;
    assert_eq!(
        named(&events),
        [
            "chain CREATE_IN_PROGRESS ann",
            "chain CREATE_COMPLETE ann",
            "first CHECK_FAILED ruth",
            "chain UPDATE_IN_PROGRESS bob",
            "chain UPDATE_COMPLETE bob",
            "chain DELETE_IN_PROGRESS root",
            "chain DELETE_COMPLETE root",
        ]
    );
    let last = events["events"].as_array().unwrap().last().unwrap();
    let keys = ["request_id", "user_id", "user_project_id"];
    assert_eq!(keys.map(|key| &last[key]), ["by-root", "root-id", "admins"]);
    let over_grpc = it.json("rita", &format!("events {id}")).await;
    assert_eq!(
        over_grpc.as_array().unwrap().last().unwrap()["requester"],
        json!({"request_id": "by-root", "user_id": "root-id", "user_name": "root", "project": "admins"})
    );
    let shown = it.run("rita", &format!("events {id}")).await.exits(0).stdout;
    assert!(shown.contains("chain, by bob"), "{shown}");

    let log = it.server.process.stop("TERM").await.exits(0).stderr;
    let records = log.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let accepted = records.filter(|it| it["fields"]["message"] == "accepted").map(|it| {
        let (fields, span) = (&it["fields"], &it["spans"][0]);
        assert_eq!([&fields["stack"], &fields["stack_project"]], [id, "red"], "{it}");
        json!([span["user"], span["user_id"], span["request"]])
    });
    assert_eq!(
        Vec::from_iter(accepted),
        [
            json!(["ann", "ann-id", events["events"][0]["request_id"]]),
            json!(["ruth", "ruth-id", marked.request]),
            json!(["bob", "bob-id", updated.request]),
            json!(["root", "root-id", "by-root"]),
        ]
    );
}

#[tokio::test]
async fn nested_stacks_and_a_rollback_are_put_down_to_the_user_who_began_them() {
    let it = Tenants::start("").await;
    it.sandbox.write("outer.yaml", NESTING);
    let stack = it.create("ann", "outer.yaml").await;
    let failing =
        json!({"environment": {"parameter_defaults": {"fail": true}}, "disable_rollback": false});
    it.rest("bob", &format!("PATCH {stack}"), failing).await.is(202);
    let mut events = Vec::new();
    until(async || {
        events = named(&it.get("ann", &format!("{stack}/events?nested_depth=2")).await.body);
        events.iter().any(|it| it.starts_with("outer ROLLBACK_COMPLETE"))
    })
    .await;
    assert!(events.iter().any(|it| it.starts_with("outer-inner-") && it.ends_with("FAILED bob")));
    for event in &events {
        let user = if event.contains(" CREATE_") { " ann" } else { " bob" };
        assert!(event.ends_with(user), "{events:#?}");
    }
}

#[tokio::test]
async fn without_keystone_an_event_names_only_its_request() {
    let sandbox = Sandbox::new().await;
    sandbox.run("up chain.yaml").await.exits(0);
    let requester = &sandbox.json("events chain").await[0]["requester"];
    assert!(requester["request_id"].is_string() && requester["user_id"].is_null(), "{requester}");
}
