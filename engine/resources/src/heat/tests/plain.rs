use serde_json::{Value, json};

use super::{change, kind, read, refusal};
use crate::testing::{FakeContext, accepted, run};
use crate::{Change, Step};

#[tokio::test]
async fn a_value_is_read_along_a_path() {
    let (value, cx) = (kind("OS::Heat::Value"), FakeContext::default());
    let mut run = run(&*value, json!({ "value": { "k": [1, "deep"] } }));
    assert_eq!(value.create(&cx, &mut run).await, Ok(Step::Done));
    assert_eq!(value.reference(&cx, &run.instance).await, Ok(json!("stack-thing-abc")));
    for (path, expected) in [
        (json!(["value", "k", 1]), json!("deep")),
        (json!(["value", "nope"]), json!(null)),
        (json!(["show"]), json!(null)),
        (json!([]), json!({ "value": { "k": [1, "deep"] } })),
    ] {
        assert_eq!(read(&*value, &cx, &run.instance, path).await, Ok(expected));
    }
    assert_eq!(change(&*value, json!({"value": 1}), json!({"value": 2}), false), Change::InPlace);
}

#[test]
fn a_typed_value_follows_the_rules_of_properties() {
    let value = kind("OS::Heat::Value");
    assert_eq!(accepted(&*value, json!({ "type": "number", "value": "4" }))["value"], "4");
    assert_eq!(accepted(&*value, json!({ "type": "string", "value": null }))["value"], json!(null));
    assert_eq!(
        refusal(&*value, json!({ "type": "json", "value": [1] })),
        "value: expected a map, found a list"
    );
    let text = json!({ "type": "comma_delimited_list", "value": "a,b" });
    assert!(refusal(&*value, text).starts_with("value: expected a list"));
}

#[tokio::test]
async fn a_long_name_keeps_its_unique_end_in_the_id() {
    let value = kind("OS::Heat::Value");
    let mut run = run(&*value, json!({ "value": 1 }));
    run.physical_name = format!("{}-abc", "é".repeat(300));
    value.create(&FakeContext::default(), &mut run).await.unwrap();
    assert_eq!(run.instance.physical_id, Some(format!("éé-{}-abc", "é".repeat(248))));
}

#[tokio::test]
async fn none_has_an_id_and_null_for_every_attribute() {
    let (none, cx) = (kind("OS::Heat::None"), FakeContext::default());
    let mut run = run(&*none, json!({}));
    assert_eq!(none.create(&cx, &mut run).await, Ok(Step::Done));
    assert!(run.instance.physical_id.as_ref().unwrap().parse::<uuid::Uuid>().is_ok());
    assert_eq!(read(&*none, &cx, &run.instance, json!(["x", "y"])).await, Ok(json!(null)));
    assert_eq!(read(&*none, &cx, &run.instance, json!([])).await, Ok(json!({})));
    assert_eq!(change(&*none, json!({}), json!({}), false), Change::None);
}

async fn draw(given: Value) -> String {
    let (random, cx) = (kind("OS::Heat::RandomString"), FakeContext::default());
    let mut run = run(&*random, given);
    assert_eq!(random.create(&cx, &mut run).await, Ok(Step::Done));
    let drawn = read(&*random, &cx, &run.instance, json!(["value"])).await.unwrap();
    random.create(&cx, &mut run).await.unwrap();
    assert_eq!(random.reference(&cx, &run.instance).await.unwrap(), drawn, "a repeat drew again");
    assert_eq!(run.instance.physical_id.as_deref(), Some("stack-thing-abc"));
    drawn.as_str().unwrap().to_owned()
}

#[tokio::test]
async fn a_random_string_is_32_letters_and_digits_by_default() {
    let drawn = draw(json!({})).await;
    assert!(drawn.len() == 32 && drawn.chars().all(|c| c.is_ascii_alphanumeric()));
    assert_ne!(drawn, draw(json!({})).await);
    assert!(draw(json!({ "sequence": "octdigits" })).await.chars().all(|c| c.is_digit(8)));
}

#[tokio::test]
async fn a_random_string_meets_each_minimum_in_no_fixed_order() {
    let drawn = draw(json!({
        "length": 200,
        "character_classes": [{ "class": "digits", "min": 100 }],
        "character_sequences": [{ "sequence": "§", "min": 100 }],
    }))
    .await;
    assert_eq!(drawn.chars().filter(char::is_ascii_digit).count(), 100);
    assert_eq!(drawn.chars().filter(|&c| c == '§').count(), 100);
    assert!(drawn.chars().take(100).any(|c| c == '§'));
}

#[test]
fn a_random_string_that_cannot_be_drawn_is_refused() {
    for (given, cause) in [
        (json!({ "length": 513 }), "length: the value must be at least 1 and at most 512"),
        (json!({ "length": 1, "character_sequences": [{ "sequence": "!" }] }), "length is less"),
        (json!({ "character_sequences": [{ "sequence": "" }] }), "is empty"),
        (json!({ "character_classes": [] }), "both empty"),
        (json!({ "sequence": "digits", "character_classes": [{}] }), "give only one"),
    ] {
        let refusal = refusal(&*kind("OS::Heat::RandomString"), given);
        assert!(refusal.contains(cause), "{refusal}");
    }
}

#[test]
fn a_random_string_is_replaced_by_a_new_salt_but_not_by_a_new_spelling() {
    let random = kind("OS::Heat::RandomString");
    assert_eq!(change(&*random, json!({}), json!({ "salt": "a" }), false), Change::Replace);
    let modern = json!({ "character_classes": [{ "class": "digits" }] });
    assert_eq!(change(&*random, json!({ "sequence": "digits" }), modern, false), Change::None);
}

#[tokio::test]
async fn an_adopted_string_is_the_one_that_was_exported() {
    let (string, cx) = (kind("OS::Heat::RandomString"), FakeContext::default());
    let (mut old, mut new) = (run(&*string, json!({})), run(&*string, json!({})).instance);
    string.create(&cx, &mut old).await.unwrap();
    let exported = |data| crate::Exported::new(data, &[]);
    let (data, none) =
        (string.extensions().adoption.export(&old.instance), settle_template::Map::new());
    assert!(string.extensions().adoption.import(&mut new, exported(&none)).is_err());
    string.extensions().adoption.import(&mut new, exported(&data)).unwrap();
    assert_eq!(read(&*string, &cx, &new, json!(["value"])).await.unwrap(), data["value"]);
}
