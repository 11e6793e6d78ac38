//! Requests that send back the mask of a hidden value.

use serde_json::{Value, json};

use super::client::{Rest, column};

const MASK: &str = "******";

/// Its outputs tell what the masks hide.
const VAULT: &str = "
heat_template_version: 2021-04-16
parameters:
  secret: {type: string, hidden: true, default: written}
  word: {type: string, default: one}
resources:
  kept: {type: OS::Heat::Value, properties: {value: {get_param: secret}}}
outputs:
  secret: {value: {get_attr: [kept, value]}}
  word: {value: {get_param: word}}
";

const PARENT: &str = "
heat_template_version: 2021-04-16
parameters:
  own: {type: string, hidden: true, default: mine}
resources:
  child: {type: vault.yaml}
outputs:
  own: {value: {get_param: own}}
  secret: {value: {get_attr: [child, secret]}}
";

fn vault(secret: &str, environment: Value) -> Value {
    json!({"template": VAULT, "parameters": {"secret": secret}, "environment": environment})
}

async fn is_refused(rest: &Rest, method: &str, path: &str, body: &Value, subject: &str) {
    let words = format!("{subject} would take the mask");
    rest.call(method, path, body.clone()).await.fails(400, "StackValidationFailed", &words);
}

#[tokio::test]
async fn in_a_create_the_mask_stands_for_the_default_or_the_environments_value() {
    let rest = Rest::start("").await;
    for (environment, expected) in [
        (json!({}), "written"),
        (json!({"parameter_defaults": {"secret": "usual"}}), "usual"),
        (json!({"parameters": {"secret": "chosen"}}), "chosen"),
    ] {
        let stack = rest.create(expected, vault(MASK, environment)).await;
        assert_eq!(rest.output(&stack, "secret").await, expected);
    }
}

#[tokio::test]
async fn a_form_can_hold_the_mask_for_every_type_and_constraint() {
    let rest = Rest::start("").await;
    let template = "
heat_template_version: 2021-04-16
parameters:
  long: {type: string, hidden: true, default: long-enough, constraints: [length: {min: 8, max: 20}]}
  short: {type: string, hidden: true, default: abc, constraints: [length: {min: 1, max: 4}]}
  choice: {type: string, hidden: true, default: b, constraints: [allowed_values: [a, b]]}
  address: {type: string, hidden: true, default: 10.0.0.1, constraints: [custom_constraint: ip_addr]}
  flag: {type: boolean, hidden: true, default: false}
  pin: {type: number, hidden: true, default: 1234}
  list: {type: comma_delimited_list, hidden: true, default: [x, z]}
  map: {type: json, hidden: true, default: {k: v}}
  asked: {type: string, hidden: true, constraints: [length: {min: 8}]}
outputs:
  all:
    value: [get_param: long, get_param: short, get_param: choice, get_param: address,
            get_param: flag, get_param: pin, get_param: list, get_param: map]
";
    let valid = rest.call("POST", "validate", json!({"template": template})).await.is(200).body;
    for (pointer, expected) in [
        ("/long/MinLength", None),
        ("/long/MaxLength", Some(json!(20))),
        ("/short/MinLength", Some(json!(1))),
        ("/short/MaxLength", None),
        ("/choice/AllowedValues", Some(json!([MASK, "a", "b"]))),
        ("/address/CustomConstraint", None),
        ("/flag/AllowedValues", Some(json!([MASK, true, false]))),
        ("/asked/MinLength", Some(json!(8))),
    ] {
        assert_eq!(valid["Parameters"].pointer(pointer), expected.as_ref(), "{pointer}");
    }

    let parameters = json!({
        "long": MASK, "short": MASK, "choice": MASK, "address": MASK, "flag": MASK, "pin": MASK,
        "list": [MASK], "map": json!(MASK).to_string(), "asked": "long-enough",
    });
    let stack = rest.create("web", json!({"template": template, "parameters": parameters})).await;
    let all = json!(["long-enough", "abc", "b", "10.0.0.1", false, 1234, ["x", "z"], {"k": "v"}]);
    assert_eq!(rest.output(&stack, "all").await, all);
}

#[tokio::test]
async fn in_an_update_the_mask_keeps_the_value_that_was_chosen() {
    let rest = Rest::start("").await;
    let overridden = json!({"parameters": {"secret": "overridden"}});
    let stack = rest.create("web", vault("chosen", overridden.clone())).await;
    let usual = json!({"parameter_defaults": {"secret": "usual"}});
    for (method, body) in [
        ("PATCH", json!({"parameters": {"secret": MASK}})),
        ("PUT", vault(MASK, overridden)),
        ("PUT", vault(MASK, usual)),
        ("PUT", vault(MASK, json!({}))),
        ("PATCH", json!({"environment": {"parameters": {"secret": MASK}}})),
    ] {
        let preview = rest.call(method, &format!("{stack}/preview"), body.clone()).await.is(200);
        let unchanged = &preview.body["resource_changes"]["unchanged"];
        assert_eq!(column(unchanged, "resource_name"), ["kept"], "{body}");
        rest.update(method, &stack, body.clone()).await;
        assert_eq!(rest.output(&stack, "secret").await, "chosen", "{body}");
    }
}

#[tokio::test]
async fn in_an_update_the_mask_takes_a_new_value_that_the_request_holds() {
    let rest = Rest::start("").await;
    let stack = rest.create("web", vault(MASK, json!({}))).await;
    let edited = VAULT.replace("written", "edited");
    for (body, expected) in [
        (json!({"template": edited, "parameters": {"secret": MASK}}), "edited"),
        (vault(MASK, json!({"parameter_defaults": {"secret": "usual"}})), "usual"),
        (vault(MASK, json!({})), "usual"),
        (vault(MASK, json!({"parameters": {"secret": "new"}})), "new"),
        (json!({"template": VAULT}), "written"),
    ] {
        rest.update("PUT", &stack, body).await;
        assert_eq!(rest.output(&stack, "secret").await, expected);
    }
}

#[tokio::test]
async fn a_definition_that_was_read_updates_its_own_stack_and_makes_no_other() {
    let rest = Rest::start("").await;
    for (environment, expected) in
        [(json!({}), "written"), (json!({"parameter_defaults": {"secret": "usual"}}), "usual")]
    {
        let files = json!({"vault.yaml": VAULT});
        let body = json!({"template": PARENT, "files": files, "environment": environment});
        let stack = rest.create(expected, body).await;
        let mut read = json!({});
        for part in ["template", "environment", "files"] {
            read[part] = rest.read(&format!("{stack}/{part}")).await;
        }
        read["template"]["description"] = "Edited".into();
        assert_eq!(rest.update("PUT", &stack, read.clone()).await["description"], "Edited");
        assert_eq!(rest.output(&stack, "own").await, "mine");
        assert_eq!(rest.output(&stack, "secret").await, expected);

        read["stack_name"] = "copy".into();
        is_refused(&rest, "POST", "stacks", &read, "The parameter own").await;
        read["parameters"] = json!({"own": "given"});
        is_refused(&rest, "POST", "stacks", &read, "the nested stack child").await;
    }
}

#[tokio::test]
async fn a_mask_that_stands_for_nothing_is_refused() {
    let rest = Rest::start("").await;
    let template = VAULT.replace(", default: written", "");
    let body = json!({"stack_name": "web", "template": template, "parameters": {"secret": MASK}});
    for path in ["stacks", "stacks/preview"] {
        is_refused(&rest, "POST", path, &body, "The parameter secret").await;
    }

    // Its value would be shown from now on.
    let stack = rest.create("web", vault("chosen", json!({}))).await;
    let template = VAULT.replace("hidden: true, ", "");
    let body = json!({"template": template, "parameters": {"secret": MASK}});
    is_refused(&rest, "PUT", &stack, &body, "The parameter secret").await;
}

#[tokio::test]
async fn stars_that_hide_nothing_are_a_value_like_any_other() {
    let rest = Rest::start("").await;
    let template = VAULT.replace("written", "'******'");
    let body = json!({"template": template, "parameters": {"secret": "a******", "word": MASK}});
    let stack = rest.create("web", body).await;
    assert_eq!(rest.output(&stack, "secret").await, "a******");
    assert_eq!(rest.output(&stack, "word").await, MASK);
}

#[tokio::test]
async fn a_value_that_was_shown_with_a_secret_masked_within_it_comes_back_whole() {
    let rest = Rest::start("").await;
    let environment = json!({"parameters": {"secret": "hunter2", "word": "db://hunter2@host"}});
    let mut body = json!({"template": VAULT, "environment": environment});
    let valid = rest.call("POST", "validate", body.clone()).await.is(200).body;
    assert_eq!(valid["Parameters"]["word"]["Value"], "db://******@host");
    body["parameters"] = json!({"secret": MASK, "word": "db://******@host"});
    let stack = rest.create("web", body).await;
    assert_eq!(rest.output(&stack, "word").await, "db://hunter2@host");
}
