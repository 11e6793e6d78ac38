use std::sync::Arc;

use serde_json::json;
use settle_resources::{Instance, Result, Run, Step, testing};
use settle_template::Value;

use crate::mock::{Answer, ID, Mock, error, kind};

const VOLUME: &str = "OS::Cinder::Volume";
const SHOW: &str = "GET /v3/volumes/x";

fn existing(properties: Value) -> Run {
    let mut run = testing::run(&*kind(VOLUME), properties);
    run.instance.physical_id = Some("x".into());
    run
}

fn shown(status: &str, mut more: Value) -> Answer {
    (more["id"], more["status"]) = ("x".into(), status.into());
    Answer::Json(200, json!({"volume": more}))
}

fn waits(step: Result<Step>) -> bool {
    matches!(step.unwrap(), Step::Wait { .. })
}

#[tokio::test]
async fn the_marker_goes_only_after_a_step_has_stored_the_id() {
    let mock = Mock::start().await;
    let fields = json!({"name": "v", "metadata": {"settle_marker": "marker-1", "a": "1"}});
    mock.on(SHOW, [shown("available", fields)]);
    let cx = mock.ok("DELETE /v3/volumes/x/metadata/settle_marker", json!({})).context();
    let mut run = existing(json!({"name": "v", "size": 1, "metadata": {"a": 1}}));
    assert!(waits(kind(VOLUME).create(&cx, &mut run).await));
    assert_eq!(mock.calls(), [SHOW]);
    assert_eq!(kind(VOLUME).create(&cx, &mut run).await, Ok(Step::Done));
    // No other key is touched, since the storage driver may have added some.
    assert_eq!(mock.calls(), [SHOW, SHOW, "DELETE /v3/volumes/x/metadata/settle_marker", SHOW]);
}

#[tokio::test]
async fn a_volume_in_error_fails_in_cinders_words() {
    let mock = Mock::start().await;
    mock.ok(
        "GET /v3/messages",
        json!({"messages": [{"resource_uuid": "x", "user_message": "No room"}]}),
    );
    let cx = mock.on(SHOW, [shown("error", json!({}))]).context();
    let mut run = existing(json!({"size": 1}));
    assert!(waits(kind(VOLUME).create(&cx, &mut run).await));
    assert_eq!(
        kind(VOLUME).create(&cx, &mut run).await.unwrap_err().to_string(),
        "ResourceInError: Went to status error due to \"No room\""
    );
}

#[tokio::test]
async fn a_restore_fills_the_volume_once_and_puts_its_name_back() {
    let mock = Mock::start().await;
    let states = [("available", "v"), ("restoring-backup", "v"), ("available", "old")];
    mock.on(SHOW, states.map(|(status, name)| shown(status, json!({"name": name}))));
    let restore = format!("POST /v3/backups/{ID}/restore");
    let cx = mock.ok(&restore, json!({})).ok("PUT /v3/volumes/x", json!({})).context();
    let mut run = existing(json!({"name": "v", "size": 1}));
    run.former_properties = vec![run.instance.properties.clone()];
    let part = Instance { physical_id: Some(ID.into()), ..Default::default() };
    kind(VOLUME).extensions().snapshots.restore(Arc::make_mut(&mut run.instance.properties), &part);
    while waits(kind(VOLUME).update(&cx, &mut run).await) {}
    assert_eq!(mock.bodies(&restore), [json!({"restore": {"volume_id": "x"}})]);
    assert_eq!(mock.bodies("PUT /v3/volumes/x"), [json!({"volume": {"name": "v"}})]);
}

#[tokio::test]
async fn a_delete_makes_one_fresh_backup_first_although_its_reply_is_lost() {
    let backups = |ids: &[&str]| {
        let all = ids.iter().map(|id| json!({"id": id, "name": "stack-thing-abc"}));
        Answer::Json(200, json!({"backups": Value::from_iter(all)}))
    };
    let mock = Mock::start().await;
    mock.on("GET /v3/backups", [backups(&["old"]), backups(&["old"]), backups(&["old", "new"])]);
    mock.on("POST /v3/backups", [Answer::Lost]).on(SHOW, [shown("available", json!({}))]);
    mock.ok("GET /v3/backups/new", json!({"backup": {"id": "new", "status": "available"}}));
    let cx = mock.on("DELETE /v3/volumes/x", [error(404, "Gone")]).context();
    let mut run = existing(json!({"size": 1}));
    run.instance.snapshot_on_delete = true;
    run.instance.attributes.insert("size".into(), "1".into());
    assert!(waits(kind(VOLUME).delete(&cx, &mut run).await));
    assert!(kind(VOLUME).delete(&cx, &mut run).await.unwrap_err().transient);
    while waits(kind(VOLUME).delete(&cx, &mut run).await) {}
    let calls = ["POST /v3/backups", "GET /v3/backups/new", "DELETE /v3/volumes/x"];
    assert_eq!(calls.map(|route| mock.requests(route).len()), [1, 1, 1]);

    mock.on(SHOW, [shown("error_extending", json!({}))]);
    run.progress = Value::Null;
    let refusal = kind(VOLUME).delete(&cx, &mut run).await.unwrap_err();
    assert!(refusal.message.contains("no copy can be made"), "{refusal}");
}

#[tokio::test]
async fn a_delete_ends_when_cinder_will_not_do_it_and_names_who_is_in_the_way() {
    let mock = Mock::start().await;
    let used = shown("in-use", json!({"attachments": [{"server_id": "theirs"}]}));
    let then = ["available", "deleting", "error_deleting"].map(|status| shown(status, json!({})));
    mock.on(SHOW, [used].into_iter().chain(then));
    let cx = mock.ok("DELETE /v3/volumes/x", json!({})).context();
    let (volume, mut run) = (kind(VOLUME), existing(json!({"size": 1})));
    assert!(volume.delete(&cx, &mut run).await.unwrap_err().message.contains("by server theirs"));
    assert!(waits(volume.delete(&cx, &mut run).await) && waits(volume.delete(&cx, &mut run).await));
    assert!(volume.delete(&cx, &mut run).await.unwrap_err().message.contains("error_deleting"));
}

#[tokio::test]
async fn a_backup_that_is_half_made_or_gone_does_not_block_its_delete() {
    let mock = Mock::start().await;
    let state = |status| Answer::Json(200, json!({"backup": {"id": "b", "status": status}}));
    mock.on("GET /v3/backups/b", [state("creating"), state("error"), error(404, "Gone")]);
    let cx = mock.ok("DELETE /v3/backups/b", json!({})).context();
    let backup = kind("Settle::VolumeBackup");
    let mut run = testing::run(&*backup, json!({"source": "x"}));
    run.instance.physical_id = Some("b".into());
    while waits(backup.delete(&cx, &mut run).await) {}
    assert_eq!(mock.requests("DELETE /v3/backups/b").len(), 1);
}

#[tokio::test]
async fn attributes_of_a_volume_that_the_stack_did_not_make_are_read_in_heats_forms() {
    let mock = Mock::start().await;
    let fields = json!({"size": 2, "encrypted": false, "metadata": {"a": "b"}, "name": "v"});
    let cx = mock.on(SHOW, [shown("available", fields)]).context();
    let all =
        kind(VOLUME).attribute(&cx, &existing(json!({"size": 1})).instance, &[]).await.unwrap();
    let some =
        ["size", "encrypted", "snapshot_id", "metadata", "display_name"].map(|key| &all[key]);
    assert_eq!(some, ["2", "False", "None", r#"{"a": "b"}"#, "v"]);
}
