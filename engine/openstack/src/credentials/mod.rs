//! How to log in to a cloud.
//!
//! Credentials are stored, encrypted, with each tree, so that any worker can take over. Their
//! serialised form is therefore a stored format, and they are complete in themselves: they hold
//! the text of certificates and keys, not their paths.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// Who logs in, where, and which endpoints to use afterwards.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Credentials {
    /// Keystone's URL, with or without `/v3`.
    pub auth_url: String,
    /// The proof of identity.
    pub method: Login,
    /// The project to work in. Without one, it is the login's own or the user's default.
    #[serde(default)]
    pub project: Option<Principal>,
    /// The region. It may be left out where each service is in only one.
    #[serde(default)]
    pub region: Option<String>,
    /// Which of a service's endpoints to call.
    #[serde(default)]
    pub interface: Interface,
    /// PEM certificates to trust in place of the system's.
    #[serde(default)]
    pub ca_pem: Option<String>,
    /// Whether to accept any TLS certificate.
    #[serde(default)]
    pub insecure: bool,
    /// The id of a trust to log in to, in place of a project.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trust_id: Option<String>,
    /// A client certificate, its chain and its private key, in PEM.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub client_pem: Option<Secret>,
    /// The services that are reached in a way of their own, by their official types.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub overrides: BTreeMap<String, Override>,
}

impl Credentials {
    /// The same login for a stack in this region. URLs that were given for another do not apply.
    pub fn in_region(mut self, region: Option<String>) -> Self {
        if self.region.is_some() && self.region != region {
            self.overrides
                .retain(|service, it| service == IDENTITY || matches!(it, Override::Interface(_)));
        }
        Self { region, ..self }
    }
}

/// Keystone's type, which is also the key of its override.
pub(crate) const IDENTITY: &str = "identity";

/// How one service is reached.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Override {
    /// At this URL, whatever the catalog says. It may hold `%(project_id)s` and `%(user_id)s`.
    Url(String),
    /// At the catalog's endpoint of this kind.
    Interface(Interface),
    /// Not at all, for this reason.
    Refused(String),
}

/// A proof of identity.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Login {
    /// A user's password.
    Password {
        /// The user.
        user: Principal,
        /// The password.
        password: Secret,
    },
    /// An application credential, which carries its own project.
    ApplicationCredential {
        /// Its id or, if `user` is given, its name.
        credential: String,
        /// Its owner.
        #[serde(default)]
        user: Option<Principal>,
        /// Its secret.
        secret: Secret,
    },
    /// A token, which cannot be renewed once it expires.
    Token {
        /// The token.
        token: Secret,
    },
}

/// A user or a project. It serialises as Keystone's API spells it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Principal {
    /// By id.
    Id {
        /// The id.
        id: String,
    },
    /// By name.
    Name {
        /// The name.
        name: String,
        /// The domain in which the name is unique.
        domain: Domain,
    },
}

/// A Keystone domain. It serialises as Keystone's API spells it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Domain {
    /// By id.
    Id(String),
    /// By name.
    Name(String),
}

/// A kind of endpoint in the catalog.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Interface {
    /// For users.
    #[default]
    Public,
    /// For the cloud's own services.
    Internal,
    /// For operators.
    Admin,
}

impl Interface {
    /// The one that the catalog has this word for.
    pub fn named(word: &str) -> Option<Self> {
        [Self::Public, Self::Internal, Self::Admin].into_iter().find(|it| it.as_str() == word)
    }

    /// The catalog's word for it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Public => "public",
            Self::Internal => "internal",
            Self::Admin => "admin",
        }
    }
}

/// Text that `Debug` does not show.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Secret(String);

impl Secret {
    /// The text.
    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl<T: Into<String>> From<T> for Secret {
    fn from(text: T) -> Self {
        Self(text.into())
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("******")
    }
}

/// Why the configured credentials cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum CredentialsError {
    /// A file cannot be read.
    #[error("cannot read {}: {cause}", path.display())]
    Read {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: std::io::Error,
    },
    /// A file is not YAML. The parser's own words are left out, as they may quote a password.
    #[error("{}{}: not valid YAML", path.display(), line.map(|n| format!(":{n}")).unwrap_or_default())]
    Parse {
        /// The file.
        path: PathBuf,
        /// The line of the fault.
        line: Option<u32>,
    },
    /// The named cloud is in no file.
    #[error("there is no cloud named {name:?}: {hint}")]
    UnknownCloud {
        /// The name.
        name: String,
        /// Where we looked, or what we found.
        hint: String,
    },
    /// A setting is missing or wrong.
    #[error("{setting} {problem}")]
    Setting {
        /// The variable, or the key and its cloud.
        setting: String,
        /// What is wrong with it.
        problem: String,
    },
}
