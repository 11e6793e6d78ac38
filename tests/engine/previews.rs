//! What an operation says that it would do.

use rand::{SeedableRng, rngs::StdRng};
use serde_json::json;
use settle_converge::{Effect, Policy, ResourcePreview, Spec};

use crate::{
    random::template,
    rig::{Rig, hot, request, things, with},
};

/// Each resource as `PATH Effect`, nested ones after their parent.
fn lines(prefix: &str, resources: &[ResourcePreview]) -> Vec<String> {
    let with_nested = |resource: &ResourcePreview| {
        let path = format!("{prefix}{}", resource.name);
        let own = format!("{path} {:?}", resource.effect);
        [own].into_iter().chain(lines(&format!("{path}/"), &resource.nested))
    };
    resources.iter().flat_map(with_nested).collect()
}

async fn preview(rig: &Rig, spec: &Spec) -> Vec<String> {
    let commits = rig.audit().commits;
    let preview = rig.engine.preview_update(&request(), "s", spec, &Policy::DEFAULT).await.unwrap();
    assert_eq!(rig.audit().commits, commits);
    lines("", &preview.resources)
}

#[tokio::test]
async fn a_resource_whose_id_is_its_stacks_holds_no_stack() {
    let mut rig = Rig::new().await;
    rig.create(&hot("resources: {}")).await;
    let spec = hot(&format!("resources: {{a: {{type: OS::Heat::None, external_id: {}}}}}", rig.id));
    rig.update(&spec).await;
    assert_eq!(preview(&rig, &spec).await, ["a Unchanged"]);
    assert_eq!(preview(&rig, &hot("resources: {}")).await, ["a Deleted"]);
}

#[tokio::test]
async fn a_create_shows_known_properties_and_masks_hidden_ones() {
    let rig = Rig::new().await;
    let spec = hot("parameters: {pin: {type: number, hidden: true, default: 42}}
resources:
  b: {type: Thing, properties: {value: {get_attr: [a, value]}, model: m}}
  a: {type: Thing, properties: {value: {get_param: pin}}}");
    let preview =
        rig.engine.preview_create(&request(), "s", &spec, &Policy::DEFAULT).await.unwrap();
    let [b, a] = &preview.resources[..] else { panic!("{preview:?}") };
    assert_eq!((a.effect, json!(a.properties)), (Effect::Added, json!({"value": "******"})));
    assert_eq!(json!(b.properties), json!({"value": null, "model": "m"}));
    assert_eq!(a.required_by, ["b"]);
    assert_eq!(rig.audit().commits, 0);
}

#[tokio::test]
async fn a_change_spreads_only_through_what_it_changes() {
    let mut rig = Rig::new().await;
    let spec = |a: &str, last: &str| {
        things(&[
            a,
            "by_id built_on: @a",
            "by_value value: {get_attr: [a, value]}, built_on: @x",
            "x",
            last,
        ])
    };
    rig.create(&spec("a", "old")).await;
    assert_eq!(
        preview(&rig, &spec("a value: 2", "new")).await,
        [
            "a Updated",
            "by_id Unchanged",
            "by_value Updated",
            "x Unchanged",
            "new Added",
            "old Deleted"
        ]
    );
    assert_eq!(
        preview(&rig, &spec("a model: 2", "old")).await,
        ["a Replaced", "by_id Replaced", "by_value Updated", "x Unchanged", "old Unchanged"]
    );
}

#[tokio::test]
async fn a_preview_follows_groups_and_nested_templates() {
    let mut rig = Rig::new().await;
    let spec = |count: usize, model: &str| {
        let top = hot(&format!(
            "resources:
  base: {{type: Thing, properties: {{model: {model}}}}}
  g:
    type: OS::Heat::ResourceGroup
    properties:
      count: {count}
      resource_def: {{type: m.yaml, properties: {{base: {{get_resource: base}}}}}}
  user: {{type: Thing, properties: {{model: {{get_attr: [g, resource.0.id]}}}}}}"
        ));
        let member = hot("parameters: {base: {type: string, constraints: [{length: {max: 9}}]}}
resources: {n: {type: Thing, properties: {built_on: {get_param: base}}}}
outputs: {id: {value: {get_resource: n}}}");
        with(top, "m.yaml", member)
    };
    rig.create(&spec(2, "one")).await;
    let same = preview(&rig, &spec(2, "one")).await;
    assert_eq!((same[3].as_str(), same[6].as_str()), ("g/0/n Unchanged", "user Unchanged"));
    assert_eq!(
        preview(&rig, &spec(1, "two")).await,
        [
            "base Replaced",
            "g Updated",
            "g/0 Updated",
            "g/0/n Replaced",
            "g/1 Deleted",
            "g/1/n Deleted",
            "user Replaced"
        ]
    );
}

#[tokio::test]
async fn an_update_makes_the_calls_that_its_preview_announced() {
    let (mut rig, rng) = (Rig::new().await, &mut StdRng::seed_from_u64(3));
    rig.create(&template(rng, 0.0).0).await;
    for _ in 0..25 {
        let spec = template(rng, 0.0).0;
        let mut announced = Vec::new();
        for line in preview(&rig, &spec).await {
            let (name, effect) = line.rsplit('/').next().unwrap().split_once(' ').unwrap();
            let verbs: &[&str] = match effect {
                _ if name.len() > 1 => &[],
                "Added" => &["create"],
                "Deleted" => &["delete"],
                "Replaced" => &["create", "delete"],
                "Updated" => &["update"],
                _ => &[],
            };
            announced.extend(verbs.iter().map(|verb| format!("{verb} {name}")));
        }
        rig.cloud.take_calls();
        rig.update(&spec).await;
        let mut calls = rig.cloud.take_calls();
        calls.sort();
        announced.sort();
        assert_eq!(calls, announced);
    }
}
