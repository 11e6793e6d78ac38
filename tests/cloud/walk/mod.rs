//! A stack that walks through random valid templates, by edits, renames and moves.
//!
//! After each update the cloud must match the template, as its own API shows, with no drift and
//! nothing left over. `SETTLE_TEST_SEEDS` is a count or a range of walks, and `SETTLE_TEST_STEPS`
//! the updates in each.

mod design;
mod inspect;
mod render;

use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use serde_json::{Value, json};

use crate::project::Project;
use crate::stack::{Ending, Stack};
use crate::update::{resource, with_ids};
use design::Design;

#[tokio::test]
async fn random_templates_are_each_reached_by_one_update() {
    let given = |name, usual: &str| std::env::var(name).unwrap_or(usual.to_owned());
    let seeds = given("SETTLE_TEST_SEEDS", "1");
    let (start, end) = seeds.split_once("..").unwrap_or(("0", &seeds));
    for seed in start.parse().unwrap()..end.parse().unwrap() {
        walk(seed, given("SETTLE_TEST_STEPS", "4").parse().unwrap()).await;
    }
}

/// A port keeps a MAC address that it no longer asks for. If the other is to have that, this does
/// as the refusal says.
async fn up(stack: &Stack, template: Value, rollback: &str) -> Ending {
    let template = with_ids(template);
    let ending = stack.up(&template, &[rollback]).await;
    let advice = ending.stderr.rsplit_once("ask for a new one with --replace ");
    let Some((_, rest)) = advice.filter(|(why, _)| why.contains("MAC address")) else {
        return ending;
    };
    let port = rest.split_whitespace().next().unwrap();
    println!("refused without --replace {port}");
    stack.up(&template, &[rollback, "--replace", port]).await
}

async fn walk(seed: u64, steps: usize) {
    let (mut random, project) = (StdRng::seed_from_u64(seed), Project::create().await);
    let (stack, mut design) = (Stack::new(&project), Design::random(&mut random));
    let (mut story, mut before) = (vec![format!("seed {seed}")], Value::Null);
    for step in 0..=steps {
        let (mut template, files) = render::template(&design);
        files.iter().for_each(|(name, text)| stack.write(name, text));
        if step > 0 && random.random_bool(0.1) {
            // The way on from a failure, or from the rollback of one, is an update like any other.
            let names = Vec::from_iter(template["resources"].as_object().unwrap().keys().cloned());
            let (after, mut broken) =
                (&names[random.random_range(0..names.len())], template.clone());
            broken["resources"]["fault"] = resource("Heat::TestResource", json!({"fail": true}));
            broken["resources"]["fault"]["depends_on"] = json!(after);
            let rollback = format!("--rollback={}", random.random::<bool>());
            story.push(format!("a failure after {after}, with {rollback}"));
            let ending = up(&stack, broken, &rollback).await;
            let status = &ending.printed["status"];
            assert!(
                ending.stderr.contains("resources.fault") && status != "ROLLBACK_FAILED",
                "{story:#?}\n{}",
                ending.stderr
            );
        }
        template["description"] = step.to_string().into();
        let ending = up(&stack, template.clone(), "--rollback=false").await;
        assert_eq!(ending.code, Some(0), "{story:#?}\n{template}\n{}", ending.stderr);
        let ids = ending.outputs();
        let mut wrong = inspect::faults(&project, &design, &ids).await;
        // What holds data stays for as long as its name does.
        let lasts = |name: &&String| name.starts_with("volume") || name.starts_with("floating");
        let lost = ids
            .as_object()
            .unwrap()
            .keys()
            .filter(lasts)
            .filter(|name| before.get(name).is_some_and(|id| *id != ids[name]));
        wrong.extend(lost.map(|name| format!("{name} is another object")));
        let (code, drift) = stack.says("drift demo").await;
        assert!(
            wrong.is_empty() && code == Some(0),
            "{story:#?}\n{template}\n{wrong:#?}\n{drift}\n{}",
            ending.stderr
        );
        println!("seed {seed}: update {step} holds");
        before = ids;
        let edits =
            Vec::from_iter((0..random.random_range(1..=4)).map(|_| design.edit(&mut random)));
        story.push(format!("{}: {}", step + 1, edits.join("; ")));
    }
    stack.try_down().await.outputs();
    assert_eq!(project.volumes().await, [Value::Null; 0]);
    project.remove().await;
}
