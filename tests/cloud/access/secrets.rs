//! Every call that a reader may make, aimed at every part of a stack that is full of secrets.

use reqwest::Method;
use serde_json::{Value, json};

use super::{Kind, Outcome, SERVER, Target, grpc, rest};
use crate::project::{Project, text};
use crate::service::{Service, until};

const HIDDEN: &str = "hidden-matter";
/// In a config and a deployment that belong to no stack.
const LOOSE: &str = "loose-matter";

fn template() -> Value {
    let of =
        |kind: &str, properties| json!({"type": format!("OS::{kind}"), "properties": properties});
    let (key, password) = (json!({"get_param": "key"}), json!({"get_resource": "password"}));
    let attribute = |resource, name| json!({"value": {"get_attr": [resource, name]}});
    let mut part = of("Heat::Value", json!({"value": {"open": "plain-matter", "shut": password}}));
    part["metadata"] = json!({"shut": password});
    json!({
        "heat_template_version": "2021-04-16",
        "parameters": {"key": {"type": "string", "hidden": true, "default": HIDDEN}},
        "resources": {
            "password": of("Heat::RandomString", json!({})),
            "part": part,
            "keypair": of("Nova::KeyPair", json!({"name": password, "save_private_key": true})),
            "network": of("Neutron::Net", json!({"name": {"list_join": ["-", ["net", password]]}})),
            "machine": of("Heat::DeployedServer", json!({})),
            "script": of("Heat::SoftwareConfig", json!({"config": {"list_join": [" ", ["use", key]]}})),
            "run": of("Heat::SoftwareDeployment", json!({
                "server": {"get_resource": "machine"},
                "config": {"get_resource": "script"},
                "input_values": {"password": password},
            })),
            "group": of("Heat::AutoScalingGroup", json!({
                "min_size": 1,
                "max_size": 1,
                "resource": of("Heat::Value", json!({"value": [key, password]})),
            })),
            "policy": of("Heat::ScalingPolicy", json!({
                "auto_scaling_group_id": {"get_resource": "group"},
                "adjustment_type": "exact_capacity",
                "scaling_adjustment": 0,
            })),
            "handle": of("Heat::WaitConditionHandle", json!({})),
        },
        "outputs": {
            "result": attribute("part", "value"),
            "private": attribute("keypair", "private_key"),
            "alarm": attribute("policy", "alarm_url"),
            "token": attribute("handle", "token"),
            "printed": attribute("run", "deploy_stdout"),
            "code": attribute("run", "deploy_status_code"),
            "status": attribute("network", "status"),
        },
    })
}

fn ids(list: &Value, key: &str) -> Vec<String> {
    list.as_array().unwrap().iter().map(|item| text(&item[key])).collect()
}

#[tokio::test]
async fn a_reader_gets_no_secret_by_any_call() {
    let (service, mut project) = tokio::join!(Service::start("service"), Project::create());
    let (worker, worker_url) = service.worker().await;
    let reader = project.add_user("reader").await;
    let owner = &project.member;
    let path = service.create(owner, &project, super::NAME, template()).await;
    let get = async |path: String| service.get(owner, &path).await;
    let software = |kind| format!("{}/software_{kind}", project.id);

    until(async || get(software("deployments")).await["software_deployments"] != json!([])).await;
    let printed = json!({"deploy_stdout": "made-by-the-guest", "deploy_status_code": 0});
    service.call(owner, Method::POST, &format!("{path}/resources/run/signal"), printed).await;
    service.settles(owner, &path, "CREATE_COMPLETE").await;
    service.call(owner, Method::POST, &format!("{path}/snapshots"), json!({})).await;
    service.settles(owner, &path, "SNAPSHOT_COMPLETE").await;

    let inputs = json!([{"name": "a", "default": LOOSE}]);
    let body = json!({"config": LOOSE, "inputs": inputs, "options": {"a": LOOSE}});
    let config = service.call(owner, Method::POST, &software("configs"), body).await;
    let (config, values) = (&config["software_config"]["id"], json!({"a": LOOSE}));
    let body = json!({
        "server_id": SERVER, "config_id": config, "input_values": values, "output_values": values,
        "status_reason": LOOSE,
    });
    service.call(owner, Method::POST, &software("deployments"), body).await;

    let outputs = async |who| -> Value {
        let stack = service.get(who, &path).await;
        let outputs = stack["stack"]["outputs"].as_array().unwrap().iter();
        outputs.map(|it| (text(&it["output_key"]), it["output_value"].clone())).collect()
    };
    let (own, m) = (outputs(owner).await, "******");
    let expected = json!({
        "result": {"open": "plain-matter", "shut": m},
        "private": m, "alarm": m, "token": m, "printed": m, "code": 0, "status": "ACTIVE",
    });
    assert_eq!(outputs(&reader).await, expected);
    let password = text(&own["result"]["shut"]);
    let private_key = text(&own["private"]).lines().nth(2).unwrap().to_owned();
    let secrets =
        [&password, &private_key, &text(&own["token"]), HIDDEN, LOOSE, "made-by-the-guest"];
    let secrets = Vec::from_iter(secrets.into_iter().chain(["/guest/"]));
    let said = json!({"reason": password, "data": password});
    service.call(owner, Method::POST, &format!("{path}/resources/handle/signal"), said).await;

    // One target for each resource, config and deployment.
    let stacks = get(format!("{}/stacks?show_nested=true", project.id)).await;
    let snapshot = text(&get(format!("{path}/snapshots")).await["snapshots"][0]["id"]);
    let configs = ids(&get(software("configs")).await["software_configs"], "id");
    let deployments = get(software("deployments")).await["software_deployments"].take();
    let (servers, deployments) = (ids(&deployments, "server_id"), ids(&deployments, "id"));
    let mut targets = Vec::new();
    for stack in stacks["stacks"].as_array().unwrap() {
        let (name, id) = (text(&stack["stack_name"]), text(&stack["id"]));
        let path = format!("{}/stacks/{name}/{id}", project.id);
        for resource in ids(&get(format!("{path}/resources")).await["resources"], "resource_name") {
            let events = get(format!("{path}/resources/{resource}/events")).await;
            let pick = |all: &[String]| all[targets.len() % all.len()].clone();
            let target = Target {
                project: project.id.clone(),
                name: name.clone(),
                stack: id.clone(),
                resource,
                event: ids(&events["events"], "id").pop().unwrap(),
                config: pick(&configs),
                deployment: pick(&deployments),
                server: pick(&servers),
                snapshot: snapshot.clone(),
            };
            targets.push(target);
        }
    }
    assert_eq!((targets.len(), configs.len(), deployments.len()), (11, 3, 2));

    let (mut faults, mut for_the_owner) = (Vec::new(), String::new());
    let calls = rest::calls().into_iter().chain(grpc::calls());
    for call in calls.filter(|call| call.kind == Kind::Reads) {
        for target in &targets {
            let make = |token| call.make(&service, &worker_url, Some(token), target);
            let ((outcome, reply), (expected, whole)) =
                tokio::join!(make(&reader.token), make(&owner.token));
            let leaked = Vec::from_iter(secrets.iter().filter(|secret| reply.contains(**secret)));
            if outcome != expected || !leaked.is_empty() {
                faults
                    .push(format!("{} of {}: {outcome:?}, {leaked:?}", call.name, target.resource));
            }
            for_the_owner.extend((expected == Outcome::Served).then_some(whole));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    for secret in secrets {
        assert!(for_the_owner.contains(secret), "no call had {secret} to give away");
    }

    service.delete(owner, &path).await;
    drop(worker);
    tokio::join!(project.remove(), service.stop());
}
