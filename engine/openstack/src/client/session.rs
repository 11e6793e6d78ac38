//! A Keystone v3 login: the token, and the catalog that came with it.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use reqwest::header::HeaderValue;
use reqwest::{Method, StatusCode};
use serde::Deserialize;
use serde_json::json;
use settle_resources::{Failure, Result};
use settle_template::Value;
use url::Url;

use super::catalog::{Catalog, Entry, web_url};
use super::service::{extended, without_version};
use super::transport::{Transport, exchange};
use super::version::{Offer, Offers};
use super::{Account, Identity, Role, Route, Service, Shared};
use crate::credentials::{Credentials, Login};

/// A token is given up this long before its end, since Nova goes on using it after it has replied.
const RENEWAL_MARGIN: Duration = Duration::from_secs(600);

pub(super) struct Session {
    pub(super) token: HeaderValue,
    pub(super) account: Account,
    pub(super) identity: Identity,
    catalog: Catalog,
    offers: Offers,
    opened: Instant,
    good_for: Duration,
}

#[derive(Deserialize)]
pub(super) struct Issued {
    pub(super) token: Token,
}

#[derive(Deserialize)]
pub(super) struct Token {
    issued_at: String,
    expires_at: String,
    user: User,
    project: Option<Project>,
    #[serde(default)]
    roles: BTreeSet<Role>,
    is_admin_project: Option<bool>,
    #[serde(default)]
    catalog: Vec<Entry>,
}

impl Token {
    pub(super) fn identity(&self) -> Option<Identity> {
        Some(Identity {
            user_id: self.user.id.clone(),
            user_name: self.user.name.clone(),
            project_id: self.project.as_ref().map(|project| project.id.clone()),
            roles: self.roles.clone(),
            is_admin_project: self.is_admin_project.unwrap_or(true),
            expires_at: humantime::parse_rfc3339_weak(&self.expires_at).ok()?,
        })
    }
}

#[derive(Deserialize)]
struct User {
    id: String,
    name: String,
}

#[derive(Deserialize)]
struct Project {
    id: String,
}

impl Session {
    pub(super) async fn open(shared: &Shared) -> Result<Self> {
        let Shared { transport, credentials, route, .. } = shared;
        let url = extended(shared.keystone.clone(), ["auth", "tokens"]);
        let opened = Instant::now();
        let (body, secret) = login_body(credentials, route);
        let reply = match (route, &credentials.method, &credentials.project) {
            (Route::LookUp(service), ..) => service.look_up(secret).await?,
            // Look the token up and use it as it is: not every token may be traded for another.
            (_, Login::Token { .. }, None) if credentials.trust_id.is_none() => {
                let request = transport.request(Method::GET, url.clone())?;
                let request = request.header("X-Auth-Token", secret);
                exchange("Keystone", request.header("X-Subject-Token", secret)).await?
            }
            _ => {
                exchange("Keystone", transport.request(Method::POST, url.clone())?.json(&body))
                    .await?
            }
        };
        if !reply.status.is_success() {
            let refusal = reply.refusal(&Method::POST, [secret]);
            let advice = advice(shared, reply.status);
            let message = format!("Cannot log in at {url}: {}{advice}", refusal.message);
            return Err(Failure { kind: "AuthorizationFailure".into(), message, ..refusal });
        }

        let mut token =
            reply.headers.get("X-Subject-Token").ok_or_else(|| reply.unreadable())?.clone();
        token.set_sensitive(true);
        let issued = reply.json::<Issued>()?.token;
        let identity = issued.identity().ok_or_else(|| reply.unreadable())?;
        let Token { issued_at, expires_at, project, catalog, .. } = issued;
        let project = project.ok_or_else(|| {
            Failure::new(
                "AuthorizationFailure",
                "The login has no project; set OS_PROJECT_NAME or OS_PROJECT_ID",
            )
        })?;
        let catalog = Catalog::new(catalog, credentials, &project.id, &identity.user_id);
        let lifetime = lifetime(&issued_at, &expires_at).ok_or_else(|| reply.unreadable())?;
        Ok(Self {
            token,
            account: Account { project_id: project.id, region: catalog.region() },
            identity,
            catalog,
            offers: Offers::default(),
            opened,
            good_for: lifetime - RENEWAL_MARGIN.min(lifetime / 2),
        })
    }

    pub(super) fn is_fresh(&self) -> bool {
        self.opened.elapsed() < self.good_for
    }

    /// A service's endpoint in this region, or else in ours.
    pub(super) fn endpoint(&self, service_type: &str, region: Option<&str>) -> Result<Url> {
        self.catalog.endpoint(service_type, &self.account, region)
    }

    /// The root of its API there.
    pub(super) fn root(&self, service: &Service, region: Option<&str>) -> Result<Url> {
        let endpoint = self.endpoint(service.catalog_type, region)?;
        Ok(service.root(endpoint, &self.account.project_id))
    }

    /// The microversions that it has there.
    pub(super) async fn offer(
        &self,
        service: &Service,
        region: Option<&str>,
        transport: &Transport,
    ) -> Result<Offer> {
        let endpoint = self.endpoint(service.catalog_type, region)?;
        let url = service.version_document(endpoint, &self.account.project_id);
        self.offers.at(service.title, url, transport, &self.token).await
    }
}

/// What to do about a login that worked once, and that Keystone now denies.
fn advice(shared: &Shared, status: StatusCode) -> &'static str {
    match (&shared.route, &shared.credentials.method, status.as_u16()) {
        (Route::Trust(_), _, 401 | 403 | 404) => {
            ". The stack's trust no longer works, most likely because the user who made it has \
             lost a role. An update or a delete by any member of the project makes a new one"
        }
        (_, Login::Token { .. }, 401 | 404) => {
            ". The token has expired or was revoked, and a token cannot be renewed. Repeat the \
             operation with a new one"
        }
        _ => "",
    }
}

/// The root of Keystone's API.
pub(super) fn keystone_url(auth_url: &str) -> Result<Url> {
    let refuse = |problem| Failure::new("AuthorizationFailure", format!("The auth URL {problem}"));
    let mut url = web_url(auth_url)
        .ok_or_else(|| refuse("must be an http or https URL with no user, query or fragment"))?;
    let path = url.path().trim_end_matches('/').to_owned();
    if path.ends_with("/v2.0") {
        return Err(refuse("is for Keystone v2.0; use /v3"));
    }
    url.set_path(without_version(&path));
    Ok(extended(url, ["v3"]))
}

/// The request for a token, and the secret in it.
fn login_body<'a>(credentials: &'a Credentials, route: &Route) -> (Value, &'a str) {
    let (method, proof, secret) = match &credentials.method {
        Login::Password { user, password } => {
            let mut user = json!(user);
            user["password"] = json!(password);
            ("password", json!({"user": user}), password)
        }
        Login::ApplicationCredential { credential, user, secret } => {
            let proof = match user {
                None => json!({"id": credential, "secret": secret}),
                Some(user) => json!({"name": credential, "user": user, "secret": secret}),
            };
            ("application_credential", proof, secret)
        }
        Login::Token { token } => ("token", json!({"id": token}), token),
    };
    let mut body = json!({"auth": {"identity": {"methods": [method], method: proof}}});
    let trust = if let Route::Trust(id) = route { Some(id) } else { credentials.trust_id.as_ref() };
    if let Some(id) = trust {
        body["auth"]["scope"] = json!({"OS-TRUST:trust": {"id": id}});
    } else if let Some(project) = &credentials.project {
        body["auth"]["scope"] = json!({"project": project});
    }
    (body, secret.expose())
}

/// Both times are Keystone's, so our own clock may be wrong.
fn lifetime(issued_at: &str, expires_at: &str) -> Option<Duration> {
    let parse = |time| humantime::parse_rfc3339_weak(time).ok();
    Some(parse(expires_at)?.duration_since(parse(issued_at)?).unwrap_or_default())
}
