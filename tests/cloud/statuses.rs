//! Each change to a server or its volume, from each status that lasts.

use reqwest::Method;
use serde_json::{Value, json};

use crate::hand_overs::server;
use crate::project::{Project, text};
use crate::stack::Stack;
use crate::update::{id, resource, template, with_ids};

const CHANGES: [&str; 9] = [
    "name",
    "metadata",
    "volume name",
    "port name",
    "detach",
    "attach",
    "unplug",
    "plug",
    "flavor",
];

/// A server with a port and a volume, after these changes.
fn after(changes: &[&str]) -> Value {
    let has = |change| changes.contains(&change);
    let word = |change| if has(change) { "new" } else { "old" };
    let mut networks = vec![json!({"port": id("port")})];
    networks.extend((has("plug") || !has("unplug")).then(|| json!({"network": id("net")})));
    let mut resources = json!({
        "port": resource("Neutron::Port", json!({"network": id("net"), "name": word("port name")})),
        "volume": resource("Cinder::Volume", json!({"size": 1, "name": word("volume name")})),
        "server": server(json!({
            "name": word("name"),
            "metadata": {"key": word("metadata")},
            "flavor": if has("flavor") { "m1.small" } else { "m1.tiny" },
            "user_data": word("replace"),
            "networks": networks,
        })),
    });
    if has("attach") || !has("detach") {
        resources["attachment"] = resource(
            "Cinder::VolumeAttachment",
            json!({"instance_uuid": id("server"), "volume_id": id("volume")}),
        );
    }
    template(resources)
}

/// Makes each change in turn. One that is `refused` must be so in the plan, with this remedy. Then the
/// server is replaced, and must pass on its port and its volume.
async fn from(action: Value, status: &str, refused: &[&str], remedy: &str) {
    let project = Project::create().await;
    let stack = Stack::new(&project);
    let first = stack.up(&with_ids(after(&[])), &[]).await.outputs();
    project.act(&first["server"], action.clone(), status).await;
    let (code, report) = stack.says("drift demo").await;
    assert!(code == Some(1) && report.contains(&format!("it has the status {status}")), "{report}");

    let mut made = Vec::new();
    for change in CHANGES {
        let undoes = |later, earlier| change == later && !made.contains(&earlier);
        if undoes("attach", "detach") || undoes("plug", "unplug") {
            continue;
        }
        let ending = stack.up(&with_ids(after(&[&made[..], &[change]].concat())), &[]).await;
        if refused.contains(&change) {
            ending.assert_error(2, remedy);
        } else {
            assert_eq!(ending.outputs()["server"], first["server"], "{change}");
            made.push(change);
        }
    }
    made.push("replace");
    let second = stack.up(&with_ids(after(&made)), &[]).await.outputs();
    let replacement = project.only("servers").await;
    assert_eq!((&replacement["id"], &replacement["status"]), (&second["server"], &json!("ACTIVE")));
    assert_ne!(second["server"], first["server"]);
    assert_eq!(project.show("port", &first["port"]).await["device_id"], second["server"]);
    assert_eq!(project.volumes().await[0]["attachments"][0]["server_id"], second["server"]);

    if status != "VERIFY_RESIZE" {
        project.act(&second["server"], action, status).await;
    }
    stack.try_down().await.outputs();
    assert_eq!(project.volumes().await, [Value::Null; 0]);
    project.remove().await;
}

#[tokio::test]
async fn stopped() {
    from(json!({"os-stop": null}), "SHUTOFF", &[], "").await;
}

#[tokio::test]
async fn paused() {
    from(json!({"pause": null}), "PAUSED", &["flavor"], "unpause it").await;
}

#[tokio::test]
async fn suspended() {
    from(json!({"suspend": null}), "SUSPENDED", &["detach", "unplug", "flavor"], "resume it").await;
}

#[tokio::test]
async fn shelved() {
    from(
        json!({"shelve": null}),
        "SHELVED_OFFLOADED",
        &["metadata", "unplug", "flavor"],
        "unshelve it",
    )
    .await;
}

#[tokio::test]
async fn rescued() {
    from(
        json!({"rescue": {}}),
        "RESCUE",
        &["metadata", "detach", "unplug", "flavor"],
        "unrescue it",
    )
    .await;
}

#[tokio::test]
async fn in_error() {
    let refused = ["name", "metadata", "detach", "unplug", "flavor"];
    from(json!({"os-resetState": {"state": "error"}}), "ERROR", &refused, "").await;
}

#[tokio::test]
async fn a_volume_on_offer_is_renamed_and_neither_grown_nor_deleted() {
    let with = |name: &str, size: u32| {
        template(json!({"volume": resource("Cinder::Volume", json!({"name": name, "size": size}))}))
    };
    let project = Project::create().await;
    let stack = Stack::new(&project);
    let volume = stack.up(&with_ids(with("old", 1)), &[]).await.outputs()["volume"].take();
    let offer = json!({"transfer": {"volume_id": volume}});
    let offer =
        project.member.call(Method::POST, "block-storage", "os-volume-transfer", offer).await;
    stack.up(&with_ids(with("new", 1)), &[]).await.outputs();
    stack.up(&with_ids(with("new", 2)), &[]).await.assert_error(2, "delete the transfer");
    stack.try_down().await.assert_error(1, "delete that transfer");
    let path = format!("os-volume-transfer/{}", text(&offer["transfer"]["id"]));
    project.member.call(Method::DELETE, "block-storage", &path, Value::Null).await;
    stack.down(project).await;
}
