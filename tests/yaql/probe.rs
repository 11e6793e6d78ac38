//! The template language behind a pipe, for the scripts beside this file.
//!
//! Each line of input is `[TEMPLATE, OUTPUT]`. The answer is `{"value": ...}`, which is that output
//! or, if none is named, the parsed document. Or it is `{"kind": ..., "error": ...}`.

use std::io;

use serde_json::json;
use settle_template::{
    Answers, Environment, Error, Evaluated, Files, Scope, Template, Value, parse_document,
};

fn probe(text: &str, output: Option<&str>) -> Result<Value, Error> {
    let template = Template::parse("template", text)?;
    let Some(output) = output else { return parse_document("template", text) };
    let parameters = template.bind(&Default::default(), &Environment::default(), None)?;
    let scope = Scope { template: &template, parameters: &parameters, files: &Files::new() };
    match scope.evaluate(&template.outputs[output].value, &Answers::new())? {
        Evaluated::Value(value) => Ok(value),
        Evaluated::Needs(needs) => panic!("the output needs {needs:?}"),
    }
}

fn main() -> io::Result<()> {
    for line in io::stdin().lines() {
        let (text, output): (String, Option<String>) = serde_json::from_str(&line?)?;
        match probe(&text, output.as_deref()) {
            Ok(value) => println!("{}", json!({"value": value})),
            Err(error) => {
                println!("{}", json!({"kind": error.kind.heat_name(), "error": error.to_string()}))
            }
        }
    }
    Ok(())
}
