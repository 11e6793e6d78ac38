use prost::Message;
use serde_json::{Value, json};

use super::Block;
use crate::protocol::{Protocol, messages};

/// A string attribute. Its flags are the first letters of required, optional, computed and sensitive.
fn text(name: &str, flags: &str) -> Vec<u8> {
    let [required, optional, computed, sensitive] =
        ['r', 'o', 'c', 's'].map(|it| flags.contains(it));
    let (name, type_json, description) = (name.into(), br#""string""#.into(), String::new());
    messages::Attribute { name, type_json, description, required, optional, computed, sensitive }
        .encode_to_vec()
}

/// It has a list of at most one `login`, and a set of `rule`s.
fn schema() -> Block {
    let block = |attributes, blocks| messages::Block { attributes, blocks, ..Default::default() };
    let nested = |name: &str, nesting, max_items, attributes| messages::NestedBlock {
        name: name.into(),
        block: block(attributes, Vec::new()),
        nesting,
        max_items,
        min_items: 0,
    };
    let blocks = vec![
        nested("login", 2, 1, vec![text("host", "o"), text("password", "os")]),
        nested("rule", 3, 0, vec![text("port", "r"), text("id", "c")]),
    ];
    let message = block(vec![text("id", "oc"), text("name", "o"), text("zone", "oc")], blocks);
    Block::read(message, Protocol::V5).unwrap().without_settable_id()
}

fn config(properties: Value) -> Value {
    let block = schema();
    let converted = block.describe("T".into(), |_, it| it).convert(properties.into()).unwrap();
    block.config(converted.known().unwrap().as_object().unwrap()).unwrap()
}

#[test]
fn a_block_of_which_there_is_one_is_a_map_and_null_is_as_good_as_nothing() {
    let given = config(json!({"name": true, "zone": null, "login": {"password": "p"}}));
    let login = json!([{"host": null, "password": "p"}]);
    assert_eq!(
        given,
        json!({"id": null, "name": "true", "zone": null, "login": login, "rule": []})
    );
    assert_eq!(schema().attributes(&given)["login"], login[0]);
    assert_eq!(schema().attributes(&config(json!({})))["login"], Value::Null);
}

#[test]
fn one_block_may_be_a_map_or_a_list_of_one() {
    let (login, rule) = (json!({"password": "p"}), json!({"port": 1}));
    assert_eq!(
        config(json!({"login": [login], "rule": rule})),
        config(json!({"login": login, "rule": [rule]}))
    );
}

#[test]
fn what_only_the_plugin_sets_is_no_property_and_a_nested_secret_hides_its_block() {
    let descriptor = schema().describe("T".into(), |_, it| it);
    for given in [json!({"id": "a"}), json!({"rule": [{"port": "1", "id": "a"}]})] {
        assert_eq!(descriptor.convert(given.into()).unwrap_err().path.last().unwrap(), "id");
    }
    let marks =
        descriptor.secrets.passwords(json!({"login": {}, "name": "n"}).as_object().unwrap());
    assert!(marks.part("login").any() && !marks.part("name").any());
}

#[test]
fn a_proposal_keeps_what_was_computed_also_in_the_items_of_a_set_that_stay() {
    let rules = json!([{"id": "r1", "port": "1"}, {"id": "r2", "port": "2"}]);
    let prior = json!({"id": "a", "name": "old", "zone": "z", "login": [], "rule": rules});
    let proposed = schema().propose(&prior, &config(json!({"rule": [{"port": 3}, {"port": 2}]})));
    let rules = json!([{"id": "r2", "port": "2"}, {"id": null, "port": "3"}]);
    assert_eq!(proposed, json!({"id": "a", "name": null, "zone": "z", "login": [], "rule": rules}));
}

#[test]
fn the_address_beside_a_secret_is_a_part_of_where_a_configuration_leads() {
    let given = json!({"zone": "a", "name": "b", "login": {"host": "c", "password": "p"}});
    let plain = schema().plain_parts(given.as_object().unwrap(), &|name| name != "name");
    assert_eq!(Value::Object(plain), json!({"zone": "a", "login": {"host": "c"}}));
}

#[test]
fn an_object_mentions_what_it_is_given_or_else_what_its_plugin_has_filled_in() {
    let mentions = |properties, state| {
        let mut found = Vec::new();
        schema().mentions(&config(properties), &state, &mut found);
        found.into_iter().map(|it| it.1).collect::<Vec<_>>()
    };
    let login = json!({"host": "c", "password": "p"});
    let state = json!({"id": "1", "name": "own", "zone": "old", "login": [{"host": "dropped"}]});
    assert_eq!(mentions(json!({"name": "own"}), state.clone()), ["old"]);
    assert_eq!(mentions(json!({"zone": "new", "login": login}), state), ["c", "new"]);
}
