//! One error type for the whole language: a kind that clients know, a place, and a message.

use std::fmt;

/// A place in a document. Both numbers start at 1, and columns count characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Position {
    /// The line.
    pub line: u32,
    /// The column.
    pub column: u32,
}

impl Position {
    pub(crate) const START: Self = Self { line: 1, column: 1 };

    /// The position just after `text`, which starts here.
    pub(crate) fn after(self, text: &str) -> Self {
        text.chars().fold(self, |Self { line, column }, c| match c {
            '\n' => Self { line: line.saturating_add(1), column: 1 },
            _ => Self { line, column: column.saturating_add(1) },
        })
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.line, self.column)
    }
}

/// What went wrong. The variants carry Heat's names, because clients match on them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::IntoStaticStr)]
pub enum ErrorKind {
    /// A document or a parameter's value breaks a rule of the language.
    StackValidationFailed,
    /// The version is missing or unknown, or no longer has a function that the template calls.
    InvalidTemplateVersion,
    /// The template has a section that its version does not know.
    InvalidTemplateSection,
    /// A resource is named that the stack does not have.
    InvalidTemplateReference,
    /// An attribute is named that the resource does not have.
    InvalidTemplateAttribute,
    /// The declaration of a parameter is wrong.
    InvalidSchemaError,
    /// A parameter has no value.
    UserParameterMissing,
    /// A value is given for a parameter that the template does not declare.
    UnknownUserParameter,
    /// An update changes an immutable parameter.
    ImmutableParameterModified,
    /// Resources depend on each other in a circle.
    CircularDependencyException,
    /// Two environments merge one parameter in different ways.
    ConflictingMergeStrategyForParam,
    /// A parameter's values cannot be merged.
    InvalidMergeStrategyForParam,
    /// The registry names a hook that does not exist.
    InvalidBreakPointHook,
    /// The registry restricts an action that cannot be.
    InvalidRestrictedAction,
    /// An external resource depends on another.
    InvalidExternalResourceDependency,
    /// Heat has this feature and Settle does not.
    NotSupported,
    /// A resource type belongs to a service for which Settle has no types.
    ResourceTypeUnavailable,
    /// The input is too large or too deep.
    RequestLimitExceeded,
    /// A function's argument has the right type and a wrong value.
    ValueError,
    /// A function's argument has the wrong type.
    TypeError,
}

impl ErrorKind {
    /// The name under which Heat reports this kind.
    pub fn heat_name(self) -> &'static str {
        self.into()
    }
}

/// A fault in a template, an environment or a parameter, shown as `file:line:column: message`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    /// The class of fault.
    pub kind: ErrorKind,
    /// The document that holds the fault.
    pub file: Option<String>,
    /// Where in that document.
    pub position: Option<Position>,
    /// The cause, for people.
    pub message: String,
    /// The further errors that the same validation found. Their own `others` are empty.
    pub others: Box<[Error]>,
}

impl Error {
    /// An error that has no place yet.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, file: None, position: None, message: message.into(), others: Box::default() }
    }

    /// Sets the position, unless a more exact one is already known.
    #[must_use]
    pub fn at(mut self, position: Position) -> Self {
        self.position.get_or_insert(position);
        self
    }

    /// Sets the file, unless it is already known.
    #[must_use]
    pub fn in_file(mut self, name: impl Into<String>) -> Self {
        let name = name.into();
        for other in &mut self.others {
            other.file.get_or_insert_with(|| name.clone());
        }
        self.file.get_or_insert(name);
        self
    }

    /// Itself, and then the others.
    pub fn all(&self) -> impl Iterator<Item = &Self> {
        std::iter::once(self).chain(&self.others)
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::StackValidationFailed, message)
    }

    pub(crate) fn unsupported(what: impl fmt::Display) -> Self {
        Self::new(ErrorKind::NotSupported, format!("{what} is not supported"))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.file, self.position) {
            (Some(file), Some(position)) => write!(f, "{file}:{position}: ")?,
            (Some(file), None) => write!(f, "{file}: ")?,
            (None, Some(position)) => write!(f, "{position}: ")?,
            (None, None) => {}
        }
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

/// A user's name for something, fit for a message: quoted, escaped and of bounded length.
pub(crate) fn quoted(name: &str) -> String {
    match name.char_indices().nth(200) {
        Some((end, _)) => format!("{:?}...", &name[..end]),
        None => format!("{name:?}"),
    }
}
