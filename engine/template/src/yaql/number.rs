//! Arithmetic as Python does it, on integers of 128 bits.

use std::cmp::Ordering;

use super::operators::Binary;
use super::{Result, exceeded, refuse};
use crate::Error;

#[derive(Clone, Copy)]
pub(super) enum Number {
    Int(i128),
    Float(f64),
}

pub(super) fn overflow() -> Error {
    exceeded("an integer is larger than the limit of 128 bits")
}

impl Number {
    pub(super) fn float(self) -> f64 {
        match self {
            Self::Int(int) => int as f64,
            Self::Float(float) => float,
        }
    }

    pub(super) fn truncate(float: f64) -> Option<i128> {
        (float.abs() < i128::MAX as f64).then_some(float as i128)
    }

    pub(super) fn negate(self) -> Result<Self> {
        match self {
            Self::Int(int) => int.checked_neg().map(Self::Int).ok_or_else(overflow),
            Self::Float(float) => Ok(Self::Float(-float)),
        }
    }

    /// Exact, also for an integer that no float holds.
    pub(super) fn compare(self, other: Self) -> Option<Ordering> {
        let whole = |number| match number {
            Self::Int(int) => int,
            Self::Float(float) => float as i128,
        };
        Some(self.float().partial_cmp(&other.float())?.then(whole(self).cmp(&whole(other))))
    }

    /// `+`, `-`, `*`, `/` or `mod`. Integers divide to an integer, rounding down.
    pub(super) fn combine(self, operator: Binary, other: Self) -> Result<Self> {
        if matches!(operator, Binary::Divide | Binary::Modulo) && other.float() == 0.0 {
            return Err(refuse("division by zero"));
        }
        if let (Self::Int(a), Self::Int(b)) = (self, other) {
            let result = match operator {
                Binary::Add => a.checked_add(b),
                Binary::Subtract => a.checked_sub(b),
                Binary::Multiply => a.checked_mul(b),
                Binary::Divide => divide(a, b).map(|(quotient, _)| quotient),
                _ => divide(a, b).map(|(_, rest)| rest),
            };
            return result.map(Self::Int).ok_or_else(overflow);
        }
        let (a, b) = (self.float(), other.float());
        Ok(Self::Float(match operator {
            Binary::Add => a + b,
            Binary::Subtract => a - b,
            Binary::Multiply => a * b,
            Binary::Divide => a / b,
            _ => match a % b {
                0.0 => 0_f64.copysign(b),
                rest if (rest < 0.0) != (b < 0.0) => rest + b,
                rest => rest,
            },
        }))
    }
}

/// The quotient, and a remainder with the sign of `b`.
pub(super) fn divide(a: i128, b: i128) -> Option<(i128, i128)> {
    let (quotient, rest) = (a.checked_div(b)?, a.checked_rem(b)?);
    Some(if rest != 0 && (rest < 0) != (b < 0) {
        (quotient - 1, rest + b)
    } else {
        (quotient, rest)
    })
}
