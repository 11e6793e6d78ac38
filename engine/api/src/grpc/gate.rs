//! The only way from a call to the engine, and it leads through authentication.
//!
//! The engine is private to this module. A handler gets it in a [`Scope`], and a scope is made only
//! for a caller who was admitted, so no method can forget to ask.

use std::sync::Arc;

use axum::http::HeaderMap;
use axum::{middleware::Next, response::Response as HttpResponse};
use settle_converge::Engine;
use settle_proto::v1;
use settle_schema::{Stack, StackId};
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use tonic::{Code, Request, Response, Status};

use super::{
    call::{self, Call},
    credentials, decode,
    status::{from_engine, from_refusal},
};
use crate::{
    ApiSettings,
    auth::{Caller, Need, Refusal},
    load::Load,
};

/// The `Orchestration` service.
#[derive(Clone)]
pub(crate) struct Service {
    engine: Engine,
    settings: Arc<ApiSettings>,
    closing: CancellationToken,
    changes: TaskTracker,
    load: Load,
}

/// What a caller who was admitted may use.
pub(super) struct Scope {
    pub(super) engine: Engine,
    pub(super) settings: Arc<ApiSettings>,
    pub(super) closing: CancellationToken,
    pub(super) load: Load,
    pub(super) caller: Caller,
    pub(super) call: Call,
    headers: HeaderMap,
    need: Need,
}

impl Service {
    pub(crate) fn new(
        engine: Engine,
        settings: Arc<ApiSettings>,
        closing: CancellationToken,
        changes: TaskTracker,
        load: Load,
    ) -> Self {
        Self { engine, settings, closing, changes, load }
    }

    /// Turns away a caller who may do nothing, before tonic reads and decodes the message.
    pub(crate) async fn screen(self, request: axum::extract::Request, next: Next) -> HttpResponse {
        let (parts, body) = request.into_parts();
        let service = parts.uri.path().split('/').nth(1);
        if service == Some(settle_proto::v1::orchestration_server::SERVICE_NAME)
            && let Err(refusal) = self.settings.auth.admit(&parts.headers, None, Need::Read).await
        {
            return refused(refusal);
        }
        next.run(axum::extract::Request::from_parts(parts, body)).await
    }

    /// Runs a handler for a caller who may do what it needs, in `project` or else in their own.
    pub(super) async fn answer<M, T, F>(
        &self,
        call: Call,
        (need, project): (Need, String),
        request: Request<M>,
        handler: impl FnOnce(Scope, M) -> F + Send + 'static,
    ) -> Result<Response<T>, Status>
    where
        M: Send + 'static,
        T: Send + 'static,
        F: Future<Output = Result<T, Status>> + Send,
    {
        let (metadata, _, message) = request.into_parts();
        let (Self { engine, settings, closing, changes, load }, own) = (self.clone(), call.clone());
        let admitted = async move {
            let headers = metadata.into_headers();
            let caller = settings.auth.admit(&headers, Some(&project), need).await;
            let caller = caller.map_err(from_refusal)?;
            if need == Need::Write && closing.is_cancelled() {
                return Err(call::closing());
            }
            let engine = caller.engine(&engine);
            let scope = Scope { engine, settings, closing, load, caller, call: own, headers, need };
            // An operation's future is large, and would be copied at each level around it.
            Box::pin(handler(scope, message)).await
        };
        match need {
            Need::Write => call.finish(&changes, admitted).await,
            Need::Read | Need::Admin => call.run(admitted).await,
        }
    }
}

/// The answer to a call that is refused before its message is read.
pub(crate) fn refused(refusal: Refusal) -> HttpResponse {
    Call::new("Orchestration").refuse(from_refusal(refusal)).into_http()
}

impl Scope {
    /// Asks again, for a call that lasts: the token may have expired or been revoked.
    pub(super) async fn readmit(&self) -> Result<(), Status> {
        self.admit(self.need).await
    }

    /// Asks whether the caller may also do this.
    pub(super) async fn admit(&self, need: Need) -> Result<(), Status> {
        let admitted = self.settings.auth.admit(&self.headers, Some(self.caller.project()), need);
        admitted.await.map(drop).map_err(from_refusal)
    }

    /// The stack with this name or id. By id, an admin finds any project's.
    pub(super) async fn find(&self, stack: &str) -> Result<Stack, Status> {
        self.caller.find(&self.engine, decode::stack(stack)?).await.map_err(from_engine)
    }

    /// The engine's form of a request in the caller's project.
    pub(super) fn request(
        &self,
        id: String,
        offered: Option<v1::Credentials>,
    ) -> Result<settle_converge::Request, Status> {
        let offered = offered.map(credentials::decode).transpose()?;
        self.caller.request(id, offered).map_err(from_refusal)
    }

    /// The same for a request about a stack, which for an admin may be another project's.
    pub(super) async fn request_on(
        &self,
        stack: &str,
        id: String,
        offered: Option<v1::Credentials>,
    ) -> Result<settle_converge::Request, Status> {
        let mut request = self.request(id, offered)?;
        // A name is left to the engine: that of a repeated delete may be gone already.
        if decode::stack(stack)?.parse::<StackId>().is_ok() && self.caller.is_admin() {
            match self.find(stack).await {
                Ok(found) => request.project = found.project,
                Err(status) if status.code() == Code::NotFound => {}
                Err(status) => return Err(status),
            }
        }
        Ok(request)
    }
}
