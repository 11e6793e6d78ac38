//! What a preview says of a group is what then happens to it.

use std::collections::BTreeSet;

use rand::{Rng, SeedableRng, rngs::StdRng, seq::IndexedRandom};
use settle_converge::{Effect, Policy, ResourcePreview, Spec, Visit};

use super::{Reached, members, nest, rolling, valued};
use crate::rig::{Rig, hot, request, things, under, until, with};

async fn preview_of(rig: &Rig, spec: &Spec) -> ResourcePreview {
    let preview = rig.engine.preview_update(&request(), "s", spec, &Policy::DEFAULT).await.unwrap();
    preview.resources.into_iter().find(|it| it.name == "g").unwrap()
}

/// The ids of the objects that would or might go.
fn to_delete(previewed: &ResourcePreview) -> BTreeSet<String> {
    let goes = matches!(previewed.effect, Effect::Deleted | Effect::Replaced);
    let own = previewed.existing.as_ref().and_then(|it| it.object.physical_id.clone());
    own.filter(|_| goes).into_iter().chain(previewed.nested.iter().flat_map(to_delete)).collect()
}

fn objects(rig: &Rig) -> BTreeSet<String> {
    rig.cloud.state().objects.keys().cloned().collect()
}

const KINDS: usize = 3;

/// A group of this kind, with a random size, policy and definition. `value` goes into the members'
/// file.
fn random_group(rng: &mut StdRng, kind: usize, value: usize) -> Spec {
    let [size, in_service, retired] = [(); 3].map(|()| rng.random_range(0..5));
    let (batch, model) = (rng.random_range(1..4), u8::from(rng.random_bool(0.2)));
    let (size, config) = (size + 1, ["c", "d"].choose(rng).unwrap());
    let policy = format!("{{max_batch_size: {batch}, min_in_service: {in_service}}}");
    let member = "{type: m.yaml, properties: {ImageId: {get_attr: [base, value]}}}";
    let group = match kind {
        0 => format!(
            "type: OS::Heat::ResourceGroup
    update_policy: {{rolling_update: {policy}}}
    properties:
      count: {size}
      resource_def: {member}
      removal_policies: [{{resource_list: ['{retired}']}}]
      removal_policies_mode: update"
        ),
        1 => format!(
            "type: OS::Heat::AutoScalingGroup
    properties: {{min_size: {size}, max_size: {}, resource: {member}, rolling_updates: {policy}}}",
            size + retired
        ),
        _ => format!(
            "type: AWS::AutoScaling::AutoScalingGroup
    update_policy:
      AutoScalingRollingUpdate: {{MaxBatchSize: {batch}, MinInstancesInService: {in_service}}}
    properties:
      MinSize: {size}
      MaxSize: {size}
      AvailabilityZones: [z]
      LaunchConfigurationName: {{get_resource: {config}}}"
        ),
    };
    with_group(&group, model, &format!("model: {{get_param: ImageId}}, value: v{value}"))
}

/// A group `g` of things with these properties, and the launch configurations `c` and `d`.
fn with_group(group: &str, model: u8, thing: &str) -> Spec {
    let top = hot(&format!(
        "resources:
  base: {{type: OS::Heat::Value, properties: {{value: i{model}}}}}
  c: {{type: AWS::AutoScaling::LaunchConfiguration, properties: {{ImageId: i{model}, InstanceType: c}}}}
  d: {{type: AWS::AutoScaling::LaunchConfiguration, properties: {{ImageId: i0, InstanceType: d}}}}
  g:
    {group}"
    ));
    let member = hot(&format!(
        "parameters:
  ImageId: {{type: string}}
  InstanceType: {{type: string, default: ''}}
  Tags: {{type: comma_delimited_list, default: ''}}
resources: {{a: {{type: Thing, properties: {{{thing}}}}}}}"
    ));
    under(with(top, "m.yaml", member), "resource_registry: {'AWS::EC2::Instance': m.yaml}")
}

#[tokio::test]
async fn an_update_destroys_only_the_members_that_its_preview_announced() {
    let seeds = std::env::var("SETTLE_TEST_SEEDS").map_or(2 * KINDS, |it| it.parse().unwrap());
    for seed in 0..seeds {
        let (mut rig, rng) = (Rig::new().await, &mut StdRng::seed_from_u64(seed as u64));
        rig.create(&random_group(rng, seed % KINDS, 0)).await;
        let mut destroyed = 0;
        for round in 0..15 {
            rig.cloud.state().failing.clear();
            let (stack, all) = (nest(&rig).await, members(&rig).await);
            match (rng.random_range(0..6), all.choose(rng)) {
                (0, Some(member)) => {
                    let marked = request();
                    rig.engine
                        .mark_unhealthy(&marked, &stack, &member.name, Some("bad"))
                        .await
                        .unwrap();
                }
                (1, _) if rig.stack().await.state.failure().is_none() => {
                    rig.cloud.fail("check a", "no answer");
                    rig.visit(Visit::Check, "CHECK_FAILED").await;
                }
                (2, _) => rig.cloud.fail("create a", "no room"),
                (3, _) => rig.cloud.fail("update a", "no good"),
                _ => {}
            }
            let spec = random_group(rng, seed % KINDS, round / 2);
            let (announced, before) = (to_delete(&preview_of(&rig, &spec).await), objects(&rig));
            rig.start_update(&spec, Policy::default()).await;
            let stack = rig.settle().await;
            until("the actions under way", || {
                rig.audit().resources.values().all(|it| !it.state.is_in_progress())
            })
            .await;
            let may_fail = !rig.cloud.state().failing.is_empty();
            assert!(may_fail || stack.state.failure().is_none(), "seed {seed}: {}", stack.reason());
            let gone = &before - &objects(&rig);
            assert_eq!(&gone - &announced, BTreeSet::new(), "seed {seed}, round {round}");
            destroyed += gone.len();
        }
        assert!(destroyed > 0, "seed {seed}");
    }
}

#[tokio::test]
async fn an_update_goes_in_the_batches_that_its_preview_announced() {
    for kind in 0..KINDS {
        let (mut rig, rng) = (Rig::new().await, &mut StdRng::seed_from_u64(kind as u64));
        rig.create(&random_group(rng, kind, 0)).await;
        let reached = Reached::watch(&rig);
        for round in 1..15 {
            let (spec, old) = (random_group(rng, kind, round), members(&rig).await);
            // Only the operation draws the random names.
            let shown = |batch: &Vec<String>| {
                let is_fixed = |name: &&String| kind == 0 || old.iter().any(|it| it.name == **name);
                (batch.len(), BTreeSet::from_iter(batch.iter().filter(is_fixed).cloned()))
            };
            let announced = Vec::from_iter(preview_of(&rig, &spec).await.batches.iter().map(shown));
            rig.update(&spec).await;
            let mut real = Vec::from_iter(reached.take(&rig).await.iter().map(shown));
            // A scaling group grows after its batches, and at once. One that keeps its spares also
            // ends with a pass over all members.
            let is_new = |name: &String| old.iter().all(|it| it.name != *name);
            if kind > 0 && members(&rig).await.iter().any(|it| is_new(&it.name)) {
                real.pop();
            }
            // So does a resource group none of whose members stay to be changed.
            let renewed = announced.is_empty() && real.len() == 1 && kind == 0;
            assert!(announced == real || renewed, "{kind}, {round}: {announced:?} {real:?}");
        }
    }
}

#[tokio::test]
async fn an_instance_group_keeps_its_spares_and_announces_whom_they_displace() {
    let spec = |config: &str| {
        let group = format!(
            "type: OS::Heat::InstanceGroup
    update_policy: {{RollingUpdate: {{MaxBatchSize: 2, MinInstancesInService: 20}}}}
    properties: {{Size: 5, AvailabilityZones: [z], LaunchConfigurationName: {{get_resource: {config}}}}}"
        );
        with_group(&group, 0, "value: {get_param: InstanceType}")
    };
    let mut rig = Rig::new().await;
    rig.create(&spec("c")).await;
    let (mut announced, before) = (to_delete(&preview_of(&rig, &spec("d")).await), objects(&rig));
    announced.retain(|id| before.contains(id));
    rig.update(&spec("d")).await;
    assert_eq!((announced.len(), &before - &objects(&rig)), (2, announced));
    assert_eq!(rig.cloud.contents(), ["a=d"; 5]);
}

#[tokio::test]
async fn a_preview_of_a_create_has_its_batches() {
    let rig = Rig::new().await;
    let spec = hot(
        "resources:
  a: {type: Thing}
  g:
    type: OS::Heat::ResourceGroup
    update_policy: {batch_create: {max_batch_size: 2}}
    metadata: {near: {get_resource: a}}
    properties: {count: 3, resource_def: {type: Thing, properties: {built_on: {get_resource: a}}}}",
    );
    let preview =
        rig.engine.preview_create(&request(), "s", &spec, &Policy::DEFAULT).await.unwrap();
    assert_eq!(preview.resources[1].batches, [vec!["0", "1"], vec!["2"]]);
}

#[tokio::test]
async fn a_preview_refuses_pauses_that_are_sure_to_outlast_the_timeout() {
    let mut rig = Rig::new().await;
    let spec = |base: u8, model: &str, value: &str| {
        let properties = format!("{{model: {model}, value: {{get_attr: [base, value]}}}}");
        let mut spec = rolling(&format!("{{type: Thing, properties: {properties}}}"), 1800);
        spec.template.text +=
            &format!("\n  base: {{type: Thing, properties: {{value: {value}, model: m{base}}}}}");
        spec
    };
    rig.create(&spec(0, "one", "v")).await;
    assert_eq!(preview_of(&rig, &spec(0, "one", "v")).await.batches.len(), 0);
    // The new base has the same value, which the preview cannot know.
    assert_eq!(preview_of(&rig, &spec(1, "one", "v")).await.batches.len(), 3);
    let filed = with(rolling("{type: m.yaml}", 1800), "m.yaml", things(&["a"]));
    for slow in [spec(1, "two", "v"), rolling(&valued("new"), 1800), filed] {
        let refusal =
            rig.engine.preview_update(&request(), "s", &slow, &Policy::DEFAULT).await.unwrap_err();
        assert!(
            refusal.to_string().starts_with("resources.g: The current update policy"),
            "{refusal}"
        );
    }
    rig.update(&spec(1, "one", "v")).await;
}

#[tokio::test]
async fn any_member_may_go_while_a_removal_policy_is_not_known() {
    let mut rig = Rig::new().await;
    let spec = |name: &str| {
        hot(&format!(
            "resources:
  which: {{type: Thing, properties: {{value: '{name}'}}}}
  g:
    type: OS::Heat::ResourceGroup
    properties:
      count: 2
      resource_def: {{type: Thing}}
      removal_policies: [{{resource_list: [{{get_attr: [which, value]}}]}}]"
        ))
    };
    rig.create(&spec("9")).await;
    let group = preview_of(&rig, &spec("0")).await;
    let fates = Vec::from_iter(group.nested.iter().map(|it| (it.effect, it.uncertain)));
    assert_eq!(fates, [(Effect::Deleted, true); 2]);
}
