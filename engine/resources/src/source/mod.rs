//! What a stack is made from: its template, its environment and its tree's files.

mod generated;
mod library;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use settle_template::{Environment, Error, Partial, Template};

use crate::Result;

pub(crate) use generated::{essentials, write_generated};
pub use generated::{generated_from_heat, keeping_former, members_of, parse_generated};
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
    /// About how much memory it takes. Of what it shares with others, only its part is counted.
    pub(crate) fn footprint(&self) -> usize {
        let Self { template, environment, library, .. } = self;
        template.footprint() / Arc::strong_count(template)
            + environment.footprint() / Arc::strong_count(environment)
            + library.footprint() / Arc::strong_count(library)
    }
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
        /// The order of the others, if they do not change all at once.
        sequence: Sequence,
    },
}

/// Batches of a group's members, which change one after another.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sequence {
    /// The names in each.
    pub batches: Vec<Vec<String>>,
    /// The pause between two.
    pub pause: Duration,
    /// How many members are done before the first, and how many there are to be.
    pub progress: (usize, usize),
}

impl Sequence {
    /// The members that must wait for their batch.
    pub fn later(&self) -> impl Iterator<Item = &String> {
        self.batches.iter().skip(1).flatten()
    }
}

impl ChildTemplate {
    /// Its text, if a type has made that up.
    pub fn generated(&self) -> Option<&str> {
        match self {
            Self::File(_) => None,
            Self::Generated(text) | Self::Transitional { text, .. } => Some(text),
        }
    }

    /// Whether any resources keep what an earlier template has given them, for now or for good.
    pub fn leaves_any(&self) -> bool {
        matches!(self, Self::Transitional { untouched, sequence, .. } if !untouched.is_empty() || sequence.later().next().is_some())
    }

    /// About how much memory it takes to compile and start a stack with it.
    pub fn footprint(&self) -> usize {
        self.generated().map_or(0, |text| 4 * text.len() + text.lines().count() * (2 << 10))
    }
}
