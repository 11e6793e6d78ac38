//! A stack's definition as a request gives it, and how it becomes the engine's.

use std::collections::BTreeMap;

use settle_converge::{Document, Patch, Spec, adopted_definition};
use settle_template::{Limits, Map};
use url::Url;

use super::{Error, context::blocking, fetch::Fetcher};

/// Where a template or an environment comes from.
pub(crate) enum Source {
    Inline(Document),
    /// A key of the definition's files, or else a URL.
    Named(String),
}

/// As much of a definition as was sent.
pub(crate) struct Definition {
    pub(crate) template: Option<Source>,
    pub(crate) environments: Vec<Source>,
    pub(crate) files: BTreeMap<String, String>,
    pub(crate) parameters: Map,
}

impl Definition {
    /// Fetches the documents that it names by a URL under one of the `prefixes`.
    pub(super) async fn fetch(mut self, prefixes: &[Url]) -> Result<Patch, Error> {
        let mut fetcher = Fetcher::new(prefixes);
        for source in self.template.iter_mut().chain(&mut self.environments) {
            if let Source::Named(name) = source
                && !self.files.contains_key(name)
                && let Some(text) = fetcher.fetch(name).await?
            {
                *source = Source::Inline(Document { name: std::mem::take(name), text });
            }
        }
        let mut parts = self.resolve()?;
        fetcher.fetch_nested(&mut parts).await?;
        Ok(parts)
    }

    /// The whole definition, with nothing fetched.
    pub(crate) fn offline(self) -> Result<Spec, Error> {
        whole(self.resolve()?)
    }

    fn resolve(self) -> Result<Patch, Error> {
        let Self { template, environments, files, parameters } = self;
        // One file may be named many times, and each mention is a copy.
        let copied = environments.iter().filter_map(|source| match source {
            Source::Named(name) => files.get(name).map(String::len),
            Source::Inline(_) => None,
        });
        if copied.sum::<usize>() > Limits::get().request {
            let limit = Limits::get().request >> 20;
            let message = format!("The environments have at most {limit} MiB in all.");
            return Err(Error::TooLarge(message));
        }
        let document = |source| match source {
            Source::Inline(document) => Ok(document),
            Source::Named(name) => match files.get(&name) {
                Some(text) => Ok(Document { text: text.clone(), name }),
                None => Err(settle_converge::Error::Invalid(format!(
                    "{name} is not among the request's files, and this service is not allowed to \
                     fetch it. Send its content, or ask the operator to allow its address."
                ))),
            },
        };
        Ok(Patch {
            template: template.map(document).transpose()?,
            environments: environments.into_iter().map(document).collect::<Result<_, _>>()?,
            files,
            parameters,
            ..Patch::default()
        })
    }
}

/// Adds to what a request gives the nested templates that its export names by a URL, and lacks.
pub(super) async fn fetch_for_adoption(
    prefixes: &[Url],
    export: &Document,
    given: Patch,
) -> Result<Patch, Error> {
    if prefixes.is_empty() {
        return Ok(given);
    }
    let (export, copy) = (export.clone(), given.clone());
    let mut all = blocking(move || adopted_definition(&export, copy)).await??;
    Fetcher::new(prefixes).fetch_nested(&mut all).await?;
    Ok(Patch { files: all.files, ..given })
}

/// Parts that must make a whole definition.
pub(super) fn whole(parts: Patch) -> Result<Spec, Error> {
    let Patch { template, environments, files, parameters, .. } = parts;
    let template = template.ok_or_else(|| Error::malformed("No template specified"))?;
    Ok(Spec { template, environments, files, parameters })
}
