//! Gives libFuzzer's inputs to the parser that `FUZZ_PARSER` names, and evaluates what parses.

#![no_main]

use std::sync::LazyLock;

use serde_json::json;
use settle_template::{
    Answers, Document, Environment, Error, Files, Limits, Scope, Template, Value, decode, links,
    parse_document,
};

static PARSER: LazyLock<fn(&str)> = LazyLock::new(|| {
    // With a small budget, an endless expression is refused in a millisecond.
    Limits { expansion: 1 << 20, ..Limits::DEFAULT }.enforce();
    match std::env::var("FUZZ_PARSER").as_deref() {
        Ok("yaml") => yaml,
        Ok("template") => template,
        Ok("yaql") => yaql,
        _ => panic!("FUZZ_PARSER must be yaml, template or yaql"),
    }
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(text) = decode(bytes) {
        PARSER(&text);
    }
});

/// What is read must come back the same from JSON, as which it is stored.
fn yaml(text: &str) {
    if let Ok(value) = parse_document("fuzz", text) {
        assert_eq!(parse_document("fuzz", &value.to_string()), Ok(value));
    }
}

fn template(text: &str) {
    drop(evaluate(text));
    drop(links(text, Document::Template));
    drop(links(text, Document::Environment));
    if let Ok(environment) = Environment::parse("fuzz", text) {
        drop(environment.clone().merge(&[], environment));
    }
}

fn yaql(expression: &str) {
    static DATA: LazyLock<Value> = LazyLock::new(|| {
        let text = include_str!("../../engine/template/tests/language/yaql.json");
        serde_json::from_str(text).expect("the sample data is JSON")
    });
    let value = json!({"yaql": {"expression": expression, "data": *DATA}});
    let text = json!({"heat_template_version": "wallaby", "outputs": {"out": {"value": value}}});
    drop(evaluate(&text.to_string()));
}

fn evaluate(text: &str) -> Result<(), Error> {
    let template = Template::parse("fuzz", text)?;
    let parameters = template.bind(&Default::default(), &Environment::default(), None)?;
    let scope = Scope { template: &template, parameters: &parameters, files: &Files::new() };
    for resource in template.resources.values() {
        drop(scope.enabled(resource.condition.as_ref()));
        drop(scope.deletion_policy(resource));
    }
    for output in template.outputs.values() {
        drop(scope.references(&output.value));
        drop(scope.evaluate(&output.value, &Answers::new()));
    }
    Ok(())
}
