//! Authentication by Keystone tokens, and what each role may do in which project.

mod caller;
mod policy;
mod role;
#[cfg(test)]
mod tests;
mod tokens;

use std::{fmt, sync::Arc};

use axum::http::{HeaderMap, header::AUTHORIZATION};
use settle_openstack::{Cloud, Credentials, Identity, Login, Secret};
use settle_resources::Failure;

pub(crate) use caller::Caller;
pub use policy::Policy;
pub(crate) use role::Role;
use tokens::Tokens;

/// Far above any token that Keystone issues.
const MAX_TOKEN_BYTES: usize = 8 << 10;

/// How callers are authenticated. The default is not at all. A clone is a cheap handle.
#[derive(Clone, Default)]
pub struct Auth(Option<Arc<Keystone>>);

struct Keystone {
    service: Credentials,
    tokens: Tokens,
    policy: Arc<Policy>,
}

/// Why a caller is refused. The text is for the caller.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum AuthError {
    /// There is no token, or it is not valid.
    Unauthenticated(String),
    /// The token is valid, but lacks the role or is for another project.
    Forbidden(String),
    /// Keystone did not answer. A 401 here would make clients throw away valid tokens.
    Unavailable(String),
}

impl Auth {
    /// Lets anyone do anything, in the project that they name.
    pub fn none() -> Self {
        Self(None)
    }

    /// Validates every caller's token with Keystone. `service` is the service user's password login.
    ///
    /// A login that Keystone refuses is an error. A Keystone that is down is not, so that the two
    /// may start in any order.
    pub async fn keystone(service: Credentials, policy: Policy) -> Result<Self, Failure> {
        if !matches!(service.method, Login::Password { .. }) {
            let rule = "The service user must log in with a password, or it cannot use trusts";
            return Err(Failure::new("AuthorizationFailure", rule));
        }
        let cloud = Cloud::new(service.clone())?;
        match cloud.account().await {
            Err(failure) if failure.transient => {
                tracing::warn!(%failure, "no caller can be authenticated until Keystone answers");
            }
            outcome => drop(outcome?),
        }
        Ok(Self(Some(Arc::new(Keystone {
            service,
            tokens: Tokens::new(cloud),
            policy: policy.into(),
        }))))
    }

    /// Checks that a caller may carry out one of these actions, in `project` or else in their own.
    /// `role` is the one that it takes if the policy has no rule for them.
    pub(crate) async fn authorize(
        &self,
        headers: &HeaderMap,
        project: Option<&str>,
        (role, actions): (Role, &str),
    ) -> Result<Caller, AuthError> {
        let project = project.filter(|project| !project.is_empty());
        let Some(keystone) = &self.0 else { return Ok(Caller::unauthenticated(project)) };
        let token = token(headers)?;
        let identity = keystone.tokens.identify(&token).await?;
        // The service's Keystone URL, region and TLS settings, with the caller's token as the login.
        let method = Login::Token { token };
        let credentials = Credentials { method, project: None, ..keystone.service.clone() };
        Caller::with_token(&identity, credentials, project, &keystone.policy)?.to(role, actions)
    }

    /// Whose token a request has. `None` if nobody is authenticated.
    pub(crate) async fn identify(
        &self,
        headers: &HeaderMap,
    ) -> Result<Option<Arc<Identity>>, AuthError> {
        let Some(keystone) = &self.0 else { return Ok(None) };
        keystone.tokens.identify(&token(headers)?).await.map(Some)
    }

    /// Refuses a token that has no role, and that no rule could let do anything.
    pub(crate) async fn check_token(&self, headers: &HeaderMap) -> Result<(), AuthError> {
        match &self.0 {
            Some(keystone) if keystone.policy.has_rules() => self.identify(headers).await.map(drop),
            _ => self.authorize(headers, None, (Role::Reader, "")).await.map(drop),
        }
    }

    /// Holds a user whom Heat has made for a guest to the file's rule for an action, if it has one.
    pub(crate) fn check_stack_user(&self, user: &Identity, action: &str) -> Result<(), AuthError> {
        let project = user.project_id.as_deref().unwrap_or_default();
        match self.0.as_ref().map(|keystone| &keystone.policy) {
            Some(policy) if policy.has_rule(action) && !policy.allows(action, user, project) => {
                Err(caller::denied(action))
            }
            _ => Ok(()),
        }
    }

    /// Whether callers must have a token.
    pub(crate) fn needs_token(&self) -> bool {
        self.0.is_some()
    }

    /// The `WWW-Authenticate` header that goes with [`AuthError::Unauthenticated`].
    pub(crate) fn challenge(&self) -> Option<String> {
        self.0.as_ref().map(|keystone| format!("Keystone uri=\"{}\"", keystone.service.auth_url))
    }
}

impl fmt::Debug for Auth {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.0.is_some() { "Auth::keystone" } else { "Auth::none" })
    }
}

fn token(headers: &HeaderMap) -> Result<Secret, AuthError> {
    let text = |name: &str| headers.get(name)?.to_str().ok();
    let bearer = || {
        let (scheme, token) = text(AUTHORIZATION.as_str())?.split_once(' ')?;
        scheme.eq_ignore_ascii_case("bearer").then_some(token)
    };
    match text("x-auth-token").or_else(bearer).map(str::trim) {
        None | Some("") => Err(AuthError::Unauthenticated(
            "This request needs a Keystone token, in the X-Auth-Token header.".into(),
        )),
        Some(token) if token.len() > MAX_TOKEN_BYTES => Err(tokens::bad_token()),
        Some(token) => Ok(token.into()),
    }
}
