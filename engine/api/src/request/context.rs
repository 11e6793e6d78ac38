//! One authorized request: its id, its caller, and how its handler is run.

use std::{marker::PhantomData, panic::AssertUnwindSafe, sync::Arc};

use axum::http::HeaderMap;
use futures::FutureExt;
use settle_converge::Engine;
use tracing::Span;
use uuid::Uuid;

use super::{Error, RequestLayer};
use crate::auth::{Caller, Role};

/// A role as a type, by which a handler says what its caller must have.
pub(crate) trait RequiredRole: Send + Sync + 'static {
    const ROLE: Role;
    /// Whether the handler can change anything.
    const CHANGES: bool = matches!(Self::ROLE, Role::Member);
}

pub(crate) enum Reader {}
pub(crate) enum Member {}
pub(crate) enum Admin {}

impl RequiredRole for Reader {
    const ROLE: Role = Role::Reader;
}

impl RequiredRole for Member {
    const ROLE: Role = Role::Member;
}

impl RequiredRole for Admin {
    const ROLE: Role = Role::Admin;
}

/// It is on every line that a request logs, and in the headers of its answer.
#[derive(Clone)]
pub(crate) struct RequestId(pub(super) String);

impl RequestId {
    /// The id that the caller has given, or else a new one.
    pub(crate) fn new(given: Option<&str>) -> Self {
        let given = given.filter(|id| !id.is_empty());
        Self(given.map_or_else(|| format!("req-{}", Uuid::new_v4()), str::to_owned))
    }

    /// Visible ASCII, for a header or a log. The engine refuses an id that is anything else.
    pub(crate) fn printable(&self) -> &str {
        let is_valid = self.0.len() <= 128 && self.0.bytes().all(|byte| byte.is_ascii_graphic());
        if is_valid { &self.0 } else { "invalid" }
    }

    /// The request's span. It has the highest level, so that no log filter separates an error from
    /// its id.
    pub(crate) fn span(&self, method: &str) -> Span {
        let ([route, user, user_id, project], request) =
            ([const { tracing::field::Empty }; 4], self.printable());
        tracing::error_span!("request", %method, route, request, user, user_id, project)
    }
}

/// A request whose caller has at least the role `R`.
pub(crate) struct Context<R = Reader> {
    pub(super) layer: Arc<RequestLayer>,
    /// For a caller who may only read, it masks secrets.
    pub(super) engine: Engine,
    pub(crate) caller: Caller,
    pub(crate) id: RequestId,
    /// Kept so that a stream can check its token again.
    pub(super) headers: HeaderMap,
    pub(super) actions: &'static str,
    role: PhantomData<R>,
}

impl RequestLayer {
    /// Checks that the caller has the role `R`, in `project` or else in their own, or that the policy
    /// allows one of these actions instead.
    pub(crate) async fn authorize<R: RequiredRole>(
        self: Arc<Self>,
        id: RequestId,
        headers: HeaderMap,
        project: Option<&str>,
        actions: &'static str,
    ) -> Result<Context<R>, Error> {
        let caller = self.caller(&headers, project, (R::ROLE, actions)).await?;
        Span::current()
            .record("user", caller.user_name())
            .record("user_id", caller.user_id())
            .record("project", caller.project());
        self.check_rate(caller.own_project()).await?;
        let engine = match caller.role {
            Role::Reader => self.engine.for_reader(),
            Role::Member | Role::Admin => self.engine.clone(),
        };
        Ok(Context { layer: self, engine, caller, id, headers, actions, role: PhantomData })
    }
}

impl<R: RequiredRole> Context<R> {
    /// Runs a handler. One that can change something runs to its end even if its client hangs up,
    /// and does not begin during a shutdown.
    pub(crate) async fn run<F>(self, handler: impl FnOnce(Self) -> F) -> Result<F::Output, Error>
    where
        F: Future<Output: Send> + Send + 'static,
    {
        let layer = self.layer.clone();
        match R::CHANGES {
            false => {
                let project = self.caller.own_project().to_owned();
                Ok(layer.large_reads.run(&project, handler(self)).await)
            }
            true if layer.shutdown.is_cancelled() => Err(Error::shutting_down()),
            true => layer.load.requests.run_detached(handler(self)).await,
        }
    }

    /// Checks an action that a request has turned out to be, or to include.
    pub(crate) fn require(&self, action: &str) -> Result<(), Error> {
        self.caller.require(action).map_err(|error| self.layer.denied(error))
    }

    /// The project that the request acts in.
    pub(crate) fn project(&self) -> &str {
        self.caller.project()
    }
}

/// Turns a handler's panic into an error.
pub(crate) async fn catch_panic<T, E: From<Error>>(
    handler: impl Future<Output = Result<T, E>>,
) -> Result<T, E> {
    AssertUnwindSafe(handler).catch_unwind().await.unwrap_or_else(|_| Err(Error::panicked().into()))
}

/// Runs work whose length a caller decides off the threads that serve requests.
pub(super) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, Error> {
    let span = Span::current();
    tokio::task::spawn_blocking(move || span.in_scope(work)).await.map_err(|_| Error::panicked())
}
