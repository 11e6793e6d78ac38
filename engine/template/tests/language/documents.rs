use serde_json::json;
use settle_template::{Template, Value, decode, parse_document};

use crate::assert_error;

fn parse(text: &str) -> Value {
    parse_document("d", text).unwrap()
}

#[test]
fn every_encoding_gives_the_same_text() {
    let text = "a: é😀\n";
    let marked = format!("\u{feff}{text}");
    let little: Vec<_> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let big: Vec<_> = marked.encode_utf16().flat_map(u16::to_be_bytes).collect();
    for bytes in [text.into(), marked.into_bytes(), little, big] {
        assert_eq!(decode(&bytes).unwrap(), text);
    }
}

#[test]
fn utf_16_without_its_byte_order_mark_is_refused_for_that() {
    for bytes in [b"a\0:\0", b"\0a\0:"] {
        assert!(decode(bytes).unwrap_err().message.contains("UTF-16 with a byte order mark"));
    }
}

#[test]
fn bytes_that_are_not_text_are_refused_where_they_are() {
    assert_error(&decode(b"a: 1\nb: \xe9").unwrap_err(), "2:4: this is not UTF-8");
    assert_error(&decode(b"\xff\xfea\0\0\xd8b\0").unwrap_err(), "1:2: this is not UTF-8");
    assert_error(&decode(b"\xff\xfea\0b").unwrap_err(), "1:2: this is not UTF-8");
}

#[test]
fn a_mark_crlf_and_a_missing_last_newline_are_read() {
    assert_eq!(
        parse("\u{feff}a: |\r\n  x\r\n  y\r\nb: |\r\n  z"),
        json!({"a": "x\ny\n", "b": "z"})
    );
    assert_eq!(parse("\u{feff}{\"a\": 1e3}"), json!({"a": 1000.0}));
}

#[test]
fn an_empty_document_is_null() {
    for text in ["", "# nothing\n", "---\n"] {
        assert_eq!(parse(text), Value::Null);
    }
}

#[test]
fn json_is_not_read_as_yaml() {
    let text = "{\n\t\"n\": [1e3, -0, 1.5],\n\t\"s\": \"\\ud83d\\ude00\\\\\", \"<<\": {\"a\":null}, \"\": \"\\\"\"}";
    assert_eq!(
        parse(text),
        json!({"n": [1000.0, 0, 1.5], "s": "😀\\", "<<": {"a": null}, "": "\""})
    );
}

#[test]
fn json_has_positions() {
    let error = Template::parse(
        "t.json",
        "{\"heat_template_version\": \"rocky\",\n\t\"description\": \"é\", \"nope\": 1}",
    );
    assert_error(&error.unwrap_err(), "t.json:2:22: ");
}

#[test]
fn a_number_that_does_not_fit_keeps_its_text() {
    assert_eq!(
        parse("[123456789012345678901234, .inf, 1.0e+999]"),
        json!(["123456789012345678901234", ".inf", "1.0e+999"])
    );
    assert_eq!(parse("[123456789012345678901234]"), json!(["123456789012345678901234"]));
}

#[test]
fn faults_are_reported_where_they_are() {
    for (text, start) in [
        (
            "a: 1\nb: [1,\nc",
            "d:4:1: invalid YAML: did not find expected ',' or ']', while parsing a flow sequence that starts at line 2",
        ),
        ("a:\n\tb: 1", "d:2:1: invalid YAML"),
        ("é: 1\né: \0", "d:2:4: invalid YAML: control characters"),
        ("a: 1\n---\nb: 2", "d:2:1: a second document"),
        ("a: &x [*x]", "d:1:8: this alias names no anchor"),
        ("a: !!binary aGk=", "d:1:4: this YAML tag is not supported"),
        ("a: !!int x", "d:1:4: this value does not fit"),
        ("a:\n  <<: [1]", "d:2:8: what `<<` merges must be a map"),
        ("[\"\\ud83d\"]", "d:1:2: this string holds half"),
    ] {
        assert_error(&parse_document("d", text).unwrap_err(), start);
    }
}

#[test]
fn a_fault_that_comes_from_pasting_is_named() {
    for (text, cause) in [
        ("```yaml\nparameters: {}\n```", "line 1 is a Markdown fence"),
        ("{\n// note\n\"parameters\": {}}", "line 2 starts with //"),
        ("parameters:\n  a:\u{a0}1", "a no-break space"),
    ] {
        let error = settle_template::Environment::parse("e", text).unwrap_err();
        assert!(error.message.contains(cause), "{error}");
    }
}
