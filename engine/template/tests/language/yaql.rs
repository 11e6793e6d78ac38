//! The `yaql` function: agreement with the Python package, its place in a template, and its limits.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;
use settle_template::{Error, ErrorKind, Partial, Value};

use crate::{Stack, assert_error, hot, output};

fn template(expression: &str) -> String {
    let data: Value = serde_json::from_str(include_str!("yaql.json")).unwrap();
    let value = json!({"yaql": {"expression": expression, "data": data}});
    json!({"heat_template_version": "wallaby", "outputs": {"out": {"value": value}}}).to_string()
}

fn evaluate(expression: &str) -> Result<Value, Error> {
    output(&template(expression))
}

/// In the form of the recorded answers. As text, `1` is not `1.0`, and the order of keys counts.
fn answer(expression: &str) -> String {
    match evaluate(expression) {
        Ok(value) => value.to_string(),
        Err(error) if error.kind == ErrorKind::StackValidationFailed => "invalid".into(),
        Err(_) => "error".into(),
    }
}

fn cases() -> Vec<[&'static str; 2]> {
    let lines = include_str!("yaql.txt").lines();
    let lines: Vec<_> = lines.filter(|line| !line.is_empty() && !line.starts_with('#')).collect();
    let (cases, rest) = lines.as_chunks();
    assert!(!cases.is_empty() && rest.is_empty());
    cases.to_vec()
}

#[test]
fn expressions_give_what_python_gives() {
    let mut differences = String::new();
    for [expression, recorded] in cases() {
        let value = serde_json::from_str::<Value>(recorded);
        if answer(expression) != value.map_or(recorded.trim().into(), |value| value.to_string()) {
            let found = evaluate(expression).map(|value| value.to_string());
            differences += &format!("{expression}\n  Python: {recorded}\n  here: {found:?}\n");
        }
    }
    assert!(differences.is_empty(), "{differences}");
}

#[test]
fn where_python_is_arbitrary_or_trips_the_result_is_fixed() {
    for (expression, expected) in [
        (
            "[set(b, c, a), $.data.m.keys(), set(100, 7)]",
            json!([["b", "c", "a"], ["b", "a", "c"], [7, 100]]),
        ),
        ("regex('(?P<word>a+)').search(baa, $word.value)", json!("aa")),
        ("['a b'.split(), 'a b'.split()].distinct()", json!([["a", "b"]])),
        ("{a => [x]}.mergeWith({a => 'y x'.split()})", json!({"a": ["x", "y"]})),
        ("characters(lowercase => true).take(2)", json!(["a", "b"])),
        (
            "range(20000).select($ * 2).where($ mod 3 = 0).orderByDescending($).first()",
            json!(39996),
        ),
    ] {
        assert_eq!(evaluate(expression), Ok(expected), "{expression}");
    }
}

#[test]
fn the_expression_and_the_data_can_come_from_functions() {
    let text = hot("parameters:
  query: {type: string, default: $.data.sum()}
  size: {type: number, default: 3}
conditions:
  big: {yaql: {expression: $.data > 2, data: {get_param: size}}}
outputs:
  out:
    value:
    - yaql: {expression: {get_param: query}, data: [1, {get_param: size}]}
    - yaql: {expression: $}
    - yaql: {expression: $, data: null}
    - if: [big, large, small]");
    assert_eq!(output(&text), Ok(json!([4, {"data": {}}, {"data": null}, "large"])));

    let stack = Stack::new(&text, &[("size", Partial::Unknown)]).unwrap();
    let Ok(Partial::List(items)) = stack.scope().preview(stack.out()) else { panic!("no list") };
    assert_eq!([&items[0], &items[3]], [&Partial::Unknown; 2]);
}

/// The fault in a call whose data is not known yet.
fn fault(arguments: &str) -> Error {
    let text = hot(&format!(
        "resources: {{r: {{type: T}}}}\noutputs:\n  out:\n    value:\n      yaql: {{data: {{get_resource: r}}, {arguments}}}"
    ));
    let stack = Stack::new(&text, &[]);
    stack.and_then(|stack| stack.scope().references(stack.out())).unwrap_err()
}

#[test]
fn faults_in_the_expression_are_found_without_its_data() {
    assert_error(
        &fault("expression: '$.data.where($ > )'"),
        "t.yaml:6:51: yaql: expected a value, at character 18 of the expression",
    );
    for arguments in ["", "expression: 1", "expression: [a]", "expression: a, other: 1"] {
        assert_error(&fault(arguments), "t.yaml:6:7: yaql takes {expression: TEXT, data: VALUE}");
    }
    for name in ["now", "random", "datetime", "timespan"] {
        let error = fault(&format!("expression: 'false and {name}()'"));
        assert_eq!(error.kind, ErrorKind::NotSupported);
        assert_eq!(error.message, format!("yaql: the function {name} is not supported"));
    }
}

#[test]
fn errors_name_the_cause_and_never_the_data() {
    for (expression, message) in [
        ("$.data.s + 1", "the operator + cannot take a string and an integer"),
        ("$.data.s.split(1)", "split cannot take a string and an integer"),
        ("$.data.s.where($)", "where cannot take a string"),
        ("$.data.s.trim(a, b)", "trim has other parameters than these, by number or by name"),
        ("toUpper($.data.s)", "toUpper is a method: write VALUE.toUpper(...)"),
        ("$.data.s.int()", "int is not a method: write int(VALUE, ...)"),
        ("$.data.s.format()", "there is no function \"format\""),
        ("$.data.other", "the map has no key \"other\""),
        ("$.data[$.data.s]", "the map does not have the key in brackets"),
        ("int($.data.s)", "int cannot convert this value"),
        ("regex($.data.s + '(')", "a pattern is not a valid regular expression"),
        ("call(now, [], {})", "the function now is not supported"),
        ("float(inf)", "the result has a float that is not finite"),
        ("str(range(1))", "an iterator cannot be made a string"),
    ] {
        assert_eq!(evaluate(expression).unwrap_err().message, format!("yaql: {message}"));
    }
}

/// On the stack that a thread has by default.
fn assert_all_exceed(expressions: &[&str], cause: &str) {
    for expression in expressions {
        let error = evaluate(expression).map(drop).expect_err(expression);
        assert_eq!(error.kind, ErrorKind::RequestLimitExceeded, "{expression}: {error}");
        assert!(error.message.contains(cause), "{expression}: {error}");
    }
}

#[test]
fn depth_is_limited() {
    let nest = |open: &str, close: &str| format!("{}1{}", open.repeat(5000), close.repeat(5000));
    let trees = [
        nest("(", ")"),
        nest("[", "]"),
        nest("-", ""),
        nest("str(", ")"),
        nest("", "+1"),
        nest("", ".a"),
        nest("1->", ""),
    ];
    assert_all_exceed(&trees.each_ref().map(String::as_str), "nested deeper than the limit of 200");
    assert_eq!(evaluate(&format!("1{}", "+1".repeat(199))), Ok(json!(200)));
    assert_all_exceed(
        &[
            "def(f, f()) -> f()",
            "def(f, [1].select(f())) -> f()",
            "def(f, [1, 2].orderBy(f()).first()) -> f()",
            "def(f, regex(a).replaceBy(a, f())) -> f()",
            "def(f, {a => 1}.mergeWith({a => 1}, 1, f())) -> f()",
            "def(f, call(f, [], {})) -> f()",
            "def(f, [1].groupBy(1, 1, f()).toList()) -> f()",
            "range(30000).aggregate($1.select($), [1])",
            "let(s => [1, 2].orderBy(1)) -> $s.thenBy($s.first())",
        ],
        "nested deeper than the limit of 400",
    );
    assert_all_exceed(
        &["range(70).aggregate([$1])", "range(9999).aggregate({a => $1}).len()"],
        "nested deeper than the limit of 64",
    );
    let scopes = "range(30000).aggregate($1 -> [1].unpack(), with(2)) -> $";
    assert_eq!(evaluate(scopes), Ok(json!(1)));
}

#[test]
fn numbers_and_texts_are_limited() {
    let integers = ["pow(2, 128)", "shiftBitsLeft(1, 127)", "pow(2, 64)", &"9".repeat(40)];
    assert_all_exceed(&integers, " bits");
    assert_all_exceed(&[&format!("1{}", " ".repeat(256 << 10))], "256 KiB");
    assert_all_exceed(&["regex(a * 20000)"], "16384 bytes");
}

/// Each starts by using most of the budget, so that the rest is soon gone.
fn assert_all_too_costly(expressions: &[&str]) {
    for expression in expressions {
        assert_all_exceed(&[&format!("bool(a * 64000000) and {expression}")], "too many steps");
    }
}

#[test]
fn work_is_limited() {
    assert_all_too_costly(&[
        "sequence()",
        "sequence().len()",
        "1.repeat().where(false)",
        "[[]].cycle().flatten()",
        "-1 in sequence()",
        "generateMany(1, [1, 1])",
        "def(f, $ = 0 or f($ - 1) and f($ - 1)) -> f(60)",
        "(let(m => range(3000).toDict($)) -> def(f, $m.set(a => f())) -> f())",
        "a * 100000000000",
        "[1] * 100000000000",
        "range(60).aggregate($1 + $1, a)",
        "(a * 10000).replace(a, a * 10000)",
        "range(10000).join(a * 100000)",
        "regex('').replace(a * 10000, a * 10000)",
    ]);
}

#[test]
fn a_value_that_shares_its_parts_is_paid_for_in_full() {
    for usage in [
        "$a",
        "str($a)",
        "$a = $b",
        "set($a)",
        "{$a => 1}",
        "$a in [$b]",
        "[$a].distinct()",
        "$a.flatten().len()",
    ] {
        let huge = "range(60).aggregate([$1, $1])";
        assert_all_too_costly(&[&format!("(let(a => {huge}, b => {huge}) -> {usage})")]);
    }
}

#[test]
fn regular_expressions_are_limited() {
    assert_all_too_costly(&[
        "(a * 100) =~ '(a|a)*b'",
        "(a * 100000) =~ '(?=.*b)'",
        "a =~ '((a{1000}){1000}){1000}'",
        "a =~ '(){4000000000}'",
        "regex('.*b|a').searchAll(a * 100000)",
        "sequence().any(a =~ str($))",
    ]);
    assert_eq!(evaluate("(a * 255) =~ `^\\w{1,255}$`"), Ok(json!(true)));
}

/// An expression with every operation in parentheses, and the same with only those that it needs.
/// The number is how tightly the second binds.
fn spellings() -> impl Strategy<Value = (String, String, u8)> {
    const OPERATORS: &[(&str, u8)] = &[
        ("*", 7),
        ("/", 7),
        ("mod", 7),
        ("+", 6),
        ("-", 6),
        ("<", 5),
        ("=", 5),
        ("!=", 5),
        ("and", 3),
        ("or", 2),
    ];
    let within = |(_, text, binds): &(String, String, u8), needed: u8| {
        if *binds < needed { format!("({text})") } else { text.clone() }
    };
    let leaf = select(&["0", "1", "2", "7", "2.5", "$.data.n", "$.data.ns[2]"][..]);
    leaf.prop_map(|leaf| (leaf.to_owned(), leaf.to_owned(), 10)).prop_recursive(5, 24, 2, move |inner| {
        let space = select(&[" ", "\n", " \t\r\n"][..]);
        prop_oneof![
            4 => (inner.clone(), select(OPERATORS), inner.clone(), space).prop_map(move |(a, (op, binds), b, space)| {
                let bare = [&within(&a, binds), op, &within(&b, binds + 1)].join(space);
                (format!("({} {op} {})", a.0, b.0), bare, binds)
            }),
            1 => (select(&[("-", 9), ("not ", 4)][..]), inner).prop_map(move |((op, binds), a)| {
                (format!("({op}{})", a.0), format!("{op}{}", within(&a, binds)), binds)
            }),
        ]
    })
}

const SPLINTERS: &[&str] = &[
    "",
    "(",
    ")",
    "[",
    "]",
    "{",
    "}",
    ",",
    ".",
    "?.",
    "=>",
    "->",
    "'",
    "\"",
    "`",
    "\\",
    "\\u",
    "$",
    "-",
    "0",
    "é",
    "😀",
    "\0",
    "\n",
    " not ",
    "null",
    "170141183460469231731687303715884105727",
];

proptest! {
    #![proptest_config(Config { cases: 1500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn parentheses_that_precedence_implies_change_nothing((full, bare, _) in spellings()) {
        prop_assert_ne!(answer(&bare), "invalid");
        prop_assert_eq!(answer(&bare), answer(&full));
    }

    #[test]
    fn any_text_can_be_written_as_a_string(text: String) {
        let escaped: String = text.chars().map(|c| format!("\\U{:08x}", c as u32)).collect();
        let plain = text.replace('\\', "\\\\").replace('\'', "\\'");
        prop_assert_eq!(evaluate(&format!("[\"{escaped}\", '{plain}']")), Ok(json!([text, text])));
    }

    #[test]
    fn damaged_expressions_fail_cleanly(
        [original, _] in select(cases()),
        edits in prop::collection::vec((any::<Index>(), 0..3_usize, select(SPLINTERS)), 1..3),
    ) {
        let mut chars: Vec<_> = original.chars().collect();
        for (at, removed, splinter) in edits {
            let start = at.index(chars.len() + 1);
            chars.splice(start..chars.len().min(start + removed), splinter.chars());
        }
        if let Err(error) = evaluate(&String::from_iter(chars)) {
            prop_assert!(error.position.is_some() && error.message.starts_with("yaql: "), "{error}");
        }
    }
}
