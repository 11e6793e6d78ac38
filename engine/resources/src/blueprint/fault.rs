//! Gives a fault in a resource its file, line and path.
//!
//! A group's members have no file of their own, so a fault travels outwards, gathering its path,
//! until it reaches a resource that somebody wrote.

use settle_template::{Error, ErrorKind};

use crate::{Blueprint, Failure, Invalid};

/// Paths start inside the resource's definition, at `type` or `properties`.
pub(super) enum Fault {
    /// In the resource, in words that hold no value.
    Own(Invalid),
    /// In the resource, in words that may hold a value.
    Quoting(Invalid),
    /// In the file of a nested template.
    Nested(Error),
}

impl Fault {
    /// An error of the template language, as a fault of the resource at this path.
    pub(super) fn at(path: &[&str], error: Error) -> Self {
        let path = path.iter().map(|&key| key.to_owned()).collect();
        Self::Quoting(Invalid {
            path,
            failure: Failure::new(error.kind.heat_name(), error.message),
        })
    }

    /// A member's fault, as one of the group that has its type and its properties at these paths.
    pub(super) fn in_group(self, type_path: &[&str], properties_path: &[&str]) -> Self {
        let outwards = |mut invalid: Invalid| {
            let own = invalid.path.first().is_some_and(|key| key == "properties");
            let outer = ["properties"].iter().chain(if own { properties_path } else { type_path });
            let inner = invalid.path.into_iter().skip(1);
            invalid.path = outer.map(|&key| key.to_owned()).chain(inner).collect();
            invalid
        };
        match self {
            Self::Own(invalid) => Self::Own(outwards(invalid)),
            Self::Quoting(invalid) => Self::Quoting(outwards(invalid)),
            Self::Nested(error) => Self::Nested(error),
        }
    }
}

impl Blueprint {
    pub(super) fn place(&self, name: &str, fault: Fault) -> Error {
        let (path, kind, cause) = match fault {
            Fault::Own(Invalid { path, failure }) => (path, failure.kind, failure.message),
            Fault::Quoting(Invalid { path, failure }) => {
                (path, failure.kind, self.redact(failure.message))
            }
            Fault::Nested(error) => {
                let masked = |error: Error| Error { message: self.redact(error.message), ..error };
                let others = error.others.into_iter().map(masked).collect();
                return masked(Error { others, ..error });
            }
        };
        let definition = self.definition(name);
        let path: Vec<_> = path.iter().map(String::as_str).collect();
        let position = match path.as_slice() {
            ["type"] => definition.type_position,
            ["properties", inner @ ..] if !inner.is_empty() => {
                definition.properties.position_of(inner)
            }
            _ => definition.position,
        };
        let kind = [
            ErrorKind::NotSupported,
            ErrorKind::RequestLimitExceeded,
            ErrorKind::ResourceTypeUnavailable,
            ErrorKind::UserParameterMissing,
        ]
        .into_iter()
        .find(|known| known.heat_name() == kind)
        .unwrap_or(ErrorKind::StackValidationFailed);
        let steps: Vec<_> = [name].into_iter().chain(path).map(printable).collect();
        let message = format!("resources.{}: {cause}", steps.join("."));
        Error::new(kind, message).at(position).in_file(&self.source.template.file)
    }

    /// A nested template does not know which of the values that it was handed are hidden here.
    fn redact(&self, message: String) -> String {
        settle_template::redact(message, &self.parameters.secrets(), 1)
    }
}

/// A user's name for something, cut short and without control characters.
pub(super) fn printable(name: &str) -> String {
    let end = name.char_indices().nth(100).map_or(name.len(), |(end, _)| end);
    format!("{}{}", name[..end].escape_debug(), if end < name.len() { "..." } else { "" })
}
