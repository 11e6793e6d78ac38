//! That a plan is true: an update replaces or deletes nothing that its preview has not announced.

use std::collections::BTreeSet;

use rand::{Rng, SeedableRng, rngs::StdRng};
use settle_converge::{Effect, Policy, ResourcePreview, Spec};

use crate::{
    random::template,
    rig::{Rig, hot, request, with},
};

/// What it holds, and whether that is replaced, hangs on a parameter.
const MEMBER: &str = "parameters: {word: {type: string}, base: {type: string}}
conditions: {is_one: {equals: [{get_param: word}, '1']}}
resources:
  maybe: {type: Thing, condition: is_one}
  either: {type: Thing, properties: {model: {if: [is_one, p, q]}}}
  always: {type: Thing, properties: {value: {get_param: word}, built_on: {get_param: base}}}
outputs: {id: {value: {get_resource: either}}}";

/// Random graphs, and stacks whose size and contents only the update itself will bring.
fn tangle(rng: &mut StdRng) -> Spec {
    let mut spec = template(rng, 0.04).0;
    let (value, model) = (rng.random_range(0..3), rng.random_range(0..8) / 7);
    let mut word = || match rng.random_range(0..4) {
        known @ 0..2 => format!("'{known}'"),
        _ => "{get_attr: [dial, value]}".to_owned(),
    };
    let member = |word| {
        format!("{{type: member.yaml, properties: {{word: {word}, base: {{get_resource: dial}}}}}}")
    };
    let (count, inner, single) = (word(), member(word()), member(word()));
    let text = &mut spec.template.text;
    *text +=
        &format!("  dial: {{type: Thing, properties: {{value: '{value}', model: {model}}}}}\n");
    if rng.random_bool(0.8) {
        *text += &format!(
            "  group: {{type: OS::Heat::ResourceGroup, properties: {{count: {count}, resource_def: {inner}}}}}\n"
        );
    }
    match rng.random_range(0..8) {
        0 => {}
        1 => *text += "  single: {type: Thing}\n",
        _ => {
            *text += &format!(
                "  single: {single}\n  user: {{type: Thing, properties: {{model: {{get_attr: [single, id]}}}}}}\n"
            )
        }
    }
    with(spec, "member.yaml", hot(MEMBER))
}

/// The objects that would go, each with whether that is sure.
fn to_delete(resources: &[ResourcePreview]) -> Vec<(String, bool)> {
    let own = resources.iter().filter(|it| it.destroys).map(|it| {
        assert!(matches!(it.effect, Effect::Deleted | Effect::Replaced), "{it:?}");
        (it.existing.as_ref().unwrap().object.physical_id.clone().unwrap(), !it.uncertain)
    });
    own.chain(resources.iter().flat_map(|it| to_delete(&it.nested))).collect()
}

#[tokio::test]
async fn an_update_deletes_no_object_that_its_plan_has_not_announced() {
    let (mut deleted, mut spared) = (0, 0);
    for seed in 0..4 {
        let (mut rig, rng) = (Rig::new().await, &mut StdRng::seed_from_u64(seed));
        rig.start_create(&tangle(rng), Policy::DEFAULT).await;
        rig.settle().await;
        let objects = || BTreeSet::from_iter(rig.cloud.state().objects.keys().cloned());
        for turn in 0..25 {
            let (spec, before) = (tangle(rng), objects());
            let plan =
                rig.engine.preview_update(&request(), "s", &spec, &Policy::DEFAULT).await.unwrap();
            let announced = to_delete(&plan.resources);
            rig.start_update(&spec, Policy::DEFAULT).await;
            let completed = rig.settle().await.state.failure().is_none();
            let after = objects();
            for gone in before.difference(&after) {
                assert!(
                    announced.iter().any(|it| it.0 == *gone),
                    "{seed}, {turn}: {gone} in {plan:#?}"
                );
                deleted += 1;
            }
            for (id, _) in announced.iter().filter(|(_, is_sure)| *is_sure && completed) {
                assert!(!after.contains(id), "{seed}, {turn}: {id} stays, in {plan:#?}");
            }
            spared += before.iter().filter(|id| announced.iter().all(|it| it.0 != **id)).count();
        }
    }
    assert!(deleted > 100 && spared > 100, "{deleted}, {spared}");
}

#[tokio::test]
async fn a_nested_stack_that_an_output_names_may_get_another_id() {
    let spec = |model: &str| {
        let top = hot("resources:
  child: {type: child.yaml}
  user: {type: Thing, properties: {model: {get_resource: child}}}");
        let child = format!(
            "resources: {{x: {{type: Thing, properties: {{model: {model}}}}}}}
outputs: {{'OS::stack_id': {{value: {{get_resource: x}}}}}}"
        );
        with(top, "child.yaml", hot(&child))
    };
    let mut rig = Rig::new().await;
    rig.create(&spec("p")).await;
    for (model, expected) in [("p", 0), ("q", 2)] {
        let plan = rig
            .engine
            .preview_update(&request(), "s", &spec(model), &Policy::DEFAULT)
            .await
            .unwrap();
        assert_eq!(to_delete(&plan.resources).len(), expected, "{plan:#?}");
    }
}
