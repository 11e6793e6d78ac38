use serde_json::json;
use settle_template::{Answers, ErrorKind, Evaluated, Lookup, Partial, Value, select};

use crate::{Stack, assert_error, hot, output};

/// The value is on line 10, at column 12. The parameter `later` is unknown.
fn stack(value: &str) -> Stack {
    let text = hot(&format!(
        "parameters: {{later: {{type: boolean}}}}
conditions: {{never: false, open: {{get_param: later}}}}
resources:
  a: {{type: T}}
  b: {{type: T}}
  unused: {{type: T, condition: never}}
outputs:
  out:
    value: {value}"
    ));
    Stack::new(&text, &[("later", Partial::Unknown)]).unwrap()
}

fn reference(resource: &str) -> Lookup {
    Lookup::Reference { resource: resource.into() }
}

fn attribute(resource: &str, path: Value) -> Lookup {
    Lookup::Attribute { resource: resource.into(), path: serde_json::from_value(path).unwrap() }
}

fn references(stack: &Stack) -> Vec<String> {
    let found = stack.scope().references(stack.out()).unwrap();
    found
        .into_iter()
        .map(|found| format!("{}.{}", found.resource, found.attribute.unwrap_or_default()))
        .collect()
}

#[test]
fn evaluation_asks_for_all_that_it_can_name_and_then_for_the_rest() {
    let stack = stack(
        "[{get_resource: a}, {get_attr: [b]}, {list_join: ['-', [{get_resource: a}, {get_attr: [b, ips, {get_resource: a}, 0]}]]}]",
    );
    let evaluate = |answers: &Answers| stack.scope().evaluate(stack.out(), answers).unwrap();
    let mut answers = Answers::new();
    assert_eq!(
        evaluate(&answers),
        Evaluated::Needs(vec![reference("a"), attribute("b", json!([]))])
    );
    answers.extend([(reference("a"), json!("id")), (attribute("b", json!([])), json!({"k": 1}))]);
    assert_eq!(evaluate(&answers), Evaluated::Needs(vec![attribute("b", json!(["ips", "id", 0]))]));
    answers.insert(attribute("b", json!(["ips", "id", 0])), json!("10.0.0.1"));
    assert_eq!(evaluate(&answers), Evaluated::Value(json!(["id", {"k": 1}, "id-10.0.0.1"])));
}

#[test]
fn the_first_version_walks_attribute_paths_itself_and_has_ref() {
    let text = "heat_template_version: 2013-05-23
parameters: {p: {type: number, default: 1}}
resources: {a: {type: T}}
outputs: {out: {value: [{get_attr: [a, ips, 1]}, {Ref: a}, {Ref: p}]}}";
    let stack = Stack::new(text, &[]).unwrap();
    let answers = Answers::from([
        (attribute("a", json!(["ips"])), json!(["x", "y"])),
        (reference("a"), json!("id")),
    ]);
    assert_eq!(
        stack.scope().evaluate(stack.out(), &answers),
        Ok(Evaluated::Value(json!(["y", "id", 1])))
    );
    assert_eq!(references(&stack), ["a.ips", "a."]);
}

#[test]
fn a_preview_keeps_what_is_known_around_the_holes() {
    let stack = stack(
        "{size: {list_concat: [[1]]}, ports: [a, {get_resource: a}], flag: {get_param: later}, either: {if: [open, 1, 2]}}",
    );
    let expected = [
        ("size", json!([1]).into()),
        ("ports", Partial::List(vec![json!("a").into(), Partial::Unknown])),
        ("flag", Partial::Unknown),
        ("either", Partial::Unknown),
    ];
    let expected =
        Partial::Map(expected.into_iter().map(|(key, value)| (key.to_owned(), value)).collect());
    assert_eq!(stack.scope().preview(stack.out()), Ok(expected));
}

#[test]
fn a_preview_finds_an_error_beside_a_hole() {
    let stack = stack("{list_join: [{get_resource: a}, [{get_file: gone}]]}");
    assert_error(
        &stack.scope().preview(stack.out()).unwrap_err(),
        "t.yaml:10:45: the file \"gone\" did not come",
    );
}

#[test]
fn an_unknown_parameter_is_an_error_and_not_an_empty_need() {
    let stack = stack("{get_param: later}");
    assert_error(
        &stack.scope().evaluate(stack.out(), &Answers::new()).unwrap_err(),
        "t.yaml:10:12: this depends on a parameter",
    );
}

#[test]
fn references_follow_the_taken_branch_and_ignore_other_faults() {
    let stack = stack(
        "[{if: [never, {get_resource: unused}, {get_attr: [a, x, {get_resource: b}]}]}, {if: [open, {get_resource: a}, 1]}, {get_param: nope}]",
    );
    assert_eq!(references(&stack), ["a.x", "b."]);
}

#[test]
fn a_reference_must_name_a_resource_of_the_stack() {
    for (value, start) in [
        ("[{get_resource: c}]", "t.yaml:10:13: the template has no resource \"c\""),
        ("[{get_attr: [unused, x]}]", "t.yaml:10:13: resource \"unused\" is turned off"),
    ] {
        let stack = stack(value);
        let error = stack.scope().references(stack.out()).unwrap_err();
        assert_error(&error, start);
        assert_eq!(error.kind, ErrorKind::InvalidTemplateReference);
        assert_eq!(stack.scope().preview(stack.out()), Err(error));
    }
    let stack = stack("{get_resource: {get_attr: [a, x]}}");
    assert_error(
        &stack.scope().references(stack.out()).unwrap_err(),
        "t.yaml:10:27: the name of a resource cannot depend",
    );
}

#[test]
fn a_condition_is_unknown_only_if_the_unknown_part_matters() {
    for (condition, expected) in [
        ("never", Some(false)),
        ("open", None),
        ("{not: open}", None),
        ("{and: [open, never]}", Some(false)),
        ("{and: [{get_param: later}, true]}", None),
        ("{or: [{get_param: later}, true]}", Some(true)),
    ] {
        let stack = stack(&format!("1\n    condition: {condition}"));
        assert_eq!(
            stack.scope().enabled(&stack.template.outputs["out"].condition),
            Ok(expected),
            "{condition}"
        );
        assert_eq!(stack.scope().enabled(&stack.template.resources["a"].condition), Ok(Some(true)));
    }
}

#[test]
fn a_circle_of_conditions_is_refused() {
    let text =
        hot("conditions:\n  a: {not: b}\n  b: {not: a}\noutputs: {out: {value: {if: [a, 1, 2]}}}");
    assert_error(&output(&text).unwrap_err(), "t.yaml:3:6: condition \"a\" depends on itself");
}

#[test]
fn an_attribute_path_that_leads_nowhere_gives_null() {
    let value = json!({"k": [1, {"d": "deep"}]});
    assert_eq!(select(&value, &[json!("k"), json!(-1), json!("d")]), json!("deep"));
    for step in [json!(2), json!(-3), json!("0"), json!(null)] {
        assert_eq!(select(&value, &[json!("k"), step]), Value::Null);
    }
}

#[test]
fn the_facade_gives_what_the_parent_resource_has_or_else_a_default() {
    let read = |facade: Option<Partial>| {
        let mut stack = stack("[{resource_facade: metadata}, {resource_facade: deletion_policy}]");
        if let Some(facade) = facade {
            stack.parameters = stack.parameters.with_facade(facade);
        }
        stack.scope().preview(stack.out())
    };
    let known = json!({"metadata": {"a": 1}, "deletion_policy": "Retain"});
    assert_eq!(read(Some(known.into())), Ok(json!([{"a": 1}, "Retain"]).into()));
    assert_eq!(read(Some(json!({"metadata": null}).into())), Ok(json!([{}, "Delete"]).into()));
    let holed = Partial::Map([("metadata".to_owned(), Partial::Unknown)].into());
    assert_eq!(
        read(Some(holed)),
        Ok(Partial::List(vec![Partial::Unknown, json!("Delete").into()]))
    );
    assert_error(&read(None).unwrap_err(), "t.yaml:10:13: only a nested stack has");
}

#[test]
fn the_availability_zones_are_looked_up() {
    let text = "heat_template_version: 2013-05-23
outputs: {out: {value: {'Fn::Select': [1, {'Fn::GetAZs': ''}]}}}";
    let stack = Stack::new(text, &[]).unwrap();
    assert!(stack.template.asks_for_zones());
    let with = |answers| stack.scope().evaluate(stack.out(), &answers);
    assert_eq!(with(Answers::new()), Ok(Evaluated::Needs(vec![Lookup::AvailabilityZones])));
    let zones = Answers::from([(Lookup::AvailabilityZones, json!(["a", "b"]))]);
    assert_eq!(with(zones), Ok(Evaluated::Value(json!("b"))));
}
