//! Agreement with answers recorded from Heat. Values are compared as text, so the order of keys and
//! the difference between `1` and `1.0` count.

use serde_json::json;
use settle_template::{Error, Value, parse_document};

use crate::{Stack, hot, output};

fn compare(cases: &str, run: impl Fn(&str, &str) -> Result<Value, Error>) {
    let lines: Vec<_> =
        cases.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).collect();
    let (cases, rest) = lines.as_chunks();
    assert!(!cases.is_empty() && rest.is_empty());
    let mut differences = String::new();
    for [case, answer] in cases {
        let (first, second) = case.split_once(" | ").unwrap();
        let expected = (answer.trim() != "error")
            .then(|| serde_json::from_str::<Value>(answer).unwrap().to_string());
        let found = run(first, second).map(|value| value.to_string());
        if found.as_ref().ok() != expected.as_ref() {
            differences += &format!("{case}\n  Heat: {answer}\n  here: {found:?}\n");
        }
    }
    assert!(differences.is_empty(), "{differences}");
}

#[test]
fn expressions_give_what_heat_gives() {
    compare(include_str!("functions.txt"), |version, expression| {
        let has_conditions = !version.starts_with("201");
        let conditions =
            if has_conditions { "conditions: {always: true, never: false}" } else { "" };
        output(&format!(
            "heat_template_version: {version}
parameters:
  s: {{type: string, default: hello}}
  i: {{type: number, default: 3}}
  f: {{type: number, default: 2.5}}
  b: {{type: boolean, default: true}}
  l: {{type: comma_delimited_list, default: 'a,b,c'}}
  j: {{type: json, default: {{k: [10, {{deep: x}}], z: 1, a: null}}}}
{conditions}
outputs:
  out:
    value: {expression}"
        ))
    });
}

#[test]
fn parameters_take_what_heat_takes() {
    compare(include_str!("parameters.txt"), |declaration, given| {
        let given = parse_document("given", &format!("v: {given}")).unwrap()["v"].take();
        let stack =
            Stack::new(&hot(&format!("parameters:\n  p: {declaration}")), &[("p", given.into())])?;
        Ok(json!([stack.parameters.get("p"), stack.parameters.shown()["p"]]))
    });
}
