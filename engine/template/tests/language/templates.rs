use settle_template::ErrorKind::*;
use settle_template::{DeletionPolicy, Position, Template, Version};

use crate::{Stack, assert_error, hot};

#[test]
fn every_version_is_known_by_its_date_and_its_name() {
    for version in Version::ALL {
        for spelling in [Some(version.date()), version.name()].into_iter().flatten() {
            let template =
                Template::parse("t", &format!("{}: {spelling}", version.section())).unwrap();
            assert_eq!(template.version, version);
        }
    }
}

#[test]
fn sections_may_be_empty() {
    let template =
        Template::parse("t", &hot("parameter_groups:\nparameters:\nresources: {}\noutputs:\n"))
            .unwrap();
    assert!(
        template.parameters.is_empty()
            && template.resources.is_empty()
            && template.outputs.is_empty()
    );
}

#[test]
fn a_wrong_version_is_refused() {
    for (text, kind, start) in [
        (
            "resources: {}",
            InvalidTemplateVersion,
            "t:1:1: The template version is invalid: the template has no heat_template_version",
        ),
        (
            "heat_template_version: 2019-01-01",
            InvalidTemplateVersion,
            "t:1:24: The template version is invalid: heat_template_version \"2019-01-01\" is unknown",
        ),
        ("- a", StackValidationFailed, "t:1:1: a template must be a map, not a list"),
        (
            "AWSTemplateFormatVersion: 2012-12-12",
            InvalidTemplateVersion,
            "t:1:27: The template version is invalid: AWSTemplateFormatVersion \"2012-12-12\" is unknown; use one of 2010-09-09",
        ),
        (
            "HeatTemplateFormatVersion: 2012-12-12\nheat_template_version: pike",
            InvalidTemplateVersion,
            "t:2:1: The template version is invalid: the template has both",
        ),
        (
            "heat_template_version: 2016-04-08\nconditions: {}",
            InvalidTemplateSection,
            "t:2:1: a template of version 2016-04-08 has the unknown key \"conditions\"",
        ),
        (
            "heat_template_version: 2016-04-08\nresources: {a: {type: T, condition: c}}",
            StackValidationFailed,
            "t:2:26: resource \"a\" has the unknown key",
        ),
        (
            "heat_template_version: pike\nparameters: {p: {type: string, tags: []}}",
            InvalidSchemaError,
            "t:2:32: parameter \"p\" has the unknown key",
        ),
    ] {
        let error = Template::parse("t", text).unwrap_err();
        assert_error(&error, start);
        assert_eq!(error.kind, kind, "{text}");
    }
}

#[test]
fn a_fault_is_reported_with_its_kind_and_place() {
    for (body, kind, start) in [
        (
            "resource: {}",
            InvalidTemplateSection,
            "t:2:1: a template of version 2021-04-16 has the unknown key \"resource\"",
        ),
        (
            "resources:\n  a: {properties: {}}",
            StackValidationFailed,
            "t:3:3: resource \"a\" has no type",
        ),
        (
            "resources:\n  a/b: {type: T}",
            StackValidationFailed,
            "t:3:3: resource \"a/b\" has a \"/\"",
        ),
        (
            "resources:\n  a: {type: [T]}",
            StackValidationFailed,
            "t:3:13: the type of resource \"a\" must be a string",
        ),
        (
            "resources:\n  a: {type: T, properties: [1]}",
            StackValidationFailed,
            "t:3:28: the properties of resource \"a\" must be a map",
        ),
        (
            "resources:\n  a: {type: T, depends_on: [b, 1]}",
            StackValidationFailed,
            "t:3:32: a name in depends_on must be a string",
        ),
        (
            "outputs:\n  o: {description: d}",
            StackValidationFailed,
            "t:3:3: output \"o\" has no value",
        ),
        (
            "outputs:\n  o: {value: {list_join: a}}",
            StackValidationFailed,
            "t:3:14: list_join takes [DELIMITER, LIST]",
        ),
        (
            "outputs:\n  o: {value: {Ref: a}}",
            InvalidTemplateVersion,
            "t:3:14: Ref is no longer a function",
        ),
        (
            "outputs:\n  o: {value: {if: [true, 1, {yaql: {expression: now()}}]}}",
            NotSupported,
            "t:3:49: yaql: the function now is not supported",
        ),
        (
            "outputs:\n  o: {value: {resource_facade: properties}}",
            StackValidationFailed,
            "t:3:14: resource_facade takes metadata, deletion_policy or update_policy",
        ),
        ("conditions:\n  c: {yaql: {}}", StackValidationFailed, "t:3:6: yaql takes"),
        (
            "conditions:\n  c: other",
            StackValidationFailed,
            "t:3:6: condition \"c\" must be a boolean or a condition function",
        ),
        (
            "conditions:\n  c: {not: {get_attr: [a, b]}}",
            StackValidationFailed,
            "t:3:12: get_attr cannot be used in a condition",
        ),
        (
            "parameters:\n  p: {type: text}",
            InvalidSchemaError,
            "t:3:13: the parameter type \"text\" is unknown",
        ),
        (
            "parameters:\n  p: {type: string, constraints: [{custom_constraint: planet}]}",
            InvalidSchemaError,
            "t:3:55: the custom constraint \"planet\" is unknown",
        ),
        (
            "parameter_groups:\n- parameters: [p]",
            StackValidationFailed,
            "t:3:16: parameter \"p\" is in a group, but is not declared",
        ),
        (
            "parameters: {p: {type: json}}\nparameter_groups:\n- parameters: [p, p]",
            StackValidationFailed,
            "t:4:19: parameter \"p\" is in a group already",
        ),
        (
            "\"\\e[2J\": 1",
            InvalidTemplateSection,
            "t:2:1: a template of version 2021-04-16 has the unknown key \"\\u{1b}[2J\"",
        ),
    ] {
        let error = Template::parse("t", &hot(body)).unwrap_err();
        assert_error(&error, start);
        assert_eq!(error.kind, kind, "{body}");
    }
}

#[test]
fn a_resource_knows_where_its_parts_are() {
    let text = hot("resources:
  server:
    type: OS::Nova::Server
    depends_on: port
    properties:
      networks:
      - port: a
      - port: {get_param: p}");
    let template = Template::parse("t", &text).unwrap();
    let server = &template.resources["server"];
    let at = |line, column| Position { line, column };
    assert_eq!((server.position, server.type_position), (at(3, 3), at(4, 11)));
    assert_eq!(server.depends_on, [("port".to_owned(), at(5, 17))]);
    assert_eq!(server.properties.position_of(&["networks", "1", "port", "deeper"]), at(9, 9));
    assert_eq!(server.properties.position_of(&["networks", "7"]), at(7, 7));
}

#[test]
fn a_deletion_policy_may_come_from_a_parameter_but_not_from_a_resource() {
    let policy = |policy: &str| {
        let body = format!(
            "parameters: {{p: {{type: string, default: retain}}}}\nresources:\n  a: {{type: T, {policy}}}"
        );
        let stack = Stack::new(&hot(&body), &[]).unwrap();
        stack.scope().deletion_policy(&stack.template.resources["a"])
    };
    assert_eq!(policy(""), Ok(Some(DeletionPolicy::Delete)));
    assert_eq!(policy("deletion_policy: {get_param: p}"), Ok(Some(DeletionPolicy::Retain)));
    assert_error(
        &policy("deletion_policy: Keep").unwrap_err(),
        "t.yaml:4:33: deletion_policy must be",
    );
    assert_error(
        &policy("deletion_policy: {get_resource: a}").unwrap_err(),
        "t.yaml:4:33: deletion_policy cannot depend",
    );
}
