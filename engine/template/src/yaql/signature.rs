//! The types that a library function can ask for. They say how each argument is passed, and which
//! values an overload takes.

use std::rc::Rc;

use super::number::Number;
use super::regex::Regex;
use super::scopes::{Lambda, Scope};
use super::streams::Items;
use super::value::{List, Map, Set, Text, Value};

/// Which of a call's arguments a parameter gets.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Required,
    Optional,
    /// The remaining positional ones.
    Rest,
    /// The named ones that no other parameter takes.
    Keywords,
    /// All those of the form `key => value`, whatever the key is.
    Rules,
    /// None: it gets the scope of the call.
    Caller,
}

#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub(super) role: Role,
    /// Whether the function evaluates the argument itself.
    pub(super) lazy: bool,
}

/// What a call has for one parameter.
#[derive(Clone)]
pub(super) enum Argument {
    Absent,
    Value(Value),
    Lambda(Lambda),
    Rest(Vec<Argument>),
    Keywords(Vec<(Text, Value)>),
    Rules(Vec<(Lambda, Lambda)>),
    Caller(Scope),
}

pub(super) trait Parameter: Sized {
    const SHAPE: Shape = Shape { role: Role::Required, lazy: false };

    /// `None` if the argument is of another type.
    fn read(argument: &Argument) -> Option<Self>;
}

/// May be left out, or null.
pub(super) struct Nullable<T>(pub(super) Option<T>);
pub(super) struct Rest<T>(pub(super) Vec<T>);
pub(super) struct Keywords(pub(super) Vec<(Text, Value)>);
pub(super) struct Rules(pub(super) Vec<(Lambda, Lambda)>);
/// A set, or a map's keys or items.
pub(super) struct SetLike(pub(super) Set);
/// A stream, and no other collection.
pub(super) struct Stream(pub(super) Items);
pub(super) struct Sorted(pub(super) usize);

macro_rules! values {
    ($($type:ty: $pattern:pat => $read:expr;)*) => {$(
        impl Parameter for $type {
            fn read(argument: &Argument) -> Option<Self> {
                match argument {
                    Argument::Value($pattern) => $read,
                    _ => None,
                }
            }
        }
    )*};
}

values! {
    Value: value => Some(value.clone());
    bool: Value::Bool(flag) => Some(*flag);
    i128: value => value.int();
    Number: value => value.number();
    Text: Value::Text(text) => Some(text.clone());
    List: value => value.list().cloned();
    Map: Value::Map(map) => Some(map.clone());
    Set: Value::Set(set) => Some(set.clone());
    SetLike: value => value.set().cloned().map(Self);
    Items: value => Items::of(value);
    Stream: value => Items::of(value).filter(|_| value.is_stream()).map(Self);
    Sorted: Value::Sorted(id) => Some(Self(*id));
    Rc<Regex>: Value::Regex(regex) => Some(regex.clone());
}

macro_rules! special {
    ($($type:ty: $role:ident, $lazy:literal, $pattern:pat => $read:expr;)*) => {$(
        impl Parameter for $type {
            const SHAPE: Shape = Shape { role: Role::$role, lazy: $lazy };

            fn read(argument: &Argument) -> Option<Self> {
                if let $pattern = argument { Some($read) } else { None }
            }
        }
    )*};
}

special! {
    Lambda: Required, true, Argument::Lambda(lambda) => lambda.clone();
    Keywords: Keywords, false, Argument::Keywords(named) => Self(named.clone());
    Rules: Rules, true, Argument::Rules(rules) => Self(rules.clone());
    Scope: Caller, false, Argument::Caller(scope) => *scope;
}

impl<T: Parameter> Parameter for Option<T> {
    const SHAPE: Shape = Shape { role: Role::Optional, ..T::SHAPE };

    fn read(argument: &Argument) -> Option<Self> {
        if let Argument::Absent = argument { Some(None) } else { T::read(argument).map(Some) }
    }
}

impl<T: Parameter> Parameter for Nullable<T> {
    const SHAPE: Shape = Option::<T>::SHAPE;

    fn read(argument: &Argument) -> Option<Self> {
        match argument {
            Argument::Value(Value::Null) => Some(Self(None)),
            _ => Option::read(argument).map(Self),
        }
    }
}

impl<T: Parameter> Parameter for Rest<T> {
    const SHAPE: Shape = Shape { role: Role::Rest, ..T::SHAPE };

    fn read(argument: &Argument) -> Option<Self> {
        let Argument::Rest(arguments) = argument else { return None };
        arguments.iter().map(T::read).collect::<Option<_>>().map(Self)
    }
}

/// All the parameters of a function: one, or a tuple.
pub(super) trait Signature: Sized {
    const SHAPES: &'static [Shape];

    fn read_all(arguments: &[Argument]) -> Option<Self>;
}

impl<A: Parameter> Signature for A {
    const SHAPES: &'static [Shape] = &[A::SHAPE];

    fn read_all(arguments: &[Argument]) -> Option<Self> {
        A::read(arguments.first()?)
    }
}

macro_rules! tuples {
    ($(($($type:ident)*))*) => {$(
        impl<$($type: Parameter),*> Signature for ($($type),*) {
            const SHAPES: &'static [Shape] = &[$($type::SHAPE),*];

            fn read_all(arguments: &[Argument]) -> Option<Self> {
                let mut arguments = arguments.iter();
                Some(($($type::read(arguments.next()?)?),*))
            }
        }
    )*};
}

tuples!((A B) (A B C) (A B C D) (A B C D E));
