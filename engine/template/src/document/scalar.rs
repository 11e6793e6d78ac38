//! What an unquoted YAML 1.1 scalar means, by the rules of PyYAML.
//!
//! Dates stay strings, as in Heat. So does a number that JSON values cannot hold (`.inf`, `.nan`,
//! an integer beyond 64 bits), which keeps every digit of a long id.

use std::sync::LazyLock;

use fancy_regex::Regex;
use serde_json::Number;

use crate::Value;

pub(super) fn resolve(text: String) -> Value {
    let resolved = match text.as_str() {
        "" | "~" | "null" | "Null" | "NULL" => Some(Value::Null),
        "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => Some(true.into()),
        "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => {
            Some(false.into())
        }
        text if is_integer(text) => integer(text),
        text if is_float(text) => float(text),
        _ => None,
    };
    resolved.unwrap_or(Value::String(text))
}

/// Whether PyYAML would take it for a string if it stood without quotes.
pub(super) fn reads_as_text(text: &str) -> bool {
    let unsigned = split_sign(text).1;
    let special = matches!(text, "<<" | "=" | ".nan" | ".NaN" | ".NAN")
        || matches!(unsigned, ".inf" | ".Inf" | ".INF");
    let number = is_integer(text) || is_float(text);
    !special && !number && !is_timestamp(text) && resolve(text.to_owned()).is_string()
}

fn is_timestamp(text: &str) -> bool {
    static FORM: LazyLock<Regex> = LazyLock::new(|| {
        let time = r"([Tt]|[ \t]+)\d\d?:\d\d:\d\d(\.\d*)?([ \t]*(Z|[-+]\d\d?(:\d\d)?))?";
        Regex::new(&format!(r"^\d{{4}}-(\d\d-\d\d|\d\d?-\d\d?{time})$")).expect("it is valid")
    });
    starts_with_digit(text) && FORM.is_match(text).unwrap_or(true)
}

fn is_integer(text: &str) -> bool {
    let (_, text) = split_sign(text);
    match split_radix(text) {
        (10, _) => is_decimal_or_base_60(text),
        (radix, rest) => (radix == 8 || !rest.is_empty()) && digits(rest, radix),
    }
}

/// A float needs its point, and an exponent needs its sign: `1e3` and `1.0e3` are strings.
fn is_float(text: &str) -> bool {
    let Some((whole, rest)) = split_sign(text).1.split_once('.') else { return false };
    let fraction = match rest.split_once(['e', 'E']) {
        None => rest,
        Some((fraction, exponent)) => {
            let power = exponent.strip_prefix(['+', '-']).unwrap_or_default();
            if whole.contains(':') || power.is_empty() || !power.bytes().all(|b| b.is_ascii_digit())
            {
                return false;
            }
            fraction
        }
    };
    let bare_fraction = text.starts_with('.') && starts_with_digit(fraction);
    digits(fraction, 10) && (bare_fraction || is_decimal_or_base_60(whole))
}

/// `1_000`, or `22:22`.
fn is_decimal_or_base_60(text: &str) -> bool {
    let mut parts = text.split(':');
    parts.next().is_some_and(|first| starts_with_digit(first) && digits(first, 10))
        && parts.all(|part| matches!(part.as_bytes(), [b'0'..=b'9'] | [b'0'..=b'5', b'0'..=b'9']))
}

pub(super) fn integer(text: &str) -> Option<Value> {
    let text = text.replace('_', "");
    let (sign, text) = split_sign(&text);
    let magnitude = match split_radix(text) {
        (8, "") => 0,
        (10, _) => text
            .split(':')
            .try_fold(0_u64, |sum, part| sum.checked_mul(60)?.checked_add(part.parse().ok()?))?,
        (radix, rest) => u64::from_str_radix(rest, radix).ok()?,
    };
    Number::from_i128(i128::from(sign) * i128::from(magnitude)).map(Value::Number)
}

pub(super) fn float(text: &str) -> Option<Value> {
    let text = text.replace('_', "");
    let (sign, text) = split_sign(&text);
    let magnitude =
        text.split(':').try_fold(0.0, |sum, part| Some(sum * 60.0 + part.parse::<f64>().ok()?))?;
    Number::from_f64(f64::from(sign) * magnitude).map(Value::Number)
}

fn split_sign(text: &str) -> (i8, &str) {
    match text.strip_prefix('-') {
        Some(rest) => (-1, rest),
        None => (1, text.strip_prefix('+').unwrap_or(text)),
    }
}

fn split_radix(text: &str) -> (u32, &str) {
    [(16, "0x"), (2, "0b"), (8, "0")]
        .into_iter()
        .find_map(|(radix, prefix)| Some((radix, text.strip_prefix(prefix)?)))
        .unwrap_or((10, text))
}

fn digits(text: &str, radix: u32) -> bool {
    text.chars().all(|c| c == '_' || c.is_digit(radix))
}

fn starts_with_digit(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_digit())
}
