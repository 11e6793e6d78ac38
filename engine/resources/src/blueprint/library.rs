//! A tree's files. Every member of a group uses the same nested template, so each is parsed once.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use settle_template::{Error, ErrorKind, Files, Template};

/// The files that came with a tree's root template.
pub struct Library {
    files: Files,
    parsed: HashMap<String, OnceLock<Result<Arc<Template>, Error>>>,
}

impl Library {
    /// Parses nothing yet: most files may not be templates.
    pub fn new(files: Files) -> Self {
        let parsed = files.keys().map(|key| (key.clone(), OnceLock::new())).collect();
        Self { files, parsed }
    }

    /// The files' texts.
    pub fn files(&self) -> &Files {
        &self.files
    }

    /// The file with this key, as a template.
    pub fn template(&self, key: &str) -> Result<Arc<Template>, Error> {
        let (text, parsed) =
            self.files.get(key).zip(self.parsed.get(key)).ok_or_else(|| missing(key))?;
        parsed.get_or_init(|| Template::parse(key, text).map(Arc::new)).clone()
    }
}

pub(super) fn missing(key: &str) -> Error {
    let message = format!("the nested template {key:?} is not among the files that were sent");
    Error::new(ErrorKind::StackValidationFailed, message)
}
