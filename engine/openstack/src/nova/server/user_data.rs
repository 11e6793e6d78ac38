//! What a server boots with, in each `user_data_format`, and the metadata that it polls later.
//!
//! Images that were built for Heat find their first metadata in a file, `cfn-init-data`. It gets
//! there as a part of a MIME archive for cloud-init, or as a file of an Ignition config.

use serde_json::json;
use settle_resources::guest::{self, mime};
use settle_resources::{Context, Failure, Instance, Result, Run};
use settle_template::{Map, Value, python};

const BOOTHOOK: &str = include_str!("boot/boothook.sh");
const PART_HANDLER: &str = include_str!("boot/part_handler.py");
const PROVISION: &str = include_str!("boot/provision.sh");

/// The subtype of the parts that the handler saves.
const FILE: &str = "x-cfninitdata";
const FIRST_METADATA: &str = "cfn-init-data";
const FOLDERS: [&str; 2] = ["/var/lib/heat-cfntools", "/var/lib/cloud/data"];

/// The templates of os-apply-config in existing images read what this collector brings.
pub(super) const COLLECTORS: [&str; 1] = ["ec2"];

/// The most that Nova takes, before base64.
const MAX_BYTES: usize = 65535 / 4 * 3;

fn polls(server: &Instance) -> bool {
    server.property("user_data_format").str() == "SOFTWARE_CONFIG"
}

/// The user data for a create or a rebuild, if there is any.
pub(super) async fn build(cx: &dyn Context, run: &Run) -> Result<Option<String>> {
    let server = &run.instance;
    let given = server.property("user_data").str();
    let built = match server.property("user_data_format").str() {
        "RAW" => guest::text_of(cx, given).await?,
        "SOFTWARE_CONFIG" => {
            // Deployments come by polling, so that they take no room here and run only once.
            let uncreated = Instance { physical_id: None, ..server.clone() };
            for_agents(&guest::text_of(cx, given).await?, metadata(cx, &uncreated).await?)?
        }
        _ => for_cfntools(given, &server.metadata),
    };
    if built.len() > MAX_BYTES {
        let message = format!(
            "user_data takes {} bytes once it is packed, and Nova takes at most {MAX_BYTES}",
            built.len()
        );
        return Err(Failure::new("RequestLimitExceeded", message));
    }
    Ok((!built.is_empty()).then_some(built))
}

pub(super) async fn metadata(cx: &dyn Context, server: &Instance) -> Result<Map> {
    match polls(server) {
        true => guest::server::metadata(cx, server, &COLLECTORS).await,
        false => Ok(server.metadata.clone()),
    }
}

/// The attribute `os_collect_config`.
pub(super) async fn settings(cx: &dyn Context, server: &Instance) -> Result<Value> {
    match polls(server) {
        true => guest::server::settings(cx, server, &COLLECTORS).await,
        false => Ok(server.metadata.get("os-collect-config").cloned().unwrap_or(json!({}))),
    }
}

/// The parts that come before any other.
fn preparations() -> Vec<String> {
    vec![
        mime::part(BOOTHOOK, "cloud-boothook", "boothook.sh"),
        mime::part(PART_HANDLER, "part-handler", "part-handler.py"),
    ]
}

/// In ASCII, since the agents read it in whatever locale they have.
fn first_metadata(metadata: Map) -> String {
    python::to_json(&metadata.into(), false)
}

fn for_cfntools(given: &str, metadata: &Map) -> String {
    if given.is_empty() && metadata.is_empty() {
        return String::new();
    }
    let mut parts = preparations();
    // cloud-init mends the line ends only of the scripts that it runs itself.
    parts.push(mime::part(&given.replace("\r\n", "\n"), FILE, "cfn-userdata"));
    parts.push(mime::part(PROVISION, "x-shellscript", "provision.sh"));
    if !metadata.is_empty() {
        parts.push(mime::part(&first_metadata(metadata.clone()), FILE, FIRST_METADATA));
    }
    mime::join(&parts)
}

fn for_agents(given: &str, metadata: Map) -> Result<String> {
    let metadata = first_metadata(metadata);
    if let Ok(config) = serde_json::from_str::<Value>(given)
        && config["ignition"]["version"].as_str().is_some_and(|version| !version.is_empty())
    {
        return for_ignition(config, &metadata);
    }
    let mut parts = preparations();
    match mime::split(given) {
        Some(own) => parts.extend(own),
        None if given.is_empty() => {}
        // cloud-init tells what plain text is by its first line.
        None => parts.push(mime::part(given, "plain", "")),
    }
    // Last, so that no part of the user's can overwrite it.
    parts.push(mime::part(&metadata, FILE, FIRST_METADATA));
    Ok(mime::join(&parts))
}

fn for_ignition(mut config: Value, metadata: &str) -> Result<String> {
    let malformed = |message| Failure::new("ValueError", message);
    let names_filesystem =
        config["ignition"]["version"].as_str().is_some_and(|it| it.starts_with('2'));
    let storage = &mut config["storage"];
    if !storage.is_null() && !storage.is_object() {
        return Err(malformed("The Ignition config in user_data has a storage that is not a map"));
    }
    let mut files = match storage["files"].take() {
        Value::Null => Vec::new(),
        Value::Array(files) => files,
        _ => {
            return Err(malformed(
                "The Ignition config in user_data has a storage.files that is not a list",
            ));
        }
    };
    for folder in FOLDERS {
        let mut file = json!({
            "path": format!("{folder}/{FIRST_METADATA}"),
            "mode": 0o640,
            "user": { "name": "root" },
            "group": { "name": "root" },
            "contents": { "source": format!("data:,{}", mime::escape(metadata)) },
        });
        if names_filesystem {
            file["filesystem"] = "root".into();
        }
        files.push(file);
    }
    storage["files"] = files.into();
    Ok(config.to_string())
}

#[cfg(test)]
mod tests {
    use std::process::Command;
    use std::time::Duration;

    use uuid::Uuid;

    use super::*;
    use crate::mock::kind;
    use settle_resources::guest::Config;
    use settle_resources::testing::{FakeContext, run};

    async fn built(cx: &FakeContext, format: &str, given: &str) -> Result<String> {
        let given =
            json!({"image": "i", "flavor": "f", "user_data_format": format, "user_data": given});
        let mut run = run(&*kind("OS::Nova::Server"), given);
        run.instance.id = "7".to_owned();
        Ok(build(cx, &run).await?.unwrap_or_default())
    }

    fn body<'a>(parts: &'a [String], mark: &str) -> &'a str {
        parts.iter().find(|part| part.contains(mark)).unwrap().split_once("\n\n").unwrap().1
    }

    #[tokio::test]
    async fn a_configs_id_stands_for_its_text_except_for_cfntools() {
        let mut cx = FakeContext::default();
        let config =
            Config { config: "#!/bin/sh".into(), ..Config::new(Uuid::now_v7(), Duration::ZERO) };
        let (id, other) = (config.id.to_string(), Uuid::now_v7().to_string());
        cx.guests.configs.push(config);
        assert_eq!(built(&cx, "RAW", &id).await.unwrap(), "#!/bin/sh");
        assert_eq!(built(&cx, "RAW", &other).await.unwrap(), other);
        let parts = mime::split(&built(&cx, "SOFTWARE_CONFIG", &id).await.unwrap()).unwrap();
        assert_eq!(body(&parts, "text/plain"), "#!/bin/sh");
        let parts = mime::split(&built(&cx, "HEAT_CFNTOOLS", &id).await.unwrap()).unwrap();
        assert_eq!(body(&parts, "filename=\"cfn-userdata\""), id);
    }

    #[tokio::test]
    async fn an_archive_keeps_its_parts_and_gains_the_url_to_poll() {
        let own = [mime::part("é: 1", "cloud-config", ""), mime::part("#!/bin/sh", "", "b")];
        let packed = built(&FakeContext::default(), "SOFTWARE_CONFIG", &mime::join(&own)).await;
        let parts = mime::split(&packed.unwrap()).unwrap();
        let (last, rest) = parts.split_last().unwrap();
        assert!(rest.ends_with(&own));
        assert!(last.contains(FIRST_METADATA), "a part of the user's could overwrite it");
        let first: Value = serde_json::from_str(body(&parts, "\"cfn-init-data\"")).unwrap();
        let url = &first["os-collect-config"]["request"]["metadata_url"];
        assert_eq!(url, "http://settle.test/guest/secret-7/Metadata");
    }

    #[tokio::test]
    async fn the_tools_are_linked_before_any_of_the_users_parts_runs() {
        for format in ["HEAT_CFNTOOLS", "SOFTWARE_CONFIG"] {
            let packed = built(&FakeContext::default(), format, "#cloud-boothook").await.unwrap();
            let first = &mime::split(&packed).unwrap()[..1];
            assert!(body(first, "text/cloud-boothook").contains("cfn-create-aws-symlinks"));
        }
    }

    #[test]
    fn a_script_from_windows_loses_its_carriage_returns_in_any_language() {
        let packed = |text| for_cfntools(text, &Map::new());
        assert_eq!(packed("#!/bin/sh\r\necho é\r\n"), packed("#!/bin/sh\necho é\n"));
    }

    #[test]
    fn cfn_init_gets_its_metadata_in_ascii() {
        let packed = for_cfntools("", json!({"a": "é"}).as_object().unwrap());
        let parts = mime::split(&packed).unwrap();
        assert_eq!(body(&parts, "\"cfn-init-data\""), r#"{"a": "\u00e9"}"#);
    }

    #[test]
    fn a_scripts_output_and_its_failure_reach_the_log_and_the_console() {
        let folder = tempfile::tempdir().unwrap();
        let path = |name| folder.path().join(name);
        let provision = |script: &str| {
            std::fs::write(path("cfn-userdata"), script).unwrap();
            let text = PROVISION.replace(FOLDERS[0], ".").replace("/var/log", ".");
            let ran = Command::new("sh").args(["-c", &text]).current_dir(&folder).output().unwrap();
            assert_eq!(ran.status.success(), path("provision-finished").exists());
            (ran.status.success(), String::from_utf8(ran.stdout).unwrap())
        };
        let failure = "a\nuser_data failed with exit status 3\n";
        assert_eq!(provision("#!/bin/sh\necho a >&2; exit 3"), (false, failure.to_owned()));
        assert_eq!(provision("#!/bin/sh\necho b"), (true, "b\n".to_owned()));
        let log = std::fs::read_to_string(path("heat-provision.log")).unwrap();
        assert_eq!(log, format!("{failure}b\n"));
    }

    #[tokio::test]
    async fn an_ignition_config_gains_files_and_stays_one() {
        let cx = FakeContext::default();
        let given = r#"{"ignition": {"version": "3.0.0"}, "storage": {"files": [{"path": "/a"}]}}"#;
        let packed = built(&cx, "SOFTWARE_CONFIG", given).await.unwrap();
        let files = &serde_json::from_str::<Value>(&packed).unwrap()["storage"]["files"];
        assert_eq!(files[0], json!({"path": "/a"}));
        assert_eq!(files[1]["path"], "/var/lib/heat-cfntools/cfn-init-data");
        assert!(files[2]["contents"]["source"].as_str().unwrap().contains("secret-7%2FMetadata"));
        let broken = r#"{"ignition": {"version": "3.0.0"}, "storage": []}"#;
        assert_eq!(built(&cx, "SOFTWARE_CONFIG", broken).await.unwrap_err().kind, "ValueError");
    }

    #[tokio::test]
    async fn what_nova_would_refuse_is_refused_without_being_quoted() {
        let failure = built(&FakeContext::default(), "RAW", &"x".repeat(MAX_BYTES + 1)).await;
        assert!(failure.unwrap_err().message.ends_with("at most 49149"));
    }
}
