use std::sync::Arc;

use serde_json::json;
use settle_template::{Answers, ErrorKind, Evaluated, Lookup};

use super::{compile, depends_on, refusal};

#[test]
fn dependencies_come_from_depends_on_and_from_references_that_are_taken() {
    let main = "resources:
  a: {type: OS::Heat::None}
  b: {type: OS::Heat::None}
  c: {type: OS::Heat::None}
  absent: {type: No::Such::Type, condition: false}
  d:
    type: OS::Heat::None
    depends_on: [b, absent, b]
    properties: {x: {get_resource: b}, z: {if: [true, {get_attr: [a, x]}, {get_resource: c}]}}";
    let blueprint = compile(main, &[]).unwrap();
    assert_eq!(Vec::from_iter(blueprint.resources().keys()), ["a", "b", "c", "d"]);
    assert_eq!(depends_on(&blueprint, "d"), "a b");
}

#[test]
fn a_cycle_is_named() {
    let main = "resources:
  tail: {type: OS::Heat::None, depends_on: a}
  a: {type: OS::Heat::None, depends_on: b}
  b: {type: OS::Heat::None, properties: {x: {get_resource: a}}}";
    assert_eq!(refusal(main, &[]), "main.yaml:4: resources.a: circular dependency: a -> b -> a");
    let own = compile("resources: {a: {type: OS::Heat::None, depends_on: a}}", &[]);
    assert_eq!(own.err().unwrap().kind, ErrorKind::CircularDependencyException);
}

#[test]
fn a_very_long_chain_or_cycle_needs_no_deep_stack() {
    const LENGTH: usize = 20_000;
    let link = |n| format!("  r{n}: {{type: OS::Heat::None, depends_on: r{}}}\n", n + 1);
    let chain: String = (0..LENGTH).map(link).collect();
    let ending = |end| format!("resources:\n{chain}  r{LENGTH}: {{type: OS::Heat::None{end}}}");
    assert_eq!(depends_on(&compile(&ending(""), &[]).unwrap(), "r7"), "r8");
    assert!(refusal(&ending(", depends_on: r0"), &[]).ends_with("r19 -> 19981 more -> r0"));
}

#[test]
fn a_fault_in_a_definition_names_its_own_line() {
    for (rest, cause) in [
        ("type: OS::Heat::Nowhere", ".type: unknown resource type \"OS::Heat::Nowhere\""),
        ("type: template", ".type: unknown resource type \"template\""),
        (
            "type: x.yaml",
            ".type: the nested template \"x.yaml\" is not among the files that were sent",
        ),
        ("depends_on: b", ": depends_on names \"b\", which the template does not have"),
        (
            "deletion_policy: Snapshot",
            ": the deletion_policy Snapshot is not supported by OS::Heat::None",
        ),
    ] {
        let main = format!("resources:\n  a:\n    type: OS::Heat::None\n    {rest}");
        assert_eq!(refusal(&main, &[]), format!("main.yaml:5: resources.a{cause}"));
    }
}

#[test]
fn a_type_that_the_catalog_refuses_is_unavailable() {
    let catalog = crate::heat_catalog().refusing("Old::", "it is retired");
    let source = crate::testing::source("resources: {a: {type: Old::Queue}}", &[]);
    let error =
        crate::Blueprint::compile(&catalog, source, &Default::default(), None).err().unwrap();
    assert_eq!(error.kind.heat_name(), "ResourceTypeUnavailable");
}

#[test]
fn resource_keys_that_ask_for_nothing_are_accepted() {
    let main = "resources:
  a: {type: OS::Heat::None, metadata: {}, update_policy: {}, deletion_policy: Delete}";
    assert_eq!(compile(main, &[]).unwrap().resources().len(), 1);
}

#[test]
fn names_are_bounded_and_distinct_from_parameters() {
    let named = |name: &str| {
        format!(
            "parameters: {{p: {{type: string, default: x}}}}\nresources: {{{name}: {{type: OS::Heat::None}}}}"
        )
    };
    assert!(compile(&named(&"é".repeat(255)), &[]).is_ok());
    assert!(refusal(&named(&"é".repeat(256)), &[]).ends_with("has at most 255 characters"));
    assert!(refusal(&named("\"a\\0\""), &[]).ends_with("a\\0: a resource's name cannot hold NUL"));
    assert!(refusal(&named("p"), &[]).ends_with("a parameter has the same name"));
}

#[test]
fn the_registry_decides_what_implements_a_type() {
    let files = [
        ("env.yaml", "resource_registry: {My::Off: OS::Heat::None, My::Own: child.yaml}"),
        ("child.yaml", ""),
    ];
    let blueprint = compile("resources: {a: {type: My::Off}, b: {type: My::Own}}", &files).unwrap();
    let resolved: Vec<_> = (blueprint.resources().values())
        .map(|r| {
            (
                r.type_name.as_str(),
                r.implementation.descriptor().name.as_str(),
                r.template.as_deref(),
            )
        })
        .collect();
    assert_eq!(
        resolved,
        [("My::Off", "OS::Heat::None", None), ("My::Own", "template", Some("child.yaml"))]
    );
    let parse = || blueprint.source().library.template("child.yaml").unwrap();
    assert!(Arc::ptr_eq(&parse(), &parse()));
}

#[test]
fn properties_ask_for_answers_and_are_checked_once_they_have_them() {
    let main = "resources:
  a: {type: OS::Heat::Value, properties: {value: 1}}
  b:
    type: OS::Heat::RandomString
    properties:
      length: {get_attr: [a, value]}";
    let blueprint = compile(main, &[]).unwrap();
    let lookup = Lookup::Attribute { resource: "a".into(), path: vec!["value".into()] };
    let given = |value| blueprint.properties("b", &Answers::from([(lookup.clone(), value)]));
    let unanswered = blueprint.properties("b", &Answers::new());
    assert_eq!(unanswered, Ok(Evaluated::Needs(vec![lookup.clone()])));
    assert!(matches!(given(json!("8")), Ok(Evaluated::Value(found)) if found["length"] == 8));
    assert_eq!(
        given(json!("words")).unwrap_err().to_string(),
        "main.yaml:7:7: resources.b.properties.length: expected an integer, found text that is not one"
    );
}

#[test]
fn the_properties_of_none_are_not_evaluated() {
    let main = "resources:
  a: {type: OS::Heat::RandomString}
  b: {type: OS::Heat::None, properties: {x: {get_param: nope}, z: {get_attr: [a, nope]}}}";
    let blueprint = compile(main, &[]).unwrap();
    blueprint.validate().unwrap();
    assert_eq!(
        blueprint.properties("b", &Answers::new()),
        Ok(Evaluated::Value(Default::default()))
    );
}

#[test]
fn an_output_is_null_when_its_condition_is_false() {
    let main = "outputs: {a: {value: 1}, b: {value: {get_resource: nope}, condition: false}}";
    let blueprint = compile(main, &[]).unwrap();
    blueprint.validate().unwrap();
    assert_eq!(blueprint.output("a", &Answers::new()), Ok(Evaluated::Value(json!(1))));
    assert_eq!(blueprint.output("b", &Answers::new()), Ok(Evaluated::Value(json!(null))));
    assert!(blueprint.output("c", &Answers::new()).is_err());
}
