//! A client for a cloud's JSON APIs.
//!
//! It repeats a call only when the service says that it did nothing. After a 401 that is with a new
//! token or, if the login has been withdrawn, with its [`Successor`]. After a 429 it is when the
//! service has named a short pause. Any other trouble goes to the engine as a [`Failure`],
//! transient if the outcome is unknown or may differ later, because only the engine can look for a
//! marker before it tries again.

mod call;
mod catalog;
mod collection;
mod collections;
mod connection;
mod directory;
mod elsewhere;
mod heat_guests;
mod keystone;
pub(crate) mod lookup;
mod names;
pub(crate) mod objects;
mod reply;
mod service;
mod services;
mod session;
mod stack_users;
#[cfg(test)]
mod tests;
mod transport;
mod turns;
mod version;

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;
use std::time::Instant;

use async_trait::async_trait;
use futures::future::BoxFuture;
use reqwest::Method;
use serde::{Deserialize, Serialize};
use settle_resources::{Failure, Result};
use tokio::sync::{Mutex, Semaphore};
use url::Url;

use crate::credentials::{Credentials, IDENTITY, Interface, Login, Override, Secret};
use session::Session;
use transport::Transport;

pub(crate) use call::Call;
pub(crate) use collection::Collection;
pub(crate) use collections::{COMPUTE_HOST, COMPUTE_ZONE, KEYPAIR, MAX_QUEUE_NAME, QUEUE};
pub use heat_guests::HeatLeftovers;
pub use keystone::{Identity, Role, Trust};
pub(crate) use service::{Deletion, Filter, Ids, Service, Update};
pub(crate) use services::{
    AODH, BARBICAN, BLAZAR, CINDER, DESIGNATE, GLANCE, HEAT, IRONIC, KEYSTONE, MAGNUM, MANILA,
    MISTRAL, NEUTRON, NOVA, OCTAVIA, SERVICES, SWIFT, TROVE, ZAQAR, ZUN,
};
pub(crate) use stack_users::StackUsers;
pub(crate) use turns::Turn;
pub(crate) use version::Feature;

/// How many calls to one service may be under way, so that a wide stack does not swamp it.
const CALLS_PER_SERVICE: usize = 16;

/// One project's connection to a cloud. It logs in when first needed, once for all callers.
pub struct Cloud {
    shared: Arc<Shared>,
    successor: Option<Arc<dyn Successor>>,
    /// In the handle of one resource, what its names mean.
    names: Option<parking_lot::Mutex<names::Names>>,
}

/// Finds the login that has taken the place of one that Keystone now refuses.
#[async_trait]
pub trait Successor: Send + Sync {
    /// The cloud to use now. It must lead to the same account, and may be the very same.
    async fn cloud(&self) -> Result<Arc<Cloud>>;
}

/// What all handles on one login share.
struct Shared {
    credentials: Credentials,
    route: Route,
    /// The root of Keystone's API.
    keystone: Url,
    /// The same for all but logins, if the credentials override it.
    keystone_override: Option<Url>,
    transport: Transport,
    latest_login: Mutex<Option<Attempt>>,
    /// By the services' types.
    slots: HashMap<&'static str, Semaphore>,
    turns: turns::Turns,
    /// The logins that stacks have brought themselves.
    others: parking_lot::Mutex<HashMap<String, Arc<Cloud>>>,
}

/// How credentials become a session.
enum Route {
    Direct,
    /// They log in to the trust with this id, in place of a project.
    Trust(String),
    /// They are a token, which this other login looks up.
    LookUp(Arc<Cloud>),
}

struct Attempt {
    ended: Instant,
    outcome: Result<Arc<Session>>,
}

/// Where objects are made.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Account {
    /// The project's id.
    pub project_id: String,
    /// The region: the one asked for, or else the catalog's only one.
    pub region: Option<String>,
}

impl fmt::Display for Account {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "project {}", self.project_id)?;
        self.region.iter().try_for_each(|region| write!(f, " in region {region}"))
    }
}

impl fmt::Debug for Cloud {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cloud")
            .field("keystone", &self.shared.keystone.as_str())
            .finish_non_exhaustive()
    }
}

impl Cloud {
    /// Checks the credentials' form. It makes no call.
    pub fn new(credentials: Credentials) -> Result<Self> {
        Shared::new(credentials, Route::Direct).map(Self::over)
    }

    /// The cloud as a trust's trustor sees it, through the trustee's login. It makes no call.
    pub fn through(trust: &Trust, trustee: Credentials) -> Result<Self> {
        Shared::new(trustee, Route::Trust(trust.id.clone())).map(Self::over)
    }

    /// The cloud as a token's holder sees it. It makes no call.
    ///
    /// `service` looks the token up, since Keystone does not let a trust's token look itself up.
    pub fn lent(token: Secret, region: Option<String>, service: Arc<Self>) -> Result<Self> {
        let (method, settings) = (Login::Token { token }, service.shared.credentials.clone());
        let credentials = Credentials { method, project: None, ..settings.in_region(region) };
        Shared::new(credentials, Route::LookUp(service)).map(Self::over)
    }

    fn over(shared: Shared) -> Self {
        Self { shared: Arc::new(shared), successor: None, names: None }
    }

    /// A handle on the same login, which turns to `successor` when Keystone refuses that login.
    pub fn followed_by(&self, successor: impl Successor + 'static) -> Self {
        Self { shared: Arc::clone(&self.shared), successor: Some(Arc::new(successor)), names: None }
    }

    /// Logs in anew, to learn whether that is still possible.
    pub async fn verify(&self) -> Result<()> {
        let held = self.shared.latest_login.lock().await.as_ref().map(|last| last.outcome.clone());
        self.session(held.and_then(Result::ok).as_ref()).await.map(drop)
    }

    /// The project and region that the credentials lead to.
    pub async fn account(&self) -> Result<Account> {
        Ok(self.session(None).await?.account.clone())
    }

    pub(crate) fn interface(&self) -> Interface {
        self.shared.credentials.interface
    }

    /// Fails unless the catalog offers this type of service, in this region or else in ours, and
    /// the service has the microversion of our usual calls.
    pub(crate) async fn require(&self, service: &str, region: Option<&str>) -> Result<()> {
        let session = self.session(None).await?;
        session.endpoint(service, region)?;
        let Some(service) = Service::of_type(service) else { return Ok(()) };
        let Some(usual) = service.microversion else { return Ok(()) };
        // A service that is down for now is for the resource to meet, which can try again.
        let offer = session.offer(service, region, &self.shared.transport).await;
        version::choose(service.title, &[usual], &offer.unwrap_or_default()).map(drop)
    }

    /// The root of a service's API.
    pub(crate) async fn root(&self, service: &Service) -> Result<Url> {
        self.session(None).await?.root(service, None)
    }

    /// The URL of something in it.
    pub(crate) async fn url(&self, service: &Service, path: &[&str]) -> Result<Url> {
        Ok(service::extended(self.root(service).await?, path))
    }

    pub(crate) fn get(&self, service: &'static Service, path: &[&str]) -> Call<'_> {
        Call::new(self, Method::GET, service, path)
    }

    pub(crate) fn post(&self, service: &'static Service, path: &[&str]) -> Call<'_> {
        Call::new(self, Method::POST, service, path)
    }

    pub(crate) fn put(&self, service: &'static Service, path: &[&str]) -> Call<'_> {
        Call::new(self, Method::PUT, service, path)
    }

    pub(crate) fn delete(&self, service: &'static Service, path: &[&str]) -> Call<'_> {
        Call::new(self, Method::DELETE, service, path)
    }

    /// A fresh session, other than the one that a service has just `refused`.
    fn session<'f>(
        &'f self,
        refused: Option<&'f Arc<Session>>,
    ) -> BoxFuture<'f, Result<Arc<Session>>> {
        Box::pin(async move {
            match (self.shared.session(refused).await, &self.successor) {
                (Err(failure), Some(successor)) if !failure.transient => {
                    let next = successor.cloud().await?;
                    if Arc::ptr_eq(&next.shared, &self.shared) {
                        return Err(failure);
                    }
                    next.shared.session(refused).await
                }
                (outcome, _) => outcome,
            }
        })
    }
}

impl Shared {
    fn new(credentials: Credentials, route: Route) -> Result<Self> {
        if credentials.trust_id.is_some() && credentials.project.is_some() {
            let rule = "A login is to a trust or to a project, and not to both";
            return Err(Failure::new("AuthorizationFailure", rule));
        }
        catalog::check_overrides(&credentials.overrides)?;
        Ok(Self {
            keystone: session::keystone_url(&credentials.auth_url)?,
            keystone_override: match credentials.overrides.get(IDENTITY) {
                Some(Override::Url(url)) => Some(session::keystone_url(url)?),
                _ => None,
            },
            transport: Transport::new(&credentials)?,
            credentials,
            route,
            latest_login: Mutex::new(None),
            slots: (SERVICES.into_iter().chain([KEYSTONE]))
                .map(|it| (it.catalog_type, Semaphore::new(CALLS_PER_SERVICE)))
                .collect(),
            turns: turns::Turns::default(),
            others: Default::default(),
        })
    }

    fn keystone_root(&self) -> Url {
        self.keystone_override.as_ref().unwrap_or(&self.keystone).clone()
    }

    async fn session(&self, refused: Option<&Arc<Session>>) -> Result<Arc<Session>> {
        let asked = Instant::now();
        let mut latest = self.latest_login.lock().await;
        if let Some(Attempt { ended, outcome }) = &*latest {
            let usable = match outcome {
                Ok(session) => {
                    session.is_fresh() && !refused.is_some_and(|r| Arc::ptr_eq(r, session))
                }
                // Those who queued behind a failed login share its failure. Otherwise each would
                // wait out a timeout in turn, or send a wrong password until the account locks.
                Err(_) => *ended > asked,
            };
            if usable {
                return outcome.clone();
            }
        }
        let outcome = Session::open(self).await.map(Arc::new);
        *latest = Some(Attempt { ended: Instant::now(), outcome: outcome.clone() });
        outcome
    }
}
