//! Turns settings into credentials. `OS_USER_ID` and the key `user_id` are the same setting.

use std::collections::BTreeMap;

use settle_template::python;

use super::entry::{Entry, given};
use super::files::{expand, read};
use super::{Result, Var, bad_key};
use crate::client::{CINDER, GLANCE, HEAT, NEUTRON, NOVA, SERVICES, Service};
use crate::credentials::{
    Credentials, CredentialsError, Domain, IDENTITY, Interface, Login, Override, Principal, Secret,
};

const NEEDS_PROJECT: &str = "a stack's objects need a project; give project_name or project_id";

/// The settings that cannot be honoured, and why.
const REFUSED: [(&str, &str); 4] = [
    ("auth_methods", "Settle logs in with one method"),
    ("passcode", "a worker could not use it again; use an application credential"),
    ("system_scope", NEEDS_PROJECT),
    ("vendor_hook", "it is Python code"),
];

pub(super) struct Settings<'a> {
    var: Var<'a>,
    cloud: Option<(&'a str, Entry)>,
}

impl<'a> Settings<'a> {
    pub(super) fn of_environment(var: Var<'a>) -> Self {
        Self { var, cloud: None }
    }

    pub(super) fn of_cloud(var: Var<'a>, name: &'a str, entry: Entry) -> Self {
        Self { var, cloud: Some((name, entry)) }
    }

    pub(super) fn credentials(&self) -> Result<Option<Credentials>> {
        let auth_type = self.any(&["auth_type", "auth_plugin"]);
        let auth_type = auth_type.unwrap_or_else(|| self.implied_auth_type().to_owned());
        if matches!(auth_type.as_str(), "none" | "None" | "noauth") || self.is_blank() {
            return Ok(None);
        }
        let auth_url = self.url("auth_url")?.ok_or_else(|| self.missing("auth_url"))?;
        // A type of login is refused before the keys that only it has.
        let method = self.login(&auth_type)?;
        self.refuse_the_unsupported()?;
        let (project, trust_id) = self.scope(&method)?;
        let insecure = self.flag("insecure")? == Some(true)
            || self.get("verify").as_deref().and_then(truth) == Some(false);
        Ok(Some(Credentials {
            auth_url,
            method,
            project,
            region: self.get("region_name"),
            interface: self.interface("")?.unwrap_or_default(),
            ca_pem: if insecure { None } else { self.ca_pem()? },
            insecure,
            trust_id,
            client_pem: self.client_pem()?,
            overrides: self.overrides()?,
        }))
    }

    fn refuse_the_unsupported(&self) -> Result<()> {
        if let Some((key, why)) = REFUSED.iter().find(|(key, _)| self.get(key).is_some()) {
            return Err(self.unsupported(key, why));
        }
        if self.flag("unscoped")? == Some(true) {
            return Err(self.unsupported("unscoped", NEEDS_PROJECT));
        }
        match &self.cloud {
            Some((_, Entry { stray: Some(key), .. })) => {
                Err(self.error(&format!("auth.{key}"), "is no setting of a login".to_owned()))
            }
            None if self.get("profile").is_some() => {
                Err(self.unsupported("profile", "name the profile in clouds.yaml"))
            }
            _ => Ok(()),
        }
    }

    /// The project, or the trust.
    fn scope(&self, method: &Login) -> Result<(Option<Principal>, Option<String>)> {
        let (id, name) = (["project_id", "tenant_id"], ["project_name", "tenant_name"]);
        let project = self.principal("project", self.any(&id), self.any(&name));
        let domain = ["domain_id", "domain_name"].into_iter().find(|key| self.get(key).is_some());
        let conflict = |what| Err(self.error("trust_id", format!("cannot go with {what}")));
        match (method, project, self.get("trust_id"), domain) {
            (Login::ApplicationCredential { .. }, _, None, _) => Ok((None, None)),
            (Login::ApplicationCredential { .. }, ..) => conflict("an application credential"),
            (_, Some(_), Some(_), _) => conflict("a project, since a trust has its own"),
            (_, None, None, Some(key)) => {
                Err(self.error(key, format!("asks for a login to a domain, but {NEEDS_PROJECT}")))
            }
            (_, project, trust_id, _) => Ok((project, trust_id)),
        }
    }

    fn ca_pem(&self) -> Result<Option<String>> {
        // openstacksdk passes `verify` on to a library that takes a path there.
        let is_path = self.get("verify").is_some_and(|word| truth(&word).is_none());
        self.file(if is_path && self.get("cacert").is_none() { "verify" } else { "cacert" })
    }

    /// The key may be in the certificate's file. One from a file of its own comes first, and wins.
    fn client_pem(&self) -> Result<Option<Secret>> {
        let Some(cert) = self.file("cert")? else { return Ok(None) };
        Ok(Some([self.file("key")?.unwrap_or_default(), cert].join("\n").into()))
    }

    fn overrides(&self) -> Result<BTreeMap<String, Override>> {
        let mut all = BTreeMap::new();
        all.extend(self.endpoint("identity_")?.map(|url| (IDENTITY.to_owned(), url)));
        for service in SERVICES {
            let (mut url, mut interface, mut refused) = (None, None, None);
            for prefix in service.types().map(|name| name.replace('-', "_") + "_") {
                match self.refuse_another_service(service, &prefix) {
                    // Most stacks never call it, so only one that does is refused.
                    Err(error) if ![CINDER, GLANCE, HEAT, NEUTRON, NOVA].contains(&service) => {
                        refused = Some(Override::Refused(error.to_string()));
                    }
                    outcome => outcome?,
                }
                url = url.or(self.endpoint(&prefix)?);
                interface = interface.or(self.interface(&prefix)?);
            }
            let given = refused.or(url).or(interface.map(Override::Interface));
            all.extend(given.map(|given| (service.catalog_type.to_owned(), given)));
        }
        Ok(all)
    }

    fn endpoint(&self, prefix: &str) -> Result<Option<Override>> {
        let [new, old] = ["endpoint_override", "endpoint"].map(|key| format!("{prefix}{key}"));
        Ok(self.url(&new)?.or(self.url(&old)?).map(Override::Url))
    }

    /// Refuses what would have a service's calls go to another entry of the catalog, or to none.
    fn refuse_another_service(&self, service: &Service, prefix: &str) -> Result<()> {
        let [region, kind, name] =
            ["region_name", "service_type", "service_name"].map(|key| format!("{prefix}{key}"));
        let has = format!("has_{}", prefix.trim_end_matches('_'));
        let instead = format!("give {prefix}endpoint_override instead");
        if self.get(&region).is_some_and(|region| Some(region) != self.get("region_name")) {
            Err(self.unsupported(&region, "all of a stack is in the region of region_name"))
        } else if self.get(&kind).is_some_and(|kind| service.types().all(|it| it != kind)) {
            Err(self.unsupported(&kind, &instead))
        } else if self.get(&name).is_some() {
            Err(self.unsupported(&name, &instead))
        } else if self.flag(&has)? == Some(false) {
            Err(self.unsupported(&has, "the catalog says which services there are"))
        } else {
            Ok(())
        }
    }

    fn is_blank(&self) -> bool {
        let signs = ["auth_url", "password", "token", "application_credential_secret"];
        self.cloud.is_none() && self.any(&signs).is_none()
    }

    fn implied_auth_type(&self) -> &'static str {
        if self.get("application_credential_secret").is_some() {
            "v3applicationcredential"
        } else if self.any(&["token", "auth_token"]).is_some() && self.get("password").is_none() {
            "token"
        } else {
            "password"
        }
    }

    fn login(&self, auth_type: &str) -> Result<Login> {
        let user = || {
            self.principal("user", self.get("user_id"), self.any(&["username", "user_name"]))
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
            "token" => {
                let token = self.any(&["token", "auth_token"]);
                Login::Token { token: token.ok_or_else(|| self.missing("token"))?.into() }
            }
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

    fn interface(&self, prefix: &str) -> Result<Option<Interface>> {
        let keys = ["interface", "endpoint_type"].map(|key| format!("{prefix}{key}"));
        let parse = |(key, word): (&String, String)| {
            Interface::named(word.trim_end_matches("URL")).ok_or_else(|| {
                self.error(key, format!("is {word:?}; use public, internal or admin"))
            })
        };
        keys.iter().find_map(|key| Some((key, self.get(key)?))).map(parse).transpose()
    }

    fn flag(&self, key: &str) -> Result<Option<bool>> {
        let parse = |word: String| {
            truth(&word).ok_or_else(|| self.error(key, format!("is {word:?}; use true or false")))
        };
        self.get(key).map(parse).transpose()
    }

    fn url(&self, key: &str) -> Result<Option<String>> {
        match self.regional(key) {
            Some(url) if url.contains('{') => {
                let problem = "has a placeholder with no value; only {region_name} can have one";
                Err(self.error(key, problem.to_owned()))
            }
            url => Ok(url),
        }
    }

    /// The text of the file that a setting names. What PEM holds is ASCII, unlike its comments.
    fn file(&self, key: &str) -> Result<Option<String>> {
        let bytes = self.regional(key).map(|path| read(&expand(self.var, &path))).transpose()?;
        Ok(bytes.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
    }

    /// A setting, with the region in place of `{region_name}`.
    fn regional(&self, key: &str) -> Option<String> {
        let text = self.get(key)?;
        let filled = self.get("region_name").map(|region| text.replace("{region_name}", &region));
        filled.or(Some(text))
    }

    fn get(&self, key: &str) -> Option<String> {
        match &self.cloud {
            None => (self.var)(&variable(key)),
            Some((_, entry)) => given(&entry.settings, key).map(python::to_text),
        }
    }

    /// The first of these that is set.
    fn any(&self, keys: &[&str]) -> Option<String> {
        keys.iter().find_map(|key| self.get(key))
    }

    fn require(&self, key: &str) -> Result<String> {
        self.get(key).ok_or_else(|| self.missing(key))
    }

    fn missing(&self, key: &str) -> CredentialsError {
        self.error(key, "is not set".to_owned())
    }

    fn unsupported(&self, key: &str, why: &str) -> CredentialsError {
        self.error(key, format!("is not supported: {why}"))
    }

    fn error(&self, key: &str, problem: String) -> CredentialsError {
        match &self.cloud {
            None => CredentialsError::Setting { setting: variable(key), problem },
            Some((name, _)) => bad_key(name, key, problem),
        }
    }
}

fn truth(word: &str) -> Option<bool> {
    match word.to_lowercase().as_str() {
        "true" | "yes" | "on" | "1" => Some(true),
        "false" | "no" | "off" | "0" => Some(false),
        _ => None,
    }
}

fn variable(key: &str) -> String {
    format!("OS_{}", key.to_uppercase())
}
