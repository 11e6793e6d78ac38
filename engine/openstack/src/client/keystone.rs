//! What we ask of Keystone besides a login: whose a token is, and trusts.
//!
//! These calls go to the auth URL or its override, and never to the catalog's, which a caller's token could shape.

use std::collections::BTreeSet;
use std::time::SystemTime;

use futures::future::BoxFuture;
use reqwest::{Method, RequestBuilder, StatusCode};
use serde::{Deserialize, Serialize};
use serde_json::json;
use settle_resources::Result;

use super::Cloud;
use super::reply::Reply;
use super::service::extended;
use super::services::KEYSTONE;
use super::session::Issued;
use super::transport::exchange;
use crate::credentials::Secret;

const TRUSTS: [&str; 2] = ["OS-TRUST", "trusts"];

/// Whom a token stands for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Identity {
    /// The user's id.
    pub user_id: String,
    /// The user's name.
    pub user_name: String,
    /// The project, if the token is scoped to one.
    pub project_id: Option<String>,
    /// The roles in the token's scope, implied ones included.
    pub roles: BTreeSet<Role>,
    /// False if the cloud keeps the power of its admins to one project, and this is another.
    pub is_admin_project: bool,
    /// When the token ends.
    pub expires_at: SystemTime,
}

impl Identity {
    /// Whether it has the role with this name, in any case.
    pub fn has_role(&self, name: &str) -> bool {
        self.roles.iter().any(|role| role.name.eq_ignore_ascii_case(name))
    }
}

/// A Keystone role.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
pub struct Role {
    /// Its id.
    pub id: String,
    /// Its name.
    pub name: String,
}

/// A user's leave for another to act as them in one project. It holds no secret, since only the
/// trustee can use it. Its serialised form is a stored format.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Trust {
    /// Its id.
    pub id: String,
    /// The id of the user who gave it.
    pub trustor: String,
    /// The id of the user who may use it.
    pub trustee: String,
    /// The ids of the roles that it passes on.
    pub roles: BTreeSet<String>,
    /// Whether its tokens can make further trusts, which end when it does.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub allows_redelegation: bool,
}

impl Trust {
    /// Whether it gives just what this identity has: no more, and no less.
    pub fn stands_for(&self, identity: &Identity) -> bool {
        self.trustor == identity.user_id && self.roles == role_ids(identity)
    }
}

fn role_ids(identity: &Identity) -> BTreeSet<String> {
    identity.roles.iter().map(|role| role.id.clone()).collect()
}

impl Cloud {
    /// A token for this login that is good now.
    pub async fn token(&self) -> Result<Secret> {
        Ok(String::from_utf8_lossy(self.session(None).await?.token.as_bytes()).into())
    }

    /// Who is logged in.
    pub async fn identity(&self) -> Result<Identity> {
        Ok(self.session(None).await?.identity.clone())
    }

    /// Whom another token stands for, or `None` if Keystone does not accept it.
    pub async fn identify(&self, token: &Secret) -> Result<Option<Identity>> {
        let token = token.expose();
        let reply = self.keystone(Method::GET, &["auth", "tokens"], |request| {
            request.query(&[("nocatalog", "")]).header("X-Subject-Token", token)
        });
        let reply = reply.await?;
        if reply.is_absent() || reply.status == StatusCode::BAD_REQUEST {
            return Ok(None);
        }
        if !reply.status.is_success() {
            return Err(reply.refusal(&Method::GET, [token]));
        }
        reply.json::<Issued>()?.token.identity().map(Some).ok_or_else(|| reply.unreadable())
    }

    /// Lets the user `trustee` act as this login does, until the trust is deleted.
    ///
    /// It is `None` if Keystone does not let this login pass its rights on: so with an application
    /// credential, with most trusts, and with roles that come only from federation.
    pub async fn create_trust(&self, trustee: &str) -> Result<Option<Trust>> {
        self.delegate(trustee, false).await
    }

    /// The same, and whoever is shown one of its tokens can pass it on. Heat insists on that: it
    /// makes a trust for each stack. How often a trust can be passed on is Keystone's setting.
    pub async fn create_trust_to_pass_on(&self, trustee: &str) -> Result<Option<Trust>> {
        self.delegate(trustee, true).await
    }

    async fn delegate(&self, trustee: &str, allows_redelegation: bool) -> Result<Option<Trust>> {
        let identity = self.identity().await?;
        let roles = role_ids(&identity);
        let body = json!({"trust": {
            "trustor_user_id": identity.user_id,
            "trustee_user_id": trustee,
            "project_id": identity.project_id,
            "impersonation": true,
            "allow_redelegation": allows_redelegation,
            "roles": Vec::from_iter(roles.iter().map(|id| json!({"id": id}))),
        }});
        let reply = self.keystone(Method::POST, &TRUSTS, |request| request.json(&body)).await?;
        if reply.is_absent() || reply.status == StatusCode::FORBIDDEN {
            tracing::info!(refusal = %reply.refusal(&Method::POST, []), "cannot make a trust");
            return Ok(None);
        }
        if !reply.status.is_success() {
            return Err(reply.refusal(&Method::POST, []));
        }
        let made: serde_json::Value = reply.json()?;
        let id = made["trust"]["id"].as_str().ok_or_else(|| reply.unreadable())?.to_owned();
        let (trustor, trustee) = (identity.user_id, trustee.to_owned());
        Ok(Some(Trust { id, trustor, trustee, roles, allows_redelegation }))
    }

    /// Deletes a trust, unless it is gone.
    pub async fn delete_trust(&self, trust: &Trust) -> Result<()> {
        let path = [&TRUSTS[..], &[&trust.id]].concat();
        let reply = self.keystone(Method::DELETE, &path, |request| request).await?;
        let gone = reply.status.is_success() || reply.is_absent();
        gone.then_some(()).ok_or_else(|| reply.refusal(&Method::DELETE, []))
    }

    /// All that Keystone says of another token. It is boxed because one login may need another.
    pub(super) fn look_up<'a>(&'a self, token: &'a str) -> BoxFuture<'a, Result<Reply>> {
        let subject = move |request: RequestBuilder| request.header("X-Subject-Token", token);
        Box::pin(self.keystone(Method::GET, &["auth", "tokens"], subject))
    }

    pub(super) async fn keystone(
        &self,
        method: Method,
        path: &[&str],
        complete: impl Fn(RequestBuilder) -> RequestBuilder,
    ) -> Result<Reply> {
        let shared = &self.shared;
        // The semaphore is never closed, so this holds a permit.
        let _slot = shared.slots[KEYSTONE.catalog_type].acquire().await;
        let mut refused = None;
        loop {
            let session = self.session(refused.as_ref()).await?;
            let url = extended(shared.keystone_root(), path);
            let request = shared.transport.request(method.clone(), url)?;
            let request = complete(request.header("X-Auth-Token", &session.token));
            let reply = exchange("Keystone", request).await?;
            if reply.status != StatusCode::UNAUTHORIZED || refused.replace(session).is_some() {
                return Ok(reply);
            }
        }
    }
}
