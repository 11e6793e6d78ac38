//! Nothing in the cloud is destroyed unasked, and a plan says what is.

use serde_json::{Value, json};
use settle_schema::{Changes, Key, Schedule, Timestamp};

use crate::{
    neutron::{Neutron, PROJECT_ID},
    sandbox::{Ran, Sandbox, until},
};

struct Site {
    sandbox: Sandbox,
    neutron: Neutron,
}

impl Site {
    async fn new() -> Self {
        Self { sandbox: Sandbox::new().await, neutron: Neutron::start().await }
    }

    fn write(&self, resources: Value, outputs: Value) {
        let template = json!({
            "heat_template_version": "2021-04-16", "resources": resources, "outputs": outputs,
        });
        self.sandbox.write("t.yaml", template.to_string());
    }

    fn networks(&self, count: usize) {
        self.write((0..count).map(|at| (format!("n{at}"), network())).collect(), json!({}));
    }

    async fn run(&self, words: &str) -> Ran {
        self.neutron.login(self.sandbox.settle(words)).run().await
    }
}

fn network() -> Value {
    json!({"type": "OS::Neutron::Net"})
}

#[tokio::test]
async fn a_script_deletes_and_replaces_only_with_yes() {
    let site = Site::new().await;
    site.networks(2);
    site.run("up t.yaml").await.exits(0);
    let made = site.neutron.ids();
    site.run("up t.yaml --replace n0").await.exits(1).saying("replace n0").saying("--yes");
    site.run("up t.yaml --replace n9").await.exits(2).saying("n9");
    site.networks(1);
    site.run("up t.yaml").await.exits(1).saying("delete n1").saying("--yes");
    assert_eq!(site.neutron.ids(), made);
    assert_eq!(site.sandbox.json("show t").await["status"], "CREATE_COMPLETE");

    site.sandbox.settle("up t.yaml --replace n0").env("SETTLE_YES", "1").run().await.exits(0);
    let now = site.neutron.ids();
    assert!(now.len() == 1 && !made.contains(&now[0]), "{made:?}, {now:?}");
}

#[tokio::test]
async fn a_person_is_asked_before_an_update_a_restore_and_a_delete() {
    let site = Site::new().await;
    site.networks(2);
    site.run("up t.yaml").await.exits(0);
    let snapshot = site.sandbox.json("snapshot create t").await["operation_id"].take();
    let restore = format!("snapshot restore t {}", snapshot.as_str().unwrap());
    site.networks(1);
    for (words, before, after) in [("up t.yaml", 2, 1), (&restore, 1, 2), ("down t", 2, 0)] {
        let refused = site.sandbox.at_terminal(words, "n\n", "").await.exits(1);
        assert!(refused.stdout.contains("Go on? [y/N]"), "{refused:?}");
        assert_eq!(site.neutron.ids().len(), before, "{words}");
        site.sandbox.at_terminal(words, "y\n", "").await.exits(0);
        assert_eq!(site.neutron.ids().len(), after, "{words}");
    }
    site.run("up t.yaml").await.exits(0);
    site.sandbox.at_terminal("down t --yes", "n\n", "").await.exits(0);
}

#[tokio::test]
async fn an_interrupted_update_is_joined_with_no_new_consent() {
    let site = Site::new().await;
    site.networks(2);
    site.run("up t.yaml").await.exits(0);
    site.networks(1);
    site.neutron.state().holds_deletes = true;
    let first = site.sandbox.settle("up t.yaml --yes").spawn();
    until(async || site.neutron.state().deletes == 1).await;
    first.stop("KILL").await;
    let mut second = site.sandbox.settle("up t.yaml").spawn();
    second.says("joining").await;
    site.neutron.state().holds_deletes = false;
    second.end().await.exits(0);
    assert_eq!(site.neutron.ids().len(), 1);
}

#[tokio::test]
async fn what_is_listed_as_retained_exists_and_queued_deletes_are_not_sent() {
    const UNDER_WAY: usize = 16;
    let site = Site::new().await;
    let server = site.sandbox.serve("serve").await;
    let remote = |words: &str| site.sandbox.settle(words).env("SETTLE_SERVER", &server.url);
    site.networks(40);
    site.neutron.login(remote("up t.yaml")).run().await.exits(0);
    site.neutron.state().holds_deletes = true;
    let first = remote("down t").spawn();
    until(async || site.neutron.state().deletes == UNDER_WAY).await;
    let retain = String::from_iter((0..40).map(|at| format!(" --retain n{at}")));
    let mut second = remote(&format!("down t --json{retain}")).spawn();
    second.says("DELETE_IN_PROGRESS").await;
    site.neutron.state().holds_deletes = false;

    let ran = second.end().await.exits(0).saying("has no object in the cloud to retain");
    let listed = ran.json()["retained"].take();
    let listed = listed.as_array().unwrap().iter().map(|it| it["physical_id"].as_str().unwrap());
    let mut listed = Vec::from_iter(listed);
    listed.sort_unstable();
    assert_eq!((site.neutron.state().deletes, listed.len()), (UNDER_WAY, 40 - UNDER_WAY));
    assert_eq!(listed, site.neutron.ids());
    first.end().await;
}

#[tokio::test]
async fn a_duplicate_that_arrives_after_down_is_deleted_with_no_server() {
    let site = Site::new().await;
    site.networks(1);
    site.neutron.state().lost_create = Some(Value::Null);
    site.run("up t.yaml").await.exits(0);
    let root = site.sandbox.json("show t").await["id"].as_str().unwrap().parse().unwrap();
    site.run("down t").await.exits(0).saying("settle sweep");
    let lost = site.neutron.state().lost_create.take().unwrap();
    site.neutron.create(lost);

    // Ten minutes pass.
    let store = site.sandbox.store().await;
    let (mut transaction, mut changes) = (store.begin(root).await.unwrap(), Changes::default());
    changes.points.updated = transaction.read(&[Key::PointsOfTree(root)]).await.unwrap().points;
    changes.points.updated.iter_mut().for_each(|it| it.schedule = Schedule::Due(Timestamp(0)));
    transaction.commit(&changes).await.unwrap();
    until(async || store.read(&[Key::PointsOfTree(root)]).await.unwrap().points.is_empty()).await;
    assert_eq!(site.neutron.ids(), [""; 0]);
}

#[tokio::test]
async fn a_plan_tells_retention_external_objects_keys_and_outputs_from_the_rest() {
    let site = Site::new().await;
    let with = |key: &str, value: Value| json!({"type": "OS::Neutron::Net", key: value});
    let resources = json!({
        "kept": with("deletion_policy", json!("Retain")),
        "lost": network(),
        "noted": with("metadata", json!({"tier": "one"})),
    });
    site.write(resources, json!({"where": {"value": "here"}}));
    site.run("up t.yaml").await.exits(0);
    let theirs = site.neutron.create(json!({}))["id"].take();
    let resources = json!({
        "noted": with("metadata", json!({"tier": "two"})),
        "theirs": with("external_id", theirs),
    });
    site.write(resources, json!({"where": {"value": "there"}}));
    let plan = site.run("plan t.yaml").await.exits(0).stdout;
    for line in [
        ". retain kept",
        "- delete lost",
        "= use theirs",
        r#"(metadata).tier: "one" -> "two""#,
        r#"where: "here" -> "there""#,
        "0 to create, 1 to update, 0 to replace, 1 to delete, 1 to retain, 1 to use.",
    ] {
        assert!(plan.contains(line), "no {line:?} in {plan}");
    }

    let abandoned = site.run("abandon t t.json").await.exits(0).saying("ABANDON_COMPLETE");
    assert!(!abandoned.stderr.contains("DELETE"), "{abandoned:?}");
    assert_eq!(site.neutron.ids().len(), 4);
}

#[tokio::test]
async fn an_object_that_another_resource_comes_to_stand_for_is_not_deleted() {
    for is_nested in [false, true] {
        let site = Site::new().await;
        site.networks(1);
        site.run("up t.yaml").await.exits(0);
        let made = site.neutron.ids();
        let theirs = json!({"theirs": {"type": "OS::Neutron::Net", "external_id": made[0]}});
        let inner = json!({"heat_template_version": "2021-04-16", "resources": theirs});
        site.sandbox.write("inner.yaml", inner.to_string());
        let nested = json!({"inner": {"type": "inner.yaml"}});
        site.write(if is_nested { nested } else { theirs }, json!({}));
        assert!(site.run("plan t.yaml").await.exits(0).stdout.contains(". retain n0"));
        site.run("up t.yaml").await.exits(0);
        site.run("down t").await.exits(0);
        assert_eq!(site.neutron.ids(), made);
    }
}

#[tokio::test]
async fn retain_protects_an_object_from_the_update_that_adds_it_and_down_lists_what_stays() {
    let site = Site::new().await;
    site.networks(1);
    site.run("up t.yaml").await.exits(0);
    let old = site.neutron.ids();
    site.write(json!({"n0": {"type": "OS::Neutron::Net", "deletion_policy": "Retain"}}), json!({}));
    let plan = site.run("plan t.yaml --replace n0").await.exits(0).stdout;
    assert!(plan.contains("the old one is retained"), "{plan}");
    site.run("up t.yaml --replace n0").await.exits(0);
    let listed = site.run("down t --json").await.exits(0).json()["retained"].take();
    let left = site.neutron.ids();
    assert!(
        left.len() == 2 && left[0] == old[0] && listed[0]["physical_id"] == left[1],
        "{listed}"
    );
}

#[tokio::test]
async fn a_plan_is_refused_for_what_the_environment_restricts() {
    let site = Site::new().await;
    site.networks(1);
    site.sandbox
        .write("e.yaml", "resource_registry: {resources: {n0: {restricted_actions: replace}}}");
    site.run("up t.yaml -e e.yaml").await.exits(0);
    site.run("plan t.yaml -e e.yaml --replace n0")
        .await
        .exits(2)
        .saying("n0: replace is restricted");
}

#[tokio::test]
async fn the_project_id_is_the_clouds_and_its_correction_replaces_nothing() {
    let site = Site::new().await;
    let id = json!({"get_param": "OS::project_id"});
    let resources = json!({
        "secret": {"type": "OS::Heat::RandomString", "properties": {"salt": id}},
        "copy": {"type": "OS::Heat::Value", "properties": {"value": id}},
    });
    let outputs = ["secret", "copy"].map(|it| (it, json!({"value": {"get_attr": [it, "value"]}})));
    site.write(resources, Value::from_iter(outputs));
    let before = site.sandbox.json("up t.yaml").await["outputs"].take();
    assert_eq!(before["copy"], "default");
    for _ in 0..2 {
        let after = site.run("up t.yaml --json").await.exits(0).json()["outputs"].take();
        assert_eq!(after, json!({"secret": before["secret"], "copy": PROJECT_ID}));
    }
    let new = site.run("up t.yaml --name new --json").await.exits(0).json();
    assert_eq!(new["outputs"]["copy"], PROJECT_ID);
}

#[tokio::test]
async fn a_superseded_up_does_not_tell_the_failure_of_the_next() {
    let site = Site::new().await;
    let only = |kind: &str, properties| json!({"r": {"type": kind, "properties": properties}});
    site.write(only("OS::Heat::Delay", json!({"min_wait": 600})), json!({}));
    let mut first = site.sandbox.settle("up t.yaml").spawn();
    first.says("CREATE_IN_PROGRESS    r").await;
    site.write(only("OS::Heat::TestResource", json!({"fail": true})), json!({}));
    site.run("up t.yaml").await.exits(1).saying("ValueError");
    let told = first.end().await.exits(1).stderr;
    let verdict = told.rsplit_once("error: ").unwrap().1;
    assert!(verdict.contains("superseded") && !verdict.contains("ValueError"), "{told}");
}

#[tokio::test]
async fn a_plan_is_refused_for_an_external_id_that_names_nothing() {
    let site = Site::new().await;
    let theirs = json!({"theirs": {"type": "OS::Neutron::Net", "external_id": "absent"}});
    // A plan needs a database.
    site.sandbox.run("up chain.yaml").await.exits(0);
    for _ in ["a create", "an update"] {
        site.write(theirs.clone(), json!({}));
        site.run("plan t.yaml").await.exits(2).saying("theirs: Invalid external resource");
        // This stores no credentials, so the plan must use those that it brings.
        site.networks(0);
        site.run("up t.yaml").await.exits(0);
    }
}

#[tokio::test]
async fn yes_changes_nothing_if_the_plan_would_be_refused() {
    let site = Site::new().await;
    site.networks(1);
    site.sandbox
        .write("e.yaml", "resource_registry: {resources: {n0: {restricted_actions: replace}}}");
    site.run("up t.yaml -e e.yaml").await.exits(0);
    site.networks(2);
    site.run("up t.yaml -e e.yaml --replace n0 --yes")
        .await
        .exits(2)
        .saying("n0: replace is restricted");
    assert_eq!(site.neutron.ids().len(), 1);
    assert_eq!(site.sandbox.json("show t").await["status"], "CREATE_COMPLETE");
}

#[tokio::test]
async fn a_name_is_looked_up_unless_its_resource_waits_for_what_cannot_be_seen_yet() {
    let site = Site::new().await;
    site.sandbox.run("up chain.yaml").await.exits(0);
    let member = json!({"type": "OS::Neutron::Net"});
    let group = json!({"type": "OS::Heat::ResourceGroup", "properties": {"count": 0, "resource_def": member}});
    for (depends_on, code) in [(json!([]), 2), (json!(["group"]), 0)] {
        let port = json!({"type": "OS::Neutron::Port", "depends_on": depends_on, "properties": {"network": "absent"}});
        site.write(json!({"group": group, "port": port}), json!({}));
        site.run("plan t.yaml").await.exits(code);
    }
}
