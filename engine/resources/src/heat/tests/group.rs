use std::sync::Arc;

use serde_json::{Value, json};
use settle_template::{Answers, Evaluated, Map};

use super::{change, kind, read, refusal};
use crate::testing::{FakeContext, run, source};
use crate::{Blueprint, Change, Child, ChildTemplate, Source, Step, heat_catalog};

const NAME: &str = "OS::Heat::ResourceGroup";

fn values(count: u64, properties: Value) -> Value {
    json!({ "count": count, "resource_def": { "type": "OS::Heat::Value", "properties": properties } })
}

/// The nested stack that a group with these properties asks for.
async fn child(given: Value) -> Blueprint {
    let group = kind(NAME);
    let step = group.create(&FakeContext::default(), &mut run(&*group, given)).await.unwrap();
    let Step::Converge(Child { template: ChildTemplate::Generated(text), parameters, .. }) = step
    else {
        panic!("{step:?}")
    };
    let template = Arc::new(crate::parse_generated("group", &text).unwrap());
    let source = Source { template, ..source("", &[]) };
    Blueprint::compile(&heat_catalog(), source, &parameters, None).unwrap()
}

fn properties(child: &Blueprint, member: &str) -> Map {
    match child.properties(member, &Answers::new()).unwrap() {
        Evaluated::Value(properties) => properties,
        Evaluated::Needs(lookups) => panic!("{lookups:?}"),
    }
}

#[tokio::test]
async fn the_index_goes_into_strings_but_not_into_keys() {
    let mut given = values(2, json!({ "value": { "_i_": ["n-_i_-_i_", "%index%", 3] } }));
    given["index_var"] = "_i_".into();
    let child = child(given).await;
    assert_eq!(Vec::from_iter(child.resources().keys()), ["0", "1"]);
    assert_eq!(properties(&child, "1")["value"], json!({ "_i_": ["n-1-1", "%index%", 3] }));
}

#[tokio::test]
async fn a_members_values_arrive_unchanged() {
    let value = json!([
        "yes", "0755", "a\"\n\\\u{0}\u{85}😀", 1e30, 0.1, null, { "<<": { "a": 1 } }, { "map_merge": [1] }
    ]);
    let child = child(values(1, json!({ "value": value }))).await;
    assert_eq!(properties(&child, "0")["value"], value);
}

#[tokio::test]
async fn a_null_property_is_not_passed_on() {
    let child = child(values(1, json!({ "value": 1, "type": null }))).await;
    assert_eq!(Value::from(properties(&child, "0")), json!({ "value": 1 }));
}

#[tokio::test]
async fn a_group_may_be_empty_or_have_more_members_than_a_document_could() {
    assert!(child(values(0, json!({}))).await.resources().is_empty());
    let child = child(values(130_000, json!({ "value": "n-%index%" }))).await;
    assert_eq!(child.resources().len(), 130_000);
    assert_eq!(properties(&child, "129999")["value"], "n-129999");
}

#[test]
fn a_group_that_is_too_large_to_write_down_is_refused() {
    let group = kind(NAME);
    assert_eq!(
        refusal(&*group, values(settle_template::Limits::DEFAULT.resources + 1, json!({}))),
        "250001 members are more than the limit of 250000 resources"
    );
    run(&*group, values(249_999, json!({ "value": "n-%index%" })));
    let bulky = values(20_000, json!({ "value": "x".repeat(4000) }));
    assert!(refusal(&*group, bulky).starts_with("the definitions of 20000 members take more"));
}

#[tokio::test]
async fn its_nested_stack_converges_at_every_update_and_goes_with_it() {
    let (group, cx, given) = (kind(NAME), FakeContext::default(), values(1, json!({})));
    for failed in [false, true] {
        assert_eq!(change(&*group, given.clone(), given.clone(), failed), Change::InPlace);
    }
    let mut run = run(&*group, given);
    assert!(matches!(group.update(&cx, &mut run).await, Ok(Step::Converge(_))));
    assert_eq!(group.delete(&cx, &mut run).await, Ok(Step::DeleteChild));
    run.child_complete = true;
    assert_eq!(group.update(&cx, &mut run).await, Ok(Step::Done));
    assert_eq!(group.delete(&cx, &mut run).await, Ok(Step::Done));
}

#[tokio::test]
async fn attributes_are_read_from_the_members() {
    let (group, mut cx) = (kind(NAME), FakeContext::default());
    cx.members.insert("0".into(), json!({ "out": ["a"] }));
    cx.members.insert("1".into(), json!({ "out": ["b"] }));
    let mut instance = run(&*group, values(2, json!({}))).instance;
    instance.physical_id = Some(cx.child.id.clone());
    let refs_map = json!({ "0": "id-0", "1": "id-1" });
    for (path, expected) in [
        (json!(["refs"]), json!(["id-0", "id-1"])),
        (json!(["refs", 1]), json!("id-1")),
        (json!(["refs_map"]), refs_map.clone()),
        (json!(["out", 0]), json!(["a", "b"])),
        (json!(["attributes", "out"]), json!({ "0": ["a"], "1": ["b"] })),
        (json!(["resource.1"]), json!("id-1")),
        (json!(["resource.1", "out"]), json!(["b"])),
        (json!(["resource.1.out", 0]), json!("b")),
        (
            json!([]),
            json!({ "refs": ["id-0", "id-1"], "refs_map": refs_map, "removed_rsrc_list": [] }),
        ),
    ] {
        assert_eq!(read(&*group, &cx, &instance, path).await, Ok(expected));
    }
    for (path, kind) in [("resource.2", "NotFound"), ("attributes", "InvalidTemplateAttribute")] {
        assert_eq!(read(&*group, &cx, &instance, json!([path])).await.unwrap_err().kind, kind);
    }
}
