use settle_template::{ErrorKind, Map};

use super::{compile, refusal};
use crate::testing::source;
use crate::{Blueprint, heat_catalog};

const CHILD: (&str, &str) = (
    "child.yaml",
    "parameters:
  size: {type: number, constraints: [{range: {max: 900}}]}
resources:
  key:
    type: OS::Heat::RandomString
    properties:
      length: {get_param: size}
outputs:
  out: {value: {get_resource: key}}",
);

fn accepts(main: &str, files: &[(&str, &str)]) {
    compile(main, files).unwrap().validate().unwrap();
}

/// A group `g`, whose member's properties are on line 9.
fn group(count: &str, member: &str, properties: &str) -> String {
    format!(
        "resources:
  g:
    type: OS::Heat::ResourceGroup
    properties:
      count: {count}
      resource_def:
        type: {member}
        properties: {properties}
"
    )
}

#[test]
fn a_bad_property_is_found_beside_one_that_is_not_known_yet() {
    let main = "resources:
  a: {type: OS::Heat::None}
  b:
    type: OS::Heat::RandomString
    properties:
      salt: {get_resource: a}
      lenght: 3";
    let refusal = refusal(main, &[]);
    assert!(
        refusal.starts_with("main.yaml:8: resources.b.properties.lenght: unknown"),
        "{refusal}"
    );
}

#[test]
fn a_nested_fault_is_reported_where_it_can_be_fixed() {
    let with = |properties| {
        format!("resources:\n  a:\n    type: child.yaml\n    properties: {properties}")
    };
    accepts(&with("{size: 8}"), &[CHILD]);
    for (properties, start) in [
        ("{size: 600}", "child.yaml:8: resources.key.properties.length: the value must be"),
        ("{size: 901}", "main.yaml:5: resources.a.properties.size: parameter \"size\" is invalid"),
        ("{}", "main.yaml:5: resources.a.properties.size: parameter \"size\" has no value"),
        ("{size: 1, sise: 1}", "main.yaml:5: resources.a.properties.sise: unknown property"),
    ] {
        let refusal = refusal(&with(properties), &[CHILD]);
        assert!(refusal.starts_with(start), "{refusal}");
    }
    accepts(&with("{}"), &[CHILD, ("env.yaml", "parameter_defaults: {size: 8}")]);
    assert!(
        refusal(&with("{}"), &[("child.yaml", "\nresourses: {}")]).starts_with("child.yaml:3:")
    );
}

#[test]
fn a_nested_resource_that_may_never_exist_is_not_held_against_the_stack() {
    let child = "parameters: {wanted: {type: boolean}}
conditions: {wanted: {get_param: wanted}}
resources: {extra: {type: No::Such::Type, condition: wanted}}";
    let with = |properties| {
        format!(
            "resources: {{a: {{type: OS::Heat::None}}, b: {{type: c.yaml, properties: {properties}}}}}"
        )
    };
    accepts(&with("{wanted: {get_attr: [a, x]}}"), &[("c.yaml", child)]);
    assert!(refusal(&with("{wanted: true}"), &[("c.yaml", child)]).starts_with("c.yaml:4:"));
}

#[test]
fn a_hidden_value_stays_out_of_a_nested_templates_error() {
    let main = "parameters: {password: {type: string, hidden: true, default: hunter2}}
resources: {a: {type: c.yaml, properties: {text: {get_param: password}}}}";
    let strict = "parameters: {text: {type: string, constraints: [{length: {min: 9}}]}}";
    let relay = "parameters: {text: {type: string}}
resources: {b: {type: strict.yaml, properties: {text: {get_param: text}}}}";
    for child in [strict, relay] {
        let refusal = refusal(main, &[("c.yaml", child), ("strict.yaml", strict)]);
        assert!(refusal.contains("at least 9") && !refusal.contains("hunter2"), "{refusal}");
    }
}

#[test]
fn a_members_fault_is_reported_in_its_groups_definition() {
    assert_eq!(
        refusal(&group("2", "Nope", "{}"), &[]),
        "main.yaml:8: resources.g.properties.resource_def.type: unknown resource type \"Nope\""
    );
    accepts(&group("0", "Nope", "{}"), &[]);
    // Only the last member's index makes it too long.
    let sized = |count| group(count, "OS::Heat::RandomString", "{length: '1%index%'}");
    accepts(&sized("100"), &[]);
    let refusal = refusal(&sized("101"), &[]);
    let start = "main.yaml:9: resources.g.properties.resource_def.properties.length:";
    assert!(refusal.starts_with(start), "{refusal}");
}

#[test]
fn attribute_names_are_checked_through_groups_and_nested_templates() {
    let reading = |member, properties, attribute| {
        let reader = format!(
            "{{type: OS::Heat::Value, properties: {{value: {{get_attr: [g, {attribute}]}}}}}}"
        );
        format!("{}  v: {reader}", group("2", member, properties))
    };
    for attribute in ["out", "refs", "resource.0", "resource.0.out", "resource.0.resource.key"] {
        accepts(&reading("child.yaml", "{size: 1}", attribute), &[CHILD]);
    }
    for (member, properties, attribute) in [
        ("child.yaml", "{size: 1}", "nope"),
        ("child.yaml", "{size: 1}", "resource.0.resource.nope"),
        ("OS::Heat::RandomString", "{}", "resource.1.nope"),
    ] {
        assert_eq!(
            refusal(&reading(member, properties, attribute), &[CHILD]),
            format!("main.yaml:10: resource \"g\" has no attribute \"{attribute}\"")
        );
    }
}

#[test]
fn outputs_are_checked_only_for_what_they_refer_to() {
    let output = |value| {
        format!(
            "resources: {{a: {{type: OS::Heat::RandomString}}, b: {{type: child.yaml, properties: {{size: 1}}}}}}
outputs: {{o: {{value: {value}}}}}"
        )
    };
    for value in ["{get_param: nope}", "{get_attr: [b, nope]}", "{get_attr: [a, show]}"] {
        accepts(&output(value), &[CHILD]);
    }
    for value in ["{get_attr: [a, nope]}", "{get_attr: [nope, value]}"] {
        assert!(refusal(&output(value), &[CHILD]).starts_with("main.yaml:3:"));
    }
}

#[test]
fn nesting_is_limited() {
    let uses = |level| format!("resources: {{a: {{type: {level}.yaml}}}}");
    let validate = |depth: usize| {
        let text = |level| if level == depth { String::new() } else { uses(level + 1) };
        let files: Vec<_> =
            (1..=depth).map(|level| (format!("{level}.yaml"), text(level))).collect();
        let files: Vec<_> = files.iter().map(|(name, text)| (&**name, &**text)).collect();
        compile(&uses(1), &files).unwrap().validate().map(drop).map_err(|error| error.kind)
    };
    assert_eq!(validate(settle_template::Limits::DEFAULT.nesting), Ok(()));
    assert_eq!(
        validate(settle_template::Limits::DEFAULT.nesting + 1),
        Err(ErrorKind::RequestLimitExceeded)
    );
    assert!(
        refusal(&uses(1), &[("1.yaml", &uses(1))])
            .ends_with("limit of 10; does a template include itself?")
    );
}

#[test]
fn a_template_may_wrap_the_type_that_it_stands_in_for() {
    let main = "resources: {a: {type: OS::Heat::RandomString}}";
    let environment = "resource_registry: {OS::Heat::RandomString: wrapper.yaml}";
    let wrapper = format!("{main}\noutputs: {{value: {{value: {{get_resource: a}}}}}}");
    accepts(main, &[("env.yaml", environment), ("wrapper.yaml", &wrapper)]);
    let lacking = compile(main, &[("env.yaml", environment), ("wrapper.yaml", main)]).unwrap();
    assert_eq!(
        lacking.validate().unwrap_err().to_string(),
        "Attribute value for facade OS::Heat::RandomString missing in provider"
    );
}

#[test]
fn the_resources_of_a_tree_are_counted_without_being_listed() {
    // The group itself, and each member with its one resource.
    accepts(&group("124999", "child.yaml", "{size: 1}"), &[CHILD]);
    let too_many = refusal(&group("125000", "child.yaml", "{size: 1}"), &[CHILD]);
    assert!(too_many.ends_with("more than the limit of 250000 resources"), "{too_many}");
    let inner = "{count: 100000, resource_def: {type: OS::Heat::None}}";
    let product = refusal(&group("100000", "OS::Heat::ResourceGroup", inner), &[]);
    assert!(product.ends_with("more than the limit of 250000 resources"), "{product}");
}

#[test]
fn constraints_that_need_a_cloud_are_gathered_once_each() {
    let child = "parameters: {f: {type: string, constraints: [{custom_constraint: nova.flavor}]}}";
    let main = "resources:
  a: {type: c.yaml, properties: {f: small}}
  b: {type: c.yaml, properties: {f: small}}
  c: {type: c.yaml, properties: {f: large}}
  d: {type: c.yaml, properties: {f: {get_resource: a}}}";
    let needs = compile(main, &[("c.yaml", child)]).unwrap().validate().unwrap();
    let values: Vec<_> = needs.constraints.iter().map(|check| check.value.clone()).collect();
    assert_eq!(values, ["small", "large"]);
}

#[test]
fn a_check_takes_missing_parameters_for_unknown() {
    let with = |member| {
        format!(
            "{}parameters: {{many: {{type: number}}}}",
            group("{get_param: many}", member, "{}")
        )
    };
    let check = |member| Blueprint::check(&heat_catalog(), source(&with(member), &[]), &Map::new());
    assert_eq!(check("OS::Heat::None").unwrap().resources().len(), 1);
    assert!(check("Nope").err().unwrap().message.contains("unknown resource type"));
    let strict = compile(&with("OS::Heat::None"), &[]);
    assert_eq!(strict.err().unwrap().kind, ErrorKind::UserParameterMissing);
}

#[test]
fn groups_within_groups_share_one_budget_for_their_members_properties() {
    let inner = |count| {
        let member =
            format!("{{type: OS::Heat::None, properties: {{k: {}}}}}", "x".repeat(100_000));
        group(count, "OS::Heat::ResourceGroup", &format!("{{count: 100, resource_def: {member}}}"))
    };
    accepts(&inner("50"), &[]);
    let refusal = refusal(&inner("60"), &[]);
    assert!(refusal.ends_with("the limit of 512 MiB of properties"), "{refusal}");
}
