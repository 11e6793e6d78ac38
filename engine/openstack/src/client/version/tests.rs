use futures::future::join_all;
use serde_json::{Value, json};
use settle_resources::testing::run;
use settle_resources::{Result, Step};

use crate::client::{CINDER, Cloud, Feature, NOVA};
use crate::mock::{Answer, CINDER_VERSIONS, ID, Mock, NOVA_VERSIONS, error, kind};

const BOOT: &str = "POST /v2.1/servers";
const NEW_KEY: &str = "POST /v2.1/os-keypairs";

async fn nova(first: &str, last: &str) -> Mock {
    let mock = Mock::start().await;
    mock.nova_has(first, last).ok(BOOT, json!({"server": {"id": "x"}}));
    mock
}

async fn boot(cloud: &Cloud) -> Result<()> {
    cloud.post(NOVA, &["servers"]).needs(Feature::SERVER).send().await
}

fn versions(mock: &Mock, route: &str) -> Vec<String> {
    mock.requests(route).into_iter().map(|request| request.version).collect()
}

/// The version of a server's create, or why none was sent.
async fn create_server(first: &str, last: &str, mut given: Value) -> String {
    let (mock, server) = (nova(first, last).await, kind("OS::Nova::Server"));
    let volume = json!({"volume": {"id": ID, "multiattach": true}});
    mock.ok(&format!("GET /v3/volumes/{ID}"), volume);
    mock.ok("GET /v2.1/servers/detail", json!({"servers": []}));
    (given["image"], given["flavor"]) = (ID.into(), ID.into());
    given["user_data_format"] = "RAW".into();
    let outcome = server.create(&mock.context(), &mut run(&*server, given)).await;
    let refusal = outcome.err().map(|failure| failure.message);
    Vec::from_iter(versions(&mock, BOOT).into_iter().chain(refusal)).join("; ")
}

#[tokio::test]
async fn a_server_is_made_with_the_latest_version_that_has_all_it_uses_or_refused_by_name() {
    let files = json!({"personality": {"/a": "b"}});
    let typed = json!({"block_device_mapping_v2": [{"image": ID, "boot_index": 1, "volume_size": 1, "volume_type": "t"}]});
    let shared = json!({"block_device_mapping_v2": [{"volume_id": ID, "boot_index": 1}]});
    let both = json!({"personality": {"/a": "b"}, "block_device_mapping_v2": shared["block_device_mapping_v2"]});
    for (first, last, given, expected) in [
        ("2.1", "2.100", &json!({}), "compute 2.72"),
        ("2.1", "2.60", &json!({}), "compute 2.60"),
        ("2.1", "2.9", &json!({}), "a server needs Nova 2.52, and this cloud has 2.1 to 2.9"),
        ("2.1", "2.100", &files, "compute 2.56"),
        (
            "2.60",
            "2.100",
            &files,
            "personality needs Nova 2.56 or earlier, and this cloud has 2.60 to 2.100",
        ),
        ("2.1", "2.70", &typed, "compute 2.70"),
        (
            "2.1",
            "2.65",
            &typed,
            "a disk's volume_type needs Nova 2.67, and this cloud has 2.1 to 2.65",
        ),
        ("2.1", "2.100", &shared, "compute 2.72"),
        (
            "2.1",
            "2.100",
            &both,
            "a multiattach volume needs Nova 2.60, but personality needs Nova 2.56 or earlier",
        ),
    ] {
        assert_eq!(create_server(first, last, given.clone()).await, expected);
    }
}

#[tokio::test]
async fn a_key_is_generated_before_the_version_that_allows_its_name() {
    for (last, sent, refusal) in [
        ("2.100", &["compute 2.91", "compute 2.92"][..], None),
        ("2.90", &["compute 2.90"], Some("a keypair's name with @ or a dot needs Nova 2.92")),
    ] {
        let (mock, keypair) = (nova("2.1", last).await, kind("OS::Nova::KeyPair"));
        let made = json!({"keypair": {"public_key": "public"}});
        let shown = [error(404, "None"), Answer::Json(200, made.clone())];
        mock.on("GET /v2.1/os-keypairs/ops@example.org", shown).ok(NEW_KEY, made);
        let cx = mock.ok("DELETE /v2.1/os-keypairs/marker-1", json!({})).context();
        let mut run = run(&*keypair, json!({"name": "ops@example.org"}));
        let outcome = loop {
            match keypair.create(&cx, &mut run).await {
                Ok(Step::Wait { .. }) => {}
                outcome => break outcome.err().map(|failure| failure.message),
            }
        };
        assert_eq!(outcome.as_deref().and_then(|text| text.split(',').next()), refusal);
        assert_eq!(versions(&mock, NEW_KEY), sent);
    }
}

#[tokio::test]
async fn an_endpoint_is_asked_once_for_its_versions_and_only_by_calls_that_have_a_choice() {
    let mock = nova("2.1", "2.65").await;
    let cloud = mock.ok("POST /v3/volumes", json!({})).cloud();
    cloud.post(NOVA, &["servers"]).send().await.unwrap();
    cloud.post(CINDER, &["volumes"]).send().await.unwrap();
    assert!(mock.requests(NOVA_VERSIONS).is_empty() && mock.requests(CINDER_VERSIONS).is_empty());

    assert_eq!(join_all((0..20).map(|_| boot(&cloud))).await, vec![Ok(()); 20]);
    cloud.post(CINDER, &["volumes"]).needs(Feature::VOLUME_CHANGE).send().await.unwrap();
    assert_eq!(versions(&mock, BOOT)[..2], ["compute 2.52", "compute 2.65"]);
    assert_eq!(versions(&mock, "POST /v3/volumes"), ["", "volume 3.47"]);
    assert_eq!([NOVA_VERSIONS, CINDER_VERSIONS].map(|route| mock.requests(route).len()), [1, 1]);
}

#[tokio::test]
async fn a_discovery_that_fails_for_now_is_not_taken_for_an_old_cloud() {
    let mock = nova("2.1", "2.100").await;
    let cloud = mock.on(NOVA_VERSIONS, [error(503, "Restarting")]).cloud();
    assert!(boot(&cloud).await.unwrap_err().transient);
    cloud.require("compute", None).await.unwrap();
    mock.nova_has("2.1", "2.100");
    boot(&cloud).await.unwrap();
    assert_eq!(versions(&mock, BOOT), ["compute 2.72"]);
}

#[tokio::test]
async fn an_endpoint_that_names_no_versions_gets_the_earliest_that_will_do() {
    for answer in [Answer::Text(404, "No route"), Answer::Text(200, "<html>"), error(403, "No")] {
        let mock = nova("2.1", "2.100").await;
        boot(&mock.on(NOVA_VERSIONS, [answer]).cloud()).await.unwrap();
        assert_eq!(versions(&mock, BOOT), ["compute 2.52"]);
    }
}

#[tokio::test]
async fn a_nova_that_is_too_old_for_any_call_is_refused_beforehand() {
    let failure = nova("2.1", "2.42").await.cloud().require("compute", None).await.unwrap_err();
    assert_eq!(failure.message, "Settle needs Nova 2.52, and this cloud has 2.1 to 2.42");
}
