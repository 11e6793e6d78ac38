//! `OS::Heat::Value`: gives a name to the result of an expression.

use async_trait::async_trait;
use settle_template::{Constraint, Partial, Template, Value};

use super::{sole_attribute, use_name_as_id};
use crate::descriptor::Passes;
use crate::{
    Context, Descriptor, Fields, Instance, Invalid, Property, Provider, Result, Run, SecretFlow,
    Step,
};

const TYPES: [&str; 5] = ["string", "number", "comma_delimited_list", "json", "boolean"];

pub(super) struct StoredValue(Descriptor);

impl StoredValue {
    pub(super) fn new() -> Self {
        let descriptor =
            Descriptor::new("OS::Heat::Value", "Holds a value for other resources to read.")
                .properties([
                    Property::any("value").about("What to hold.").required().updatable(),
                    Property::string("type")
                        .about("The parameter type that the value must have.")
                        .constraint(Constraint::allowed_values(TYPES))
                        .updatable(),
                ])
                .attributes([("value", "The value, as it was given.")])
                .secrets(SecretFlow::passes(Passes::ToAttribute("value")));
        Self(descriptor)
    }
}

#[async_trait]
impl Provider for StoredValue {
    fn descriptor(&self) -> &Descriptor {
        &self.0
    }

    /// The types have the names of parameter types but the stricter rules of properties: text is
    /// not split into a list, and `json` means a map. As in Heat, the value is only checked: one
    /// that could be converted stays as it is.
    fn convert(&self, properties: Partial, _nested: Option<&Template>) -> Result<Partial, Invalid> {
        let properties = self.0.convert(properties)?;
        let typed = match properties.field("type").known().and_then(Value::as_str) {
            Some("string") => Property::string("value"),
            Some("number") => Property::number("value"),
            Some("comma_delimited_list") => Property::list("value"),
            Some("json") => Property::map("value"),
            Some("boolean") => Property::boolean("value"),
            _ => return Ok(properties),
        };
        if let Some(value) = properties.field("value").partial() {
            typed.convert(value).map_err(|invalid| invalid.under("value"))?;
        }
        Ok(properties)
    }

    async fn create(&self, _cx: &dyn Context, run: &mut Run) -> Result<Step> {
        use_name_as_id(run);
        Ok(Step::Done)
    }

    async fn attribute(
        &self,
        _cx: &dyn Context,
        instance: &Instance,
        path: &[Value],
    ) -> Result<Value> {
        Ok(sole_attribute("value", instance.properties.get("value"), path))
    }
}
