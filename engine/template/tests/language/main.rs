//! The language, tested through its public interface.

#![cfg(test)]

mod damage;
mod documents;
mod environments;
mod evaluation;
mod limits;
mod links;
mod parameters;
mod recorded;
mod spellings;
mod templates;
mod yaql;

use indexmap::IndexMap;
use settle_template::{
    Answers, Environment, Error, Evaluated, Expr, Files, Identity, Parameters, Partial, Scope,
    Template, Value,
};

/// A template with its parameters bound.
struct Stack {
    template: Template,
    parameters: Parameters,
    files: Files,
}

impl Stack {
    fn new(text: &str, given: &[(&str, Partial)]) -> Result<Self, Error> {
        let template = Template::parse("t.yaml", text)?;
        let given: IndexMap<_, _> =
            given.iter().map(|(name, value)| (name.to_string(), value.clone())).collect();
        let identity = Identity {
            stack_id: "the-id".into(),
            stack_name: "the-name".into(),
            project_id: "the-project".into(),
        };
        let parameters = template.bind(&given, &Environment::default(), Some(&identity))?;
        Ok(Self {
            template,
            parameters,
            files: Files::from([("run.sh".into(), "echo $WHO\n".into())]),
        })
    }

    fn scope(&self) -> Scope<'_> {
        Scope { template: &self.template, parameters: &self.parameters, files: &self.files }
    }

    fn out(&self) -> &Expr {
        &self.template.outputs["out"].value
    }
}

/// A template of the latest version, whose `body` starts on line 2.
fn hot(body: &str) -> String {
    format!("heat_template_version: wallaby\n{body}")
}

/// The output `out` of a template that needs no look-ups.
fn output(text: &str) -> Result<Value, Error> {
    let stack = Stack::new(text, &[])?;
    match stack.scope().evaluate(stack.out(), &Answers::new())? {
        Evaluated::Value(value) => Ok(value),
        Evaluated::Needs(needs) => panic!("needs {needs:?}"),
    }
}

#[track_caller]
fn assert_error(error: &Error, start: &str) {
    assert!(error.to_string().starts_with(start), "expected: {start}\n   found: {error}");
}
