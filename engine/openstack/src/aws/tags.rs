//! `Tags`, as a server's or a volume's metadata, and as Neutron's tags, which are `KEY=VALUE`.

use std::collections::BTreeSet;

use serde_json::json;
use settle_resources::{Field, Fields, Instance, Property, Result, Run};
use settle_template::{Map, Value};

use crate::shape::object::Api;

pub(super) const TAGS: &str = "Tags";

/// A list of keys and values.
pub(super) fn pairs(name: &'static str) -> Property {
    let keys = [("Key", "The key."), ("Value", "Its value.")];
    Property::list_of_maps(
        name,
        keys.map(|(key, about)| Property::string(key).about(about).required()),
    )
}

pub(super) fn property() -> Property {
    pairs(TAGS).about("Its tags.").updatable()
}

pub(super) fn to_metadata(properties: &Map) -> Value {
    let tags = properties.field(TAGS).list().iter();
    tags.map(|tag| (tag.field("Key").str(), tag["Value"].clone())).collect()
}

pub(super) fn from_metadata(_: &str, _: &Value, metadata: &Value) -> Value {
    Field::from(metadata).entries().map(|(key, it)| json!({"Key": key, "Value": it})).collect()
}

fn text(tag: &Value) -> String {
    format!("{}={}", tag.field("Key").str(), tag.field("Value").str())
}

pub(super) fn to_texts(properties: &Map) -> Value {
    properties.field(TAGS).list().iter().map(text).collect()
}

/// Those that are `given` and among the `texts`.
pub(super) fn from_texts(_: &str, given: &Value, texts: &Value) -> Value {
    let held = Field::from(texts).texts();
    Field::from(given)
        .list()
        .iter()
        .filter(|tag| held.contains(text(tag).as_str()))
        .cloned()
        .collect()
}

/// Gives one of Neutron's objects the run's tags and these others. Those that users have added stay.
pub(super) async fn apply(
    api: &Api<'_>,
    run: &Run,
    object: &Value,
    more: Option<String>,
) -> Result<()> {
    let of = |properties: &Map| Vec::from_iter(properties.field(TAGS).list().iter().map(text));
    let (held, former) = (
        object.field("tags").strings(),
        BTreeSet::from_iter(run.former_properties.iter().flat_map(|it| of(it))),
    );
    let mut wanted = &held - &former;
    wanted.extend(of(&run.instance.properties).into_iter().chain(more));
    match wanted == held {
        true => Ok(()),
        false => {
            api.put_tags(object.field("id").str(), wanted.iter().map(String::as_str).collect())
                .await
        }
    }
}

/// The drift of one of Neutron's objects, of which only its tags can be put back in place.
pub(super) fn drift(me: &Instance, object: &Value) -> Map {
    let left = from_texts(TAGS, me.property(TAGS).value(), &object["tags"]);
    Map::from_iter(
        (Field::from(&left).list() != me.property(TAGS).list()).then(|| (TAGS.to_owned(), left)),
    )
}
