//! Creates, updates and deletes that run to their end.

use settle_converge::Policy;

use crate::rig::{Rig, hot, things, until};

#[tokio::test]
async fn a_chain_is_created_in_order_and_deleted_in_reverse() {
    let mut rig = Rig::new().await;
    rig.create(&things(&["c uses: [@b]", "a", "b uses: [@a]"])).await;
    assert_eq!(rig.cloud.take_calls(), ["create a", "create b", "create c"]);
    rig.delete().await;
    assert_eq!(rig.cloud.take_calls(), ["delete c", "delete b", "delete a"]);
    assert_eq!(rig.cloud.state().searches, 0, "nothing was in doubt");
}

#[tokio::test]
async fn independent_resources_run_together_and_a_join_waits_for_all() {
    let mut rig = Rig::new().await;
    rig.cloud.hold("create a");
    rig.cloud.hold("create b");
    rig.start_create(&things(&["a", "b", "c uses: [@a, @b]"]), Policy::default()).await;
    rig.reaches("create a").await;
    rig.reaches("create b").await;
    rig.cloud.release("create a");
    let a_is_done = |r: &settle_schema::Resource| r.name == "a" && !r.state.is_in_progress();
    until("a complete", || rig.audit().resources.values().any(a_is_done)).await;
    assert_eq!(rig.resource("c").await.state.to_string(), "INIT_COMPLETE");
    rig.cloud.release("create b");
    rig.ends("CREATE_COMPLETE").await;
    assert_eq!(rig.cloud.contents(), ["a=", "b=", "c="]);
}

#[tokio::test]
async fn an_empty_template_completes() {
    let mut rig = Rig::new().await;
    rig.create(&hot("outputs: {o: {value: 1}}")).await;
    assert_eq!(rig.output("o").await, 1);
    assert_eq!(rig.events().await, ["s CREATE_IN_PROGRESS", "s CREATE_COMPLETE"]);
    rig.delete().await;
}

#[tokio::test]
async fn an_update_that_changes_nothing_calls_nothing_and_still_has_its_two_events() {
    let mut rig = Rig::new().await;
    let spec = things(&["a", "b uses: [@a]"]);
    rig.create(&spec).await;
    rig.cloud.take_calls();
    rig.update(&spec).await;
    assert_eq!(rig.cloud.take_calls(), [""; 0]);
    assert_eq!(
        rig.events().await[5..],
        ["s CREATE_COMPLETE", "s UPDATE_IN_PROGRESS", "s UPDATE_COMPLETE"]
    );
}

#[tokio::test]
async fn added_resources_are_created_and_the_rest_left_alone() {
    let mut rig = Rig::new().await;
    rig.create(&things(&["a"])).await;
    rig.update(&things(&["a", "b uses: [@a]", "c uses: [@b]"])).await;
    assert_eq!(rig.cloud.take_calls(), ["create a", "create b", "create c"]);
    rig.delete().await;
}

#[tokio::test]
async fn a_removed_resource_goes_after_its_user_has_moved_on() {
    let mut rig = Rig::new().await;
    rig.create(&things(&["a", "b uses: [@a]", "c uses: [@b]"])).await;
    rig.cloud.take_calls();
    rig.update(&things(&["c"])).await;
    assert_eq!(rig.cloud.take_calls(), ["update c", "delete b", "delete a"]);
    rig.delete().await;
}

#[tokio::test]
async fn a_removed_resource_that_nothing_uses_goes_without_waiting() {
    let mut rig = Rig::new().await;
    rig.create(&things(&["old"])).await;
    rig.cloud.hold("create new");
    rig.start_update(&things(&["new"]), Policy::default()).await;
    until("old deleted", || rig.cloud.contents() == ["new="]).await;
    rig.cloud.release("create new");
    rig.ends("UPDATE_COMPLETE").await;
}

#[tokio::test]
async fn a_new_value_flows_to_dependents_in_place() {
    let mut rig = Rig::new().await;
    let b = "b value: {get_attr: [a, value]}";
    rig.create(&things(&["a value: one", b])).await;
    rig.cloud.take_calls();
    rig.update(&things(&["a value: two", b])).await;
    assert_eq!(rig.cloud.take_calls(), ["update a", "update b"]);
    assert_eq!(rig.cloud.contents(), ["a=two", "b=two"]);
}

#[tokio::test]
async fn a_replacement_comes_first_and_the_old_resource_goes_last() {
    let mut rig = Rig::new().await;
    rig.create(&things(&["a model: one", "b built_on: @a", "c uses: [@b]"])).await;
    rig.cloud.take_calls();
    rig.update(&things(&["a model: two", "b built_on: @a", "c uses: [@b]"])).await;
    let calls = ["create a", "create b", "update c", "delete b", "delete a"];
    assert_eq!(rig.cloud.take_calls(), calls);
    assert_eq!(rig.resource("a").await.object.physical_id, Some(rig.cloud.id_of("a")));
    rig.delete().await;
}

#[tokio::test]
async fn a_resource_that_did_not_change_still_moves_its_edges_to_a_replacement() {
    let mut rig = Rig::new().await;
    let b = "b value: {get_attr: [a, value]}";
    rig.create(&things(&["a model: one", b])).await;
    rig.update(&things(&["a model: two", b])).await;
    assert_eq!(rig.resource("b").await.requires, [rig.resource("a").await.id]);
    rig.cloud.take_calls();
    rig.delete().await;
    assert_eq!(rig.cloud.take_calls(), ["delete b", "delete a"]);
}

#[tokio::test]
async fn an_update_may_find_that_it_needs_a_replacement() {
    let mut rig = Rig::new().await;
    rig.create(&things(&["a", "b uses: [@a]"])).await;
    rig.cloud.take_calls();
    rig.update(&things(&["a value: too much for an update", "b uses: [@a]"])).await;
    assert_eq!(rig.cloud.take_calls(), ["create a", "update b", "delete a"]);
}

#[tokio::test]
async fn a_change_of_type_is_a_replacement() {
    let mut rig = Rig::new().await;
    rig.create(&things(&["a"])).await;
    rig.update(&hot("resources: {a: {type: OS::Heat::None}}")).await;
    assert_eq!(rig.cloud.take_calls(), ["create a", "delete a"]);
}

#[tokio::test]
async fn dependencies_can_be_inverted_in_place() {
    let mut rig = Rig::new().await;
    rig.create(&things(&["a", "b uses: [@a]"])).await;
    rig.cloud.take_calls();
    rig.update(&things(&["a uses: [@b]", "b"])).await;
    rig.delete().await;
    assert_eq!(rig.cloud.take_calls(), ["update b", "update a", "delete a", "delete b"]);
}

#[tokio::test]
async fn dependencies_can_be_inverted_by_replacement() {
    let mut rig = Rig::new().await;
    rig.create(&things(&["a", "b built_on: @a"])).await;
    rig.cloud.take_calls();
    rig.update(&things(&["a built_on: @b", "b"])).await;
    assert_eq!(rig.cloud.take_calls(), ["create b", "create a", "delete b", "delete a"]);
    rig.delete().await;
    assert_eq!(rig.cloud.take_calls(), ["delete a", "delete b"]);
}

#[tokio::test]
async fn a_failure_stops_what_has_not_begun_and_lets_the_rest_run_on() {
    let mut rig = Rig::new().await;
    rig.cloud.hold("create slow");
    rig.cloud.hold("create bad");
    let spec = things(&["slow", "bad fail: true", "after uses: [@slow]"]);
    rig.start_create(&spec, Policy::default()).await;
    rig.reaches("create slow").await;
    rig.cloud.release("create bad");
    until("the failure", || rig.audit().stacks[&rig.id].is_settled()).await;
    assert_eq!(rig.resource("slow").await.state.to_string(), "CREATE_IN_PROGRESS");
    rig.cloud.release("create slow");
    let reason = rig.ends("CREATE_FAILED").await;
    assert_eq!(reason, "Resource CREATE failed: ResourceInError: resources.bad: as asked");
    assert_eq!(rig.resource("slow").await.state.to_string(), "CREATE_COMPLETE");
    assert_eq!(rig.resource("after").await.state.to_string(), "INIT_COMPLETE");

    rig.update(&things(&["slow", "bad", "after uses: [@slow]"])).await;
    assert_eq!(rig.cloud.contents(), ["after=", "bad=", "slow="]);
    rig.delete().await;
}

#[tokio::test]
async fn clean_up_that_a_failed_update_missed_is_done_by_the_next() {
    let mut rig = Rig::new().await;
    rig.create(&things(&["a model: one, value: 1", "x", "b uses: [@a, @x]"])).await;
    let failing = things(&["a model: two, value: 2", "b uses: [@a]", "c uses: [@b], fail: true"]);
    rig.start_update(&failing, Policy::default()).await;
    rig.ends("UPDATE_FAILED").await;
    assert_eq!(rig.cloud.contents(), ["a=1", "a=2", "b=", "c=", "x="]);
    rig.update(&things(&["a model: three, value: 3", "b uses: [@a]"])).await;
    assert_eq!(rig.cloud.contents(), ["a=3", "b="]);
}

#[tokio::test]
async fn clean_up_that_failed_is_tried_again_by_the_next_update() {
    let mut rig = Rig::new().await;
    rig.create(&things(&["a model: one, value: 1"])).await;
    rig.cloud.fail("delete a", "in use");
    let spec = things(&["a model: two, value: 2"]);
    rig.start_update(&spec, Policy::default()).await;
    let reason = rig.ends("UPDATE_FAILED").await;
    assert_eq!(reason, "Resource DELETE failed: ResourceInError: resources.a: in use");
    rig.cloud.mend("delete a");
    rig.update(&spec).await;
    assert_eq!(rig.cloud.contents(), ["a=2"]);
}

#[tokio::test]
async fn a_failed_update_keeps_both_its_old_and_its_new_dependencies_for_the_delete() {
    let mut rig = Rig::new().await;
    rig.create(&things(&["x", "y", "a uses: [@x]"])).await;
    rig.start_update(&things(&["x", "y", "a uses: [@y], fail: true"]), Policy::default()).await;
    rig.ends("UPDATE_FAILED").await;
    assert_eq!(rig.resource("a").await.requires.len(), 2);
    rig.cloud.take_calls();
    rig.delete().await;
    assert_eq!(rig.cloud.take_calls()[0], "delete a");
}

#[tokio::test]
async fn a_failed_delete_can_be_repeated() {
    let mut rig = Rig::new().await;
    rig.create(&things(&["a", "b uses: [@a]"])).await;
    rig.cloud.fail("delete a", "in use");
    rig.start_delete().await;
    rig.ends("DELETE_FAILED").await;
    assert_eq!(rig.cloud.contents(), ["a="]);
    rig.cloud.mend("delete a");
    rig.delete().await;
}

#[tokio::test]
async fn a_bad_property_in_an_update_does_not_cost_a_sound_object() {
    let mut rig = Rig::new().await;
    let spec = |flag| things(&[&format!("a value: '{flag}'"), "b fail: {get_attr: [a, value]}"]);
    rig.create(&spec("false")).await;
    let b = rig.cloud.id_of("b");
    rig.start_update(&spec("perhaps"), Policy::default()).await;
    assert!(rig.ends("UPDATE_FAILED").await.contains("resources.b"));
    rig.update(&spec("false")).await;
    assert_eq!(rig.cloud.id_of("b"), b);
    assert_eq!(rig.resource("b").await.state.to_string(), "UPDATE_COMPLETE");
}

#[tokio::test]
async fn a_wide_stack_shares_its_commits() {
    let mut rig = Rig::new().await;
    let names: Vec<_> = (0..300).map(|n| format!("r{n}")).collect();
    rig.create(&things(&names.iter().map(String::as_str).collect::<Vec<_>>())).await;
    assert_eq!(rig.cloud.contents().len(), 300);
    assert!(rig.audit().commits < 300, "alone, a claim, an intent and a result would take 900");
}

#[tokio::test]
async fn one_slot_is_enough() {
    let mut rig = Rig::with(|settings| (settings.slots, settings.sweep) = (1, None)).await;
    rig.create(&things(&["a", "b", "c uses: [@a]", "d uses: [@a]", "e uses: [@b, @c, @d]"])).await;
    rig.delete().await;
}
