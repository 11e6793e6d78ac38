//! A tree's files. Every member of a group uses the same nested template, so each is parsed once.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use settle_template::{Error, ErrorKind, Files, Limits, Template};

use crate::Result;

/// The files that came with a tree's root template.
pub struct Library {
    files: Files,
    parsed: HashMap<String, OnceLock<Result<Arc<Template>, Error>>>,
    /// What the parsed ones count for together. Aliases can make each far larger than its text.
    size: AtomicUsize,
    /// The length of all the texts.
    bytes: usize,
}

impl Library {
    /// Parses nothing yet: most files may not be templates.
    pub fn new(files: Files) -> Self {
        let parsed = files.keys().map(|key| (key.clone(), OnceLock::new())).collect();
        let bytes = files.iter().map(|(key, text)| key.len() + text.len()).sum();
        Self { files, parsed, size: AtomicUsize::new(0), bytes }
    }

    /// About how much memory it takes by now.
    pub fn footprint(&self) -> usize {
        self.bytes + self.size.load(Ordering::Relaxed)
    }

    /// The files' texts.
    pub fn files(&self) -> &Files {
        &self.files
    }

    /// The file with this key, as a template.
    pub fn template(&self, key: &str) -> Result<Arc<Template>, Error> {
        let (text, parsed) =
            self.files.get(key).zip(self.parsed.get(key)).ok_or_else(|| missing(key))?;
        parsed.get_or_init(|| self.parse(key, text)).clone()
    }

    fn parse(&self, key: &str, text: &str) -> Result<Arc<Template>, Error> {
        let limit = Limits::get().parsed();
        if self.size.load(Ordering::Relaxed) > limit {
            let message = format!(
                "the nested templates, with their aliases and patterns, take more than {} MiB",
                limit >> 20
            );
            return Err(Error::new(ErrorKind::RequestLimitExceeded, message).in_file(key));
        }
        let template = Template::parse_nested(key, text)?;
        self.size.fetch_add(template.footprint(), Ordering::Relaxed);
        Ok(Arc::new(template))
    }
}

pub(crate) fn missing(key: &str) -> Error {
    let message = format!("the nested template {key:?} is not among the files that were sent");
    Error::new(ErrorKind::StackValidationFailed, message)
}
