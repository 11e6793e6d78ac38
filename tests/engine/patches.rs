//! Updates that say only what changes, tags, and marks of ill health.

use futures::future::join_all;
use serde_json::{Value, json};
use settle_converge::{Document, Error, Patch, Policy, Spec};

use crate::rig::{Rig, hot, request, things, with};

fn echo(names: &[&str]) -> Spec {
    let each =
        |form: &str| names.iter().map(|n| form.replace('N', n)).collect::<Vec<_>>().join(", ");
    let (declared, read) = (each("N: {type: string, default: d}"), each("{get_param: N}"));
    hot(&format!("parameters: {{{declared}}}\noutputs: {{all: {{value: [{read}]}}}}"))
}

fn environment(text: &str) -> Vec<Document> {
    vec![Document { name: "env.yaml".into(), text: text.into() }]
}

fn setting(name: &str, value: &str) -> Patch {
    Patch {
        parameters: [(name.to_owned(), value.into())].into_iter().collect(),
        ..Patch::default()
    }
}

async fn apply(rig: &Rig, patch: Patch) {
    rig.engine.patch(&request(), "s", &patch, Policy::default()).await.unwrap();
    rig.ends("UPDATE_COMPLETE").await;
}

async fn patched(rig: &Rig, patch: Patch) -> Value {
    apply(rig, patch).await;
    rig.output("all").await
}

#[tokio::test]
async fn a_patch_keeps_sets_clears_and_drops_parameters() {
    let mut rig = Rig::new().await;
    let parameters = setting("a", "given").parameters;
    let environments = environment("parameters: {b: env}\nparameter_defaults: {c: env}");
    rig.create(&Spec { parameters, environments, ..echo(&["a", "b", "c"]) }).await;

    assert_eq!(patched(&rig, Patch::default()).await, json!(["given", "env", "env"]));
    assert_eq!(patched(&rig, setting("c", "new")).await, json!(["given", "env", "new"]));
    let later = Patch { environments: environment("parameters: {a: later}"), ..Patch::default() };
    assert_eq!(patched(&rig, later).await, json!(["later", "env", "new"]));
    let clear = Patch { clear_parameters: vec!["b".into(), "c".into()], ..Patch::default() };
    assert_eq!(patched(&rig, clear).await, json!(["later", "d", "env"]));
    let smaller = Patch { template: Some(echo(&["b"]).template), ..Patch::default() };
    assert_eq!(patched(&rig, smaller).await, json!(["d"]));
}

#[tokio::test]
async fn a_patch_keeps_the_files_and_the_registry() {
    let mut rig = Rig::new().await;
    let top =
        with(hot("resources: {child: {type: My::Child}}"), "child.yaml", things(&["a value: 1"]));
    let environments = environment("resource_registry: {My::Child: child.yaml}");
    rig.create(&Spec { environments, ..top }).await;
    apply(&rig, Patch::default()).await;
    assert_eq!(rig.cloud.contents(), ["a=1"]);
    let files = [("child.yaml".to_owned(), things(&["a value: 2"]).template.text)].into();
    apply(&rig, Patch { files, ..Patch::default() }).await;
    assert_eq!(rig.cloud.contents(), ["a=2"]);
}

#[tokio::test]
async fn patches_at_the_same_moment_all_take_effect() {
    let mut rig = Rig::new().await;
    let names = ["a", "b", "c", "e"];
    rig.create(&echo(&names)).await;
    let patch = async |name| {
        rig.engine.patch(&request(), "s", &setting(name, name), Policy::default()).await.unwrap();
    };
    join_all(names.map(patch)).await;
    rig.ends("UPDATE_COMPLETE").await;
    assert_eq!(rig.output("all").await, json!(names));
}

#[tokio::test]
async fn tags_stay_until_they_are_given_again() {
    let mut rig = Rig::new().await;
    let tagged = |tags: &[&str]| Policy {
        tags: Some(tags.iter().map(|tag| (*tag).to_owned()).collect()),
        ..Policy::default()
    };
    let spec = things(&[]);
    rig.start_create(&spec, tagged(&["x", "y", "x"])).await;
    assert_eq!(rig.start_update(&spec, Policy::default()).await.stack.tags, ["x", "y"]);
    assert_eq!(rig.start_update(&spec, tagged(&["z"])).await.stack.tags, ["z"]);
    let refused = rig.engine.update(&request(), "s", &spec, tagged(&["a,b"]), false).await;
    assert!(matches!(refused, Err(Error::Invalid(_))));
}

#[tokio::test]
async fn a_resource_marked_unhealthy_is_replaced_unless_the_mark_is_taken_off() {
    let mut rig = Rig::new().await;
    let spec = things(&["a", "b"]);
    rig.create(&spec).await;
    let (stack, a, b) = (rig.stack().await, rig.cloud.id_of("a"), rig.cloud.id_of("b"));
    let mark =
        async |which: &str, why| rig.engine.mark_unhealthy(&request(), &stack, which, why).await;
    mark(&a, Some("it hums")).await.unwrap();
    mark("b", Some("it hums too")).await.unwrap();
    mark("b", None).await.unwrap();
    assert!(matches!(mark("c", None).await, Err(Error::NotFound(_))));
    let marked = rig.resource("a").await;
    assert_eq!(
        (marked.state.to_string(), marked.reason()),
        ("CHECK_FAILED".into(), "it hums".into())
    );

    rig.cloud.hold("create a");
    rig.start_update(&spec, Policy::default()).await;
    rig.reaches("create a").await;
    assert!(matches!(mark("a", Some("again")).await, Err(Error::Busy(_))));
    rig.cloud.release("create a");
    rig.ends("UPDATE_COMPLETE").await;
    assert_ne!(rig.cloud.id_of("a"), a);
    assert_eq!(rig.cloud.id_of("b"), b);
}
