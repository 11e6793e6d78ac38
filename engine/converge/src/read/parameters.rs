//! What a template asks of its user, in enough detail to draw a form.

use std::collections::BTreeSet;

use serde_json::Value;
use settle_resources::Outline;
use settle_template::{
    Constraint, Environment, MASK, Map, ParameterGroup, ParameterType, Template,
};

use super::mask::Hidden;

/// A template's description and parameters. Hidden values are masked.
#[derive(Clone, Debug, Default)]
pub struct Interface {
    /// Its description.
    pub description: Option<String>,
    /// Its parameters, in its order.
    pub parameters: Vec<ParameterInfo>,
    /// How a form should arrange them.
    pub groups: Vec<ParameterGroup>,
    /// The same of its nested stacks, if they were asked for.
    pub nested: Vec<NestedInterface>,
}

/// The interface of a nested stack. A group has no parameters, and its first member within it.
#[derive(Clone, Debug)]
pub struct NestedInterface {
    /// The name of the resource that holds the stack.
    pub name: String,
    /// That resource's type, as written.
    pub type_name: String,
    /// The stack's interface.
    pub interface: Interface,
}

/// One parameter.
#[derive(Clone, Debug)]
pub struct ParameterInfo {
    /// Its name.
    pub name: String,
    /// Its type.
    pub kind: ParameterType,
    /// A name for forms.
    pub label: Option<String>,
    /// What it is for.
    pub description: Option<String>,
    /// Whether its value is a secret.
    pub hidden: bool,
    /// Whether an update may not change it.
    pub immutable: bool,
    /// What its value must satisfy.
    pub constraints: Vec<Constraint>,
    /// Labels for other tools.
    pub tags: Vec<String>,
    /// The environment's default, or else the template's, as written.
    pub default: Option<Value>,
    /// The value that was given, as written.
    pub value: Option<Value>,
}

impl Interface {
    /// `secrets` are those of the stack and of the stacks around it.
    pub(crate) fn new(
        template: &Template,
        given: &Map,
        nested: Vec<Outline>,
        (environment, hidden): (&Environment, &Hidden),
        secrets: &BTreeSet<String>,
    ) -> Self {
        let redactor = settle_template::Redactor::new(secrets.clone());
        let parameters = template.parameters.iter().map(|(name, declared)| {
            let is_hidden = declared.hidden || environment.encrypted_param_names.contains(name);
            let show = |value: Option<&Value>, hide| {
                let value = value.filter(|value| !value.is_null())?;
                Some(if hide { MASK.into() } else { value.clone() })
            };
            // The environment's default is for every template, and so any of them can hide it.
            let default = show(environment.parameter_defaults.get(name), hidden.contains(name));
            let mut value = show(given.get(name), is_hidden);
            value.iter_mut().for_each(|value| redactor.mask(value));
            ParameterInfo {
                name: name.clone(),
                kind: declared.kind,
                label: declared.label.clone(),
                description: declared.description.clone(),
                hidden: is_hidden,
                immutable: declared.immutable,
                constraints: declared.constraints.clone(),
                tags: declared.tags.clone(),
                default: default.or_else(|| show(declared.default.as_ref(), is_hidden)),
                value,
            }
        });
        Self {
            description: template.description.clone(),
            parameters: parameters.collect(),
            groups: template.parameter_groups.clone(),
            nested: Self::all(nested, (environment, hidden), secrets),
        }
    }

    fn all(
        outlines: Vec<Outline>,
        tree: (&Environment, &Hidden),
        secrets: &BTreeSet<String>,
    ) -> Vec<NestedInterface> {
        let one = |outline: Outline| {
            let secrets = secrets.iter().cloned().chain(outline.secrets).collect();
            let interface = match &outline.template {
                Some(template) => {
                    Self::new(template, &outline.given, outline.nested, tree, &secrets)
                }
                None => {
                    Self { nested: Self::all(outline.nested, tree, &secrets), ..Self::default() }
                }
            };
            NestedInterface { name: outline.name, type_name: outline.type_name, interface }
        };
        outlines.into_iter().map(one).collect()
    }
}
