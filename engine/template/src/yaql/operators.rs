//! The operators, once their operands are values.

use std::cmp::Ordering;

use super::machine::{Machine, STEP};
use super::streams::Items;
use super::value::{Members, Set, Value};
use super::{Result, calls, library, mismatch, number, refuse};
use crate::{Error, python};

#[derive(Clone, Copy)]
pub(super) enum Unary {
    Plus,
    Minus,
    Not,
}

impl Unary {
    pub(super) fn apply(self, operand: &Value) -> Result<Value> {
        match (self, operand) {
            (Self::Not, _) => Ok(Value::Bool(!operand.is_true())),
            (Self::Plus, Value::Int(_) | Value::Float(_)) => Ok(operand.clone()),
            (Self::Minus, Value::Int(int)) => {
                int.checked_neg().map(Value::Int).ok_or_else(number::overflow)
            }
            (Self::Minus, Value::Float(float)) => Ok(Value::Float(-float)),
            _ => Err(mismatch(format!("{} cannot have a sign", operand.type_name()))),
        }
    }
}

macro_rules! binary_operators {
    ($($name:ident $symbol:literal)*) => {
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub(super) enum Binary {
            $($name),*
        }

        impl Binary {
            pub(super) const ALL: [Self; [$($symbol),*].len()] = [$(Self::$name),*];

            pub(super) fn symbol(self) -> &'static str {
                match self {
                    $(Self::$name => $symbol),*
                }
            }
        }
    };
}

binary_operators! {
    Dot "." DotUnlessNull "?." Matches "=~" MatchesNot "!~"
    Multiply "*" Divide "/" Modulo "mod" Add "+" Subtract "-"
    Less "<" AtMost "<=" Greater ">" AtLeast ">=" Equal "=" Unequal "!=" In "in"
    And "and" Or "or" Within "->"
}

impl Binary {
    fn misused(self, left: &Value, right: &Value) -> Error {
        let (left, right) = (left.type_name(), right.type_name());
        mismatch(format!("the operator {} cannot take {left} and {right}", self.symbol()))
    }
}

impl Machine<'_> {
    pub(super) fn operate(
        &mut self,
        operator: Binary,
        left: &Value,
        right: &Value,
    ) -> Result<Value> {
        use Binary::*;
        let truth = match (operator, left, right) {
            (Add | Subtract | Multiply | Divide | Modulo, ..) => {
                return self.arithmetic(operator, left, right);
            }
            (Equal | Unequal, ..) => self.equal(left, right)? == (operator == Equal),
            (Less, ..) => self.order(operator, left, right)?.is_some_and(Ordering::is_lt),
            (AtMost, ..) => self.order(operator, left, right)?.is_some_and(Ordering::is_le),
            (Greater, ..) => self.order(operator, left, right)?.is_some_and(Ordering::is_gt),
            (AtLeast, ..) => self.order(operator, left, right)?.is_some_and(Ordering::is_ge),
            (In, Value::Text(part), Value::Text(text)) => {
                self.scan(text).map(|()| text.contains(&**part))?
            }
            (In, ..) if let Some(items) = Items::of(right) => items.contains(self, left)?,
            (Matches | MatchesNot, Value::Text(text), Value::Text(source)) => {
                self.regex(source, "")?.is_in(self, text)? == (operator == Matches)
            }
            (Matches | MatchesNot, Value::Text(text), Value::Regex(regex)) => {
                regex.is_in(self, text)? == (operator == Matches)
            }
            _ => return Err(operator.misused(left, right)),
        };
        Ok(Value::Bool(truth))
    }

    /// Null is below all else. `None` for two sets of which neither holds the other.
    pub(super) fn order(
        &mut self,
        operator: Binary,
        left: &Value,
        right: &Value,
    ) -> Result<Option<Ordering>> {
        if let (Some(a), Some(b)) = (left.number(), right.number()) {
            return Ok(a.compare(b));
        }
        if let (Some(a), Some(b)) = (left.set(), right.set()) {
            self.key(left.clone())?;
            self.key(right.clone())?;
            return Ok((a.is_subset(b) || b.is_subset(a)).then(|| a.len().cmp(&b.len())));
        }
        Ok(Some(match (left, right) {
            (Value::Null, Value::Null) => Ordering::Equal,
            (Value::Null, _) => Ordering::Less,
            (_, Value::Null) => Ordering::Greater,
            (Value::Text(a), Value::Text(b)) => self.scan(a).map(|()| a.cmp(b))?,
            _ => return Err(operator.misused(left, right)),
        }))
    }

    fn arithmetic(&mut self, operator: Binary, left: &Value, right: &Value) -> Result<Value> {
        if let (Some(a), Some(b)) = (left.number(), right.number()) {
            return self.make(a.combine(operator, b));
        }
        let result = match (operator, left, right) {
            (Binary::Add, ..) => self.add(left, right)?,
            (Binary::Subtract, Value::Set(a), Value::Set(b) | Value::View(b)) => {
                Some(self.combine_sets(a, b, |in_a, in_b| in_a && !in_b)?)
            }
            (Binary::Multiply, ..) => match (left.int(), right.int()) {
                (Some(times), _) => self.repeat(right, times)?,
                (_, Some(times)) => self.repeat(left, times)?,
                _ => None,
            },
            _ => None,
        };
        result.ok_or_else(|| operator.misused(left, right))
    }

    fn add(&mut self, left: &Value, right: &Value) -> Result<Option<Value>> {
        let sum = match (left, right) {
            (Value::Text(a), Value::Text(b)) => self.make([&**a, b].concat()),
            (Value::Tuple(a), Value::Tuple(b)) => self.make([a.as_slice(), b].concat()),
            (Value::Set(a), Value::Set(b)) => self.combine_sets(a, b, |_, _| true),
            (Value::Map(a), Value::Map(b)) => {
                library::updated(self, a, b.iter()).and_then(|entries| self.make(entries))
            }
            _ => match (Items::of(left), Items::of(right)) {
                (Some(a), Some(b)) => self.chain(vec![a, b]),
                _ => return Ok(None),
            },
        };
        sum.map(Some)
    }

    fn repeat(&mut self, value: &Value, times: i128) -> Result<Option<Value>> {
        let times = usize::try_from(times.max(0)).unwrap_or(usize::MAX);
        if let Value::Text(text) = value {
            self.afford(text.len().saturating_mul(times))?;
            return self.make(text.repeat(times)).map(Some);
        }
        let Some(list) = value.list() else { return Ok(None) };
        let length = list.len().saturating_mul(times);
        self.afford(length.saturating_mul(STEP))?;
        let items: Vec<_> = list.iter().cycle().take(length).cloned().collect();
        if let Value::List(_) = value { self.list(items) } else { self.make(items) }.map(Some)
    }

    /// The members of either set that `keep` accepts, told which of the two hold them.
    pub(super) fn combine_sets(
        &mut self,
        a: &Set,
        b: &Set,
        keep: fn(bool, bool) -> bool,
    ) -> Result<Value> {
        let mut members = Members::new();
        for member in a.iter().chain(b.iter()) {
            self.spend(STEP)?;
            let member = self.key(member.clone())?;
            if keep(a.contains(&member), b.contains(&member)) {
                members.insert(member);
            }
        }
        self.make(members)
    }

    /// `list[index]`, `map[key]` or `map[key, default]`.
    pub(super) fn subscript(&mut self, target: &Value, keys: &[Value]) -> Result<Value> {
        match (target, keys) {
            (Value::Map(map), [key] | [key, _]) => {
                let found = map.get(&self.key(key.clone())?).or(keys.get(1));
                found.cloned().ok_or_else(|| refuse("the map does not have the key in brackets"))
            }
            (Value::Tuple(list) | Value::List(list), [index]) if let Some(index) = index.int() => {
                let offset = index.try_into().ok().and_then(|at| python::offset(at, list.len()));
                offset.map(|at| list[at].clone()).ok_or_else(|| refuse("an index is out of range"))
            }
            _ => {
                let keys = calls::type_names(keys.iter());
                Err(mismatch(format!("{} cannot be indexed by {keys}", target.type_name())))
            }
        }
    }
}
