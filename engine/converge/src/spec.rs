//! A stack as a user describes it.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use settle_resources::{Library, Source};
use settle_template::{Environment, Limits, Map, Template};

use crate::Result;
use crate::memory::{PARSED, share};

/// A template or an environment.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Document {
    /// Its name, for messages.
    pub name: String,
    /// Its YAML or JSON.
    pub text: String,
}

/// What a stack should be.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Spec {
    /// The template.
    pub template: Document,
    /// The environments, merged in order.
    pub environments: Vec<Document>,
    /// The nested templates and other files, by the names that the templates use for them.
    pub files: BTreeMap<String, String>,
    /// Values for the template's parameters. They win over those of the environments.
    pub parameters: Map,
}

impl Spec {
    /// About how much memory it takes to compile it. Most large files are not templates.
    pub fn footprint(&self) -> usize {
        let documents = self.environments.iter().chain([&self.template]);
        let files = self.files.values().map(String::len).sum::<usize>();
        let nested = (PARSED * files).min(Limits::get().parsed()).min(share(16));
        PARSED * documents.map(|it| it.text.len()).sum::<usize>() + files + nested
    }
    pub(crate) fn parse(&self) -> Result<Source> {
        let template = Arc::new(Template::parse(&self.template.name, &self.template.text)?);
        let files = self.files.iter().map(|(name, text)| (name.clone(), text.as_str().into()));
        let library = Arc::new(Library::new(files.collect()));
        // Any template may say how the values of a parameter merge.
        let mut templates = vec![template.clone()];
        if self.environments.len() > 1 {
            templates.extend(library.files().keys().flat_map(|key| library.template(key)));
        }
        let mut environment = Environment::default();
        for document in &self.environments {
            environment.merge(&templates, Environment::parse(&document.name, &document.text)?)?;
        }
        Ok(Source { template, environment: Arc::new(environment), library, facade: None })
    }
}
