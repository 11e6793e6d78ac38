//! A client for a cloud's JSON APIs.
//!
//! It sends each call once. The only repeat is after a 401, which says that the service did
//! nothing. Any other trouble goes to the engine as a [`Failure`], transient if the outcome is
//! unknown or may differ later, because only the engine can look for a marker before trying again.

mod call;
mod reply;
mod service;
mod session;
#[cfg(test)]
mod tests;
mod transport;

use std::fmt;
use std::sync::Arc;
use std::time::Instant;

use call::Call;
pub(super) use call::Object;
use reqwest::Method;
use serde::{Deserialize, Serialize};
pub(super) use service::Service;
use session::Session;
use tokio::sync::{Mutex, Semaphore};
use transport::Transport;
use url::Url;

use super::Credentials;
use crate::Failure;

/// How many calls to one service may be under way, so that a wide stack does not swamp it.
const CALLS_PER_SERVICE: usize = 16;

/// One project's connection to a cloud. It logs in when first needed, once for all callers.
pub struct Cloud {
    credentials: Credentials,
    tokens_url: Url,
    transport: Transport,
    latest_login: Mutex<Option<Attempt>>,
    slots: [Semaphore; Service::ALL.len()],
}

struct Attempt {
    ended: Instant,
    outcome: Result<Arc<Session>, Failure>,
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
            .field("tokens_url", &self.tokens_url.as_str())
            .finish_non_exhaustive()
    }
}

impl Cloud {
    /// Checks the credentials' form. It makes no call.
    pub fn new(credentials: Credentials) -> Result<Self, Failure> {
        Ok(Self {
            tokens_url: session::tokens_url(&credentials.auth_url)?,
            transport: Transport::new(&credentials)?,
            credentials,
            latest_login: Mutex::new(None),
            slots: Service::ALL.map(|_| Semaphore::new(CALLS_PER_SERVICE)),
        })
    }

    /// The project and region that the credentials lead to.
    pub async fn account(&self) -> Result<Account, Failure> {
        Ok(self.session(None).await?.account.clone())
    }

    /// Fails unless the catalog offers this type of service.
    pub(super) async fn require(&self, service_type: &str) -> Result<(), Failure> {
        self.session(None).await?.endpoint(service_type).map(drop)
    }

    pub(super) fn get(&self, service: Service, path: &[&str]) -> Call<'_> {
        Call::new(self, Method::GET, service, path)
    }

    pub(super) fn post(&self, service: Service, path: &[&str]) -> Call<'_> {
        Call::new(self, Method::POST, service, path)
    }

    pub(super) fn put(&self, service: Service, path: &[&str]) -> Call<'_> {
        Call::new(self, Method::PUT, service, path)
    }

    pub(super) fn delete(&self, service: Service, path: &[&str]) -> Call<'_> {
        Call::new(self, Method::DELETE, service, path)
    }

    /// A fresh session, other than the one that a service has just `refused`.
    async fn session(&self, refused: Option<&Arc<Session>>) -> Result<Arc<Session>, Failure> {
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
        let outcome =
            Session::open(&self.transport, &self.tokens_url, &self.credentials).await.map(Arc::new);
        *latest = Some(Attempt { ended: Instant::now(), outcome: outcome.clone() });
        outcome
    }
}
