//! The functions that read from outside their arguments: parameters, files and resources.

use super::{Evaluator, Lookup, path};
use crate::error::quoted;
use crate::functions::{Function, Input};
use crate::{Error, ErrorKind, Map, Partial, Value, Version, suggestion};

/// What `resource_facade` can read.
#[derive(Clone, Copy, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub(super) enum FacadeKey {
    Metadata,
    UpdatePolicy,
    DeletionPolicy,
}

impl FacadeKey {
    /// The key in either format's spelling, which the call's shape has already checked.
    pub(super) fn named(name: &str) -> Self {
        match name {
            "metadata" | "Metadata" => Self::Metadata,
            "update_policy" | "UpdatePolicy" => Self::UpdatePolicy,
            _ => Self::DeletionPolicy,
        }
    }
}

/// The part of a `get_attr` path that its resource is asked, and the rest. `None` if it is no path.
pub(super) fn split_attribute(version: Version, path: &[Value]) -> Option<(&[Value], &[Value])> {
    match path {
        [] | [Value::Null, ..] if version >= Version::Liberty => Some((&[], &[])),
        // The first version hands a resource only the attribute's name, and walks the rest itself.
        [Value::String(_), ..] if version <= Version::Icehouse => Some(path.split_at(1)),
        [Value::String(_), ..] => Some((path, &[])),
        _ => None,
    }
}

impl Evaluator<'_> {
    /// `None` if the value awaits an answer or a parameter.
    pub(super) fn read(
        &mut self,
        input: Input,
        function: &Function,
        arguments: &Value,
    ) -> Result<Option<Value>, Error> {
        let named = || {
            match (input, arguments) {
                (Input::Parameter | Input::Attribute, Value::Array(items)) => items.split_first(),
                _ => Some((arguments, [].as_slice())),
            }
            .and_then(|(name, path)| Some((name.as_str()?, path)))
            .ok_or_else(|| function.misused())
        };
        match input {
            Input::Zones => Ok(self.look_up(Lookup::AvailabilityZones)),
            Input::Mapping => self.mapping(arguments).map(Some),
            Input::File => self.file(named()?.0).map(Some),
            Input::Facade => self.facade(named()?.0),
            Input::ResourceOrParameter if self.means_parameter(named()?.0) => {
                self.parameter(named()?)
            }
            Input::Parameter => self.parameter(named()?),
            Input::Resource | Input::ResourceOrParameter => {
                let (name, _) = named()?;
                self.check_resource(name)?;
                Ok(self.look_up(Lookup::Reference { resource: name.to_owned() }))
            }
            Input::Attribute => self.attribute(function, named()?),
        }
    }

    /// Whether `Ref` takes `name` for a parameter. A resource of the same name comes first.
    pub(super) fn means_parameter(&self, name: &str) -> bool {
        self.scope.parameters.contains(name) && !self.scope.template.resources.contains_key(name)
    }

    fn file(&self, name: &str) -> Result<Value, Error> {
        let missing = || {
            Error::new(
                ErrorKind::ValueError,
                format!("the file {} did not come with the template", self.mention(name)),
            )
        };
        self.scope.files.get(name).map(|text| Value::from(&**text)).ok_or_else(missing)
    }

    fn facade(&self, name: &str) -> Result<Option<Value>, Error> {
        let (key, default): (&str, Value) = match FacadeKey::named(name) {
            key @ FacadeKey::DeletionPolicy => (key.into(), "Delete".into()),
            key => (key.into(), Map::new().into()),
        };
        let given = match self.scope.parameters.facade() {
            Some(Partial::Known(facade)) => facade.get(key),
            Some(Partial::Map(facade)) => match facade.get(key).map(Partial::known) {
                Some(None) => return Ok(None),
                known => known.flatten(),
            },
            Some(_) => return Ok(None),
            None => return Err(Error::invalid("only a nested stack has a resource facade")),
        };
        Ok(Some(given.filter(|value| !value.is_null()).cloned().unwrap_or(default)))
    }

    fn mapping(&self, path: &Value) -> Result<Value, Error> {
        let path = path.as_array().map_or([].as_slice(), Vec::as_slice);
        path::find(&self.scope.template.mappings, path).ok_or_else(|| {
            Error::new(ErrorKind::ValueError, "Fn::FindInMap: the mappings have no such entry")
        })
    }

    fn parameter(&self, (name, path): (&str, &[Value])) -> Result<Option<Value>, Error> {
        if !self.scope.parameters.contains(name) {
            let declared = self.scope.template.parameters.keys();
            let message = format!("the template has no parameter {}", self.unknown(name, declared));
            return Err(Error::new(ErrorKind::UserParameterMissing, message));
        }
        Ok(self.scope.parameters.get(name).map(|value| path::select_in_parameter(value, path)))
    }

    fn attribute(
        &mut self,
        function: &Function,
        (name, path): (&str, &[Value]),
    ) -> Result<Option<Value>, Error> {
        let version = self.scope.template.version;
        let (asked, rest) = split_attribute(version, path).ok_or_else(|| function.misused())?;
        self.check_resource(name)?;
        let answer =
            self.look_up(Lookup::Attribute { resource: name.to_owned(), path: asked.to_vec() });
        Ok(answer.map(|value| if rest.is_empty() { value } else { path::select(&value, rest) }))
    }

    fn look_up(&mut self, lookup: Lookup) -> Option<Value> {
        let answer = self.answers.get(&lookup).cloned();
        if answer.is_none() {
            self.needs.insert(lookup);
        }
        answer
    }

    pub(super) fn check_resource(&mut self, name: &str) -> Result<(), Error> {
        let message =
            match self.scope.template.resources.get(name).map(|resource| &resource.condition) {
                None => {
                    let declared = self.scope.template.resources.keys();
                    format!("the template has no resource {}", self.unknown(name, declared))
                }
                Some(Some(condition)) if self.holds(condition)? == Some(false) => {
                    format!("resource {} is turned off by its condition", self.mention(name))
                }
                Some(_) => return Ok(()),
            };
        Err(Error::new(ErrorKind::InvalidTemplateReference, message))
    }

    /// A [mention](Self::mention), with the name that it is near to, if it may be shown.
    fn unknown<'k>(&self, name: &str, known: impl Iterator<Item = &'k String>) -> String {
        match self.mention(name) {
            shown if shown == quoted(name) => shown + &suggestion(name, known.map(String::as_str)),
            hidden => hidden,
        }
    }

    /// A name for a message. It was computed, so it may have been made from a hidden parameter.
    pub(super) fn mention(&self, name: &str) -> String {
        if self.scope.parameters.secrets().iter().any(|secret| name.contains(secret)) {
            "by that name".to_owned()
        } else {
            quoted(name)
        }
    }
}
