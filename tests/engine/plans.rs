//! That a plan is true: an update replaces or deletes nothing that its preview has not announced.

use std::collections::BTreeSet;

use rand::{Rng, SeedableRng, rngs::StdRng};
use settle_converge::{Effect, Error, Policy, ResourcePreview, Spec, Wish};

use crate::{
    imports::by_hand,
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

/// Adds a resource that moves about and may be protected, and one that may import this object.
fn with_history(mut spec: Spec, rng: &mut StdRng, free: &str) -> Spec {
    let places = ["here", "there", "box/here"];
    let (place, protect) = (places[rng.random_range(0..3)], rng.random_bool(0.2));
    let model = if protect { 0 } else { rng.random_range(0..5) / 4 };
    let rover = format!("{{type: Thing, protect: {protect}, properties: {{model: {model}}}}}");
    let text = &mut spec.template.text;
    *text += &match place {
        "box/here" => "  box: {type: box.yaml}\n".to_owned(),
        name => format!("  {name}: {rover}\n"),
    };
    if rng.random_bool(0.3) {
        *text += &format!("  '{free}': {{type: Thing, import_id: '{free}'}}\n");
    }
    let others = places.iter().filter(|it| **it != place && rng.random_bool(0.9));
    *text +=
        &format!("moved: {{{}}}\n", String::from_iter(others.map(|it| format!("{it}: {place}, "))));
    with(spec, "box.yaml", hot(&format!("resources: {{here: {rover}}}")))
}

/// Every resource of a preview, with its path.
pub(crate) fn flat(resources: &[ResourcePreview]) -> Vec<(String, &ResourcePreview)> {
    let mut all = Vec::new();
    for it in resources {
        all.push((it.name.clone(), it));
        all.extend(
            flat(&it.nested)
                .into_iter()
                .map(|(path, inner)| (format!("{}/{path}", it.name), inner)),
        );
    }
    all
}

/// The objects that would go, each with whether that is sure.
pub(crate) fn announced(resources: &[ResourcePreview]) -> Vec<(String, bool)> {
    let own = resources.iter().filter(|it| it.destroys).map(|it| {
        assert!(matches!(it.effect, Effect::Deleted | Effect::Replaced), "{it:?}");
        (it.existing.as_ref().unwrap().object.physical_id.clone().unwrap(), !it.uncertain)
    });
    own.chain(resources.iter().flat_map(|it| announced(&it.nested))).collect()
}

#[tokio::test]
async fn an_update_deletes_no_object_that_its_plan_has_not_announced() {
    let (mut deleted, mut spared, mut moved, mut imported) = (0, 0, 0, 0);
    for seed in 0..4 {
        let (mut rig, rng) = (Rig::new().await, &mut StdRng::seed_from_u64(seed));
        rig.start_create(&tangle(rng), Policy::DEFAULT).await;
        rig.settle().await;
        let objects = || BTreeSet::from_iter(rig.cloud.state().objects.keys().cloned());
        for turn in 0..25 {
            let spec = with_history(tangle(rng), rng, &by_hand(&rig, &turn.to_string()));
            let before = objects();
            let protected = Vec::from_iter(
                rig.audit()
                    .resources
                    .values()
                    .filter(|it| it.is_protected())
                    .filter_map(|it| it.object.physical_id.clone()),
            );
            let saved =
                rig.engine.save_plan(&request(), Wish::Update("s", spec), Policy::DEFAULT).await;
            let (plan, sealed) = match saved {
                Err(Error::Precondition(said)) if said.contains("protected") => continue,
                Err(Error::Invalid(said)) if said.contains("has an object of its own") => continue,
                saved => saved.unwrap(),
            };
            let announced = announced(&plan.resources);
            assert!(announced.iter().all(|it| !protected.contains(&it.0)), "{seed}, {turn}");
            for (_, it) in flat(&plan.resources) {
                moved += usize::from(it.moved_from.is_some());
                imported += usize::from(it.import_id.is_some());
            }
            rig.engine.apply(&request(), rig.engine.open_plan(sealed).unwrap()).await.unwrap();
            let failure = rig.settle().await.state.failure().cloned();
            // What a plan lets pass is not refused later.
            assert!(
                failure.iter().all(|it| it.kind == "ResourceInError"),
                "{seed}, {turn}: {failure:?}"
            );
            let completed = failure.is_none();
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
    assert!(moved > 10 && imported > 10, "{moved}, {imported}");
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
        assert_eq!(announced(&plan.resources).len(), expected, "{plan:#?}");
    }
}
