use serde_json::{Value, json};
use settle_template::{Environment, Map};

use super::{change, kind, read};
use crate::descriptor::entries;
use crate::testing::{FakeContext, run, source};
use crate::{Change, Child, ChildTemplate, Instance, Invalid, Result, StackInfo, Step};

const PARAMETERS: &str = "parameters:
  s: {type: string, default: d}
  num: {type: number, default: 7}
  l: {type: comma_delimited_list, default: [q]}
  j: {type: json, default: {d: 1}}
  b: {type: boolean, default: true}
";

/// The values that the child's parameters end up with.
fn passed(given: Value) -> Result<Value, Invalid> {
    let child = source(PARAMETERS, &[]).template;
    let converted = entries(kind("template").convert(given.into(), Some(&child))?)?;
    let bound = child.bind(&converted, &Environment::default(), None).unwrap();
    Ok(child.parameters.keys().map(|name| bound.get(name).unwrap().clone()).collect())
}

#[test]
fn properties_reach_the_parameters_as_in_heat() {
    for (given, expected) in [
        (json!({}), json!(["d", 7, ["q"], { "d": 1 }, true])),
        (
            json!({ "s": null, "num": null, "l": null, "j": null, "b": null }),
            json!(["", 0, [], {}, false]),
        ),
        (
            json!({ "s": 1, "num": "2", "l": "a, b", "j": [1], "b": "False" }),
            json!(["1", 2, ["a", " b"], [1], false]),
        ),
        (
            json!({ "l": ["a,b", null, "c"], "j": "{\"a\": 1}" }),
            json!(["d", 7, ["a", "b", "", "c"], { "a": 1 }, true]),
        ),
        (
            json!({ "l": [{ "a": 1 }, { "b": "x" }] }),
            json!(["d", 7, [".member.0.a=1", ".member.1.b=x"], { "d": 1 }, true]),
        ),
    ] {
        assert_eq!(passed(given), Ok(expected));
    }
}

#[test]
fn properties_that_do_not_fit_the_parameters_are_refused() {
    for (given, path) in [
        (json!({ "other": 1 }), "other"),
        (json!({ "b": "yes" }), "b"),
        (json!({ "s": 1.5 }), "s"),
        (json!({ "j": 1 }), "j"),
        (json!({ "l": ["a", 2] }), "l.1"),
    ] {
        assert_eq!(passed(given).unwrap_err().path.join("."), path);
    }
}

#[tokio::test]
async fn it_asks_for_its_file_and_is_done_when_the_child_is() {
    let (nested, cx) = (kind("template"), FakeContext::default());
    let mut run = run(&*nested, json!({ "s": "x" }));
    run.template = Some("child.yaml".into());
    let template = ChildTemplate::File("child.yaml".into());
    let child = Child { template, parameters: (*run.instance.properties).clone(), timeout: None };
    assert_eq!(nested.create(&cx, &mut run).await, Ok(Step::Converge(child)));
    (run.template, run.child_complete) = (None, true);
    assert_eq!(nested.create(&cx, &mut run).await, Ok(Step::Done));
    assert_eq!(change(&*nested, json!({}), json!({}), true), Change::InPlace);
}

fn created(outputs: Value) -> (FakeContext, Instance) {
    let child = StackInfo {
        id: "c1".into(),
        name: "top-a b-x".into(),
        project: "p".into(),
        ..StackInfo::default()
    };
    let mut cx = FakeContext { child, ..FakeContext::default() };
    cx.outputs.values = serde_json::from_value::<Map>(outputs).unwrap();
    (cx, Instance { name: "a b".into(), physical_id: Some("c1".into()), ..Instance::default() })
}

#[tokio::test]
async fn outputs_and_inner_resources_are_its_attributes() {
    let (nested, (mut cx, instance)) = (kind("template"), created(json!({ "out": [1, 2] })));
    cx.members.insert("v".into(), json!({ "value": 5 }));
    for (path, expected) in [
        (json!(["out", 1]), json!(2)),
        (json!([]), json!({ "out": [1, 2] })),
        (json!(["resource.v"]), json!("id-v")),
        (json!(["resource.v.value"]), json!(5)),
    ] {
        assert_eq!(read(&*nested, &cx, &instance, path).await, Ok(expected));
    }
    cx.outputs.errors.push(("bad".into(), "why".into()));
    assert_eq!(read(&*nested, &cx, &instance, json!(["out", 0])).await, Ok(json!(1)));
    for (name, kind) in [("bad", "TemplateOutputError"), ("nope", "InvalidTemplateAttribute")] {
        assert_eq!(read(&*nested, &cx, &instance, json!([name])).await.unwrap_err().kind, kind);
    }
}

#[tokio::test]
async fn its_reference_is_the_stack_id_output_or_else_an_arn() {
    let nested = kind("template");
    let (mut cx, instance) = created(json!({ "OS::stack_id": "server-1" }));
    assert_eq!(nested.reference(&cx, &instance).await, Ok(json!("server-1")));
    let arn = Ok(json!("arn:openstack:heat::p:stacks/top-a%20b-x/c1"));
    cx.outputs.errors.push(("OS::stack_id".into(), "why".into()));
    assert_eq!(nested.reference(&cx, &instance).await, arn);
    assert_eq!(nested.reference(&created(json!({})).0, &instance).await, arn);
}
