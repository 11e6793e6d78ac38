use std::time::{Duration, UNIX_EPOCH};

use indexmap::IndexMap;
use serde_json::json;
use settle_template::{Environment, ErrorKind, Partial, Template};

use crate::{Stack, assert_error, hot, output};

#[test]
fn the_request_beats_the_environment_which_beats_the_template() {
    let declared = ["a", "b", "c", "d"]
        .map(|name| format!("  {name}: {{type: string, default: template}}\n"))
        .concat();
    let template = Template::parse("t", &hot(&format!("parameters:\n{declared}"))).unwrap();
    let env =
        "parameters: {a: env, b: env}\nparameter_defaults: {a: low, b: low, c: low, unused: 1}";
    let given = IndexMap::from([("a".to_owned(), json!("request").into())]);
    let bound = template.bind(&given, &Environment::parse("e", env).unwrap(), None).unwrap();
    assert_eq!(
        json!(bound.shown()),
        json!({"a": "request", "b": "env", "c": "low", "d": "template"})
    );
}

#[test]
fn missing_and_undeclared_parameters_are_refused() {
    let text = hot("parameters:\n  p: {type: string}");
    let missing = Stack::new(&text, &[]).err().unwrap();
    assert_error(&missing, "t.yaml:3:3: parameter \"p\" has no value");
    assert_eq!(missing.kind, ErrorKind::UserParameterMissing);
    assert_eq!(
        Stack::new(&text, &[("q", json!(1).into())]).err().unwrap().kind,
        ErrorKind::UnknownUserParameter
    );

    let env = Environment::parse("e", "parameters: {p: 1, q: 1}").unwrap();
    let error =
        Template::parse("t", &text).unwrap().bind(&IndexMap::new(), &env, None).unwrap_err();
    assert_eq!(error.kind, ErrorKind::UnknownUserParameter);
}

#[test]
fn a_broken_constraint_names_the_value_and_the_rule() {
    let text = hot(
        "parameters:\n  p: {type: number, constraints: [{range: {min: 1, max: 5}, description: A few.}]}",
    );
    let error = Stack::new(&text, &[("p", json!("6").into())]).err().unwrap();
    assert_error(
        &error,
        "t.yaml:3:3: parameter \"p\" is invalid: A few. (6 must be at least 1 and at most 5)",
    );
}

#[test]
fn no_error_holds_a_hidden_value() {
    for declaration in [
        "type: number",
        "type: boolean",
        "type: json",
        "type: string, constraints: [{length: {max: 1}}]",
        "type: string, constraints: [{allowed_values: [a]}]",
        "type: string, constraints: [{allowed_pattern: a}]",
        "type: string, constraints: [{custom_constraint: ip_addr}]",
    ] {
        let given = Stack::new(
            &hot(&format!("parameters: {{p: {{hidden: true, {declaration}}}}}")),
            &[("p", json!("hunter2").into())],
        );
        let default = Stack::new(
            &hot(&format!("parameters: {{p: {{hidden: true, default: hunter2, {declaration}}}}}")),
            &[],
        );
        for error in [given.err().unwrap(), default.err().unwrap()] {
            assert!(
                error.message.contains("is invalid") && !error.message.contains("hunter2"),
                "{error}"
            );
        }
    }
    for call in [
        "{get_file: P}",
        "{get_param: P}",
        "{get_resource: P}",
        "{if: [P, 1, 2]}",
        "{list_concat: [P]}",
        "{digest: [P, a]}",
        "{make_url: {port: P}}",
        "{str_split: [a, b, P]}",
    ] {
        let call = call.replace('P', "{get_param: p}");
        let body = format!(
            "parameters: {{p: {{type: string, hidden: true, default: hunter2}}}}\noutputs: {{out: {{value: {call}}}}}"
        );
        let error = output(&hot(&body)).unwrap_err();
        assert!(!error.message.contains("hunter2"), "{error}");
    }
}

#[test]
fn hidden_values_are_listed_for_redaction_and_shown_nowhere() {
    let text = hot("parameters:
  open: {type: string, default: plain}
  pin: {type: number, hidden: true, default: 987654}
  keys: {type: json, hidden: true, default: {a: [hunter2, ''], b: 1}}
  key: {type: string, hidden: true, default: hunter3, constraints: [{custom_constraint: nova.keypair}]}");
    let Stack { template, parameters, .. } = Stack::new(&text, &[]).unwrap();
    assert_eq!(parameters.secrets(), ["987654", "hunter2", "hunter3"]);
    let env = Environment::parse("e", "parameters: {key: hunter4}").unwrap();
    let debug =
        format!("{template:?} {parameters:?} {:?} {env:?}", parameters.custom_constraints());
    assert!(
        debug.contains("plain") && !debug.contains("hunter") && !debug.contains("987654"),
        "{debug}"
    );
}

#[test]
fn constraints_that_need_a_cloud_are_handed_back() {
    let text = hot("parameters:
  nets: {type: comma_delimited_list, default: 'a,b', constraints: [{custom_constraint: neutron.network}]}
  cidr: {type: string, default: 10.0.0.0/8, constraints: [{custom_constraint: net_cidr}]}
  later: {type: string, constraints: [{custom_constraint: nova.flavor}]}");
    let checks =
        Stack::new(&text, &[("later", Partial::Unknown)]).unwrap().parameters.custom_constraints();
    let checks: Vec<_> =
        checks.iter().map(|c| format!("{} {} {}", c.parameter, c.constraint, c.value)).collect();
    assert_eq!(checks, ["nets neutron.network \"a\"", "nets neutron.network \"b\""]);
}

#[test]
fn an_immutable_parameter_may_be_respelled_but_not_changed() {
    let text = hot("parameters:\n  size: {type: number, immutable: true}\n  free: {type: number}");
    let bind = |size: &str, free: u8| {
        Stack::new(&text, &[("size", json!(size).into()), ("free", json!(free).into())])
            .unwrap()
            .parameters
    };
    assert_eq!(bind("1.0", 2).check_immutable(&bind("1", 1)), Ok(()));
    let error = bind("2", 1).check_immutable(&bind("1", 1)).unwrap_err();
    assert_error(
        &error,
        "t.yaml:3:3: The following parameters are immutable and may not be updated: size",
    );
    assert_eq!(error.kind, ErrorKind::ImmutableParameterModified);
}

#[test]
fn an_expiration_is_held_against_the_time_of_the_request_alone() {
    let text = hot("parameters: {p: {type: string, constraints: [custom_constraint: expiration]}}");
    let stack = Stack::new(&text, &[("p", json!("2001-09-09T02:46:40+01:00").into())]).unwrap();
    let at =
        |seconds| stack.parameters.check_expirations(UNIX_EPOCH + Duration::from_secs(seconds));
    assert_eq!(at(999_999_999), Ok(()));
    assert_error(
        &at(1_000_000_000).unwrap_err(),
        "t.yaml:2:14: parameter \"p\" is invalid: its time",
    );
}

#[test]
fn cloudformation_s_format_has_pseudo_parameters_and_a_flag_of_its_own() {
    let text = "AWSTemplateFormatVersion: 2010-09-09
Parameters: {Key: {Type: String, NoEcho: true, Default: hunter2}}";
    let expected = json!({
        "AWS::StackId": "arn:openstack:heat::the-project:stacks/the-name/the-id",
        "AWS::StackName": "the-name",
        "AWS::Region": "ap-southeast-1",
        "Key": "******",
    });
    assert_eq!(json!(Stack::new(text, &[]).unwrap().parameters.shown()), expected);
}

#[test]
fn a_bad_default_is_no_fault_once_an_environment_replaces_it() {
    let text =
        hot("parameters: {key: {type: string, default: '', constraints: [{length: {min: 1}}]}}");
    let template = Template::parse("t.yaml", &text).unwrap();
    let bind = |environment| {
        template.bind(&Default::default(), &Environment::parse("e", environment).unwrap(), None)
    };
    assert_eq!(bind("parameter_defaults: {key: k}").unwrap().get("key"), Some(&json!("k")));
    assert_error(
        &bind("parameters: {key: k}").unwrap_err(),
        "t.yaml:2:43: the default of parameter \"key\" is invalid",
    );
}
