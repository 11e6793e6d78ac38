use serde_json::json;
use settle_resources::testing::run;
use settle_resources::{Result, Run, Step};
use settle_template::Value;

use crate::mock::{Answer, Mock, error, kind};

const KEY: &str = "GET /v2.1/os-keypairs/k";
const NEW_KEY: &str = "POST /v2.1/os-keypairs";
const OLD_KEY: &str = "DELETE /v2.1/os-keypairs/k";

fn ok(body: Value) -> Answer {
    Answer::Json(200, body)
}

fn waits(step: Result<Step>) -> bool {
    matches!(step.unwrap(), Step::Wait { .. })
}

#[tokio::test]
async fn a_namesake_is_never_taken_for_ours_if_it_was_there_first_and_never_deleted_if_it_came_since()
 {
    let shown = |id| json!({"id": id, "name": "g", "user_id": "u1", "policies": ["anti-affinity"]});
    let groups = |ids: &[&'static str]| {
        ok(json!({"server_groups": Value::from_iter(ids.iter().copied().map(shown))}))
    };
    let mock = Mock::start().await;
    mock.on("GET /v2.1/os-server-groups", [groups(&["first"]), groups(&["first", "since"])]);
    mock.ok("GET /v2.1/os-server-groups/since", json!({"server_group": shown("since")}));
    let cx = mock.on("POST /v2.1/os-server-groups", [Answer::Lost]).context();
    let group = kind("OS::Nova::ServerGroup");
    let mut run = run(&*group, json!({"name": "g"}));
    assert_eq!(group.find(&cx, &run).await.unwrap(), [""; 0]);
    assert!(waits(group.create(&cx, &mut run).await));
    assert!(group.create(&cx, &mut run).await.unwrap_err().transient);
    assert_eq!(group.find(&cx, &run).await.unwrap(), ["since"]);

    let deleting = Run { progress: Value::Null, ..run.clone() };
    assert_eq!(group.find(&cx, &deleting).await.unwrap(), [""; 0]);
    run.instance.physical_id = Some("since".into());
    while waits(group.create(&cx, &mut run).await) {}
    assert!(group.delete(&cx, &mut run).await.unwrap_err().message.contains("--retain"));
}

#[tokio::test]
async fn a_generated_key_is_on_record_before_it_has_its_name_and_is_no_stored_attribute() {
    let mock = Mock::start().await;
    let shown = ok(json!({"keypair": {"public_key": "public"}}));
    mock.on(KEY, [error(404, "None"), shown]).ok("DELETE /v2.1/os-keypairs/marker-1", json!({}));
    let cx = mock
        .ok(NEW_KEY, json!({"keypair": {"public_key": "public", "private_key": "private"}}))
        .context();
    let keypair = kind("OS::Nova::KeyPair");
    let mut run = run(&*keypair, json!({"name": "k", "save_private_key": true}));
    while waits(keypair.create(&cx, &mut run).await) {}
    let sent = mock.bodies(NEW_KEY);
    assert_eq!(
        [&sent[0]["keypair"]["name"], &sent[1]["keypair"]["public_key"]],
        ["marker-1", "public"]
    );

    run.instance.attributes = keypair.read_attributes(&cx, &run).await.unwrap();
    assert_eq!(json!(run.instance.attributes), json!({"public_key": "public"}));
    assert_eq!(
        keypair.attribute(&cx, &run.instance, &["private_key".into()]).await.unwrap(),
        "private"
    );
    assert_eq!(
        json!(keypair.extensions().adoption.export(&run.instance)),
        json!({"private_key": "private"})
    );
}

#[tokio::test]
async fn another_key_of_the_same_name_is_never_deleted() {
    let mock = Mock::start().await;
    let cx = mock.ok(KEY, json!({"keypair": {"public_key": "another"}})).context();
    let keypair = kind("OS::Nova::KeyPair");
    let mut run = run(&*keypair, json!({"name": "k"}));
    run.instance.physical_id = Some("k".into());
    run.instance.attributes.insert("public_key".into(), "public".into());
    assert!(keypair.delete(&cx, &mut run).await.unwrap_err().message.contains("not on record"));
    run.instance.data.insert("owner".into(), "u1".into());
    assert_eq!(keypair.delete(&cx, &mut run).await, Ok(Step::Done));
    assert_eq!(mock.calls(), [KEY, KEY]);
}

#[tokio::test]
async fn a_keypair_that_gave_up_its_name_does_not_delete_its_replacement_and_can_come_back() {
    let mock = Mock::start().await;
    let shown = ok(json!({"keypair": {"public_key": "public", "user_id": "u1"}}));
    mock.on(KEY, [shown.clone(), error(404, "Gone"), shown]);
    let cx = mock.ok(OLD_KEY, json!({})).ok(NEW_KEY, json!({"keypair": {}})).context();
    let keypair = kind("OS::Nova::KeyPair");
    let mut run = run(&*keypair, json!({"name": "k"}));
    run.instance.physical_id = Some("k".into());
    run.instance.attributes.insert("public_key".into(), "public".into());
    assert_eq!(keypair.extensions().hand_over.release(&cx, &mut run).await, Ok(Step::Done));
    assert_eq!(keypair.delete(&cx, &mut run).await, Ok(Step::Done));
    assert_eq!(mock.calls(), [KEY, OLD_KEY]);
    while waits(keypair.extensions().hand_over.reclaim(&cx, &mut run).await) {}
    let sent = json!({"name": "k", "type": "ssh", "public_key": "public"});
    assert_eq!(mock.bodies(NEW_KEY), [json!({"keypair": sent})]);
}

#[tokio::test]
async fn a_newcomer_that_made_nothing_has_nothing_to_release() {
    let mock = Mock::start().await;
    let cx = mock.ok("GET /v2.0/ports", json!({"ports": []})).context();
    for (name, given) in [
        ("Nova::Server", json!({"image": "i", "flavor": "f", "networks": [{"port": "p"}]})),
        ("Nova::KeyPair", json!({"name": "k"})),
        ("Neutron::Port", json!({"network": "n"})),
        ("Neutron::RouterInterface", json!({"router": "r", "subnet": "s"})),
        ("Cinder::VolumeAttachment", json!({"instance_uuid": "s", "volume_id": "v"})),
    ] {
        let kind = kind(&format!("OS::{name}"));
        assert_eq!(
            kind.extensions().hand_over.release(&cx, &mut run(&*kind, given)).await,
            Ok(Step::Done),
            "{name}"
        );
    }
}

#[tokio::test]
async fn an_image_that_was_deleted_by_hand_still_takes_its_volume_snapshots_along() {
    let mock = Mock::start().await;
    let snapshot = json!({"id": "s", "name": "snapshot for thing-marker-1", "status": "available"});
    mock.on(
        "GET /v3/snapshots",
        [ok(json!({"snapshots": [snapshot]})), ok(json!({"snapshots": []}))],
    );
    mock.ok("GET /v2/images", json!({"images": []})).ok("DELETE /v3/snapshots/s", json!({}));
    let cx = mock.on("DELETE /v2/images/i", [error(404, "Gone")]).context();
    let image = kind("Settle::ServerImage");
    let mut run = run(&*image, json!({"source": "x"}));
    run.instance.physical_id = Some("i".into());
    assert_eq!(
        json!(image.extensions().adoption.export(&run.instance)),
        json!({"snapshot_image_id": "i"})
    );
    while waits(image.delete(&cx, &mut run).await) {}
    assert_eq!(mock.requests("DELETE /v3/snapshots/s").len(), 1);
}
