//! The purge, the doctor, and trees that share a worker.

use std::time::Duration;

use settle_converge::{Diagnosis, Policy, Retention, UnusedContents};
use settle_schema::{Changes, Key, Schedule, SyncPoint, Task, Timestamp, WorkerId};

use crate::rig::{ROLLBACK, Rig, hot, request, things, until, with};

const AT_ONCE: Option<Duration> = Some(Duration::ZERO);
const AN_HOUR: Option<Duration> = Some(Duration::from_secs(3600));

const TABLES: [&str; 7] =
    ["trees", "stacks", "stack_tags", "resources", "events", "contents", "receipts"];

async fn rows(rig: &Rig) -> Vec<i64> {
    let mut counts = Vec::new();
    for table in TABLES {
        counts.extend(rig.database.integers(&format!("SELECT COUNT(*) FROM {table}")).await);
    }
    counts
}

async fn purge(rig: &Rig, deleted: Option<Duration>, events: Option<Duration>) {
    Retention { deleted, events }.purge(rig.engine.store()).await.unwrap();
}

fn group(count: usize, member: &str) -> String {
    format!(
        "{{type: OS::Heat::ResourceGroup, properties: {{count: {count}, resource_def: {{type: {member}}}}}}}"
    )
}

#[tokio::test]
async fn a_deleted_tree_goes_whole_when_its_time_is_up_and_no_other_is_touched() {
    let mut rig = Rig::new().await;
    rig.engine.create(&request(), "other", &hot(""), Policy::DEFAULT).await.unwrap();
    until("the other stack", || rig.audit().points.is_empty()).await;
    let others = rows(&rig).await;

    let spec = hot(&format!("resources: {{many: {}}}", group(300, "OS::Heat::None")));
    rig.start_create(&spec, Policy { tags: Some(vec!["a".into()]), ..Policy::DEFAULT }).await;
    rig.ends("CREATE_COMPLETE").await;
    rig.delete().await;
    until("its last point", || rig.audit().points.is_empty()).await;
    let all = rows(&rig).await;
    purge(&rig, AN_HOUR, AN_HOUR).await;
    assert_eq!(rows(&rig).await, all);
    purge(&rig, AT_ONCE, None).await;
    assert_eq!(rows(&rig).await, others, "of {TABLES:?}, and before {all:?}");
}

#[tokio::test]
async fn a_tree_in_use_loses_its_deleted_stacks_and_all_but_its_latest_events() {
    let mut rig = Rig::new().await;
    let spec = |leaves| {
        let body = format!(
            "resources: {{many: {}, few: {}}}",
            group(800, "OS::Heat::None"),
            group(leaves, "leaf.yaml")
        );
        with(hot(&body), "leaf.yaml", things(&["a"]))
    };
    rig.create(&spec(3)).await;
    rig.update(&spec(1)).await;
    let count =
        async |table| rig.database.integers(&format!("SELECT COUNT(*) FROM {table}")).await[0];
    let last = rig.events().await.pop();
    assert_eq!((count("stacks").await, count("receipts").await), (6, 2));
    assert!(count("events").await > 1600);

    purge(&rig, AT_ONCE, AT_ONCE).await;
    assert_eq!(
        [count("stacks").await, count("events").await, count("receipts").await],
        [4, 1000, 2]
    );
    assert_eq!(rig.events().await.pop(), last);
    rig.database.execute("UPDATE receipts SET created_at = created_at - 3600000").await;
    purge(&rig, None, AT_ONCE).await;
    assert_eq!(count("receipts").await, 0);
    rig.update(&spec(2)).await;
    assert_eq!(rig.cloud.contents(), ["a=", "a="]);
    rig.delete().await;
}

#[tokio::test]
async fn a_deleted_tree_stays_while_a_late_orphan_check_is_to_come() {
    let mut rig = Rig::new().await;
    rig.cloud.spoil("create a", crate::cloud::Mishap::ReplyLost);
    rig.create(&things(&["a"])).await;
    rig.delete().await;
    assert!(
        rig.audit().points.values().any(|point| matches!(point.task, Task::OrphanCheck { .. }))
    );
    let all = rows(&rig).await;
    purge(&rig, AT_ONCE, None).await;
    assert_eq!(rows(&rig).await, all);
}

#[tokio::test]
async fn the_doctor_passes_a_waiting_stack_and_names_each_way_to_be_stuck() {
    let mut rig = Rig::with(|settings| settings.sweep = None).await;
    rig.start_create(&things(&["a value: listens", "b uses: [@a]"]), Policy::DEFAULT).await;
    rig.reaches("signal").await;
    // Behind the back of the rig's own audit.
    let store = rig.database.open().await;
    let problems = async || {
        let Diagnosis { trees, findings } = Diagnosis::of(&store, Duration::ZERO).await.unwrap();
        assert!(trees == 1 && findings.iter().all(|finding| finding.root == rig.id));
        Vec::from_iter(findings.into_iter().map(|finding| finding.problem)).join("\n")
    };
    assert_eq!(problems().await, "");

    let points = store.read(&[Key::PointsOfTree(rig.id)]).await.unwrap().points;
    let find = |task: Task| points.iter().find(|point| point.task == task).unwrap().clone();
    let [a, b] = ["a", "b"].map(|name| find(Task::Converge { name: name.into() }));
    let (mut neglected, mut circling) = (a.clone(), [a.clone(), b]);
    neglected.schedule = Schedule::Due(Timestamp(0));
    let orphaned = SyncPoint { schedule: Schedule::Claimed(WorkerId::generate()), ..a.clone() };
    circling[0].schedule = Schedule::Blocked(1);
    circling[1].dependents.push(a.id);
    for (updated, removed, said) in [
        (vec![neglected], vec![], &["s for a worker"][..]),
        (vec![orphaned], vec![], &["held by a dead worker"]),
        (circling.into(), vec![], &["3 sync points wait for each other in a circle"]),
        (
            vec![],
            vec![a.id],
            &["waits for 1 reports, of 0 to come", "CREATE_IN_PROGRESS, with 0 actions"],
        ),
        (vec![], vec![find(Task::Finish).id], &["no sync point will end that"]),
    ] {
        let mut changes = Changes::default();
        (changes.points.updated, changes.points.removed) = (updated, removed);
        store.begin(rig.id).await.unwrap().commit(&changes).await.unwrap();
        let problems = problems().await;
        assert!(said.iter().all(|words| problems.contains(words)), "{said:?} in {problems}");
    }
}

#[tokio::test]
async fn a_small_stack_completes_while_a_huge_one_wants_every_slot() {
    let mut rig = Rig::with(|settings| settings.slots = 2).await;
    let names = Vec::from_iter((0..20).map(|n| format!("r{n}")));
    names.iter().for_each(|name| rig.cloud.hold(&format!("create {name}")));
    rig.start_create(&things(&Vec::from_iter(names.iter().map(String::as_str))), Policy::DEFAULT)
        .await;
    until("both slots to be taken", || rig.cloud.contents().len() == 2).await;

    let spec = things(&["a", "b uses: [@a]"]);
    let small = rig.engine.create(&request(), "small", &spec, Policy::DEFAULT).await.unwrap().stack;
    until("the small stack", || rig.audit().stacks[&small.id].is_settled()).await;
    assert_eq!(rig.audit().stacks[&small.id].state.to_string(), "CREATE_COMPLETE");
    rig.cloud.state().held.clear();
    rig.ends("CREATE_COMPLETE").await;
    assert_eq!(rig.cloud.contents().len(), 22);
}

#[tokio::test]
async fn a_tree_at_rest_keeps_only_the_templates_and_files_that_it_may_need_again() {
    let mut rig = Rig::new().await;
    let spec = |version: usize| {
        let leaf = things(&[&format!("a value: v{version}")]);
        with(hot(&format!("resources: {{g: {}}}", group(version, "leaf.yaml"))), "leaf.yaml", leaf)
    };
    let (mut unused, engine) = (UnusedContents::default(), rig.engine.clone());
    let mut kept = async |rig: &Rig, grace| {
        unused.drop_all(&engine, grace).await.unwrap();
        rig.database.integers("SELECT COUNT(*) FROM contents").await[0]
    };
    rig.create(&spec(1)).await;
    let one_version = kept(&rig, Duration::ZERO).await;
    rig.update(&spec(2)).await;
    rig.cloud.hold("create a");
    rig.start_update(&spec(3), Policy::DEFAULT).await;
    rig.reaches("create a").await;
    let all = kept(&rig, Duration::ZERO).await;
    assert!(all > 2 * one_version, "{all}");
    rig.cloud.release("create a");
    rig.ends("UPDATE_COMPLETE").await;
    assert_eq!(kept(&rig, Duration::from_secs(3600)).await, all);
    // Its revisions keep their own. The templates that the group has had before go.
    assert_eq!(kept(&rig, Duration::ZERO).await, all - 2);

    // What a failed update would go back to stays, and an old version can be sent again.
    rig.cloud.fail("update a", "no");
    rig.start_update(&spec(4), Policy::DEFAULT).await;
    rig.ends("UPDATE_FAILED").await;
    until("its last point", || rig.audit().points.is_empty()).await;
    kept(&rig, Duration::ZERO).await;
    rig.cloud.mend("update a");
    rig.cloud.fail("create b", "no");
    rig.start_update(&things(&["b"]), ROLLBACK).await;
    rig.ends("ROLLBACK_COMPLETE").await;
    assert_eq!(rig.cloud.contents(), ["a=v3"; 3]);
    rig.update(&spec(1)).await;
    assert_eq!(rig.cloud.contents(), ["a=v1"]);
}
