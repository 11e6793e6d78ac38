//! `yaql`: an expression in the [query language](crate::yaql) of that name, over `$.data`.

use serde_json::json;

use super::Form;
use super::{Call, Function};
use crate::{Error, Expr, Value, yaql};

/// An expression that is written out is parsed with the template.
pub(super) fn check(function: &Function, arguments: &Expr) -> Result<(), Error> {
    let Form::Map(map) = &arguments.form else { return Err(function.malformed()) };
    let (_, expression) = map.get("expression").ok_or_else(|| function.malformed())?;
    match &expression.form {
        Form::Scalar(Value::String(text)) => {
            yaql::check(text).map_err(|error| error.at(expression.position))
        }
        Form::Scalar(_) | Form::List(_) | Form::Map(_) => Err(function.malformed()),
        _ => Ok(()),
    }
}

pub(super) fn yaql(call: &mut Call<'_>, mut arguments: Value) -> Result<Value, Error> {
    let mut input = json!({"data": {}});
    if let Some(data) = arguments.get_mut("data") {
        input["data"] = data.take();
    }
    yaql::evaluate(call.string("the expression", &arguments["expression"])?, &input, call.budget)
}
