//! Whatever is done to a document, the answer is a value or an error with a place, never a panic.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};
use settle_template::{Answers, Document, Environment, Error, decode, links, relink};

use crate::{Stack, hot};

const ENVIRONMENT: &str = "parameter_merge_strategies: {default: deep_merge}
parameters: &p {a: [1], b: {c: d}}
parameter_defaults: {<<: *p}
resource_registry:
  base_url: lib
  A*: B*
  B: >-
    b.yaml
  resources: {'[!a-q]*': {s: {A: B}}}";

const CLOUDFORMATION: &str = "AWSTemplateFormatVersion: 2010-09-09
Parameters: {P: {Type: Number, Default: 1, MinValue: 0, AllowedValues: [1]}}
Mappings: {M: {a: [b, c]}}
Conditions: {C: {Fn::Not: [{Fn::Equals: [{Ref: P}, {Fn::FindInMap: [M, a, 0]}]}]}}
Resources: {R: {Type: r.yaml, Condition: C, DependsOn: [R]}}
Outputs: {O: {Value: {Fn::If: [C, {Fn::GetAtt: [R, a]}, {Ref: R}]}, Condition: C}}";

const SPLINTERS: &[&str] = &[
    "",
    "[",
    "]",
    "{",
    "}",
    ",",
    ": ",
    "\n",
    "\r",
    "\t",
    "\"",
    "'",
    "&a ",
    "*a",
    "<<: ",
    "!!int ",
    "|",
    "- ",
    "? ",
    "#",
    "\\",
    "null",
    "[]",
    "{}",
    "-1",
    "0",
    "1e999",
    "-9223372036854775808",
    "é",
    "😀",
    "\0",
    "\u{feff}",
    "\u{85}",
    "{get_resource: r}",
    "{if: [false, 1]}",
];

/// The recorded cases, each as a whole template, and an environment.
fn originals() -> Vec<String> {
    let cases = |text: &'static str| {
        text.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.split_once(" | "))
    };
    let expressions = cases(include_str!("functions.txt")).map(|(version, value)| {
        format!("heat_template_version: {version}\nresources: {{r: {{type: r.yaml}}}}\noutputs: {{out: {{value: {value}}}}}")
    });
    let parameters = cases(include_str!("parameters.txt")).map(|(declaration, given)| {
        hot(&format!("parameters: {{p: {{<<: {declaration}, default: {given}}}}}"))
    });
    let json = r#"{"heat_template_version": "rocky", "outputs": {"out": {"value": [1e3, {"get_file": "a\"\u00e9"}]}}}"#;
    let whole = [ENVIRONMENT, CLOUDFORMATION, json].repeat(30).into_iter().map(str::to_owned);
    // The pattern with a counted Unicode class is slow to compile.
    expressions.chain(parameters).chain(whole).filter(|text| !text.contains("{1,255}")).collect()
}

fn exercise(text: &str) -> Vec<Error> {
    let mut errors = Vec::new();
    match Stack::new(text, &[]) {
        Ok(stack) => {
            for output in stack.template.outputs.values() {
                errors.extend(stack.scope().references(&output.value).err());
                errors.extend(stack.scope().evaluate(&output.value, &Answers::new()).err());
            }
        }
        Err(error) => errors.push(error),
    }
    match Environment::parse("e", text) {
        Ok(env) => drop((
            env.for_template("r", "A").resolve("s", "A", &|_| false),
            env.clone().merge(&[], env),
        )),
        Err(error) => errors.push(error),
    }
    errors
}

proptest! {
    #![proptest_config(Config { cases: 4000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn damaged_documents_fail_cleanly(
        original in select(originals()),
        edits in prop::collection::vec((any::<Index>(), 0..4_usize, select(SPLINTERS)), 1..3),
    ) {
        let mut bytes = original.into_bytes();
        for (at, removed, splinter) in edits {
            // Mostly spare the first lines, so that the damage reaches the later stages.
            let start = bytes.len() - at.index(bytes.len()).pow(2) / bytes.len();
            bytes.splice(start..bytes.len().min(start + removed), splinter.bytes());
        }
        let Ok(text) = decode(&bytes) else { return Ok(()) };
        for error in exercise(&text) {
            prop_assert!(error.file.is_some() && error.position.is_some(), "{error}");
        }
        for kind in [Document::Template, Document::Environment] {
            let Ok(before) = links(&text, kind) else { continue };
            let moved = relink(&text, kind, &|name| format!("/{name}")).unwrap();
            let after = links(&moved, kind).unwrap().into_iter().map(|link| link.name);
            let expected = before.iter().map(|link| format!("/{}", link.name));
            prop_assert_eq!(Vec::from_iter(after), Vec::from_iter(expected));
            prop_assert_eq!(moved.matches('\n').count(), text.matches('\n').count());
        }
    }
}
