//! `OS::Heat::Value`: gives a name to the result of an expression.

use async_trait::async_trait;
use settle_template::{Constraint, Partial, Template, Value};

use super::{known, part, sole_attribute, use_name_as_id};
use crate::lifecycle::{Context, Failure, Instance, ResourceType, Run, Step};
use crate::schema::{Invalid, Property, Schema};

const TYPES: [&str; 5] = ["string", "number", "comma_delimited_list", "json", "boolean"];

pub(super) struct StoredValue(Schema);

impl StoredValue {
    pub(super) fn new() -> Self {
        let schema = Schema::new("OS::Heat::Value", "Holds a value for other resources to read.")
            .properties([
                Property::any("value").about("What to hold.").required().updatable(),
                Property::string("type")
                    .about("The parameter type that the value must have.")
                    .constraint(Constraint::allowed_values(TYPES))
                    .updatable(),
            ])
            .attributes([("value", "The value, as it was given.")]);
        Self(schema)
    }
}

#[async_trait]
impl ResourceType for StoredValue {
    fn schema(&self) -> &Schema {
        &self.0
    }

    fn acts_outside(&self) -> bool {
        false
    }

    /// The types have the names of parameter types but the stricter rules of properties: text is
    /// not split into a list, and `json` means a map. As in Heat, the value is only checked: one
    /// that could be converted stays as it is.
    fn convert(&self, properties: Partial, _nested: Option<&Template>) -> Result<Partial, Invalid> {
        let properties = self.0.convert(properties)?;
        let typed = match known(&properties, "type").and_then(Value::as_str) {
            Some("string") => Property::string("value"),
            Some("number") => Property::number("value"),
            Some("comma_delimited_list") => Property::list("value"),
            Some("json") => Property::map("value"),
            Some("boolean") => Property::boolean("value"),
            _ => return Ok(properties),
        };
        if let Some(value) = part(&properties, "value") {
            typed.convert(value).map_err(|invalid| invalid.under("value"))?;
        }
        Ok(properties)
    }

    async fn create(&self, _cx: &dyn Context, run: &mut Run) -> Result<Step, Failure> {
        use_name_as_id(run);
        Ok(Step::Done)
    }

    async fn update(&self, _cx: &dyn Context, _run: &mut Run) -> Result<Step, Failure> {
        Ok(Step::Done)
    }

    async fn delete(&self, _cx: &dyn Context, _run: &mut Run) -> Result<Step, Failure> {
        Ok(Step::Done)
    }

    async fn attribute(
        &self,
        _cx: &dyn Context,
        instance: &Instance,
        path: &[Value],
    ) -> Result<Value, Failure> {
        Ok(sole_attribute("value", instance.properties.get("value"), path))
    }
}
