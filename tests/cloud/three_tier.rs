//! A hundred days in the life of `examples/three-tier`. The database's volume keeps its id through all.

use reqwest::Method;
use serde_json::{Value, json};

use crate::hand_overs::{server, up};
use crate::project::{Project, text};
use crate::service::until;
use crate::stack::{Ending, Stack};
use crate::update::{id, template, with_ids};

const SHOP: &str = include_str!("../../examples/three-tier/shop.yaml");
const DB: &str = include_str!("../../examples/three-tier/db.yaml");
const PASSWORD: &str = "correct-horse-battery";
const FILES: &str = "shop.yaml -e production.yaml --parameter-file db_password=password";

fn edit(text: &str, old: &str, new: &str) -> String {
    assert!(text.contains(old), "{old}");
    text.replace(old, new)
}

/// The two templates, with the volume moved into the second, as `docs/changing.md` shows.
fn with_volume_in_db() -> (String, String) {
    let (from, to) = (SHOP.find("  data:\n").unwrap(), SHOP.find("  db:\n").unwrap());
    let shop = edit(&edit(SHOP, &SHOP[from..to], ""), "      volume: {get_resource: data}\n", "");
    let disk = "resources:\n  disk: {type: OS::Cinder::Volume, protect: true, properties: {name: shop-data, size: 1}}\n";
    let db = edit(&edit(DB, "  volume: {type: string}\n", ""), "resources:\n", disk);
    (shop + "\nmoved: {data: db/disk}\n", edit(&db, "{get_param: volume}", "{get_resource: disk}"))
}

#[tokio::test]
async fn the_three_tier_example_is_deployed_and_changed_and_keeps_its_volume() {
    let project = Project::create().await;
    let team = Stack::new(&project);
    let network = include_str!("../../examples/three-tier/network.yaml");
    team.write("network.yaml", network);
    team.write("production.yaml", include_str!("../../examples/three-tier/production.yaml"));
    team.write("deploy", include_str!("../../examples/three-tier/deploy"));
    team.write("password", &format!("{PASSWORD}\n"));
    team.write("shop.yaml", SHOP);
    team.write("db.yaml", DB);
    let deploy = async |words: &str, code: i32| {
        let (found, said) = team.script("deploy", words, [("DB_PASSWORD_FILE", "password")]).await;
        assert!(found == Some(code) && !said.contains(PASSWORD), "deploy {words}: {said}");
        said
    };
    let up = async |words: &str| team.run(format!("up {FILES} {words}").trim_end()).await;
    let by_hand = json!({"volume": {"name": "made by hand", "size": 1}});
    let volume = project.member.call(Method::POST, "block-storage", "volumes", by_hand).await;
    let id = text(&volume["volume"]["id"]);
    let is_kept = async || {
        let volumes = project.volumes().await;
        let seen = Vec::from_iter(volumes.iter().map(|it| [&it["id"], &it["name"], &it["status"]]));
        assert_eq!(json!(seen), json!([[id, "shop-data", "in-use"]]));
    };

    // The first deployment imports the volume, and reads the network from another stack.
    deploy("network", 0).await;
    let plan = deploy(&format!("plan -p existing_volume={id}"), 0).await;
    assert!(
        plan.contains("1 to import") && plan.contains(r#"name: "made by hand" -> "shop-data""#),
        "{plan}"
    );
    assert!(!team.read("shop.plan").contains(PASSWORD));
    deploy("apply", 0).await;
    is_kept().await;
    deploy("check", 0).await;
    let thief = format!(
        "heat_template_version: 2021-04-16\nresources: {{v: {{type: OS::Cinder::Volume, import_id: {id}, properties: {{size: 1}}}}}}"
    );
    team.up(&thief, &[]).await.assert_error(2, "it belongs to data of stack shop");

    // A plan goes stale when another pipeline comes first.
    deploy("plan -p app_servers=3", 0).await;
    deploy("check -p app_servers=3", 1).await;
    up("-p app_servers=1 --if-idle --yes").await.outputs();
    assert!(deploy("apply", 1).await.contains("has changed since this plan was made"));

    // Nothing takes the volume, or the network.
    up("--replace data --yes").await.assert_error(2, "data would be replaced");
    team.run("down shop").await.assert_error(2, "has protected resources: data");
    team.run("down shop-network").await.assert_error(2, "is protected against deletion");
    team.run("unprotect shop-network").await.outputs();
    team.run("down shop-network").await.assert_error(2, "other stacks refer to it: shop");

    // The volume moves into the nested stack, and nothing else changes.
    let (shop, db) = with_volume_in_db();
    team.write("db.yaml", &db);
    team.write("shop.yaml", &edit(&shop, "moved: {data: db/disk}", ""));
    up("--yes").await.assert_error(2, "moved: {data: db/disk}");
    team.write("shop.yaml", &shop);
    let ids =
        async || Vec::from_iter(project.list("servers").await.iter().map(|it| text(&it["id"])));
    let servers = ids().await;
    let plan = deploy("plan -p app_servers=1", 0).await;
    assert!(plan.contains("0 to replace, 0 to delete, 1 to move."), "{plan}");
    deploy("apply", 0).await;
    is_kept().await;
    deploy("check -p app_servers=1", 0).await;
    let events = team.run("events shop --resource db/disk").await.printed;
    assert_eq!(events[0]["status"], "ADOPT_IN_PROGRESS", "{events}");

    // The history leads back to before the move.
    let history = team.run("history shop").await.printed;
    let summary = |it: &Value| text(&it["summary"]);
    assert_eq!(summary(&history[1]), "parameters.app_servers, parameters.existing_volume");
    assert!(
        summary(&history[2]).contains("moved.data") && !history.to_string().contains(PASSWORD),
        "{history}"
    );
    team.run("revert shop 2").await.outputs();
    is_kept().await;
    assert_eq!(ids().await, servers);

    // An output of the other stack changes.
    team.write("network.yaml", &format!("{network}  note: {{value: new}}\n"));
    deploy("network", 0).await;
    let Ending { code, printed, .. } = team.run("drift shop").await;
    assert!(code == Some(1) && printed.to_string().contains("note"), "{printed}");

    team.write("shop.yaml", &edit(SHOP, "    protect: true\n", ""));
    team.write("db.yaml", DB);
    up("-p app_servers=1 --queue").await.outputs();
    is_kept().await;
    for words in ["down shop", "unprotect shop-network", "down shop-network"] {
        team.run(words).await.outputs();
    }
    project.remove().await;
}

#[tokio::test]
async fn objects_of_each_shape_are_imported_as_they_are_or_refused() {
    let resources = |ids: &Value, cidr: &str, kept: bool| {
        let mut all = json!({
            "net": ["Neutron::Net", {"name": "n"}],
            "subnet": ["Neutron::Subnet", {"network": id("net"), "cidr": cidr}],
            "group": ["Neutron::SecurityGroup", {"rules": [{"protocol": "tcp", "port_range_min": 22, "port_range_max": 22}]}],
            "port": ["Neutron::Port", {"network": id("net"), "security_groups": [id("group")]}],
            "router": ["Neutron::Router", {}],
            "interface": ["Neutron::RouterInterface", {"router": id("router"), "subnet": id("subnet")}],
            "vm": ["Nova::Server", {"image": "cirros", "flavor": "m1.tiny", "networks": [{"port": id("port")}]}],
            "disk": ["Cinder::Volume", {"size": 1}],
            "attachment": ["Cinder::VolumeAttachment", {"instance_uuid": id("vm"), "volume_id": id("disk")}],
        });
        for (name, it) in all.as_object_mut().unwrap() {
            let policy = if kept { "Retain" } else { "Delete" };
            *it = json!({"type": format!("OS::{}", text(&it[0])), "properties": it[1], "import_id": ids[name], "deletion_policy": policy});
        }
        json!({"heat_template_version": "2021-04-16", "resources": all}).to_string()
    };
    let project = Project::create().await;
    let stack = Stack::new(&project);
    let ids = async || -> Value {
        let all = stack.run("resources demo").await.printed;
        all.as_array()
            .unwrap()
            .iter()
            .map(|it| (text(&it["name"]), it["physical_id"].clone()))
            .collect()
    };
    stack.up(&resources(&json!({}), "10.9.0.0/24", true), &[]).await.outputs();
    let (before, census) = (ids().await, project.census().await);
    stack.try_down().await.outputs();

    stack
        .up(&resources(&before, "10.8.0.0/24", false), &[])
        .await
        .assert_error(2, "the template's cidr");
    let mut wrong = before.clone();
    wrong["disk"] = before["net"].clone();
    stack.up(&resources(&wrong, "10.9.0.0/24", false), &[]).await.assert_error(2, "no such object");
    let template = resources(&before, "10.9.0.0/24", false);
    let Ending { printed: plan, stderr, .. } = stack.plan(&template, &[]).await;
    let is_plain = |it: &Value| it["import_id"].is_string() && it["differences"] == json!([]);
    let changes = plan["changes"].as_array().expect(&stderr);
    assert_eq!(changes.iter().filter(|it| is_plain(it)).count(), 9, "{plan:#}");
    stack.up(&template, &[]).await.outputs();
    assert_eq!((ids().await, project.census().await), (before, census));
    assert_eq!(stack.run("drift demo").await.code, Some(0));
    stack.down(project).await;
}

#[tokio::test]
async fn a_server_that_was_made_by_hand_is_imported_with_its_own_port() {
    let project = Project::create().await;
    let stack = Stack::new(&project);
    let ids = up(&stack, template(json!({}))).await;
    let images = project.member.get("image", "v2/images?name=cirros").await;
    let flavors = project.member.get("compute", "flavors").await;
    let flavor = flavors["flavors"].as_array().unwrap().iter().find(|it| it["name"] == "m1.tiny");
    let by_hand = json!({"server": {
        "name": "pet", "imageRef": images["images"][0]["id"], "flavorRef": flavor.unwrap()["id"],
        "networks": [{"uuid": ids["net"]}],
    }});
    let made = project.member.call(Method::POST, "compute", "servers", by_hand).await;
    let pet = &made["server"]["id"];
    until(async || project.server(pet).await["status"] == "ACTIVE").await;
    let before = (project.server(pet).await["addresses"].take(), project.census().await);
    let importing = |properties: Value| {
        let mut vm = server(properties);
        vm["import_id"] = pet.clone();
        template(json!({"vm": vm}))
    };

    let other = project.member.upload_image(&format!("other-{}", text(pet))).await;
    for (properties, words) in [
        (json!({"image": other}), "the template's image"),
        (json!({"config_drive": true}), "the template's config_drive"),
    ] {
        stack.up(&with_ids(importing(properties)), &[]).await.assert_error(2, words);
    }
    project.member.call(Method::DELETE, "image", &format!("v2/images/{other}"), Value::Null).await;
    assert_eq!(up(&stack, importing(json!({"name": "kept"}))).await["vm"], *pet);
    let mut now = project.server(pet).await;
    assert_eq!((now["addresses"].take(), project.census().await), before);
    assert_eq!(now["name"], "kept");
    stack.down(project).await;
}
