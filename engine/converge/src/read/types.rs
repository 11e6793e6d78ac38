//! Describing resource types.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use settle_resources::{Attribute, Catalog, Descriptor, Property, PropertyInfo, PropertyType};
use settle_template::{Constraint, Map, ParameterType, Template};

use crate::{Error, Result, Site};

/// A resource type, as far as a template can use it.
#[derive(Clone, Debug)]
pub struct TypeInfo {
    /// Its name.
    pub name: String,
    /// What it is for.
    pub description: String,
    /// The role that a caller must have to use it.
    pub role: Option<String>,
    /// Its properties.
    pub properties: Vec<PropertyInfo>,
    /// The keys of its `update_policy`.
    pub update_policy: Vec<PropertyInfo>,
    /// Its attributes, `show` included.
    pub attributes: Vec<Attribute>,
}

/// The language in which to write a template.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TemplateFormat {
    /// HOT.
    Hot,
    /// CloudFormation's, which Heat's clients ask for by default. No stack can be made of it.
    Cfn,
}

/// The resource types by name: all, or those whose names begin with a match of a regular
/// expression.
pub fn resource_types(
    catalog: &Catalog,
    site: &Site,
    pattern: Option<&str>,
) -> Result<Vec<TypeInfo>> {
    let filter = pattern.map(|pattern| Constraint::allowed_pattern(&format!("(?:{pattern}).*")));
    let filter = filter.transpose().map_err(|_| {
        Error::Invalid("The filter for names is not a regular expression that can be used.".into())
    })?;
    let matches = |name: &str| filter.as_ref().is_none_or(|it| it.check(&name.into()).is_ok());
    let names = catalog
        .descriptors()
        .map(|it| &it.name)
        .chain(site.registry.keys().filter(|it| !it.ends_with('*')));
    let names = BTreeSet::from_iter(names.filter(|name| matches(name)));
    Ok(names.into_iter().flat_map(|name| resource_type(catalog, site, name)).collect())
}

/// One resource type.
pub fn resource_type(catalog: &Catalog, site: &Site, name: &str) -> Result<TypeInfo> {
    let target = site.target_of(name);
    let found = match site.files.get(&target) {
        Some(text) => Some(describe(&descriptor_of(name, &Template::parse(&target, text)?))),
        None => {
            let found = catalog.get(&target).map(|it| it.descriptor());
            found.filter(|it| it.name == target && !it.internal).map(describe)
        }
    };
    let found = found.ok_or_else(|| Error::no_such("Resource Type", name))?;
    Ok(TypeInfo { name: name.to_owned(), ..found })
}

/// A template as a type: its parameters are the properties, and its outputs the attributes.
fn descriptor_of(name: &str, template: &Template) -> Descriptor {
    let properties = template.parameters.iter().map(|(name, parameter)| {
        let property = match parameter.kind {
            ParameterType::String => Property::string(name.clone()),
            ParameterType::Number => Property::number(name.clone()),
            ParameterType::Boolean => Property::boolean(name.clone()),
            ParameterType::Json => Property::map(name.clone()),
            ParameterType::CommaDelimitedList => Property::list(name.clone()),
        };
        let property =
            property.about(parameter.description.clone().unwrap_or_default()).updatable();
        if parameter.default.is_none() { property.required() } else { property }
    });
    let outputs = template.outputs.iter();
    Descriptor::new(name, template.description.as_deref().unwrap_or_default())
        .properties(properties)
        .attributes(
            outputs
                .map(|(name, it)| (name.as_str(), it.description.as_deref().unwrap_or_default())),
        )
}

fn describe(kind: &Descriptor) -> TypeInfo {
    let show =
        Attribute { name: "show".into(), description: "All that is known of the object.".into() };
    TypeInfo {
        name: kind.name.clone(),
        description: kind.description.clone(),
        role: kind.role.clone(),
        properties: kind.describe_properties(),
        update_policy: kind.describe_update_policy(),
        attributes: kind.attributes.iter().cloned().chain([show]).collect(),
    }
}

/// A template that wraps one resource of a type: a parameter for each of its properties, and an
/// output for each of its attributes.
pub fn resource_type_template(kind: &TypeInfo, format: TemplateFormat) -> Value {
    let name = &kind.name;
    let resource = name.rsplit("::").next().unwrap_or(name);
    let description = format!("A starting point: one {name}");
    let per_property = |each: fn(&PropertyInfo) -> Value| -> Map {
        kind.properties.iter().map(|property| (property.name.clone(), each(property))).collect()
    };
    let outputs = |each: &dyn Fn(&Attribute) -> Value, id| -> Map {
        let attributes = kind.attributes.iter().map(|it| (it.name.to_owned(), each(it)));
        attributes.chain([("OS::stack_id".to_owned(), id)]).collect()
    };
    match format {
        TemplateFormat::Hot => json!({
            "heat_template_version": "2016-10-14",
            "description": description,
            "parameters": per_property(hot_parameter),
            "resources": {resource: {
                "type": name,
                "properties": per_property(|it| json!({"get_param": it.name})),
            }},
            "outputs": outputs(
                &|it| json!({"description": it.description, "value": {"get_attr": [resource, it.name]}}),
                json!({"value": {"get_resource": resource}}),
            ),
        }),
        TemplateFormat::Cfn => json!({
            "HeatTemplateFormatVersion": "2012-12-12",
            "Description": description,
            "Parameters": per_property(cfn_parameter),
            "Resources": {resource: {
                "Type": name,
                "Properties": per_property(|it| match it.kind {
                    PropertyType::List => json!({"Fn::Split": [",", {"Ref": it.name}]}),
                    _ => json!({"Ref": it.name}),
                }),
            }},
            "Outputs": outputs(
                &|it| json!({"Description": it.description, "Value": {"Fn::GetAtt": [resource, it.name]}}),
                json!({"Value": {"Ref": resource}}),
            ),
        }),
    }
}

/// The type of parameter that can carry a property, in HOT and in CloudFormation's format.
fn parameter_type(property: &PropertyInfo) -> (&'static str, &'static str) {
    let of_maps = || property.children.iter().any(|item| item.kind == PropertyType::Map);
    match property.kind {
        PropertyType::String => ("string", "String"),
        PropertyType::Integer | PropertyType::Number => ("number", "Number"),
        PropertyType::Boolean => ("boolean", "Boolean"),
        PropertyType::List if of_maps() => ("json", "CommaDelimitedList"),
        PropertyType::List => ("comma_delimited_list", "CommaDelimitedList"),
        PropertyType::Map | PropertyType::Any => ("json", "Json"),
    }
}

fn hot_parameter(property: &PropertyInfo) -> Value {
    let mut parameter =
        json!({"type": parameter_type(property).0, "description": property.description});
    if let Some(default) = &property.default {
        parameter["default"] = default.clone();
    }
    if !property.constraints.is_empty() {
        parameter["constraints"] =
            property.constraints.iter().map(Constraint::as_written).collect();
    }
    parameter
}

fn cfn_parameter(property: &PropertyInfo) -> Value {
    let mut parameter =
        json!({"Type": parameter_type(property).1, "Description": property.description});
    if let Some(default) = &property.default {
        parameter["Default"] = default.clone();
    }
    for constraint in property.constraints.iter().map(Constraint::as_written) {
        for (key, pointer) in [
            ("MinLength", "/length/min"),
            ("MaxLength", "/length/max"),
            ("MinValue", "/range/min"),
            ("MaxValue", "/range/max"),
            ("AllowedValues", "/allowed_values"),
            ("AllowedPattern", "/allowed_pattern"),
        ] {
            if let Some(value) = constraint.pointer(pointer) {
                parameter[key] = value.clone();
            }
        }
    }
    parameter
}
