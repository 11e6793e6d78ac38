//! Turns settings into credentials. `OS_USER_ID` and the key `user_id` are the same setting.

use std::path::Path;

use settle_resources::Result;
use settle_template::{Map, python};

use super::discover::read;
use super::{Credentials, CredentialsError, Domain, Interface, Login, Principal};

/// Reads an environment variable.
pub(super) type Var<'a> = &'a dyn Fn(&str) -> Option<String>;

pub(super) struct Settings<'a> {
    var: Var<'a>,
    cloud: Option<(&'a str, Map)>,
}

impl<'a> Settings<'a> {
    pub(super) fn of_environment(var: Var<'a>) -> Self {
        Self { var, cloud: None }
    }

    pub(super) fn of_cloud(var: Var<'a>, name: &'a str, entry: Map) -> Self {
        Self { var, cloud: Some((name, entry)) }
    }

    pub(super) fn credentials(&self) -> Result<Option<Credentials>, CredentialsError> {
        let auth_type =
            self.get("auth_type").unwrap_or_else(|| self.implied_auth_type().to_owned());
        if matches!(auth_type.as_str(), "none" | "noauth") || self.is_blank() {
            return Ok(None);
        }
        let auth_url = self.require("auth_url")?;
        let method = self.login(&auth_type)?;
        let project = match method {
            Login::ApplicationCredential { .. } => None,
            _ => self.principal(
                "project",
                self.get("project_id").or_else(|| self.get("tenant_id")),
                self.get("project_name").or_else(|| self.get("tenant_name")),
            ),
        };
        Ok(Some(Credentials {
            auth_url,
            method,
            project,
            region: (self.var)("OS_REGION_NAME").or_else(|| self.get("region_name")),
            interface: self.interface()?,
            ca_pem: self.get("cacert").map(|path| read(Path::new(&path))).transpose()?,
            insecure: self.flag("insecure")? == Some(true) || self.flag("verify")? == Some(false),
        }))
    }

    fn is_blank(&self) -> bool {
        let signs = ["auth_url", "password", "token", "application_credential_secret"];
        self.cloud.is_none() && signs.iter().all(|key| self.get(key).is_none())
    }

    fn implied_auth_type(&self) -> &'static str {
        if self.get("application_credential_secret").is_some() {
            "v3applicationcredential"
        } else if self.get("token").is_some() && self.get("password").is_none() {
            "token"
        } else {
            "password"
        }
    }

    fn login(&self, auth_type: &str) -> Result<Login, CredentialsError> {
        let user = || {
            self.principal("user", self.get("user_id"), self.get("username"))
                .ok_or_else(|| self.missing("username"))
        };
        Ok(match auth_type.strip_prefix("v3").unwrap_or(auth_type) {
            "password" => {
                let user = user()?;
                let password = self.get("password").or_else(|| (self.var)("OS_PASSWORD"));
                Login::Password {
                    user,
                    password: password.ok_or_else(|| self.missing("password"))?.into(),
                }
            }
            "token" => Login::Token { token: self.require("token")?.into() },
            "applicationcredential" => {
                let (credential, user) = match (
                    self.get("application_credential_id"),
                    self.get("application_credential_name"),
                ) {
                    (Some(id), _) => (id, None),
                    (None, Some(name)) => (name, Some(user()?)),
                    (None, None) => return Err(self.missing("application_credential_id")),
                };
                let secret = self.require("application_credential_secret")?.into();
                Login::ApplicationCredential { credential, user, secret }
            }
            _ => {
                let problem =
                    format!("is {auth_type:?}; use password, v3applicationcredential or token");
                return Err(self.error("auth_type", problem));
            }
        })
    }

    fn principal(&self, kind: &str, id: Option<String>, name: Option<String>) -> Option<Principal> {
        id.map(|id| Principal::Id { id })
            .or_else(|| Some(Principal::Name { name: name?, domain: self.domain(kind) }))
    }

    fn domain(&self, kind: &str) -> Domain {
        let named = |prefix: &str| {
            let id = self.get(&format!("{prefix}_id")).map(Domain::Id);
            id.or_else(|| self.get(&format!("{prefix}_name")).map(Domain::Name))
        };
        named(&format!("{kind}_domain"))
            .or_else(|| named("domain"))
            .or_else(|| named("default_domain"))
            .unwrap_or_else(|| {
                Domain::Id(self.get("default_domain").unwrap_or_else(|| "default".to_owned()))
            })
    }

    fn interface(&self) -> Result<Interface, CredentialsError> {
        let Some(word) = self.get("interface").or_else(|| self.get("endpoint_type")) else {
            return Ok(Interface::Public);
        };
        [Interface::Public, Interface::Internal, Interface::Admin]
            .into_iter()
            .find(|interface| interface.as_str() == word.trim_end_matches("URL"))
            .ok_or_else(|| {
                self.error("interface", format!("is {word:?}; use public, internal or admin"))
            })
    }

    fn flag(&self, key: &str) -> Result<Option<bool>, CredentialsError> {
        let parse = |word: String| match word.to_lowercase().as_str() {
            "true" | "yes" | "on" | "1" => Ok(true),
            "false" | "no" | "off" | "0" => Ok(false),
            _ => Err(self.error(key, format!("is {word:?}; use true or false"))),
        };
        self.get(key).map(parse).transpose()
    }

    fn get(&self, key: &str) -> Option<String> {
        match &self.cloud {
            None => (self.var)(&variable(key)),
            Some((_, entry)) => entry
                .get(key)
                .filter(|value| !value.is_null())
                .map(python::to_text)
                .filter(|text| !text.is_empty()),
        }
    }

    fn require(&self, key: &str) -> Result<String, CredentialsError> {
        self.get(key).ok_or_else(|| self.missing(key))
    }

    fn missing(&self, key: &str) -> CredentialsError {
        self.error(key, "is not set".to_owned())
    }

    fn error(&self, key: &str, problem: String) -> CredentialsError {
        let setting = match &self.cloud {
            None => variable(key),
            Some((name, _)) => format!("{key} of cloud {name:?}"),
        };
        CredentialsError::Setting { setting, problem }
    }
}

fn variable(key: &str) -> String {
    format!("OS_{}", key.to_uppercase())
}
