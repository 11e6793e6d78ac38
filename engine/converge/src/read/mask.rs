//! Keeping hidden values out of what is shown.
//!
//! Where a document says which parameter a value is for, the value is masked by that name, whatever
//! it is. Only where a value has been passed on and has lost its name is it sought by its text.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use settle_resources::Source;
use settle_template::{MASK, Map, Redactor, Template, python};

/// The names of the parameters that the environment or any of the templates hides.
#[derive(Default)]
pub(crate) struct Hidden(BTreeSet<String>);

impl Hidden {
    pub(crate) fn of(source: &Source) -> Self {
        let mut names = source.environment.encrypted_param_names.clone();
        let mut note = |template: &Template| {
            let hidden = template.parameters.iter().filter(|(_, parameter)| parameter.hidden);
            names.extend(hidden.map(|(name, _)| name.clone()));
        };
        note(&source.template);
        let library = &source.library;
        library.files().keys().flat_map(|key| library.template(key)).for_each(|it| note(&it));
        Self(names)
    }

    /// Adds the names that another stack hides.
    pub(super) fn and(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }

    /// The names that this hides and `later` does not.
    pub(crate) fn lost_in(&self, later: &Self) -> Vec<String> {
        self.0.difference(&later.0).cloned().collect()
    }

    pub(crate) fn contains(&self, name: &str) -> bool {
        self.0.contains(name)
    }

    /// The environment as Heat shows it, with `given` among its parameters.
    pub(crate) fn environment(&self, source: &Source, given: &Map) -> Value {
        let environment = &source.environment;
        let mut parameters = environment.parameters.clone();
        parameters.extend(given.clone());
        let mut registry = environment.resource_registry().clone();
        registry.entry("resources").or_insert_with(|| json!({}));
        let mut shown = json!({
            "resource_registry": registry,
            "parameters": parameters,
            "parameter_defaults": environment.parameter_defaults,
            "event_sinks": environment.event_sinks,
        });
        self.mask_environment(&mut shown);
        shown
    }

    /// Masks the values in an environment document, and says whether it had any.
    pub(super) fn mask_environment(&self, document: &mut Value) -> bool {
        let mut masked = false;
        for section in ["parameters", "parameter_defaults"] {
            for (name, value) in entries(document, section) {
                masked |= self.contains(name) && hide(value);
            }
        }
        masked
    }
}

/// Masks secrets among the values of an environment document, and says whether it had any.
pub(super) fn values(document: &mut Value, secrets: &Redactor) -> bool {
    let before = document.clone();
    for section in ["parameters", "parameter_defaults"] {
        entries(document, section).for_each(|(_, value)| secrets.mask(value));
    }
    *document != before
}

/// Masks the defaults of a template document's hidden parameters, and says whether it had any.
pub(super) fn defaults(document: &mut Value, also_hidden: &BTreeSet<String>) -> bool {
    let mut masked = false;
    for (name, parameter) in entries(document, "parameters") {
        let hidden = parameter.get("hidden").is_some_and(|flag| !python::is_falsy(flag));
        if hidden || also_hidden.contains(name) {
            masked |= parameter.get_mut("default").is_some_and(hide);
        }
    }
    for (name, parameter) in entries(document, "Parameters") {
        let hidden = python::to_text(&parameter["NoEcho"]).eq_ignore_ascii_case("true");
        if hidden || also_hidden.contains(name) {
            masked |= parameter.get_mut("Default").is_some_and(hide);
        }
    }
    masked
}

pub(crate) fn entries<'a>(
    document: &'a mut Value,
    section: &str,
) -> impl Iterator<Item = (&'a String, &'a mut Value)> + use<'a> {
    document.get_mut(section).and_then(Value::as_object_mut).into_iter().flatten()
}

fn hide(value: &mut Value) -> bool {
    let has_value = !value.is_null();
    if has_value {
        *value = MASK.into();
    }
    has_value
}
