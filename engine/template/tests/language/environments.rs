use serde_json::json;
use settle_template::{Environment, Error, ErrorKind, Resolved, Template};

use crate::{assert_error, hot};

fn env(text: &str) -> Environment {
    Environment::parse("e", text).unwrap()
}

fn merged(texts: &[&str]) -> Result<Environment, Error> {
    let mut all = Environment::default();
    texts.iter().try_for_each(|text| all.merge(&[], env(text)))?;
    Ok(all)
}

fn resolve(env: &Environment, resource: &str, type_name: &str) -> String {
    match env.resolve(resource, type_name, &|name| name != "New::Special").unwrap() {
        Resolved::Type(name) => name,
        Resolved::Template(file) => format!("file {file}"),
    }
}

#[test]
fn the_registry_follows_aliases_wildcards_and_a_resource_s_own_entries() {
    let env = env("resource_registry:
  My::Alias: My::Server
  My::Server: server.yaml
  Old::*: New::*
  Old::Special: Other
  Quiet::*: Quiet::None
  Quiet::Loud: Other
  resources:
    db: {My::Server: db.yaml}");
    for (resource, type_name, expected) in [
        ("web", "OS::Nova::Server", "OS::Nova::Server"),
        ("web", "child.yaml", "file child.yaml"),
        ("web", "My::Alias", "file server.yaml"),
        ("db", "My::Alias", "file db.yaml"),
        ("web", "OS::Quantum::Net", "OS::Neutron::Net"),
        ("web", "Old::Net", "New::Net"),
        ("web", "Old::Special", "Other"),
        ("web", "Quiet::Loud", "Quiet::None"),
    ] {
        assert_eq!(resolve(&env, resource, type_name), expected);
    }
}

#[test]
fn a_loop_in_the_registry_is_refused() {
    for registry in ["{A: B, B: A}", "{A: A}", "{A*: AA*}"] {
        let error = env(&format!("resource_registry: {registry}"))
            .resolve("r", "A", &|_| true)
            .unwrap_err();
        assert_error(&error, "the registry maps \"A\" in a loop");
    }
}

#[test]
fn a_child_inherits_defaults_and_its_own_part_of_the_registry() {
    let parent = env("parameters: {p: 1}
parameter_defaults: {d: 2}
resource_registry:
  Server: wrapper.yaml
  resources:
    '[e-h]*[!a-o]': {inner: {T: glob.yaml}}
    other: {inner: {U: other.yaml}}
    inner: {V: top.yaml}");
    let child = parent.for_child("group");
    assert_eq!(
        (json!(child.parameters), json!(child.parameter_defaults)),
        (json!({}), json!({"d": 2}))
    );
    assert_eq!(
        ["T", "U", "V", "Server"].map(|name| resolve(&child, "inner", name)),
        ["file glob.yaml", "U", "V", "file wrapper.yaml"]
    );
    assert_eq!(resolve(&parent.for_template("web", "Server"), "inner", "Server"), "Server");
}

#[test]
fn a_later_environment_overrides_and_removes() {
    let all = merged(&[
        "parameter_defaults: {a: 1, b: {x: 1}, c: 1}\nresource_registry: {A: one.yaml, B: b.yaml, C::D: d.yaml, resources: {r: {E: F}}}",
        "",
        "parameter_defaults: {b: {y: 2}, c: null}\nresource_registry: {A: two.yaml, B: null, C::*: null, resources: {s: {E: G}}}",
    ]);
    let expected = json!({
        "parameters": {},
        "parameter_defaults": {"a": 1, "b": {"y": 2}, "c": 1},
        "resource_registry": {"A": "two.yaml", "resources": {"r": {"E": "F"}, "s": {"E": "G"}}},
    });
    assert_eq!(json!(all.unwrap()), expected);
}

#[test]
fn strategies_add_later_values_to_earlier_ones() {
    let all = merged(&[
        "parameter_merge_strategies: {default: merge, deep: deep_merge, plain: overwrite}
parameter_defaults: {s: a, l: [a], flat: {k: [1], j: 1}, deep: {k: [1], m: {s: a, n: 1}}, plain: a}",
        "parameter_defaults: {s: b, l: [b], flat: {k: [2]}, deep: {k: [2], m: {s: b, n: 2}}, plain: b}",
    ]);
    let expected = json!({
        "s": "ab", "l": ["a", "b"], "plain": "b",
        "flat": {"k": [2], "j": 1}, "deep": {"k": [1, 2], "m": {"s": "ab", "n": 2}},
    });
    assert_eq!(json!(all.unwrap().parameter_defaults), expected);
}

#[test]
fn a_template_tells_how_strings_merge() {
    let template = Template::parse(
        "t",
        &hot("parameters: {l: {type: comma_delimited_list}, j: {type: json}}"),
    )
    .unwrap();
    let mut all = env(
        "parameter_merge_strategies: {default: merge}\nparameters: {l: 'a,b', j: '{\"a\": 1}'}",
    );
    all.merge(&[template.into()], env("parameters: {l: c, j: {b: 2}, undeclared: 1}")).unwrap();
    assert_eq!(json!(all.parameters), json!({"l": ["a", "b", "c"], "j": {"a": 1, "b": 2}}));
}

#[test]
fn merges_that_make_no_sense_are_refused() {
    let merging = |value| {
        format!("parameter_merge_strategies: {{p: merge}}\nparameter_defaults: {{p: {value}}}")
    };
    let conflict = merged(&["parameter_defaults: {p: a}", &merging("b")]).unwrap_err();
    assert_eq!(conflict.kind, ErrorKind::ConflictingMergeStrategyForParam);
    for (old, new) in [("true", "false"), ("1", "2"), ("[a]", "{b: 1}")] {
        assert_eq!(
            merged(&[&merging(old), &merging(new)]).unwrap_err().kind,
            ErrorKind::InvalidMergeStrategyForParam
        );
    }
}

#[test]
fn an_environment_is_stored_whole() {
    let file = env(
        "parameter_merge_strategies: {p: merge}\nparameters: {p: [a]}\nresource_registry: {A: B}\nencrypted_param_names: [p]\nevent_sinks: []",
    );
    let stored: Environment = serde_json::from_value(json!(file)).unwrap();
    assert_eq!(stored, file);
}

#[test]
fn a_file_may_leave_the_strategy_to_a_later_one() {
    let all = merged(&[
        "parameter_merge_strategies: {default: null}\nparameter_defaults: {p: a}",
        "parameter_merge_strategies: {p: merge}\nparameter_defaults: {p: b}",
    ]);
    assert_eq!(json!(all.unwrap().parameter_defaults), json!({"p": "ab"}));
}

#[test]
fn a_fault_is_reported_with_its_place() {
    for (text, start) in [
        ("parameter: {}", "e:1:1: an environment has the unknown key \"parameter\""),
        ("parameters: [a]", "e:1:13: parameters must be a map"),
        ("event_sinks: [{type: mail, target: q}]", "e:1:22: an event sink's type must"),
        ("event_sinks: [{type: zaqar-queue, target: a/b}]", "e:1:43: an event sink's target"),
        ("event_sinks: [{type: zaqar-queue, target: q, ttl: 5}]", "e:1:51: an event sink's ttl"),
        ("resource_registry:\n  A: [b]", "e:2:6: the registry entry \"A\" must be a string"),
        (
            "resource_registry:\n  resources:\n    a: {hooks: early}",
            "e:3:16: hooks has \"early\"; choose from pre-create",
        ),
        (
            "resource_registry:\n  resources:\n    a: {restricted_actions: delete}",
            "e:3:29: restricted_actions has \"delete\"",
        ),
    ] {
        assert_error(&Environment::parse("e", text).unwrap_err(), start);
    }
}
