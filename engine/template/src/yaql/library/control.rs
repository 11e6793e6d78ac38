//! Variables, functions and branches.

use super::Library;
use crate::error::quoted;
use crate::yaql::machine::{Machine, STEP};
use crate::yaql::parser::{Form, Given, node};
use crate::yaql::scopes::{Lambda, Scope};
use crate::yaql::signature::{Keywords, Rest, Rules};
use crate::yaql::streams::Items;
use crate::yaql::value::{List, Map, Text, Value};
use crate::yaql::{Result, mismatch, refuse};

pub(super) fn register(library: &mut Library) {
    library.function("let()", |m, (Rest(numbered), Keywords(named), scope): (_, _, Scope)| {
        m.scope(Some(scope), numbered, named).map(Value::Scope)
    });
    library.function("with()", |m, (Rest(numbered), scope): (_, Scope)| {
        m.scope(Some(scope), numbered, Vec::new()).map(Value::Scope)
    });
    library.method("unpack(sequence)", unpack);
    library.function("def(name, func)", |m, (name, function): (Text, Lambda)| {
        m.spend(name.len())?;
        m.define(camel_case(&name).into(), function).map(Value::Scope)
    });
    library.function("call(name, args, kwargs, receiver)", call);
    library.method("assert(obj, condition, message)", assert);

    library.function("bool(value)", |_, value: Value| value.is_true());
    library.function("isBoolean(value)", |_, value: Value| matches!(value, Value::Bool(_)));

    library.function("switch()", switch);
    library.function("selectCase()", |m, Rest(cases): Rest<Lambda>| {
        Ok(first_true(m, &cases, 0)?.unwrap_or(cases.len()))
    });
    library.function("selectAllCases()", |m, Rest(cases): Rest<Lambda>| {
        let mut from = 0;
        m.stream(move |m| {
            let Some(index) = first_true(m, &cases, from)? else { return Ok(None) };
            from = index + 1;
            m.make(index).map(Some)
        })
    });
    library.function("examine()", |m, Rest(cases): Rest<Lambda>| {
        let mut cases = cases.into_iter();
        m.stream(move |m| {
            cases.next().map(|case| Ok(Value::Bool(case.value(m)?.is_true()))).transpose()
        })
    });
    library.method("switchCase(case)", |m, (index, Rest(cases)): (i128, Rest<Lambda>)| {
        let chosen = usize::try_from(index).ok().and_then(|index| cases.get(index));
        chosen.or(cases.last()).map(|case| case.value(m))
    });
    library.function("coalesce()", |m, Rest(options): Rest<Lambda>| {
        options.iter().map(|option| option.value(m)).find(|value| !matches!(value, Ok(Value::Null)))
    });
}

/// The name under which Python registers a function: `my_name` must be called as `myName`.
fn camel_case(name: &str) -> String {
    let mut chars = name.trim_end_matches('_').chars();
    let mut out: String = chars.next().into_iter().collect();
    while let Some(c) = chars.next() {
        match c {
            '_' => out.extend(chars.next().into_iter().flat_map(char::to_uppercase)),
            _ => out.push(c),
        }
    }
    out
}

fn unpack(
    m: &mut Machine<'_>,
    (mut items, Rest(names), scope): (Items, Rest<Text>, Scope),
) -> Result<Value> {
    let stored = items.is_stored().then(|| items.clone());
    let values = items.take(m, names.len() + 1)?;
    if names.is_empty() {
        // As in Python, a stream has lost its first item by now.
        let values = stored.unwrap_or(items).collect(m)?;
        return m.scope(Some(scope), values, Vec::new()).map(Value::Scope);
    }
    if values.len() != names.len() {
        return Err(refuse("unpack needs as many items as it has names"));
    }
    m.spend(names.iter().map(|name| name.len()).sum())?;
    let names = names.iter().map(|name| name.strip_prefix('$').unwrap_or(name).into());
    m.scope(Some(scope), Vec::new(), names.zip(values).collect()).map(Value::Scope)
}

fn call(
    m: &mut Machine<'_>,
    (name, numbered, named, receiver, scope): (Text, List, Map, Option<Value>, Scope),
) -> Result<Value> {
    m.spend(4 * STEP * (numbered.len() + 2 * named.len()))?;
    let constant = |value: &Value| node(Form::Constant(value.clone()));
    let mut given = Vec::new();
    for value in numbered.iter() {
        given.push(Given::Plain(constant(value)?));
    }
    for (key, value) in named.iter() {
        let Value::Text(key) = key else { return Err(mismatch("call: a name must be a string")) };
        given.push(Given::Rule(node(Form::Word(key.clone()))?, constant(value)?));
    }
    m.call(name.trim_end_matches('_'), receiver, &given, scope)
}

fn assert(
    m: &mut Machine<'_>,
    (mut value, condition, message): (Value, Lambda, Option<Text>),
) -> Result<Value> {
    if let Some(items) = Items::of(&value).filter(|_| value.is_stream()) {
        value = m.memorize(items)?.source;
    }
    match (condition.holds(m, &value)?, message) {
        (true, _) => Ok(value),
        (false, Some(message)) => Err(refuse(format!("an assertion failed: {}", quoted(&message)))),
        (false, None) => Err(refuse("an assertion failed")),
    }
}

fn switch(m: &mut Machine<'_>, Rules(rules): Rules) -> Result<Value> {
    for (condition, value) in rules {
        if condition.value(m)?.is_true() {
            return value.value(m);
        }
    }
    Ok(Value::Null)
}

fn first_true(m: &mut Machine<'_>, cases: &[Lambda], from: usize) -> Result<Option<usize>> {
    for (index, case) in cases.iter().enumerate().skip(from) {
        if case.value(m)?.is_true() {
            return Ok(Some(index));
        }
    }
    Ok(None)
}
