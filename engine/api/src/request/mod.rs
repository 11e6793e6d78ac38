//! The request layer: all that the gRPC and REST APIs decide, decided once.
//!
//! A request passes three stages:
//!
//! 1. [`RequestLayer::admit`] refuses overload and cross-site requests, before a body is read.
//! 2. [`RequestLayer::authorize`] checks the caller's token and role, and returns a [`Context`].
//! 3. [`Context::run`] runs the API's handler, which calls the context's methods.
//!
//! The engine is private to this module, so a handler can do only what its context offers. The
//! context's type says which role was checked: the methods in `read` are on every context, and those
//! in `change` only on a `Context<Member>`. A handler that asks for too little does not compile.

/// Defines methods of a [`Context`] that only call the engine's method of the same name.
/// `in project` puts the caller's project before the other arguments.
macro_rules! delegate {
    ($($name:ident($($arg:ident: $kind:ty),*) $(in $project:ident)? -> $answer:ty;)*) => {$(
        pub(crate) async fn $name(&self, $($arg: $kind),*) -> Result<$answer, Error> {
            Ok(self.engine.$name($(self.$project(),)? $($arg),*).await?)
        }
    )*};
}

mod body;
mod change;
mod context;
mod definition;
mod error;
mod fetch;
mod large_reads;
mod load;
mod rate;
mod read;
mod responses;
mod shares;
mod site;

use std::{sync::Arc, time::Duration};

use axum::{
    extract::Request,
    http::{HeaderMap, Method, Uri, request::Parts},
    middleware::Next,
    response::Response,
};
use serde_json::Value;
use settle_converge::{ACCESS_KEY, Engine, HeatCaller, Limit, MetadataGrant, SignalGrant, Signed};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use url::{Host, Url};
use uuid::Uuid;

pub(crate) use self::{
    body::{UnreadBody, parse_json},
    change::{Create, Operation, Target, Update, UpdateMode},
    context::{Admin, Context, Member, Reader, RequestId, RequiredRole, catch_panic},
    definition::{Definition, Source},
    error::{Error, RETRY_AFTER, required},
    read::StackList,
};
use crate::auth::{Auth, AuthError, Caller, Role};
use large_reads::LargeReads;
use load::Load;
use rate::Rates;

/// The first segment of the path of a guest's secret URL.
pub(crate) const GUEST_PATH: &str = "guest";
/// The stock agents send at most 950 kB, which escapes can make several times as long.
const MAX_SIGNAL_BYTES: usize = 8 << 20;

/// How long a request waits for its project's limits to be read.
const LIMITS_TIMEOUT: Duration = Duration::from_millis(500);

/// The operator's settings for both APIs. By default nobody is authenticated, and nothing is hidden
/// or fetched.
#[derive(Clone, Debug)]
pub struct ApiSettings {
    /// How callers are authenticated.
    pub auth: Auth,
    /// Without authentication, the names that the server answers to, besides those of loopback and
    /// the host of the public URL.
    pub hosts: Vec<Host>,
    /// Whether it also answers to any IP address, as it must if others can reach it. DNS rebinding
    /// needs a name, so this does not allow it.
    pub any_address: bool,
    /// A stack with one of these tags is left out of lists, unless hidden stacks are asked for.
    pub hidden_tags: Vec<String>,
    /// The prefixes of the URLs that the server may fetch for its callers.
    pub fetch: Vec<Url>,
    /// Whether the port speaks TLS, which decides the scheme of links.
    pub tls: bool,
    /// Whether the metrics are left to a port of their own.
    pub hides_metrics: bool,
    /// How many requests are answered at once. More are refused, with a hint to try again.
    pub max_requests: usize,
}

impl Default for ApiSettings {
    fn default() -> Self {
        let (auth, hosts, any_address, hidden_tags, fetch) = Default::default();
        Self {
            auth,
            hosts,
            any_address,
            hidden_tags,
            fetch,
            tls: false,
            hides_metrics: false,
            max_requests: 1024,
        }
    }
}

/// What all the requests of one process share.
pub(crate) struct RequestLayer {
    engine: Engine,
    settings: ApiSettings,
    shutdown: CancellationToken,
    load: Load,
    rates: Rates,
    large_reads: LargeReads,
}

impl RequestLayer {
    pub(crate) fn new(
        engine: Engine,
        settings: ApiSettings,
        shutdown: CancellationToken,
    ) -> Arc<Self> {
        let (load, rates) = (Load::new(settings.max_requests), Rates::new());
        Arc::new(Self { engine, settings, shutdown, load, rates, large_reads: LargeReads::new() })
    }

    pub(crate) fn has_tls(&self) -> bool {
        self.settings.tls
    }

    /// Passes a request on, unless the server is overloaded or a web page may have sent it.
    pub(crate) async fn admit(&self, request: Request, next: Next) -> Result<Response, Error> {
        let is_guest = is_from_a_guest(request.uri());
        let is_signal = is_guest && !request.method().is_safe();
        let pool = if is_signal { &self.load.signals } else { &self.load.requests };
        let (head, body) = request.into_parts();
        let project = match self.project_to_charge(&head).await {
            Ok(project) => project,
            Err(error) => {
                body::discard(body);
                return Err(error);
            }
        };
        // The answer to an abandonment is all that is left of its stack, and is never cut off.
        let is_abandonment =
            head.method == Method::DELETE || head.uri.path().ends_with("/AbandonStack");
        let account = self.engine.memory().account();
        account.assign(&project);
        let answer = pool.admit(&project, Request::from_parts(head, body), |request| async {
            let (head, body) = request.into_parts();
            // No web page has a token, or the secret in a guest's URL.
            if !is_guest
                && !self.settings.auth.needs_token()
                && let Err(error) = site::check(&head, &self.settings, self.engine.store()).await
            {
                body::discard(body);
                return Err(error);
            }
            Ok(next.run(Request::from_parts(head, body)).await)
        });
        let response = account.run(answer).await?;
        Ok(if is_abandonment {
            response
        } else {
            self.load.responses.hold(project, response, account)
        })
    }

    /// Whose share a request counts against: its token's, or without authentication its path's. All
    /// that have neither share one.
    async fn project_to_charge(&self, head: &Parts) -> Result<String, Error> {
        if !self.settings.auth.needs_token() {
            let rest = head.uri.path().strip_prefix("/v1/").unwrap_or_default();
            return Ok(rest.split('/').next().unwrap_or_default().to_owned());
        }
        let _permit = self.load.identification()?;
        let identity = self.settings.auth.identify(&head.headers).await.ok().flatten();
        Ok(identity.and_then(|it| it.project_id.clone()).unwrap_or_default())
    }

    /// Counts a request against its project's rate.
    async fn check_rate(&self, project: &str) -> Result<(), Error> {
        // An outage is for the request itself to meet, if it needs the database at all.
        let limit = timeout(LIMITS_TIMEOUT, self.engine.limit(project, Limit::RequestsPerSecond));
        match limit.await {
            Ok(Ok(Some(most))) if !self.rates.allows(project, most).await => {
                metrics::counter!("settle_refused_requests_total").increment(1);
                Err(Error::TooFast(most))
            }
            _ => Ok(()),
        }
    }

    /// Refuses a caller who may do nothing at all.
    pub(crate) async fn check_token(&self, headers: &HeaderMap) -> Result<(), Error> {
        self.settings.auth.check_token(headers).await.map_err(|error| self.denied(error))
    }

    /// Waits a moment for the changes and signals that are under way.
    pub(crate) async fn drain(&self) {
        self.load.drain().await;
    }

    async fn caller(
        &self,
        headers: &HeaderMap,
        project: Option<&str>,
        needs: (Role, &str),
    ) -> Result<Caller, Error> {
        self.settings.auth.authorize(headers, project, needs).await.map_err(|e| self.denied(e))
    }

    fn denied(&self, error: AuthError) -> Error {
        match error {
            AuthError::Unauthenticated(message) => {
                Error::Unauthenticated { message, challenge: self.settings.auth.challenge() }
            }
            AuthError::Forbidden(message) => Error::forbidden(message),
            AuthError::Unavailable(message) => settle_converge::Error::Unavailable(message).into(),
        }
    }
}

/// Whether a URL has a secret in it, or a signature.
fn is_from_a_guest(uri: &Uri) -> bool {
    let is_signed = uri.query().is_some_and(|query| query.contains(ACCESS_KEY));
    match Vec::from_iter(uri.path().split('/').skip(1))[..] {
        [GUEST_PATH, ..] => true,
        ["v1"] | ["v1", ""] => is_signed,
        ["v1", "signal" | "waitcondition", arn, ..] => arn.starts_with("arn"),
        _ => false,
    }
}

/// A guest has no context: the token in its URL is its only credential, and is good for one thing.
impl RequestLayer {
    pub(crate) async fn signed_by(
        &self,
        request: Signed<'_>,
        is_signal: bool,
    ) -> Result<Option<HeatCaller>, Error> {
        Ok(self.engine.signed_by(request, is_signal).await?)
    }

    /// The resource whose guest a token is, if Heat has made its user.
    pub(crate) async fn stack_user(
        &self,
        headers: &HeaderMap,
        action: &str,
        is_signal: bool,
    ) -> Result<Option<HeatCaller>, Error> {
        match self.settings.auth.identify(headers).await {
            Ok(Some(user)) if user.has_role("heat_stack_user") => {
                self.settings.auth.check_stack_user(&user, action).map_err(|it| self.denied(it))?;
                Ok(self.engine.stack_user(&user.user_id, is_signal).await?)
            }
            _ => Ok(None),
        }
    }

    pub(crate) fn authorize_poll(&self, token: &str) -> Option<MetadataGrant> {
        self.engine.metadata_grant(token)
    }

    pub(crate) async fn guest_metadata(&self, pass: MetadataGrant) -> Result<Value, Error> {
        Ok(self.engine.poll(pass).await?.into())
    }

    pub(crate) fn authorize_signal(
        &self,
        token: &str,
        config: Option<Uuid>,
    ) -> Option<SignalGrant> {
        self.engine.signal_grant(token, config)
    }

    /// Answers whether the signal was stored.
    pub(crate) async fn guest_signal(
        &self,
        pass: SignalGrant,
        body: UnreadBody,
    ) -> Result<bool, Error> {
        let details = parse_json("The body", body.read_at_most(MAX_SIGNAL_BYTES).await?).await?;
        Ok(self.engine.guest_signal(pass, &details).await?)
    }

    /// Runs a signal's handler to its end, even during a shutdown: an agent sends a signal once.
    pub(crate) async fn run_signal<T: Send + 'static>(
        &self,
        handler: impl Future<Output = T> + Send + 'static,
    ) -> Result<T, Error> {
        self.load.signals.run_detached(handler).await
    }
}
