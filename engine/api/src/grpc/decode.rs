//! From messages to the engine's terms. Only their shape is checked here.

use std::time::Duration;

use serde_json::Value;
use settle_converge::{ANY_DEPTH, Document, Patch, Policy, Spec};
use settle_proto::v1;
use settle_schema::{Action, Phase, StackId, StackKey};
use tonic::Status;
use url::Url;

use super::status::from_engine;
use crate::fetch::Fetcher;

/// A definition's parts, with those that it names by a URL fetched from under the `prefixes`.
pub(super) async fn fetch(
    prefixes: &[Url],
    definition: Option<v1::Definition>,
) -> Result<Patch, Status> {
    let (mut parts, url) = parts(definition)?;
    let mut fetcher = Fetcher::new(prefixes);
    if let Some(url) = url {
        parts.template = Some(fetcher.document(&url, &parts.files).await.map_err(from_engine)?);
    }
    let Patch { template, environments, files, .. } = &mut parts;
    fetcher.gather(template.as_ref(), environments, files).await.map_err(from_engine)?;
    Ok(parts)
}

/// A definition's parts, and the URL of its template if that is not among its files.
pub(super) fn parts(definition: Option<v1::Definition>) -> Result<(Patch, Option<String>), Status> {
    let v1::Definition { template, environments, files, parameters, template_url } =
        definition.unwrap_or_default();
    let document = |v1::Document { name, text }, unnamed: &str| Document {
        name: if name.is_empty() { unnamed.to_owned() } else { name },
        text,
    };
    let (template, url) = match (template, template_url) {
        (template, url) if url.is_empty() => (template, None),
        (None, name) => match files.get(&name) {
            Some(text) => (Some(v1::Document { name, text: text.clone() }), None),
            None => (None, Some(name)),
        },
        (Some(_), _) => return Err(invalid("give a template or a template_url, not both")),
    };
    let parts = Patch {
        template: template.map(|template| document(template, "template")),
        environments: environments.into_iter().map(|each| document(each, "environment")).collect(),
        files,
        parameters: parameters.into_iter().map(|(key, text)| (key, Value::String(text))).collect(),
        ..Patch::default()
    };
    Ok((parts, url))
}

/// Parts that must make a whole definition.
pub(super) fn spec(parts: Patch) -> Result<Spec, Status> {
    let Patch { template, environments, files, parameters, clear_parameters, .. } = parts;
    if !clear_parameters.is_empty() {
        return Err(invalid("clear_parameters is only for a patch"));
    }
    Ok(Spec {
        template: required(template, "definition.template")?,
        environments,
        files,
        parameters,
    })
}

pub(super) fn policy(
    timeout: Option<prost_types::Duration>,
    rollback: Option<bool>,
    tags: Option<Vec<String>>,
) -> Result<Policy, Status> {
    let timeout = timeout.map(Duration::try_from).transpose();
    let timeout = timeout.map_err(|_| invalid("timeout must not be negative"))?;
    Ok(Policy { timeout, rollback, tags, ..Policy::DEFAULT })
}

pub(super) fn required<T>(field: Option<T>, name: &str) -> Result<T, Status> {
    field.ok_or_else(|| invalid(format!("{name} is required")))
}

pub(super) fn text<'a>(field: &'a str, name: &str) -> Result<&'a str, Status> {
    required(Some(field).filter(|text| !text.is_empty()), name)
}

pub(super) fn stack(stack: &str) -> Result<&str, Status> {
    text(stack, "stack")
}

/// A field that holds JSON text. An empty one is null.
pub(super) fn json(field: &str, text: &str) -> Result<serde_json::Value, Status> {
    if text.is_empty() {
        return Ok(serde_json::Value::Null);
    }
    crate::rest::parse_json(text.as_bytes()).map_err(|why| invalid(format!("{field}: {why}")))
}

pub(super) fn depth(show_nested: bool, max_depth: u32) -> usize {
    match (show_nested, max_depth) {
        (false, _) => 0,
        (true, 0) => ANY_DEPTH,
        (true, levels) => levels.try_into().unwrap_or(ANY_DEPTH),
    }
}

pub(super) fn ids(ids: &[String]) -> Result<Vec<StackId>, Status> {
    ids.iter().map(|id| id.parse().map_err(|_| invalid("a stack's id is a UUID"))).collect()
}

pub(super) fn actions(numbers: &[i32]) -> Result<Vec<Action>, Status> {
    each(numbers, "an action", |action| match action {
        v1::Action::Unspecified => None,
        v1::Action::Init => Some(Action::Init),
        v1::Action::Create => Some(Action::Create),
        v1::Action::Update => Some(Action::Update),
        v1::Action::Delete => Some(Action::Delete),
        v1::Action::Rollback => Some(Action::Rollback),
        v1::Action::Check => Some(Action::Check),
        v1::Action::Suspend => Some(Action::Suspend),
        v1::Action::Resume => Some(Action::Resume),
        v1::Action::Snapshot => Some(Action::Snapshot),
        v1::Action::Restore => Some(Action::Restore),
        v1::Action::Adopt => Some(Action::Adopt),
        v1::Action::Signal => Some(Action::Signal),
    })
}

pub(super) fn phases(numbers: &[i32]) -> Result<Vec<Phase>, Status> {
    each(numbers, "a status", |status| match status {
        v1::Status::Unspecified => None,
        v1::Status::InProgress => Some(Phase::InProgress),
        v1::Status::Complete => Some(Phase::Complete),
        v1::Status::Failed => Some(Phase::Failed),
    })
}

pub(super) fn sort_keys(numbers: &[i32]) -> Result<Vec<StackKey>, Status> {
    each(numbers, "a sort key", |key| match key {
        v1::StackKey::Unspecified => None,
        v1::StackKey::Name => Some(StackKey::Name),
        v1::StackKey::Status => Some(StackKey::Phase),
        v1::StackKey::CreateTime => Some(StackKey::CreatedAt),
        v1::StackKey::UpdateTime => Some(StackKey::UpdatedAt),
    })
}

/// An unknown value is refused. Were it dropped, a filter of it alone would let everything pass.
fn each<Wire: TryFrom<i32>, T>(
    numbers: &[i32],
    what: &str,
    meaning: impl Fn(Wire) -> Option<T>,
) -> Result<Vec<T>, Status> {
    let one = |&number| {
        let known = Wire::try_from(number).ok().and_then(&meaning);
        known.ok_or_else(|| invalid(format!("{number} is not {what}")))
    };
    numbers.iter().map(one).collect()
}

pub(super) fn invalid(rule: impl Into<String>) -> Status {
    Status::invalid_argument(rule)
}
