//! A validated template, in the CloudFormation spelling from which Horizon draws its forms.

use serde_json::{Value, json};
use settle_converge::{Interface, ParameterInfo, Validated};
use settle_template::{Constraint, MASK, Map, ParameterGroup, ParameterType};

use super::merged;

/// Heat's key for each part of a constraint.
const RULES: [(&str, &str); 9] = [
    ("MinLength", "/length/min"),
    ("MaxLength", "/length/max"),
    ("MinValue", "/range/min"),
    ("MaxValue", "/range/max"),
    ("Step", "/modulo/step"),
    ("Offset", "/modulo/offset"),
    ("AllowedValues", "/allowed_values"),
    ("AllowedPattern", "/allowed_pattern"),
    ("CustomConstraint", "/custom_constraint"),
];

pub(in crate::rest) fn template(valid: Validated) -> Value {
    merged(interface(valid.interface), json!({ "Environment": valid.environment }))
}

fn interface(Interface { description, parameters, groups, nested }: Interface) -> Value {
    let parameters = parameters.into_iter().map(|each| (each.name.clone(), parameter(each)));
    let mut view = json!({
        "Description": description.as_deref().unwrap_or("No description"),
        "Parameters": parameters.collect::<Map>(),
    });
    if !groups.is_empty() {
        view["ParameterGroups"] = groups.into_iter().map(group).collect();
    }
    for each in nested {
        view["NestedParameters"][&each.name] =
            merged(json!({ "Type": each.type_name }), interface(each.interface));
    }
    view
}

fn group(ParameterGroup { label, description, parameters }: ParameterGroup) -> Value {
    let texts = [("label", label), ("description", description)].into_iter();
    let texts = texts.filter_map(|(key, text)| Some((key, Value::String(text?))));
    texts.chain([("parameters", parameters.into())]).collect()
}

fn parameter(parameter: ParameterInfo) -> Value {
    let shown = parameter.value.as_ref().or(parameter.default.as_ref());
    let is_masked = shown.is_some_and(|value| value == MASK);
    let mut view = json!({
        "Type": parameter.kind.cloudformation_name(),
        "Description": parameter.description.unwrap_or_default(),
        "NoEcho": parameter.hidden.to_string(),
        "Label": parameter.label.unwrap_or(parameter.name),
    });
    let tags = (!parameter.tags.is_empty()).then(|| parameter.tags.into());
    for (key, value) in [("Default", parameter.default), ("Value", parameter.value), ("Tags", tags)]
    {
        if let Some(value) = value {
            view[key] = value;
        }
    }
    let constraints: Vec<_> = parameter.constraints.iter().map(Constraint::as_written).collect();
    for (key, pointer) in RULES {
        if let Some(value) = constraints.iter().rev().find_map(|each| each.pointer(pointer)) {
            view[key] = value.clone();
        }
    }
    let words: Vec<_> =
        constraints.iter().filter_map(|each| each["description"].as_str()).collect();
    if !words.is_empty() {
        view["ConstraintDescription"] = words.join(" ").into();
    }
    if let (true, Value::Object(rules)) = (is_masked, &mut view) {
        admit_mask(rules, parameter.kind);
    }
    view
}

/// Lets a form hold the mask and send it back. It would otherwise refuse the mask for its length,
/// or put the first choice of a list or a ticked box in its place. The real value is checked later.
fn admit_mask(rules: &mut Map, kind: ParameterType) {
    let length = MASK.len() as f64;
    rules.retain(|key, rule| match key.as_str() {
        "MinLength" => rule.as_f64().is_some_and(|least| least <= length),
        "MaxLength" => rule.as_f64().is_some_and(|most| most >= length),
        "CustomConstraint" => false,
        _ => true,
    });
    if kind == ParameterType::Boolean {
        rules.entry("AllowedValues").or_insert_with(|| json!([true, false]));
    }
    if let Some(Value::Array(choices)) = rules.get_mut("AllowedValues") {
        choices.insert(0, MASK.into());
    }
}
