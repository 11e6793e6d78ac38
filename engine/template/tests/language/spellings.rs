//! However a value is written and saved, it is read back as it was.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use settle_template::{Value, decode, parse_document, python};

fn values() -> impl Strategy<Value = Value> {
    let text = || "[ -~\t\né日😀]{0,8}|yes|null|0644|1e3|<<";
    let scalar = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        any::<i16>().prop_map(|eighths| Value::from(f64::from(eighths) / 8.0)),
        text().prop_map(Value::from),
    ];
    scalar.prop_recursive(4, 24, 4, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::vec((text(), inner), 0..4).prop_map(Value::from_iter),
        ]
    })
}

/// YAML in blocks, with `gap` after each mark and a comment on each scalar's line.
fn block(value: &Value, indent: &str, gap: &str) -> String {
    let inner = |item| block(item, &format!("{indent}  "), gap);
    match value {
        Value::Array(items) if !items.is_empty() => {
            items.iter().map(|item| format!("\n{indent}- {}", inner(item))).collect()
        }
        Value::Object(map) if !map.is_empty() => (map.iter())
            .map(|(key, item)| format!("\n{indent}{}:{gap}{}", Value::from(&**key), inner(item)))
            .collect(),
        _ => format!("{value}{gap}# é"),
    }
}

proptest! {
    #![proptest_config(Config { cases: 500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn every_spelling_gives_the_same_value(value in values(), spelling in 0..5_usize, saved: [bool; 4]) {
        let value = Value::from_iter([("root", value)]);
        let spellings = [
            block(&value, "", " "),
            block(&value, "", "\t"),
            format!("--- {value}"),
            format!("{value:#}").replace("\n  ", "\n\t"),
            python::to_json(&value, false),
        ];
        let [mark, crlf, last_newline, wide] = saved;
        let when = |flag, text| if flag { text } else { "" };
        let text = [when(mark || wide, "\u{feff}"), &spellings[spelling], when(last_newline, "\n")].concat();
        let text = if crlf { text.replace('\n', "\r\n") } else { text };
        let bytes = match wide {
            true => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            false => text.into_bytes(),
        };
        let read = decode(&bytes).and_then(|text| parse_document("d", &text));
        prop_assert_eq!(read.map(|read| read.to_string()), Ok(value.to_string()));
    }
}
