use serde_json::json;
use settle_template::{Constraint, Error, ErrorKind, Limits, MAX_DEPTH, Template, parse_document};

use crate::{Stack, hot, output};

#[track_caller]
fn assert_exceeded<T>(result: Result<T, Error>) {
    assert_eq!(result.err().map(|error| error.kind), Some(ErrorKind::RequestLimitExceeded));
}

fn nested(open: &str, core: &str, close: &str, depth: usize) -> String {
    format!("{}{core}{}", open.repeat(depth), close.repeat(depth))
}

fn with_output(value: &str) -> String {
    hot(&format!("outputs: {{out: {{value: {value}}}}}"))
}

fn list(item: &str, count: usize) -> String {
    format!("[{}]", vec![item; count].join(", "))
}

#[test]
fn a_document_that_is_too_long_is_refused() {
    assert_exceeded(parse_document("d", &" ".repeat(Limits::DEFAULT.document + 1)));
    assert_exceeded(parse_document("d", &"%TAG !a! b\n".repeat(1001)));
}

#[test]
fn nesting_ends_at_the_limit() {
    for (open, core, close) in
        [("[", "1", "]"), ("[", "a", "]"), ("{\"a\":", "1", "}"), ("- ", "a", "")]
    {
        assert!(parse_document("d", &nested(open, core, close, MAX_DEPTH)).is_ok());
        assert_exceeded(parse_document("d", &nested(open, core, close, MAX_DEPTH + 1)));
        assert_exceeded(parse_document("d", &nested(open, core, close, 100_000)));
    }
}

#[test]
fn nesting_cannot_be_built_up_from_parts() {
    let half = |core| nested("[", core, "]", 40);
    assert_exceeded(parse_document("d", &format!("a: &a {}\nb: {}", half("1"), half("*a"))));
    let body = format!(
        "parameters: {{p: {{type: json, default: {}}}}}\noutputs: {{out: {{value: {}}}}}",
        half("1"),
        half("{get_param: p}")
    );
    assert_exceeded(output(&hot(&body)));
    let given = json!(nested("[", "1", "]", 100_000));
    let error =
        Stack::new(&hot("parameters: {p: {type: json}}"), &[("p", given.into())]).err().unwrap();
    assert!(error.message.contains("nested deeper"), "{error}");
}

#[test]
fn the_deepest_evaluation_fits_in_half_of_a_default_stack() {
    let work = || {
        let chain = |length| {
            let links: String =
                (0..length).map(|n| format!("  c{n}: {{not: c{}}}\n", n + 1)).collect();
            let value = nested("{k: ", "{if: [c0, 1, 2]}", "}", MAX_DEPTH - 5);
            output(&format!("{}\nconditions:\n{links}  c{length}: true", with_output(&value)))
        };
        assert!(chain(60).is_ok());
        assert_exceeded(chain(1000));
    };
    std::thread::Builder::new().stack_size(1 << 20).spawn(work).unwrap().join().unwrap();
}

#[test]
fn a_condition_is_worked_out_once() {
    let links: String =
        (0..60).map(|n| format!("  c{n}: {{and: [c{0}, c{0}]}}\n", n + 1)).collect();
    let text = format!("{}\nconditions:\n{links}  c60: true", with_output("{if: [c0, 1, 2]}"));
    assert_eq!(output(&text), Ok(json!(1)));
}

#[test]
fn aliases_cannot_multiply_a_document() {
    let levels: String =
        (0..12).map(|n| format!("a{}: &a{0} {}\n", n + 1, list(&format!("*a{n}"), 9))).collect();
    assert_exceeded(parse_document("d", &format!("a0: &a0 x\n{levels}")));
    assert_exceeded(parse_document(
        "d",
        &format!("a: &a {}\nb: {}", "x".repeat(100_000), list("*a", 1000)),
    ));
}

#[test]
fn functions_cannot_multiply_a_value() {
    let long = "x".repeat(20_000);
    let loops: Vec<_> = (0..80).map(|n| format!("p{n}: [a, b]")).collect();
    let keys: Vec<_> = (0..5000).map(|n| format!("k{n}: v")).collect();
    for value in [
        format!("{{repeat: {{template: x, for_each: {{{}}}}}}}", loops.join(", ")),
        format!("{{repeat: {{template: {long}, for_each: {{x: [{long}]}}}}}}"),
        format!("{{str_replace: {{template: {long}, params: {{x: {long}}}}}}}"),
        nested("{str_replace: {template: xxxxxxxxxx, params: {x: ", "x", "}}}", 15),
        format!("{{list_join: [{long}, {}]}}", list("a", 5000)),
        format!("{{map_replace: [{{{}}}, {{values: {{v: {long}}}}}]}}", keys.join(", ")),
    ] {
        assert_exceeded(output(&with_output(&value)));
    }
    let copies = with_output(&list("{get_param: p}", 5000));
    assert_exceeded(output(&format!(
        "{copies}\nparameters: {{p: {{type: string, default: {long}}}}}"
    )));
}

#[test]
fn a_large_honest_template_is_within_the_limits() {
    let resource =
        |n| format!("  r{n}: {{type: T, properties: {{value: {{get_attr: [r0, output]}}}}}}\n");
    let text = hot(&format!("resources:\n{}", (0..10_000).map(resource).collect::<String>()));
    assert_eq!(Template::parse("t", &text).unwrap().resources.len(), 10_000);
}

#[test]
fn a_pattern_that_backtracks_without_end_gives_up() {
    let error = Constraint::allowed_pattern(r"(a|aa)+\1(?=b)")
        .unwrap()
        .check(&json!("a".repeat(100)))
        .unwrap_err();
    assert!(error.contains("takes too long"), "{error}");
    assert_exceeded(Constraint::allowed_pattern(&"a".repeat(20_000)));
}

#[test]
fn a_string_cannot_be_split_into_millions() {
    let commas = ",".repeat(1_100_000);
    assert_exceeded(output(&with_output(&format!("{{str_split: [',', '{commas}']}}"))));
    let text = hot("parameters: {p: {type: comma_delimited_list}}");
    let error = Stack::new(&text, &[("p", json!(commas).into())]).err().unwrap();
    assert!(error.message.ends_with("the value has too many items"), "{error}");
}

#[test]
fn a_template_s_patterns_share_one_budget() {
    let constraints = list("{allowed_pattern: a}", 4097);
    let text = hot(&format!("parameters: {{p: {{type: string, constraints: {constraints}}}}}"));
    assert_exceeded(Template::parse("t", &text));
}
