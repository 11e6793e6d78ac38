use std::sync::Arc;

use serde_json::json;
use settle_template::{Constraint, Map, Partial, Value};

use crate::{Before, Change, Descriptor, Invalid, Property};

fn descriptor(properties: impl IntoIterator<Item = Property>) -> Descriptor {
    Descriptor::new("Test::Thing", "").properties(properties)
}

fn convert(descriptor: &Descriptor, given: Value) -> Value {
    descriptor.convert(given.into()).unwrap().into_known().unwrap()
}

fn fault(descriptor: &Descriptor, given: impl Into<Partial>) -> String {
    let Invalid { path, failure } = descriptor.convert(given.into()).unwrap_err();
    format!("{}: {}", path.join("."), failure.message)
}

fn partial<const N: usize>(entries: [(&str, Partial); N]) -> Partial {
    Partial::map(entries.into_iter().map(|(key, value)| (key.to_owned(), value)).collect())
}

#[test]
fn values_are_converted_to_the_declared_type() {
    for (property, given, expected) in [
        (Property::string("p"), json!(7), json!("7")),
        (Property::string("p"), json!(true), json!("True")),
        (Property::integer("p"), json!(" 12 "), json!(12)),
        (Property::integer("p"), json!(-2.9), json!(-2)),
        (Property::integer("p"), json!(true), json!(1)),
        (Property::number("p"), json!("2.5"), json!(2.5)),
        (Property::number("p"), json!("3"), json!(3)),
        (Property::boolean("p"), json!("FALSE"), json!(false)),
        (Property::any("p"), json!([null]), json!([null])),
        (Property::list_of("p", Property::string("")), json!([1, null]), json!(["1", ""])),
    ] {
        assert_eq!(
            convert(&descriptor([property]), json!({ "p": given })),
            json!({ "p": expected })
        );
    }
}

#[test]
fn values_of_another_type_are_refused_without_being_shown() {
    for (property, given, expected) in [
        (Property::string("p"), json!(1.5), "a string, found a decimal number"),
        (Property::string("p"), json!(["secret"]), "a string, found a list"),
        (Property::integer("p"), json!("1.5"), "an integer, found text that is not one"),
        (Property::integer("p"), json!(1e300), "an integer, found a decimal number"),
        (Property::number("p"), json!("secret"), "a number, found text that is not one"),
        (Property::boolean("p"), json!("yes"), "true or false, found text that is not one"),
        (Property::boolean("p"), json!(1), "true or false, found an integer"),
        (Property::list("p"), json!("a,b"), "a list, found text that is not one"),
        (Property::map("p"), json!([]), "a map, found a list"),
    ] {
        let found = fault(&descriptor([property]), json!({ "p": given }));
        assert_eq!(found, format!("p: expected {expected}"));
    }
}

#[test]
fn null_takes_the_default_or_the_empty_value_and_a_missing_property_stays_missing() {
    let descriptor = descriptor([
        Property::string("text").required(),
        Property::integer("number"),
        Property::integer("preset").default(4),
        Property::boolean("flag"),
        Property::list("list"),
        Property::map_of("map", [Property::string("inner").default("x"), Property::any("other")]),
    ]);
    assert_eq!(convert(&descriptor, json!({ "text": "a" })), json!({ "text": "a", "preset": 4 }));
    let nulls =
        descriptor.properties.iter().map(|property| (property.name(), Value::Null)).collect();
    assert_eq!(
        convert(&descriptor, nulls),
        json!({"text": "", "number": 0, "preset": 4, "flag": false, "list": [], "map": {"inner": "x"}})
    );
}

#[test]
fn a_fault_deep_inside_has_its_whole_path() {
    let port = Property::integer("port").constraint(Constraint::range(Some(1.0), Some(9.0)));
    let descriptor = descriptor([Property::list_of_maps("rules", [port.required()])]);
    let rules = |second| json!({ "rules": [{ "port": 1 }, second] });
    assert_eq!(fault(&descriptor, rules(json!({}))), "rules.1.port: this property is required");
    assert_eq!(
        fault(&descriptor, rules(json!({ "prot": 1 }))),
        "rules.1.prot: unknown property; did you mean \"port\"?"
    );
    assert_eq!(
        fault(&descriptor, rules(json!({ "port": "77" }))),
        "rules.1.port: the value must be at least 1 and at most 9"
    );
}

#[test]
fn holes_pass_while_what_is_known_around_them_is_checked() {
    let descriptor = descriptor([
        Property::string("name").required(),
        Property::list_of("sizes", Property::integer("")),
    ]);
    let with = |size: Value| {
        let sizes = Partial::List(vec![Partial::Unknown, size.into()]);
        partial([("name", Partial::Unknown), ("sizes", sizes)])
    };
    assert_eq!(descriptor.convert(with(json!("2"))), Ok(with(json!(2))));
    assert_eq!(fault(&descriptor, with(json!([]))), "sizes.1: expected an integer, found a list");
    assert_eq!(descriptor.convert(Partial::Unknown), Ok(Partial::Unknown));
    let listed = partial([("name", Partial::List(vec![Partial::Unknown]))]);
    assert_eq!(fault(&descriptor, listed), "name: expected a string, found a list");
}

#[test]
fn a_deprecated_spelling_is_folded_into_the_modern_one() {
    let descriptor = descriptor([Property::string("network").alias("network_id").required()]);
    for given in [
        json!({ "network_id": "a" }),
        json!({ "network": null, "network_id": "a" }),
        json!({ "network": "a", "network_id": null }),
    ] {
        assert_eq!(convert(&descriptor, given), json!({ "network": "a" }));
    }
    assert_eq!(
        fault(&descriptor, json!({ "network": "a", "network_id": "a" })),
        "network_id: this is another name for network; give only one"
    );
    assert!(fault(&descriptor, json!({ "network_id": [] })).starts_with("network_id: expected"));
}

#[test]
fn an_unsupported_property_is_refused_unless_it_asks_for_nothing() {
    let descriptor = descriptor([
        Property::list("tags").unsupported(),
        Property::boolean("shared").default(false).unsupported(),
    ]);
    assert_eq!(convert(&descriptor, json!({ "tags": [], "shared": "False" })), json!({}));
    assert_eq!(
        fault(&descriptor, json!({ "tags": ["a"] })),
        "tags: this property is not supported"
    );
    assert_eq!(
        fault(&descriptor, json!({ "shared": true })),
        "shared: this property is not supported"
    );
}

#[test]
fn the_costliest_changed_property_decides_the_change() {
    let descriptor = descriptor([
        Property::any("soft").updatable(),
        Property::any("hard"),
        Property::any("later").update_unsupported(),
        Property::any("never").immutable(),
        Property::any("added").default(1),
    ]);
    let change = |held: Value, wanted: Value| {
        let held: Vec<Arc<Map>> = serde_json::from_value(held).unwrap();
        let before = Before { properties: &held, failed: false };
        descriptor.change(before, wanted.as_object().unwrap()).map_err(|failure| failure.message)
    };
    assert_eq!(change(json!([{}]), json!({ "added": 1 })), Ok(Change::None));
    assert_eq!(change(json!([{ "soft": 1 }]), json!({})), Ok(Change::InPlace));
    assert_eq!(change(json!([{}]), json!({ "soft": 1, "hard": 1 })), Ok(Change::Replace));
    assert_eq!(change(json!([{}]), json!({ "later": 1, "hard": 1 })), Ok(Change::Replace));
    // An update that did not complete may have left either value.
    assert_eq!(change(json!([{}, { "soft": 1 }]), json!({})), Ok(Change::InPlace));
    assert_eq!(
        change(json!([{}]), json!({ "later": 1, "soft": 1 })).unwrap_err(),
        "changing later of an existing Test::Thing is not supported"
    );
    assert_eq!(
        change(json!([{}]), json!({ "never": 1, "hard": 1 })).unwrap_err(),
        "property never of Test::Thing cannot be changed"
    );
}
