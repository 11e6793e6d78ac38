//! What a stack is made from: its template, its environment and its tree's files.

mod generated;
mod library;

use std::collections::BTreeSet;
use std::sync::Arc;

use settle_template::{Environment, Error, Partial, Template};

use crate::Result;

pub use generated::parse_generated;
pub(crate) use generated::{HEAD, TAIL};
pub use library::Library;
pub(crate) use library::missing;

/// How the name of a template that a group wrote begins.
pub const GENERATED: &str = "<members of ";

/// What a stack is made from.
#[derive(Clone)]
pub struct Source {
    /// Its template.
    pub template: Arc<Template>,
    /// Its environment.
    pub environment: Arc<Environment>,
    /// Its tree's files.
    pub library: Arc<Library>,
    /// For a nested stack, what `resource_facade` reads.
    pub facade: Option<Partial>,
}

impl Source {
    /// What the nested stack of a resource of this stack is made from, and its template's text.
    pub fn nested(
        &self,
        resource: &str,
        type_name: &str,
        template: ChildTemplate,
    ) -> Result<(Self, Arc<str>), Error> {
        let library = self.library.clone();
        let (template, text) = match template {
            ChildTemplate::File(key) => {
                (library.template(&key)?, library.files().get(&key).cloned().unwrap_or_default())
            }
            ChildTemplate::Generated(text) | ChildTemplate::Transitional { text, .. } => {
                (Arc::new(parse_generated(&format!("{GENERATED}{resource}>"), &text)?), text.into())
            }
        };
        let environment = Arc::new(self.environment.for_template(resource, type_name));
        Ok((Self { template, environment, library, facade: Some(Partial::Unknown) }, text))
    }
}

/// Where a nested stack's template comes from.
#[derive(Clone, Debug, PartialEq)]
pub enum ChildTemplate {
    /// The tree's file with this key.
    File(String),
    /// This text, which the type made up.
    Generated(String),
    /// The same, for a stack in which some resources stay exactly as they are.
    Transitional {
        /// The template, which has those resources too.
        text: String,
        /// Their names.
        untouched: BTreeSet<String>,
    },
}
