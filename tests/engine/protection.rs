//! `protect: true`, and the protection of a whole stack.

use settle_converge::{Error, Policy, Protect, Spec};

use crate::rig::{ROLLBACK, Rig, hot, request, things, with};

/// `disk`, two stacks down, with these keys and properties. `holder` has more keys for the group above it.
fn deep(keys: &str, properties: &str, holder: &str) -> Spec {
    let member =
        hot(&format!("resources: {{disk: {{type: Thing, {keys} properties: {{{properties}}}}}}}"));
    let group =
        "type: OS::Heat::ResourceGroup, properties: {count: 1, resource_def: {type: m.yaml}}";
    with(
        hot(&format!("resources: {{other: {{type: Thing}}, g: {{{holder} {group}}}}}")),
        "m.yaml",
        member,
    )
}

async fn refusal(rig: &Rig, spec: &Spec, policy: Policy) -> String {
    let planned = rig.engine.preview_update(&request(), "s", spec, &policy).await.unwrap_err();
    let refused = rig.engine.update(&request(), "s", spec, policy, false).await.unwrap_err();
    assert!(
        matches!(refused, Error::Precondition(_)) && planned.to_string() == refused.to_string(),
        "{refused}"
    );
    refused.to_string()
}

#[tokio::test]
async fn nothing_deletes_replaces_or_erases_it_until_an_update_has_dropped_the_key() {
    for (own, holder) in [("protect: true,", ""), ("", "protect: true,")] {
        let mut rig = Rig::new().await;
        rig.create(&deep("", "model: p", "")).await;
        let plain = || Policy::DEFAULT;
        assert!(
            refusal(&rig, &deep(own, "model: q", holder), plain())
                .await
                .contains("g/0/disk would be replaced")
        );
        rig.update(&deep(own, "model: p", holder)).await;
        let snapshot =
            rig.engine.snapshot(&request(), "s", None).await.unwrap().traversal.to_string();
        rig.ends("SNAPSHOT_COMPLETE").await;
        rig.cloud.take_calls();

        let replace = Policy { replace: vec!["g/0/disk".into()], ..plain() };
        for (spec, policy, words) in [
            (things(&["other value: 1"]), plain(), "g/0/disk would be deleted"),
            (deep(own, "model: q", holder), plain(), "g/0/disk would be replaced (for its model)"),
            (deep("", "model: q", ""), plain(), "g/0/disk would be replaced"),
            (deep(own, "model: p, value: erased", holder), plain(), "g/0/disk would be erased"),
            (deep(own, "model: p", holder), replace, "you asked for that"),
        ] {
            let said = refusal(&rig, &spec, policy).await;
            assert!(said.contains(words), "{said}");
        }
        let deleting = rig.engine.delete(&request(), "s").await.unwrap_err().to_string();
        let restoring =
            rig.engine.restore(&request(), "s", &snapshot).await.unwrap_err().to_string();
        assert!([deleting, restoring].iter().all(|it| it.contains("g/0/disk")));
        assert_eq!(rig.cloud.take_calls(), [""; 0]);

        rig.update(&deep(own, "model: p, value: 2", holder)).await;
        rig.update(&deep("", "model: p", "")).await;
        rig.update(&deep("", "model: q", "")).await;
        rig.delete().await;
    }
}

#[tokio::test]
async fn a_worker_refuses_what_no_plan_could_foresee() {
    let spec = |value: &str, more: &str| {
        hot(&format!(
            "resources:\n  a: {{type: Thing, protect: true, properties: {{value: {value}}}}}\n{more}"
        ))
    };
    let mut rig = Rig::new().await;
    rig.start_create(
        &spec("v", "  b: {type: Thing, depends_on: a, properties: {fail: true}}"),
        ROLLBACK,
    )
    .await;
    assert!(rig.ends("ROLLBACK_FAILED").await.contains("it is protected"));
    let id = rig.cloud.id_of("a");
    rig.start_update(
        &spec("too much for an update", ""),
        Policy { rollback: Some(false), ..Policy::DEFAULT },
    )
    .await;
    assert!(rig.ends("UPDATE_FAILED").await.contains("would replace it"));
    assert_eq!(rig.cloud.id_of("a"), id);

    rig.engine.protect(&request(), "s", Protect::LiftResource("a")).await.unwrap();
    rig.delete().await;
}

#[tokio::test]
async fn what_has_never_worked_or_is_gone_has_nothing_to_protect() {
    let spec = |properties: &str| {
        hot(&format!(
            "resources: {{a: {{type: Thing, protect: true, properties: {{{properties}}}}}}}"
        ))
    };
    let mut rig = Rig::new().await;
    rig.start_create(&spec("fail: true"), Policy::DEFAULT).await;
    rig.ends("CREATE_FAILED").await;
    rig.update(&spec("")).await;
    rig.cloud.state().objects.clear();
    rig.start_update(&spec(""), Policy { observe: true, ..Policy::DEFAULT }).await;
    rig.ends("UPDATE_COMPLETE").await;
    assert_eq!(
        (rig.cloud.contents(), rig.stack().await.protection.resources),
        (vec!["a=".into()], 1)
    );
}

#[tokio::test]
async fn a_protected_stack_is_updated_but_neither_deleted_nor_abandoned() {
    let mut rig = Rig::new().await;
    rig.create(&things(&["a"])).await;
    assert!(
        rig.engine.protect(&request(), "s", Protect::Stack(true)).await.unwrap().protection.is_set
    );
    rig.update(&things(&["b"])).await;
    assert!(matches!(rig.engine.delete(&request(), "s").await, Err(Error::Precondition(_))));
    assert!(matches!(rig.engine.abandon(&request(), "s").await, Err(Error::Precondition(_))));
    rig.engine.protect(&request(), "s", Protect::Stack(false)).await.unwrap();
    rig.delete().await;
}
