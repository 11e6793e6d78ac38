//! Batches that share an operation, and members that an update passes by.

use settle_converge::Policy;

use super::*;

fn group(count: usize, policy: &str, properties: &str) -> String {
    format!(
        "resources:
  g:
    type: OS::Heat::ResourceGroup
    update_policy: {{{policy}}}
    properties: {{count: {count}, resource_def: {{type: Thing, properties: {{{properties}}}}}}}"
    )
}

fn one_by_one(count: usize, properties: &str) -> Spec {
    hot(&group(count, "rolling_update: {}", properties))
}

#[tokio::test]
async fn each_batch_is_cleaned_up_before_the_next_and_all_but_the_first_share_an_operation() {
    let mut rig = Rig::new().await;
    rig.create(&one_by_one(12, "model: old")).await;
    let contents = async || rig.database.integers("SELECT COUNT(*) FROM contents").await[0];
    let before = contents().await;
    rig.cloud.take_calls();
    rig.update(&one_by_one(12, "model: new")).await;
    let calls = (0..12).rev().flat_map(|at| [format!("create {at}"), format!("delete {at}")]);
    assert_eq!(rig.cloud.take_calls(), Vec::from_iter(calls));
    // The root's template, the definition of its first revision, and one for each operation.
    assert_eq!(contents().await - before, 4);
}

#[tokio::test]
async fn members_that_others_use_are_replaced_in_batches_and_go_when_those_have_moved() {
    let mut rig = Rig::new().await;
    let used = |model: &str| {
        let user = "user: {type: Thing, properties: {uses: {get_attr: [g, refs]}}}";
        hot(&format!("{}\n  {user}", group(3, "rolling_update: {}", &format!("model: {model}"))))
    };
    rig.create(&used("old")).await;
    rig.cloud.take_calls();
    rig.update(&used("new")).await;
    let mut calls = rig.cloud.take_calls();
    calls[4..].sort();
    let expected =
        ["create 2", "create 1", "create 0", "update user", "delete 0", "delete 1", "delete 2"];
    assert_eq!(calls, expected);
}

#[tokio::test]
async fn after_a_failure_the_members_that_were_not_reached_still_wait_for_their_turn() {
    let mut rig = Rig::new().await;
    rig.create(&one_by_one(6, "value: old")).await;
    rig.cloud.fail("update 3", "no");
    rig.start_update(&one_by_one(6, "value: new"), Policy::default()).await;
    rig.ends("UPDATE_FAILED").await;
    rig.cloud.mend("update 3");
    rig.cloud.take_calls();
    rig.cloud.hold("update 2");
    rig.start_update(&one_by_one(6, "value: new"), Policy::default()).await;
    rig.reaches("update 2").await;
    assert_eq!(rig.cloud.contents()[..2], ["0=old", "1=old"]);
    rig.cloud.release("update 2");
    rig.ends("UPDATE_COMPLETE").await;
    assert_eq!(
        rig.cloud.take_calls(),
        ["create 3", "delete 3", "update 2", "update 1", "update 0"]
    );
}

#[tokio::test]
async fn a_pause_between_later_batches_is_explained_and_going_back_leaves_the_others_alone() {
    let mut rig = short_lease().await;
    let pausing = |value: &str, pause: f32| {
        hot(&group(
            5,
            &format!("rolling_update: {{pause_time: {pause}}}"),
            &format!("value: {value}"),
        ))
    };
    rig.create(&pausing("old", 0.0)).await;
    rig.cloud.hold("update 2");
    rig.start_update(&pausing("new", 0.5), Policy::default()).await;
    let pauses = |it: &SyncPoint| {
        matches!(it.schedule, settle_schema::Schedule::Due(_))
            && it.waiting_for().is_some_and(|on| on.ends_with("with 2 of 5 members done"))
    };
    until("the second pause", || rig.audit().points.values().any(pauses)).await;
    rig.reaches("update 2").await;
    drop(rig.restart().await);
    rig.start_update(&pausing("old", 0.0), Policy::default()).await;
    rig.cloud.release("update 2");
    rig.ends("UPDATE_COMPLETE").await;
    assert_eq!(rig.cloud.contents(), ["0=old", "1=old", "2=old", "3=old", "4=old"]);
    let calls = rig.cloud.take_calls();
    assert!(!calls.iter().any(|call| call == "update 0" || call == "update 1"), "{calls:?}");
}

#[tokio::test]
async fn a_create_in_batches_that_has_failed_goes_on_in_batches() {
    let mut rig = Rig::new().await;
    let spec = hot(&group(5, "batch_create: {}", "value: a"));
    rig.cloud.fail("create 2", "no");
    rig.start_create(&spec, Policy::default()).await;
    rig.ends("CREATE_FAILED").await;
    assert_eq!(rig.cloud.take_calls(), ["create 0", "create 1", "create 2"]);
    rig.cloud.mend("create 2");
    rig.cloud.hold("create 3");
    rig.start_update(&spec, Policy::default()).await;
    rig.reaches("create 3").await;
    assert!(!rig.cloud.take_calls().contains(&"create 4".to_owned()));
    rig.cloud.release("create 3");
    rig.ends("UPDATE_COMPLETE").await;
    assert_eq!(rig.cloud.contents().len(), 5);
}

/// A group of members that each hold a stack, which holds this one.
fn deep(count: usize, innermost: &str) -> Spec {
    let group = format!(
        "resources: {{g: {{type: OS::Heat::ResourceGroup, properties: {{count: {count}, resource_def: {{type: m.yaml}}}}}}}}"
    );
    let member = with(hot("resources: {inner: {type: i.yaml}}"), "i.yaml", hot(innermost));
    with(hot(&group), "m.yaml", member)
}

#[tokio::test]
async fn a_member_that_holds_a_stack_is_passed_by_until_something_happens_in_it() {
    let (mut rig, innermost) = (Rig::new().await, "resources: {a: {type: Thing}}");
    rig.create(&deep(2, innermost)).await;
    let reached = Reached::watch(&rig);
    rig.update(&deep(3, innermost)).await;
    assert_eq!(reached.take(&rig).await, [["2"]]);

    let path = ["g", "1", "inner"].map(String::from);
    let is_inner = |it: &Stack| it.parent.as_ref().is_some_and(|parent| parent.path == path);
    let inner = rig.audit().stacks.values().map(Stack::clone).find(is_inner).unwrap();
    rig.engine.mark_unhealthy(&request(), &inner, "a", Some("broken")).await.unwrap();
    rig.cloud.take_calls();
    rig.update(&deep(3, innermost)).await;
    assert_eq!(reached.take(&rig).await, [["1"]]);
    assert_eq!(rig.cloud.take_calls(), ["create a", "delete a"]);
    rig.update(&deep(3, innermost)).await;
    assert!(reached.take(&rig).await.is_empty());

    let timeout = Some(Duration::from_secs(600));
    rig.start_update(&deep(3, innermost), Policy { timeout, ..Policy::default() }).await;
    rig.ends("UPDATE_COMPLETE").await;
    assert_eq!(reached.take(&rig).await, [["0", "1", "2"]]);
}

#[tokio::test]
async fn a_member_is_always_reached_if_an_update_could_find_something_new_in_it() {
    let wait = "h: {type: OS::Heat::WaitConditionHandle}";
    let url = "{get_attr: [p, alarm_url]}";
    let policy = "p: {type: OS::Heat::ScalingPolicy, properties: {auto_scaling_group_id: {get_resource: s}, adjustment_type: exact_capacity, scaling_adjustment: 1}},
        s: {type: OS::Heat::AutoScalingGroup, properties: {min_size: 0, max_size: 1, resource: {type: Thing}}}";
    for (innermost, is_reached) in [
        (format!("resources: {{{wait}, {policy}}}"), false),
        ("resources: {h: {type: OS::Heat::UpdateWaitConditionHandle}}".to_owned(), true),
        (format!("resources: {{{policy}}}\noutputs: {{o: {{value: {url}}}}}"), true),
        (
            format!("resources: {{{policy}, a: {{type: Thing, properties: {{value: {url}}}}}}}"),
            true,
        ),
    ] {
        let mut rig = Rig::new().await;
        rig.create(&deep(1, &innermost)).await;
        let reached = Reached::watch(&rig);
        rig.update(&deep(1, &innermost)).await;
        assert_eq!(!reached.take(&rig).await.is_empty(), is_reached, "{innermost}");
    }
}

#[tokio::test]
async fn an_update_reaches_only_the_members_that_it_could_change() {
    let mut rig = Rig::new().await;
    let sized = |count| hot(&group(count, "", "value: a"));
    rig.create(&sized(3)).await;
    let reached = Reached::watch(&rig);
    rig.update(&sized(4)).await;
    assert_eq!(reached.take(&rig).await, [["3"]]);

    rig.engine.mark_unhealthy(&request(), &nest(&rig).await, "1", Some("broken")).await.unwrap();
    rig.update(&sized(4)).await;
    assert_eq!(reached.take(&rig).await, [["1"]]);

    let with_a_file = with(sized(4), "other.yaml", hot(""));
    rig.update(&with_a_file).await;
    assert_eq!(reached.take(&rig).await, [["0", "1", "2", "3"]]);
    rig.update(&with_a_file).await;
    assert!(reached.take(&rig).await.is_empty());
    rig.start_update(&with_a_file, Policy { observe: true, ..Policy::default() }).await;
    rig.ends("UPDATE_COMPLETE").await;
    assert_eq!(reached.take(&rig).await, [["0", "1", "2", "3"]]);
}
