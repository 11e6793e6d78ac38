//! Numbers.

use std::cmp::Ordering;

use super::{Library, count};
use crate::Error;
use crate::yaql::number::{self, Number, overflow};
use crate::yaql::signature::Nullable;
use crate::yaql::value::Value;
use crate::yaql::{Result, mismatch, refuse, unsupported};

/// A bitwise operation.
type Bits = fn(i128, i128) -> i128;

pub(super) fn register(library: &mut Library) {
    library.function("int(value)", |_, value: Value| int(&value));
    library.function("float(value)", |_, value: Value| float(&value));
    library.function("isInteger(value)", |_, value: Value| matches!(value, Value::Int(_)));
    library.function("isNumber(value)", |_, value: Value| value.number().is_some());

    library.function("abs(op)", |_, number: Number| match number.float().is_sign_negative() {
        true => number.negate(),
        false => Ok(number),
    });
    library.function("sign(num)", |_, number: Number| {
        number.compare(Number::Int(0)).map_or(0, |order| order as i128)
    });
    library.function("pow(a, b, c)", |_, (base, exponent, Nullable(modulus))| match modulus {
        Some(modulus) => modular_power(base, exponent, modulus).map(Number::Int),
        None => power(base, exponent),
    });
    library.function("round(number, ndigits)", |m, (number, digits): (Number, Option<i128>)| {
        // No float has digits further from its point than this.
        let digits = digits.unwrap_or(0).clamp(-400, 400) as i32;
        m.spend(8 * digits.unsigned_abs() as usize)?;
        match number {
            Number::Int(int) => round_int(int, digits).map(Number::Int),
            Number::Float(float) => Ok(Number::Float(round_float(float, digits))),
        }
    });
    library.function("hex(num)", |_, number: Number| match number {
        Number::Int(int) => {
            Ok(format!("{}{:#x}", if int < 0 { "-" } else { "" }, int.unsigned_abs()))
        }
        Number::Float(_) => Err(mismatch("hex cannot take a float")),
    });

    let operations: [(_, Bits); 3] = [
        ("bitwiseAnd(left, right)", |a, b| a & b),
        ("bitwiseOr(left, right)", |a, b| a | b),
        ("bitwiseXor(left, right)", |a, b| a ^ b),
    ];
    for (heading, bits) in operations {
        library.function(heading, move |_, (a, b): (bool, bool)| bits(a.into(), b.into()) == 1);
        library.function(heading, move |_, (a, b)| bits(a, b));
    }
    library.function("bitwiseNot(arg)", |_, int: i128| !int);
    library.function("shiftBitsRight(value, bitsNumber)", |_, (int, bits): (i128, i128)| {
        Ok(int >> count(bits)?.min(127))
    });
    library.function("shiftBitsLeft(value, bitsNumber)", |_, (int, bits): (i128, i128)| {
        let bits = count(bits)?.min(127);
        Some(int << bits).filter(|shifted| shifted >> bits == int).ok_or_else(overflow)
    });
}

/// A number's text without the spaces around it, and without underscores between its digits.
fn numeral(text: &str) -> Option<String> {
    let text = text.trim_matches(crate::python::is_space);
    let digit = |c: char| c.is_ascii_digit();
    let mut underscores = text.match_indices('_');
    underscores
        .all(|(at, _)| text[..at].ends_with(digit) && text[at + 1..].starts_with(digit))
        .then(|| text.replace('_', ""))
}

fn unfit(function: &str, value: &Value) -> Error {
    match value {
        Value::Text(_) | Value::Float(_) => refuse(format!("{function} cannot convert this value")),
        _ => mismatch(format!("{function} cannot take {}", value.type_name())),
    }
}

fn int(value: &Value) -> Result<i128> {
    let int = match value {
        Value::Null => Some(0),
        Value::Float(float) => Number::truncate(*float),
        Value::Text(text) => numeral(text).and_then(|text| text.parse().ok()),
        _ => value.int(),
    };
    int.ok_or_else(|| unfit("int", value))
}

fn float(value: &Value) -> Result<f64> {
    let float = match value {
        Value::Null => Some(0.0),
        Value::Float(float) => Some(*float),
        Value::Text(text) => numeral(text).and_then(|text| text.parse().ok()),
        _ => value.int().map(|int| int as f64),
    };
    float.ok_or_else(|| unfit("float", value))
}

fn power(base: Number, exponent: Number) -> Result<Number> {
    if let (Number::Int(base), Number::Int(exponent @ 0..)) = (base, exponent) {
        // Past this, only the powers of 0, 1 and -1 fit, and they depend on the last bit alone.
        let exponent = exponent.min(128 + exponent % 2) as u32;
        return base.checked_pow(exponent).map(Number::Int).ok_or_else(overflow);
    }
    match base.float().powf(exponent.float()) {
        power if power.is_finite() => Ok(Number::Float(power)),
        _ => Err(refuse("pow has no finite, real result")),
    }
}

fn modular_power(base: Number, exponent: Number, modulus: Number) -> Result<i128> {
    let (Number::Int(base), Number::Int(exponent), Number::Int(modulus)) =
        (base, exponent, modulus)
    else {
        return Err(mismatch("pow with a modulus takes only integers"));
    };
    if modulus == 0 {
        return Err(refuse("the modulus of pow cannot be 0"));
    }
    if exponent < 0 {
        return Err(unsupported("pow with a modulus and a negative exponent"));
    }
    let times = |a: i128, b: i128| Some(number::divide(a.checked_mul(b)?, modulus)?.1);
    let power = || {
        let base = times(base, 1)?;
        (0..128 - exponent.leading_zeros()).rev().try_fold(times(1, 1)?, |power, bit| {
            times(times(power, power)?, if exponent >> bit & 1 == 1 { base } else { 1 })
        })
    };
    power().ok_or_else(overflow)
}

/// A half goes to the even side.
fn round_int(int: i128, digits: i32) -> Result<i128> {
    let Some(unit) = 10_i128.checked_pow(digits.min(0).unsigned_abs()) else { return Ok(0) };
    let (units, rest) = (int.div_euclid(unit), int.rem_euclid(unit));
    let up = match rest.cmp(&(unit - rest)) {
        Ordering::Equal => units % 2 != 0,
        order => order.is_gt(),
    };
    (units + i128::from(up)).checked_mul(unit).ok_or_else(overflow)
}

fn round_float(float: f64, digits: i32) -> f64 {
    match (usize::try_from(digits), 10_f64.powi(-digits)) {
        // Printing rounds the exact value, as Python does. Multiplying would not.
        (Ok(digits), _) => format!("{float:.digits$}").parse().unwrap_or(float),
        (_, unit) if unit.is_finite() => (float / unit).round_ties_even() * unit,
        _ => float * 0.0,
    }
}
