//! Masks that come back.
//!
//! Clients send again what they were shown: a form its defaults, a script a stack's parameters or
//! its template. For a hidden parameter that is the mask, which here stands for the value that it
//! hid. Where there is no such value, the request is refused.
//!
//! Only a request is read so. A stored definition is bound as it is, whatever it holds.

use std::borrow::Cow;
use std::sync::Arc;

use settle_resources::{Blueprint, Catalog, Outline, Source};
use settle_schema::Stack;
use settle_template::{MASK, Map, Redactor, Value, parse_document};

use crate::definition::{Stored, blocking};
use crate::read::mask::{self, Hidden};
use crate::{BoxResult, Engine, Error, Result, Retry, Spec};

/// Where an environment or a template holds a parameter's value: the section, and the pointer from
/// the parameter's entry.
const PLACES: [(&str, &str); 4] = [
    ("parameters", ""),
    ("parameter_defaults", ""),
    ("parameters", "/default"),
    ("Parameters", "/Default"),
];

/// The definition that a stack has now.
struct Current {
    stored: Stored,
    blueprint: Arc<Blueprint>,
}

/// Where a value comes from. The first that has one counts.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Origin {
    Given,
    Environment,
    EnvironmentDefault,
    TemplateDefault,
}

impl Engine {
    /// A request's definition for this stack, or for a new one, with values in place of its masks.
    pub(super) fn unmasked<'a>(
        &'a self,
        spec: &'a Spec,
        stack: Option<&'a Stack>,
    ) -> BoxResult<'a, Cow<'a, Spec>> {
        Box::pin(async move {
            let documents = spec.environments.iter().chain([&spec.template]).map(|it| &it.text);
            if !documents.chain(spec.files.values()).any(|text| text.contains(MASK))
                && !spec.parameters.values().any(|value| is_mask(value) || holds_mask(value))
            {
                return Ok(Cow::Borrowed(spec));
            }
            let current = match stack {
                Some(stack) => self.current_definition(stack).await?,
                None => None,
            };
            let (engine, spec) = (self.clone(), spec.clone());
            blocking(move || unmask(engine.catalog(), spec, current.as_ref())).await.map(Cow::Owned)
        })
    }

    async fn current_definition(&self, stack: &Stack) -> Result<Option<Current>> {
        match self.blueprint_of(stack, Retry::Brief).await {
            Ok(blueprint) => {
                Ok(Some(Current { stored: self.stored_spec(stack).await?, blueprint }))
            }
            Err(error @ Error::Unavailable(_)) => Err(error),
            // An update is the way out of a definition that cannot be loaded.
            Err(_) => Ok(None),
        }
    }
}

fn unmask(catalog: &Catalog, mut spec: Spec, current: Option<&Current>) -> Result<Spec> {
    let hidden = Hidden::of(&spec.parse()?);
    let masks_are_left = restore_documents(&mut spec, current.map(|it| &it.stored), &hidden);
    let source = spec.parse()?;
    drop_redacted(catalog, &source, &mut spec.parameters);

    let once_hidden = current.map(|it| Hidden::of(it.blueprint.source()));
    for name in source.template.parameters.keys() {
        let old =
            current.and_then(|it| value_of(name, &it.stored.parameters, it.blueprint.source()));
        if hidden.contains(name) && spec.parameters.get(name).is_some_and(is_mask) {
            spec.parameters.shift_remove(name);
            if !is_overtaken(name, &source, current) {
                spec.parameters.insert(name.clone(), old.map_or(MASK.into(), |it| it.1.clone()));
            }
        }
        let is_secret =
            hidden.contains(name) || once_hidden.as_ref().is_some_and(|it| it.contains(name));
        let new = value_of(name, &spec.parameters, &source);
        // Release 0.1.0 stored the mask as a value, and another one might replace a resource.
        let stays = old.is_some_and(|(_, value)| is_mask(value));
        if is_secret && new.is_some_and(|(_, value)| is_mask(value)) && !stays {
            return Err(refusal(&format!("The parameter {name}")));
        }
    }

    let had_mask = |it: &Current| it.blueprint.parameters().secrets().iter().any(|it| it == MASK);
    if masks_are_left && !current.is_some_and(had_mask) {
        let nested = Blueprint::check(catalog, source, &spec.parameters)?.outline()?;
        if let Some(path) = takes_mask(&nested) {
            return Err(refusal(&format!("A parameter of the nested stack {path}")));
        }
    }
    Ok(spec)
}

fn refusal(subject: &str) -> Error {
    Error::Invalid(format!(
        "{subject} would take the mask {MASK} as its value. The mask stands for a hidden value, \
         and there is none here for it to stand for. Give the real value."
    ))
}

/// Whether a value is the mask, also as a form writes it for a list or for JSON.
fn is_mask(value: &Value) -> bool {
    match value {
        Value::String(text) => text == MASK || *text == format!("\"{MASK}\""),
        Value::Array(items) => *items == [MASK],
        _ => false,
    }
}

fn holds_mask(value: &Value) -> bool {
    value.as_str().is_some_and(|text| text.contains(MASK))
}

/// The value that a parameter would be bound to, as it is written.
fn value_of<'a>(name: &str, given: &'a Map, source: &'a Source) -> Option<(Origin, &'a Value)> {
    let (declared, environment) = (source.template.parameters.get(name)?, &source.environment);
    [
        (Origin::Given, given.get(name)),
        (Origin::Environment, environment.parameters.get(name)),
        (Origin::EnvironmentDefault, environment.parameter_defaults.get(name)),
        (Origin::TemplateDefault, declared.default.as_ref()),
    ]
    .into_iter()
    .find_map(|(origin, value)| Some((origin, value.filter(|value| !value.is_null())?)))
}

/// Whether a given mask means the value in the request's own documents, and not the stack's.
///
/// A form shows the first and a stack the second, so either may have been masked. A value never
/// falls back to a weaker origin that way: a password that was chosen does not become the default.
fn is_overtaken(name: &str, source: &Source, current: Option<&Current>) -> bool {
    let none = Map::new();
    let Some((origin, value)) = value_of(name, &none, source).filter(|it| !is_mask(it.1)) else {
        return false;
    };
    let Some(Current { stored, blueprint }) = current else { return true };
    match value_of(name, &stored.parameters, blueprint.source()) {
        None => true,
        // An environment that the given value has overridden so far still loses to it.
        Some((Origin::Given, _)) => {
            origin == Origin::Environment && stored.environment.parameters.get(name) != Some(value)
        }
        Some((old, _)) => origin <= old,
    }
}

/// Drops each given value that is only the environment's, as a validation shows that: with the
/// secrets within it masked.
fn drop_redacted(catalog: &Catalog, source: &Source, given: &mut Map) {
    let written = &source.environment.parameters;
    if !given.iter().any(|(name, value)| holds_mask(value) && written.contains_key(name)) {
        return;
    }
    // What does not validate has not been shown.
    let Ok(validated) = Blueprint::check(catalog, source.clone(), &Map::new()) else { return };
    let parameters = validated.parameters();
    let secrets = Redactor::new(parameters.secrets().into_iter().collect());
    given.retain(|name, value| {
        let Some(mut shown) = written.get(name).cloned() else { return true };
        secrets.mask(&mut shown);
        !holds_mask(value) || *value != shown || parameters.hidden().any(|it| it == name)
    });
}

/// Fills the masks in a request's documents from the stack's own. True if any is left.
fn restore_documents(spec: &mut Spec, stored: Option<&Stored>, hidden: &Hidden) -> bool {
    let file = |name: &str| Some(&**stored?.files.get(name)?);
    let merged = stored.map(|Stored { environment, parameters, .. }| {
        let mut values = environment.parameters.clone();
        values.extend(parameters.clone());
        let defaults = &environment.parameter_defaults;
        serde_json::json!({ "parameters": values, "parameter_defaults": defaults }).to_string()
    });
    let template = stored.map(|it| it.template.text.as_str());
    let mut left = restore(&mut spec.template.text, template, hidden);
    for document in &mut spec.environments {
        left |= restore(&mut document.text, file(&document.name).or(merged.as_deref()), hidden);
    }
    for (name, text) in &mut spec.files {
        left |= restore(text, file(name), hidden);
    }
    left
}

/// Fills the masks in one document from the one that it replaces. True if any is left.
fn restore(text: &mut String, former: Option<&str>, hidden: &Hidden) -> bool {
    let parse = |text: &str| parse_document("", text).ok();
    let Some(mut document) = text.contains(MASK).then(|| parse(text)).flatten() else {
        return false;
    };
    let old = former.and_then(parse).unwrap_or_default();
    let (mut filled, mut left) = (false, false);
    for (section, pointer) in PLACES {
        for (name, entry) in mask::entries(&mut document, section) {
            let value =
                entry.pointer_mut(pointer).filter(|it| hidden.contains(name) && is_mask(it));
            let Some(value) = value else { continue };
            match old[section][name].pointer(pointer).filter(|it| !it.is_null() && !is_mask(it)) {
                Some(real) => (*value, filled) = (real.clone(), true),
                None => left = true,
            }
        }
    }
    if filled {
        // The same document keeps its text, and with that its comments and its lines.
        *text = former.filter(|_| document == old).map_or_else(|| document.to_string(), Into::into);
    }
    left
}

/// The path of a nested stack in which a hidden parameter would have the mask as its value.
fn takes_mask(stacks: &[Outline]) -> Option<String> {
    stacks.iter().find_map(|stack| match stack.secrets.iter().any(|secret| secret == MASK) {
        true => Some(stack.name.clone()),
        false => takes_mask(&stack.nested).map(|path| format!("{}/{path}", stack.name)),
    })
}
