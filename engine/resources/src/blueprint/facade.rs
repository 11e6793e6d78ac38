//! A template that the registry puts in the place of another type must be able to stand in for it.
//!
//! The messages are Heat's, whole: its clients compare them.

use std::collections::{HashMap, HashSet};

use settle_template::{Environment, Error, ErrorKind, Parameter, ParameterType, Template};

use super::fault::printable;
use crate::{Blueprint, Planned, PropertyType, Result};

/// What users of a type may count on.
struct Facade<'a> {
    /// Each property's name and type, and whether it is required.
    properties: Vec<(&'a str, PropertyType, bool)>,
    attributes: Vec<&'a str>,
}

impl Blueprint {
    /// `within` is the environment of the template's own stack, which lacks the entry that led to
    /// it. If the type still means something there, that is what the template stands in for.
    pub(super) fn check_facade(
        &self,
        within: &Environment,
        planned: &Planned,
        provider: &Template,
    ) -> Result<(), Error> {
        let Ok(hidden) = self.resolve(within, "", &planned.type_name) else { return Ok(()) };
        let descriptor = hidden.implementation.descriptor();
        let is_alias = hidden.template.is_none() && descriptor.name != planned.type_name;
        // A template takes a cloud type's place where a cloud lacks the service, and then offers only
        // what its users need. What they do use is checked against it in any case.
        if is_alias || descriptor.service.is_some() || hidden.template == planned.template {
            return Ok(());
        }
        let loaded = hidden.load(&self.source.library)?;
        let facade = match &loaded.template {
            Some(template) => Facade::of(template, within),
            None => Facade {
                properties: descriptor.signature().collect(),
                attributes: descriptor.attributes.iter().map(|it| it.name.as_str()).collect(),
            },
        };
        let fault = facade.fault(&Facade::of(provider, within), &printable(&planned.type_name));
        fault.map_or(Ok(()), |message| Err(Error::new(ErrorKind::StackValidationFailed, message)))
    }
}

impl<'a> Facade<'a> {
    fn of(template: &'a Template, environment: &Environment) -> Self {
        let property = |(name, parameter): (&'a String, &Parameter)| {
            let kind = match parameter.kind {
                ParameterType::String => PropertyType::String,
                ParameterType::Number => PropertyType::Number,
                ParameterType::Boolean => PropertyType::Boolean,
                ParameterType::CommaDelimitedList => PropertyType::List,
                ParameterType::Json => PropertyType::Map,
            };
            let default = environment.parameter_defaults.get(name).or(parameter.default.as_ref());
            (name.as_str(), kind, default.is_none_or(|value| value.is_null()))
        };
        Self {
            properties: template.parameters.iter().map(property).collect(),
            attributes: template.outputs.keys().map(String::as_str).collect(),
        }
    }

    fn fault(&self, provider: &Self, type_name: &str) -> Option<String> {
        let offered: HashMap<_, _> = provider.properties.iter().map(|it| (it.0, it.1)).collect();
        for &(name, kind, required) in &self.properties {
            let as_parameter =
                if kind == PropertyType::Integer { PropertyType::Number } else { kind };
            match offered.get(name) {
                None if required => {
                    let name = printable(name);
                    return Some(format!(
                        "Required property {name} for facade {type_name} missing in provider"
                    ));
                }
                Some(&given) if given != as_parameter && kind != PropertyType::Any => {
                    let (name, kind, given) = (printable(name), kind.name(), given.name());
                    return Some(format!(
                        "Property {name} type mismatch between facade {type_name} ({kind}) and provider ({given})"
                    ));
                }
                _ => {}
            }
        }
        let declared: HashSet<_> = self.properties.iter().map(|it| it.0).collect();
        if let Some((name, ..)) =
            provider.properties.iter().find(|it| it.2 && !declared.contains(it.0))
        {
            let name = printable(name);
            return Some(format!(
                "Provider requires property {name} unknown in facade {type_name}"
            ));
        }
        let outputs: HashSet<_> = provider.attributes.iter().collect();
        let name = printable(self.attributes.iter().find(|name| !outputs.contains(name))?);
        Some(format!("Attribute {name} for facade {type_name} missing in provider"))
    }
}
