//! Nested stacks and groups.

use serde_json::json;
use settle_converge::{Policy, Spec};

use crate::rig::{Rig, hot, request, things, with};

fn group(count: usize) -> Spec {
    let top = hot(&format!(
        "resources:
  group:
    type: OS::Heat::ResourceGroup
    properties: {{count: {count}, resource_def: {{type: member.yaml, properties: {{x: n-%index%}}}}}}
outputs:
  all: {{value: {{get_attr: [group, out]}}}}
  deep: {{value: {{get_attr: [group, resource.0.resource.node.value]}}}}"
    ));
    let member = hot("parameters: {x: {type: string}}
resources: {node: {type: Thing, properties: {value: {get_param: x}}}}
outputs: {out: {value: {get_attr: [node, value]}}}");
    with(top, "member.yaml", member)
}

fn by_url(properties: &str, value: &str) -> Spec {
    let top = hot(&format!(
        "resources: {{n: {{type: 'AWS::CloudFormation::Stack', properties: {{TemplateURL: child, {properties}}}}}}}
outputs: {{out: {{value: {{get_attr: [n, Outputs.out]}}}}}}"
    ));
    let child = hot(&format!(
        "parameters: {{x: {{type: string}}}}
resources: {{node: {{type: Thing, properties: {{{value}: {{get_param: x}}}}}}}}
outputs: {{out: {{value: {{get_attr: [node, value]}}}}}}"
    ));
    with(top, "child", child)
}

#[tokio::test]
async fn a_template_that_a_property_names_is_checked_planned_and_converged_like_any_other() {
    let mut rig = Rig::new().await;
    let mut unsent = by_url("Parameters: {x: a}", "value");
    let mut misread = unsent.clone();
    let reader =
        "resources: {m: {type: Thing, properties: {value: {get_attr: [n, Outputs.uot]}}}, ";
    misread.template.text = misread.template.text.replace("resources: {", reader);
    unsent.files.clear();
    for (spec, words) in [
        (unsent, "not among the files"),
        (by_url("Parameters: {}", "value"), "properties.Parameters.x"),
        (by_url("Parameters: {x: a, y: b}", "value"), "properties.Parameters.y"),
        (misread, "no attribute \"Outputs.uot\""),
        (by_url("Parameters: {x: a}", "valve"), "valve"),
    ] {
        let refusal = rig.engine.create(&request(), "s", &spec, Policy::default()).await;
        assert!(refusal.unwrap_err().to_string().contains(words), "{words}");
    }
    rig.create(&by_url("Parameters: {x: a}", "value")).await;
    rig.update(&by_url("Parameters: {x: b}", "value")).await;
    assert_eq!(rig.output("out").await, "b");
    assert_eq!(rig.cloud.take_calls(), ["create node", "update node"]);

    let replacing = by_url("Parameters: {x: b}", "model");
    let plan = rig.engine.preview_update(&request(), "s", &replacing, &Policy::default()).await;
    assert!(plan.unwrap().resources[0].nested[0].destroys);
    rig.delete().await;
}

#[tokio::test]
async fn a_nested_stack_has_its_own_timeout_within_its_parents() {
    for (minutes, is_own) in [(2, true), (100_000, false)] {
        let mut rig = Rig::new().await;
        rig.create(&by_url(&format!("Parameters: {{x: a}}, TimeoutInMinutes: {minutes}"), "value"))
            .await;
        let nested = rig.engine.stack_anywhere(rig.resource("node").await.stack).await.unwrap();
        let (own, parents) =
            (nested.created_at.0 + 120_000, rig.stack().await.traversal.deadline.0);
        assert_eq!(nested.traversal.deadline.0, if is_own { own } else { parents });
    }
}

#[tokio::test]
async fn a_failure_two_levels_down_is_named_by_its_path() {
    let mut rig = Rig::new().await;
    rig.cloud.fail("create node", "see http://host:80/why: a, b");
    rig.start_create(&group(1), Policy::default()).await;
    assert_eq!(
        rig.ends("CREATE_FAILED").await,
        "Resource CREATE failed: ResourceInError: resources.group.resources[0].resources.node: \
         see http://host:80/why: a, b"
    );
    rig.cloud.mend("create node");
    rig.update(&group(1)).await;
    assert_eq!(rig.cloud.contents(), ["node=n-0"]);
    rig.delete().await;
}

#[tokio::test]
async fn a_group_grows_and_shrinks_and_gathers_its_members_outputs() {
    let mut rig = Rig::new().await;
    rig.create(&group(2)).await;
    rig.cloud.take_calls();
    rig.update(&group(3)).await;
    assert_eq!(rig.output("all").await, json!(["n-0", "n-1", "n-2"]));
    assert_eq!(rig.output("deep").await, "n-0");
    rig.update(&group(1)).await;
    assert_eq!(rig.output("all").await, json!(["n-0"]));
    assert_eq!(rig.cloud.take_calls(), ["create node", "delete node", "delete node"]);
    rig.delete().await;
}

#[tokio::test]
async fn what_a_nested_stack_uses_outlives_it_and_is_replaced_under_it() {
    let mut rig = Rig::new().await;
    let spec = |model: &str| {
        let top = hot(&format!(
            "resources:
  base: {{type: Thing, properties: {{model: {model}}}}}
  child: {{type: child.yaml, properties: {{base: {{get_resource: base}}}}}}"
        ));
        let child = hot("parameters: {base: {type: string}}
resources: {user: {type: Thing, properties: {built_on: {get_param: base}}}}");
        with(top, "child.yaml", child)
    };
    rig.create(&spec("one")).await;
    rig.cloud.take_calls();
    rig.update(&spec("two")).await;
    assert_eq!(
        rig.cloud.take_calls(),
        ["create base", "create user", "delete user", "delete base"]
    );
    rig.delete().await;
}

#[tokio::test]
async fn a_nested_stack_can_be_read_but_only_its_root_changed() {
    let mut rig = Rig::new().await;
    rig.create(&group(2)).await;
    let id = rig.resource("group").await.object.physical_id.unwrap();
    let nested = rig.engine.stack("p", &id).await.unwrap();
    assert!(nested.name.starts_with("s-group-"));
    let all = settle_converge::ResourceFilter { depth: usize::MAX, ..Default::default() };
    let listed = rig.engine.resources(&nested, &all).await.unwrap().items;
    let mut paths: Vec<_> =
        listed.iter().map(|v| format!("{}/{}", v.stack_path.join("/"), v.resource.name)).collect();
    paths.sort();
    assert_eq!(paths, ["group/0", "group/0/node", "group/1", "group/1/node"]);
    let refusal = rig.engine.delete(&request(), &id).await.unwrap_err();
    assert!(refusal.to_string().contains("is a nested stack"));
}

#[tokio::test]
async fn the_outputs_of_a_failed_stack_show_what_was_built() {
    let mut rig = Rig::new().await;
    let mut spec = things(&["a value: made", "b uses: [@a], fail: true", "c uses: [@b]"]);
    spec.template.text +=
        "outputs: {a: {value: {get_attr: [a, value]}}, c: {value: {get_attr: [c, value]}}}";
    rig.start_create(&spec, Policy::default()).await;
    rig.ends("CREATE_FAILED").await;
    assert_eq!((rig.output("a").await, rig.output("c").await), (json!("made"), json!(null)));
}

#[tokio::test]
async fn a_nested_stack_is_given_a_map_whose_keys_have_only_changed_their_order() {
    let mut rig = Rig::new().await;
    let spec = |map: &str| {
        let top = hot(&format!(
            "resources: {{child: {{type: child.yaml, properties: {{map: {map}}}}}}}
outputs: {{keys: {{value: {{get_attr: [child, keys]}}}}}}"
        ));
        let child = hot("parameters: {map: {type: json}}
outputs: {keys: {value: {repeat: {for_each: {KEY: {get_param: map}}, template: KEY}}}}");
        with(top, "child.yaml", child)
    };
    rig.create(&spec("{a: 1, b: 2}")).await;
    rig.update(&spec("{b: 2, a: 1}")).await;
    assert_eq!(rig.output("keys").await, json!(["b", "a"]));
}
