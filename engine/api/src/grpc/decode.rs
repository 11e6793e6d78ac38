//! From messages to the request layer's types. Only their shape is checked here.

use std::time::Duration;

use serde_json::Value;
use settle_converge::{ANY_DEPTH, Document, Policy};
use settle_proto::v1;
use settle_schema::{Action, Phase, StackId, StackKey};

use super::{credentials, encode};
use crate::request::{Create, Definition, Error, Source, Update, UpdateMode};

pub(super) fn create(message: v1::CreateStackRequest) -> Result<Create, Error> {
    Ok(Create {
        name: message.name,
        credentials: message.credentials.map(credentials::decode).transpose()?,
        policy: Policy {
            timeout: timeout(message.timeout)?,
            rollback: Some(message.rollback_on_failure),
            tags: Some(tags(message.tags)?),
            ..Policy::DEFAULT
        },
        definition: definition(message.definition)?,
    })
}

pub(super) fn update(message: v1::UpdateStackRequest) -> Result<Update, Error> {
    let (join, clear_parameters) = (message.join, message.clear_parameters);
    let mode = match message.patch {
        _ if message.revision > 0 && (message.patch || message.definition.is_some()) => {
            return Err(Error::malformed("a revision goes with neither a definition nor a patch"));
        }
        true if join => return Err(Error::malformed("a patch cannot join an operation")),
        true => UpdateMode::Patch { clear_parameters, drop_undeclared: false },
        false if clear_parameters.is_empty() => UpdateMode::Replace { join },
        false => return Err(Error::malformed("clear_parameters is only for a patch")),
    };
    let policy = Policy {
        timeout: timeout(message.timeout)?,
        rollback: message.rollback_on_failure,
        tags: message.tags.map(|given| tags(given.values)).transpose()?,
        observe: message.observe,
        replace: message.replace,
        consent: message.consent.map(|consent| consent.tokens),
        if_idle: message.if_idle,
        revision: Some(message.revision).filter(|number| *number > 0),
    };
    Ok(Update { definition: definition(message.definition)?, policy, mode })
}

fn tags(given: Vec<String>) -> Result<Vec<String>, Error> {
    if given.iter().any(String::is_empty) {
        return Err(Error::malformed("tags must not be empty"));
    }
    Ok(given)
}

pub(super) fn definition(message: Option<v1::Definition>) -> Result<Definition, Error> {
    let v1::Definition { template, environments, files, parameters, template_url } =
        message.unwrap_or_default();
    let inline = |v1::Document { name, text }, unnamed: &str| {
        Source::Inline(Document { name: non_empty(name).unwrap_or(unnamed.to_owned()), text })
    };
    let template = match (template, non_empty(template_url)) {
        (template, None) => template.map(|template| inline(template, "template")),
        (None, Some(url)) => Some(Source::Named(url)),
        _ => return Err(Error::malformed("give a template or a template_url, not both")),
    };
    Ok(Definition {
        template,
        environments: environments.into_iter().map(|each| inline(each, "environment")).collect(),
        files,
        parameters: parameters.into_iter().map(|(key, text)| (key, Value::String(text))).collect(),
    })
}

fn timeout(timeout: Option<prost_types::Duration>) -> Result<Option<Duration>, Error> {
    let timeout = timeout.map(Duration::try_from).transpose();
    timeout.map_err(|_| Error::malformed("timeout must not be negative"))
}

/// A field that must be set.
pub(super) fn present<T>(field: Option<T>, name: &str) -> Result<T, Error> {
    field.ok_or_else(|| Error::malformed(format!("{name} is required")))
}

/// Protobuf spells an unset string as an empty one.
pub(super) fn non_empty(text: String) -> Option<String> {
    Some(text).filter(|text| !text.is_empty())
}

pub(super) fn depth(show_nested: bool, max_depth: u32) -> usize {
    match (show_nested, max_depth) {
        (false, _) => 0,
        (true, 0) => ANY_DEPTH,
        (true, levels) => levels.try_into().unwrap_or(ANY_DEPTH),
    }
}

pub(super) fn ids(ids: &[String]) -> Result<Vec<StackId>, Error> {
    ids.iter()
        .map(|id| id.parse().map_err(|_| Error::malformed("a stack's id is a UUID")))
        .collect()
}

pub(super) fn actions(numbers: &[i32]) -> Result<Vec<Action>, Error> {
    each(numbers, "an action", encode::from_action)
}

pub(super) fn phases(numbers: &[i32]) -> Result<Vec<Phase>, Error> {
    each(numbers, "a status", encode::from_status)
}

pub(super) fn sort_keys(numbers: &[i32]) -> Result<Vec<StackKey>, Error> {
    each(numbers, "a sort key", |key| match key {
        v1::StackKey::Unspecified => None,
        v1::StackKey::Name => Some(StackKey::Name),
        v1::StackKey::Status => Some(StackKey::Phase),
        v1::StackKey::CreateTime => Some(StackKey::CreatedAt),
        v1::StackKey::UpdateTime => Some(StackKey::UpdatedAt),
    })
}

/// An unknown value is refused. If it were dropped, the filter could become empty and match all.
fn each<Wire: TryFrom<i32>, T>(
    numbers: &[i32],
    what: &str,
    meaning: impl Fn(Wire) -> Option<T>,
) -> Result<Vec<T>, Error> {
    let one = |&number| {
        let known = Wire::try_from(number).ok().and_then(&meaning);
        known.ok_or_else(|| Error::malformed(format!("{number} is not {what}")))
    };
    numbers.iter().map(one).collect()
}
