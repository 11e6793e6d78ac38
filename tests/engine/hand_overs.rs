//! What only one can have passes between any two resources of a tree, and back after a failure.

use settle_converge::{Effect, Policy, ResourcePreview, Spec};

use crate::rig::{ROLLBACK, Rig, hot, request, things, until, with};

/// Each object as `name=address`, sorted.
fn addresses(rig: &Rig) -> Vec<String> {
    let state = rig.cloud.state();
    let all = state
        .objects
        .values()
        .map(|it| format!("{}={}", it.name, it.address.as_deref().unwrap_or("")));
    let mut all = Vec::from_iter(all);
    all.sort();
    all
}

fn uses(rig: &Rig, name: &str) -> Vec<String> {
    let id = rig.cloud.id_of(name);
    rig.cloud.state().objects[&id].uses.clone()
}

async fn plan(rig: &Rig, spec: &Spec) -> Result<Vec<ResourcePreview>, String> {
    let preview = rig.engine.preview_update(&request(), "s", spec, &Policy::DEFAULT).await;
    preview.map(|it| it.resources).map_err(|error| error.to_string())
}

fn lose_nothing() -> Policy {
    Policy { consent: Some(Vec::new()), ..Policy::DEFAULT }
}

/// Things in a nested stack, and beside it in the root.
fn split(inner: &[&str], outer: &[&str]) -> Spec {
    let mut root = things(outer);
    root.template.text += "  inner: {type: inner.yaml}\n";
    with(root, "inner.yaml", things(inner))
}

#[tokio::test]
async fn a_renamed_resource_gets_the_old_ones_address_as_late_as_can_be() {
    let mut rig = Rig::new().await;
    rig.create(&things(&["a address: x"])).await;
    rig.cloud.take_calls();
    rig.update(&things(&["first", "b address: x, uses: [@first]"])).await;
    assert_eq!(rig.cloud.take_calls(), ["create first", "release a", "create b", "delete a"]);
    rig.delete().await;
}

#[tokio::test]
async fn a_removed_resource_has_its_address_back_by_the_time_that_the_update_has_failed() {
    for (policy, state) in [(Policy::DEFAULT, "UPDATE_FAILED"), (ROLLBACK, "ROLLBACK_COMPLETE")] {
        let mut rig = Rig::new().await;
        rig.create(&things(&["a address: x"])).await;
        let old = rig.cloud.id_of("a");
        rig.start_update(&things(&["b address: x, fail: true"]), policy).await;
        rig.ends(state).await;
        assert_eq!(rig.cloud.state().objects[&old].address.as_deref(), Some("x"));
        assert_eq!(rig.stack().await.hand_overs, []);
        rig.update(&things(&["b address: x"])).await;
        assert_eq!(addresses(&rig), ["b=x"]);
    }
}

#[tokio::test]
async fn a_cancel_gives_an_address_back_too() {
    let mut rig = Rig::new().await;
    rig.create(&things(&["a address: x"])).await;
    rig.cloud.hold("create b");
    rig.start_update(&things(&["b address: x"]), Policy::DEFAULT).await;
    rig.reaches("create b").await;
    rig.engine.cancel(&request(), "s", false).await.unwrap();
    until("the address to be back", || addresses(&rig) == ["a=x", "b="]).await;
    rig.ends("UPDATE_FAILED").await;
}

#[tokio::test]
async fn a_holder_that_is_about_to_move_is_waited_for() {
    let mut rig = Rig::new().await;
    rig.create(&things(&["a lease: x", "b lease: y", "c lease: z"])).await;
    rig.cloud.take_calls();
    rig.start_update(&things(&["a lease: y", "b lease: z", "c lease: w"]), lose_nothing()).await;
    rig.ends("UPDATE_COMPLETE").await;
    assert_eq!(rig.cloud.take_calls(), ["update c", "update b", "update a"]);
}

#[tokio::test]
async fn resources_swap_their_addresses_in_one_stack_or_in_two() {
    type Layout = fn(&str, &str) -> Spec;
    let layouts: [Layout; 3] = [
        |a, b| things(&[&format!("a lease: {a}"), &format!("b lease: {b}")]),
        |a, b| things(&[&format!("a address: {a}"), &format!("b address: {b}")]),
        |a, b| split(&[&format!("a lease: {a}")], &[&format!("b lease: {b}")]),
    ];
    for layout in layouts {
        let mut rig = Rig::new().await;
        rig.create(&layout("x", "y")).await;
        plan(&rig, &layout("y", "x")).await.unwrap();
        rig.update(&layout("y", "x")).await;
        assert_eq!(addresses(&rig), ["a=y", "b=x"]);
        rig.delete().await;
    }
}

#[tokio::test]
async fn a_holder_whose_turn_comes_later_releases_and_is_put_back_if_the_other_fails() {
    let mut rig = Rig::new().await;
    rig.create(&things(&["a lease: x", "b lease: y, uses: []"])).await;
    let spec = |more: &str| things(&[&format!("a lease: y{more}"), "b lease: z, uses: [@a]"]);
    rig.start_update(&spec(", fail: true"), Policy::DEFAULT).await;
    rig.ends("UPDATE_FAILED").await;
    assert_eq!(addresses(&rig), ["a=x", "b=y"]);
    rig.update(&spec("")).await;
    assert_eq!(addresses(&rig), ["a=y", "b=z"]);
}

#[tokio::test]
async fn a_new_name_takes_over_the_object_that_it_describes() {
    let mut rig = Rig::new().await;
    rig.create(&things(&["a range: r", "user built_on: @a"])).await;
    let (object, renamed) =
        (rig.cloud.id_of("a"), things(&["b range: r, value: new", "user built_on: @b"]));
    let planned = plan(&rig, &renamed).await.unwrap();
    let said = Vec::from_iter(
        planned.iter().map(|it| (&*it.name, it.effect, it.destroys, it.remarks.join(""))),
    );
    let taken = "it takes over the object of a".to_owned();
    assert_eq!(
        said,
        [("b", Effect::Updated, false, taken), ("user", Effect::Unchanged, false, String::new())]
    );

    rig.cloud.take_calls();
    rig.start_update(&renamed, lose_nothing()).await;
    rig.ends("UPDATE_COMPLETE").await;
    assert_eq!(
        (rig.cloud.take_calls(), rig.cloud.id_of("b")),
        (vec!["update b".to_owned()], object)
    );
    rig.delete().await;
}

#[tokio::test]
async fn an_object_is_taken_over_into_a_nested_stack_and_back_in_a_rollback() {
    let mut rig = Rig::new().await;
    rig.create(&things(&["a range: r"])).await;
    let object = rig.cloud.id_of("a");
    rig.start_update(&split(&["b range: r", "c uses: [@b], fail: true"], &[]), ROLLBACK).await;
    rig.ends("ROLLBACK_COMPLETE").await;
    assert_eq!(rig.resource("a").await.object.physical_id.as_ref(), Some(&object));

    rig.update(&split(&["b range: r"], &[])).await;
    assert_eq!(rig.resource("b").await.object.physical_id, Some(object));
    rig.update(&hot("resources: {}")).await;
    assert_eq!(rig.cloud.contents(), [""; 0]);
}

#[tokio::test]
async fn what_uses_an_object_makes_way_for_its_replacement_and_follows_its_remake() {
    let spec = |own: &str| things(&[&format!("a range: r, {own}"), "user uses: [@a]"]);
    let mut rig = Rig::new().await;
    rig.create(&spec("model: old")).await;
    let planned = plan(&rig, &spec("model: new")).await.unwrap();
    assert_eq!(planned[0].remarks, ["the old one is deleted first, since it has the address r"]);
    assert_eq!(planned[1].remarks, ["it may be disconnected while a changes"]);

    rig.start_update(&spec("model: new, fail: true"), Policy::DEFAULT).await;
    rig.ends("UPDATE_FAILED").await;
    assert_eq!(uses(&rig, "user"), [rig.cloud.id_of("a")]);

    rig.cloud.take_calls();
    rig.update(&spec("model: new")).await;
    assert_eq!(
        rig.cloud.take_calls(),
        ["release user", "delete a", "create a", "reclaim user", "update user"]
    );
    assert_eq!(uses(&rig, "user"), [rig.cloud.id_of("a")]);
    rig.delete().await;
}

#[tokio::test]
async fn nothing_is_deleted_to_make_way_without_consent_or_against_its_policy() {
    let spec = |model: &str| things(&[&format!("a range: r, model: {model}"), "user uses: [@a]"]);
    let mut rig = Rig::new().await;
    rig.create(&spec("old")).await;
    rig.cloud.take_calls();
    rig.start_update(&spec("new"), lose_nothing()).await;
    assert!(rig.ends("UPDATE_FAILED").await.contains("NoConsent"));

    let mut retained = spec("new");
    retained.template.text =
        retained.template.text.replacen("type: Thing", "type: Thing, deletion_policy: Retain", 1);
    assert!(plan(&rig, &retained).await.unwrap_err().contains("it is to be retained"));
    rig.start_update(&retained, Policy::DEFAULT).await;
    assert!(rig.ends("UPDATE_FAILED").await.contains("it is to be retained"));
    assert_eq!(rig.cloud.take_calls(), [""; 0]);
}

#[tokio::test]
async fn what_makes_way_after_its_own_turn_is_converged_again() {
    let mut rig = Rig::new().await;
    rig.create(&things(&["a lease: x"])).await;
    let id = rig.cloud.id_of("a");
    // The user knows the object by its id alone, so its turn can come first.
    let spec = |lease: &str| {
        let mut spec = things(&[&format!("user uses: ['{id}']")]);
        spec.template.text +=
            &format!("  a: {{type: Thing, depends_on: user, properties: {{lease: {lease}}}}}\n");
        spec
    };
    rig.update(&spec("x")).await;
    rig.cloud.take_calls();
    rig.update(&spec("y")).await;
    assert_eq!(rig.cloud.take_calls(), ["release user", "update a", "reclaim user"]);
    assert_eq!((uses(&rig, "user"), rig.stack().await.hand_overs), (vec![id], vec![]));
}

#[tokio::test]
async fn a_release_that_fails_fails_the_resource_that_asked_for_it() {
    let mut rig = Rig::new().await;
    rig.create(&things(&["a address: x"])).await;
    rig.cloud.fail("release a", "it is locked");
    rig.start_update(&things(&["b address: x"]), Policy::DEFAULT).await;
    assert!(
        rig.ends("UPDATE_FAILED").await.contains("resources.b: a could not make way: it is locked")
    );
    assert_eq!(addresses(&rig), ["a=x"]);
}

#[tokio::test]
async fn the_plan_refuses_what_no_order_can_do() {
    let mut rig = Rig::new().await;
    rig.create(&things(&["a lease: x", "user uses: [@a]"])).await;
    let twice = things(&["a lease: x", "user uses: [@a]", "b address: x"]);
    assert!(
        plan(&rig, &twice).await.unwrap_err().contains("both it and a would have the address x")
    );

    let user = rig.cloud.id_of("user");
    let stranger = rig.cloud.state().objects[&user].clone();
    rig.cloud.state().create(stranger);
    let moved = things(&["a lease: y", "user uses: [@a]"]);
    assert!(plan(&rig, &moved).await.unwrap_err().contains("no resource of this stack"));
    rig.cloud.take_calls();
    rig.start_update(&moved, Policy::DEFAULT).await;
    assert!(rig.ends("UPDATE_FAILED").await.contains("no resource of this stack"));
    assert_eq!(rig.cloud.take_calls(), [""; 0]);
}
