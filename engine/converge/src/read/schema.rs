//! A JSON Schema of HOT, for editors.
//!
//! It accepts whatever the engine does. The engine converts between text, numbers and booleans, and a
//! function may stand for any value, so the schema checks names and shapes, and only suggests values.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use settle_resources::{Catalog, Descriptor, PropertyInfo, PropertyType};
use settle_template::{Map, Version};

/// How deep the keys of a plug-in's blocks are described. Some nest so that all would take hundreds of megabytes.
const BLOCK_DEPTH: usize = 2;

/// The schema of the templates that use these types.
pub fn template_schema(catalog: &Catalog) -> Value {
    let hot = Version::ALL.into_iter().filter(|it| it.is_hot());
    let versions = Vec::from_iter(hot.flat_map(|it| [Some(it.date()), it.name()]).flatten());
    let functions = Version::ALL.into_iter().flat_map(|it| it.functions(false));
    let functions = BTreeSet::from_iter(functions.map(|(name, _)| name));
    let each = |entry| json!({"type": ["object", "null"], "additionalProperties": entry});
    let template = closed(json!({
        "heat_template_version": {"enum": versions},
        "description": {},
        "parameter_groups": {},
        "parameters": each(parameter()),
        "conditions": each(json!({})),
        "resources": each(resource(catalog)),
        "moved": each(json!({"type": ["string", "number"]})),
        "outputs": each(closed(json!({"value": {}, "description": {}, "condition": {}}))),
    }));
    let other_formats = Version::ALL.into_iter().filter(|it| !it.is_hot());
    let other_formats = other_formats.map(|it| json!({"required": [it.section()]}));
    json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "A Heat template",
        "if": {"anyOf": Value::from_iter(other_formats)},
        "else": template,
        "definitions": {"function": {
            "type": "object", "minProperties": 1, "maxProperties": 1,
            "propertyNames": {"enum": functions},
        }},
    })
}

/// A map with these keys and no others.
fn closed(keys: Value) -> Value {
    json!({"type": ["object", "null"], "properties": keys, "additionalProperties": false})
}

fn unless_a_function(schema: Value) -> Value {
    json!({"if": {"$ref": "#/definitions/function"}, "else": schema})
}

fn parameter() -> Value {
    closed(json!({
        "type": {"enum": ["string", "number", "boolean", "json", "comma_delimited_list"]},
        "label": {}, "description": {}, "default": {}, "hidden": {}, "immutable": {},
        "constraints": {}, "schema": {}, "tags": {},
    }))
}

fn resource(catalog: &Catalog) -> Value {
    let names = BTreeSet::from_iter(catalog.descriptors().map(|it| &it.name));
    let mut resource = closed(json!({
        "type": {"type": "string", "examples": names},
        "properties": {}, "metadata": {}, "depends_on": {}, "update_policy": {},
        "deletion_policy": {"examples": ["Delete", "Retain", "Snapshot"]},
        "external_id": {}, "import_id": {}, "protect": unless_a_function(json!({"type": "boolean"})),
        "condition": {}, "description": {},
    }));
    resource["required"] = json!(["type"]);
    resource["allOf"] = catalog.descriptors().filter_map(of_type).collect();
    resource
}

/// What holds for resources of one type, if that checks its properties.
fn of_type(kind: &Descriptor) -> Option<Value> {
    let names = Vec::from_iter([&kind.name].into_iter().chain(&kind.aliases));
    let properties = unless_a_function(keys(
        &kind.describe_properties(),
        kind.plugin.as_ref().map(|_| BLOCK_DEPTH),
    ));
    kind.reads_properties().then(|| {
        json!({
            "if": {"required": ["type"], "properties": {"type": {"enum": names}}},
            "then": {"properties": {"type": {"description": kind.description}, "properties": properties}},
        })
    })
}

fn keys(all: &[PropertyInfo], blocks: Option<usize>) -> Value {
    let mut keys = Map::new();
    for it in all {
        keys.insert(it.name.clone(), property(it, blocks));
        let older =
            json!({"deprecationMessage": format!("Use {}.", it.name), "doNotSuggest": true});
        keys.extend(it.aliases.iter().map(|alias| (alias.clone(), older.clone())));
    }
    closed(keys.into())
}

/// In a plug-in's type, `blocks` is how many more levels of them to describe. One may be a map, or a list of maps.
fn property(it: &PropertyInfo, blocks: Option<usize>) -> Value {
    let mut shape = match (it.kind, &it.children[..]) {
        (PropertyType::Any, _) => json!({}),
        (PropertyType::List, [item]) => {
            json!({"type": ["array", "null"], "items": property(item, blocks)})
        }
        (PropertyType::List, _) => json!({"type": ["array", "null"]}),
        (PropertyType::Map, []) => json!({"type": ["object", "string", "null"]}),
        (PropertyType::Map, _) if blocks == Some(0) => json!({}),
        (PropertyType::Map, children) => keys(children, blocks.map(|depth| depth - 1)),
        _ => json!({"type": ["string", "number", "boolean", "null"]}),
    };
    let is_block = |it: &PropertyInfo| it.kind == PropertyType::Map && !it.children.is_empty();
    if blocks.is_some() && (is_block(it) || it.children.iter().any(is_block)) {
        shape["type"] = json!(["array", "object", "null"]);
    }
    let allowed =
        it.constraints.iter().find_map(|it| it.as_written().get("allowed_values").cloned());
    if let Some(values) =
        allowed.or((it.kind == PropertyType::Boolean).then(|| json!([true, false])))
    {
        shape["examples"] = values;
    }
    let mut schema = unless_a_function(shape);
    schema["description"] = format!("{} ({})", it.description, it.facts()).into();
    schema
}
