//! The type behind a nested template: its parameters are the properties, and its outputs the
//! attributes.
//!
//! Values cross as properties, so they follow the rules of properties before those of parameters:
//! null means the type's empty value, not the parameter's default. Whether a parameter is missing
//! or breaks a constraint is for the child to say when it is bound.

use async_trait::async_trait;
use settle_template::{
    Identity, Map, ParameterType, Partial, Template, Value, python, select, suggestion,
};

use super::nested;
use crate::catalog::TEMPLATE;
use crate::descriptor::entries;
use crate::{
    AttributeNames, Backing, Child, ChildTemplate, Context, Descriptor, Failure, Instance, Invalid,
    Property, Provider, Result, Run, StackInfo, Step,
};

/// The output that stands in for the stack in `get_resource`.
const STACK_ID: &str = "OS::stack_id";

pub(super) struct NestedTemplate(Descriptor);

impl NestedTemplate {
    pub(super) fn new() -> Self {
        let descriptor = Descriptor::new(TEMPLATE, "A stack made from another template.")
            .backing(Backing::Stack);
        Self(Descriptor {
            internal: true,
            attribute_names: AttributeNames::OfTemplate,
            ..descriptor
        })
    }
}

#[async_trait]
impl Provider for NestedTemplate {
    fn descriptor(&self) -> &Descriptor {
        &self.0
    }

    fn convert(&self, properties: Partial, nested: Option<&Template>) -> Result<Partial, Invalid> {
        let Some(template) = nested.filter(|_| properties != Partial::Unknown) else {
            return Ok(properties);
        };
        let convert = |(name, value): (String, Partial)| {
            let converted = match template.parameters.get(&name) {
                Some(parameter) => to_parameter(parameter.kind, value),
                None => Err(Invalid::new(format!(
                    "unknown property; {} has no such parameter{}",
                    template.file,
                    suggestion(&name, template.parameters.keys().map(String::as_str))
                ))),
            };
            match converted {
                Ok(value) => Ok((name, value)),
                Err(invalid) => Err(invalid.under(name)),
            }
        };
        entries(properties)?.into_iter().map(convert).collect::<Result<_, _>>().map(Partial::map)
    }

    async fn create(&self, _cx: &dyn Context, run: &mut Run) -> Result<Step> {
        nested::converge(run, || {
            let missing = || Failure::new("NotFound", "the nested template's file is not known");
            let template = ChildTemplate::File(run.template.clone().ok_or_else(missing)?);
            Ok(Child { template, parameters: Map::clone(&run.instance.properties), timeout: None })
        })
    }

    async fn update(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        self.create(cx, run).await
    }

    async fn attribute(
        &self,
        cx: &dyn Context,
        instance: &Instance,
        path: &[Value],
    ) -> Result<Value> {
        let Some(child) = &instance.physical_id else { return Ok(Value::Null) };
        let name = path.first().map(nested::attribute_name);
        if let Some(member) = name.as_deref().and_then(crate::descriptor::split_member) {
            return nested::read_member(cx, child, member, &path[1..]).await;
        }
        read_outputs(cx, instance, name.as_deref(), path.get(1..).unwrap_or_default()).await
    }

    async fn reference(&self, cx: &dyn Context, instance: &Instance) -> Result<Value> {
        let Some(child) = &instance.physical_id else { return Ok(instance.name.as_str().into()) };
        let (stack, mut outputs) = cx.child(child).await?;
        let failed = outputs.errors.iter().any(|(output, _)| output == STACK_ID);
        let own = outputs.values.remove(STACK_ID).filter(|_| !failed);
        Ok(own.unwrap_or_else(|| arn(stack).into()))
    }
}

/// One output of a resource's nested stack, along a path, or without a name all of them.
pub(super) async fn read_outputs(
    cx: &dyn Context,
    instance: &Instance,
    name: Option<&str>,
    path: &[Value],
) -> Result<Value> {
    let Some(child) = &instance.physical_id else { return Ok(Value::Null) };
    let (_, outputs) = cx.child(child).await?;
    let is_asked = |output: &String| name.is_none_or(|name| name == output);
    if let Some((output, error)) = outputs.errors.iter().find(|(output, _)| is_asked(output)) {
        let message = format!("output {output:?} of {:?} failed: {error}", instance.name);
        return Err(Failure::new("TemplateOutputError", message));
    }
    let Some(name) = name else { return Ok(Value::Object(outputs.values)) };
    let value = outputs.values.get(name).ok_or_else(|| {
        let message = format!("the template of {:?} has no output {name:?}", instance.name);
        Failure::new("InvalidTemplateAttribute", message)
    })?;
    Ok(select(value, path))
}

fn to_parameter(kind: ParameterType, value: Partial) -> Result<Partial, Invalid> {
    use Partial::Known;
    match (kind, value) {
        (ParameterType::String, value) => Property::string("").convert(value),
        (ParameterType::Number, value) => Property::number("").convert(value),
        (ParameterType::Boolean, value) => Property::boolean("").convert(value),
        (_, text @ Known(Value::String(_))) => Ok(text),
        (ParameterType::Json, list @ (Known(Value::Array(_)) | Partial::List(_))) => Ok(list),
        (ParameterType::Json, value) => Property::map("").convert(value),
        (ParameterType::CommaDelimitedList, value) => match Property::list("").convert(value)? {
            Known(Value::Array(items)) => Ok(Known(join(&items)?.into())),
            _ => Ok(Partial::Unknown),
        },
    }
}

/// Heat passes a list as text for the child to split again, so a comma within an item makes two
/// items, and maps are flattened as CloudFormation flattens them.
fn join(items: &[Value]) -> Result<String, Invalid> {
    let of_maps = items.first().is_some_and(Value::is_object);
    let mut parts = Vec::new();
    for (index, item) in items.iter().enumerate() {
        match item {
            Value::Object(map) if of_maps => {
                parts.extend(map.iter().map(|(key, value)| {
                    format!(".member.{index}.{key}={}", python::to_text(value))
                }))
            }
            Value::String(text) if !of_maps => parts.push(text.clone()),
            Value::Null if !of_maps => parts.push(String::new()),
            _ => {
                let message =
                    "the items for a comma_delimited_list must be all strings or all maps";
                return Err(Invalid::new(message).under(index.to_string()));
            }
        }
    }
    Ok(parts.join(","))
}

pub(super) fn arn(StackInfo { id, name, project, .. }: StackInfo) -> String {
    Identity { stack_id: id, stack_name: name, project_id: project }.arn()
}
