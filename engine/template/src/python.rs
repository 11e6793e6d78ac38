//! Values as Python prints, parses and compares them.
//!
//! Heat's results carry Python's habits (`True`, `1e+16`, `{"a": 1}` with its spaces), and they end
//! up in user data and in names. A different spelling would replace a server.

use serde_json::Number;

use crate::Value;

/// The text of a value, as `str()` gives it.
pub fn to_text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        _ => Style::Repr.render(value),
    }
}

/// The JSON of a value, as `json.dumps()` gives it: ASCII only, with a space after `,` and `:`.
pub fn to_json(value: &Value, sort_keys: bool) -> String {
    Style::Json { sort_keys }.render(value)
}

/// The boolean that a value spells: `true`, `t`, `yes`, `y`, `on`, `1` or their opposites, in any
/// case.
pub fn to_bool(value: &Value) -> Option<bool> {
    match to_text(value).trim().to_ascii_lowercase().as_str() {
        "true" | "t" | "yes" | "y" | "on" | "1" => Some(true),
        "false" | "f" | "no" | "n" | "off" | "0" => Some(false),
        _ => None,
    }
}

/// The number that a value spells: an integer if `int()` reads it, or else a finite float.
pub fn to_number(value: &Value) -> Option<Value> {
    match value {
        Value::Number(_) => Some(value.clone()),
        Value::Bool(flag) => Some(u8::from(*flag).into()),
        Value::String(text) => {
            let text = text.trim();
            let digit = |c: char| c.is_ascii_digit();
            let between_digits = |(at, _): (usize, &str)| {
                text[..at].ends_with(digit) && text[at + 1..].starts_with(digit)
            };
            if !text.match_indices('_').all(between_digits) {
                return None;
            }
            let text = text.replace('_', "");
            let integer = text.parse().ok().and_then(Number::from_i128);
            integer.or_else(|| Number::from_f64(text.parse().ok()?)).map(Value::Number)
        }
        _ => None,
    }
}

/// Whether two values are equal for Python, where `1`, `1.0` and `True` are the same.
pub fn equal(a: &Value, b: &Value) -> bool {
    canonical(a) == canonical(b)
}

/// A form of `value` whose `==` and hash follow [`equal`].
pub(crate) fn canonical(value: &Value) -> Value {
    match value {
        Value::Bool(flag) => u8::from(*flag).into(),
        Value::Number(number) if number.is_f64() => number
            .as_f64()
            .filter(|float| float.fract() == 0.0)
            .and_then(|float| Number::from_i128(float as i128))
            .map_or_else(|| value.clone(), Value::Number),
        Value::Array(items) => items.iter().map(canonical).collect(),
        Value::Object(map) => map.iter().map(|(key, value)| (key, canonical(value))).collect(),
        _ => value.clone(),
    }
}

/// The integer that `int()` makes of a value.
pub(crate) fn to_integer(value: &Value) -> Option<i64> {
    match value {
        Value::Number(number) => number.as_i64().or_else(|| Some(number.as_f64()? as i64)),
        _ => to_number(value)?.as_i64(),
    }
}

/// Whether `if value:` would be skipped.
pub fn is_falsy(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Bool(flag) => !flag,
        Value::Number(number) => number.as_f64() == Some(0.0),
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(map) => map.is_empty(),
    }
}

/// `str.isspace`, of one character.
pub(crate) fn is_space(c: char) -> bool {
    c.is_whitespace() || ('\x1c'..='\x1f').contains(&c)
}

/// The key that a scalar becomes once its map has passed through JSON, as all of Heat's do.
pub(crate) fn to_key(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Array(_) | Value::Object(_) => None,
        _ => Some(to_json(value, false)),
    }
}

/// The offset that `index` means among `length` items; a negative one counts from the end.
pub(crate) fn offset(index: i64, length: usize) -> Option<usize> {
    let distance = usize::try_from(index.unsigned_abs()).ok()?;
    if index < 0 { length.checked_sub(distance) } else { (distance < length).then_some(distance) }
}

/// A value's type, for messages. They name types and not values, since any value may be a secret.
pub(crate) fn type_name(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "a boolean",
        Value::Number(_) => "a number",
        Value::String(_) => "a string",
        Value::Array(_) => "a list",
        Value::Object(_) => "a map",
    }
}

#[derive(Clone, Copy)]
enum Style {
    Repr,
    Json { sort_keys: bool },
}

impl Style {
    fn render(self, value: &Value) -> String {
        let mut out = String::new();
        self.write(value, &mut out);
        out
    }

    fn write(self, value: &Value, out: &mut String) {
        match (value, self) {
            (Value::Null, Self::Repr) => out.push_str("None"),
            (Value::Bool(true), Self::Repr) => out.push_str("True"),
            (Value::Bool(false), Self::Repr) => out.push_str("False"),
            (Value::Number(number), _) if number.is_f64() => out.extend(number.as_f64().map(float)),
            (Value::Null | Value::Bool(_) | Value::Number(_), _) => {
                out.push_str(&value.to_string())
            }
            (Value::String(text), _) => self.write_string(text, out),
            (Value::Array(items), _) => {
                out.push('[');
                for (index, item) in items.iter().enumerate() {
                    out.push_str(if index > 0 { ", " } else { "" });
                    self.write(item, out);
                }
                out.push(']');
            }
            (Value::Object(map), _) => {
                let mut entries: Vec<_> = map.iter().collect();
                if let Self::Json { sort_keys: true } = self {
                    entries.sort_by_key(|(key, _)| *key);
                }
                out.push('{');
                for (index, (key, item)) in entries.into_iter().enumerate() {
                    out.push_str(if index > 0 { ", " } else { "" });
                    self.write_string(key, out);
                    out.push_str(": ");
                    self.write(item, out);
                }
                out.push('}');
            }
        }
    }

    fn write_string(self, text: &str, out: &mut String) {
        let single = matches!(self, Self::Repr) && (!text.contains('\'') || text.contains('"'));
        let quote = if single { '\'' } else { '"' };
        out.push(quote);
        for c in text.chars() {
            match (c, self) {
                _ if c == quote || c == '\\' => out.extend(['\\', c]),
                (' '..='~', _) => out.push(c),
                ('\n', _) => out.push_str("\\n"),
                ('\r', _) => out.push_str("\\r"),
                ('\t', _) => out.push_str("\\t"),
                ('\x08', Self::Json { .. }) => out.push_str("\\b"),
                ('\x0c', Self::Json { .. }) => out.push_str("\\f"),
                (_, Self::Json { .. }) => {
                    out.extend(
                        c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")),
                    );
                }
                (..='\u{a0}' | '\u{ad}', Self::Repr) => {
                    out.push_str(&format!("\\x{:02x}", c as u32))
                }
                // Rust and Python agree on what is printable, except at the start of a text.
                _ if String::from_iter([' ', c]).escape_debug().count() == 2 => out.push(c),
                (..='\u{ffff}', _) => out.push_str(&format!("\\u{:04x}", c as u32)),
                _ => out.push_str(&format!("\\U{:08x}", c as u32)),
            }
        }
        out.push(quote);
    }
}

/// Rust and Python choose the same digits and switch to an exponent at the same sizes. Python's
/// exponent always has a sign and two digits.
fn float(number: f64) -> String {
    let text = format!("{number:?}");
    match text.split_once('e') {
        None => text,
        Some((digits, exponent)) => match exponent.strip_prefix('-') {
            Some(exponent) => format!("{digits}e-{exponent:0>2}"),
            None => format!("{digits}e+{exponent:0>2}"),
        },
    }
}
