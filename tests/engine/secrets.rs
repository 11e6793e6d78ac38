//! Hidden values stay hidden in what is read back, whatever has happened to their stack.

mod marks;

use settle_converge::{Document, Patch, Policy, Spec};

use crate::rig::{ROLLBACK, Rig, hot, request, with};

/// A stack whose password comes in an environment that is also among its files, as Heat's clients
/// send it.
fn guarded(resources: &str) -> Spec {
    let text = "parameter_defaults: {password: tr0ub4dor}".to_owned();
    let mut spec =
        hot(&format!("parameters: {{password: {{type: string, hidden: true}}}}\n{resources}"));
    spec.files.insert("env.yaml".into(), text.clone());
    spec.environments.push(Document { name: "env.yaml".into(), text });
    spec
}

/// All that can be read of the definitions of the tree's stacks.
async fn shown(rig: &Rig) -> String {
    let ids: Vec<_> = rig.audit().stacks.keys().copied().collect();
    let mut all = String::new();
    for id in ids {
        let (engine, stack) = (&rig.engine, rig.engine.stack_anywhere(id).await.unwrap());
        let (files, environment) = (engine.files(&stack).await, engine.environment(&stack).await);
        let description = engine.describe(&stack).await.unwrap();
        all += &format!("{:?} {} {description:?}", files.unwrap(), environment.unwrap());
    }
    all
}

#[tokio::test]
async fn after_a_create_is_rolled_back() {
    let mut rig = Rig::new().await;
    let child = hot("resources: {a: {type: Thing, properties: {fail: true}}}");
    rig.start_create(&with(guarded("resources: {c: {type: c.yaml}}"), "c.yaml", child), ROLLBACK)
        .await;
    rig.ends("ROLLBACK_COMPLETE").await;
    let shown = shown(&rig).await;
    assert!(shown.contains("******") && !shown.contains("tr0ub4dor"), "{shown}");
}

#[tokio::test]
async fn after_a_patch_drops_or_unhides_the_parameter() {
    for template in ["", "parameters: {password: {type: string}}"] {
        let mut rig = Rig::new().await;
        rig.create(&guarded("")).await;
        let patch = Patch { template: Some(hot(template).template), ..Patch::default() };
        let preview =
            rig.engine.preview_patch(&request(), "s", &patch, &Policy::DEFAULT).await.unwrap();
        rig.engine.patch(&request(), "s", &patch, Policy::default()).await.unwrap();
        rig.ends("UPDATE_COMPLETE").await;
        let shown = format!("{preview:?} {}", shown(&rig).await);
        assert!(shown.contains("******") && !shown.contains("tr0ub4dor"), "{shown}");
    }
}

#[tokio::test]
async fn in_a_nested_stack_however_short_or_escaped() {
    let mut rig = Rig::new().await;
    let top =
        hot(r#"parameters: {p: {type: json, hidden: true, default: ['pa"ss', xyz, 987654321]}}
resources: {c: {type: c.yaml, properties: {plain: {get_param: p}}}}"#);
    rig.create(&with(top, "c.yaml", hot("parameters: {plain: {type: json}}"))).await;
    let child = rig.resource("c").await.object.physical_id.unwrap();
    let child = rig.engine.stack("p", &child).await.unwrap();
    let shown = rig.engine.describe(&child).await.unwrap().parameters;
    assert!(
        shown.contains(&("plain".into(), r#"["******", "******", "******"]"#.into())),
        "{shown:?}"
    );
}
