//! Takes a request that has a route through the request layer, and gives its handler a [`Call`].

use std::sync::Arc;

use axum::http::request::Parts;
use futures::future::BoxFuture;
use settle_schema::Stack;
use tracing::Span;

use super::{
    body::Fields,
    fault::Fault,
    links::Links,
    query::Query,
    reply::{Answer, respond},
    routes::Params,
};
use crate::request::{
    Context, Error, Member, Reader, RequestId, RequestLayer, RequiredRole, Target, UnreadBody,
};

/// A request that is not authorized yet.
pub(super) struct Incoming {
    pub(super) layer: Arc<RequestLayer>,
    pub(super) id: RequestId,
    pub(super) head: Parts,
    pub(super) body: UnreadBody,
    pub(super) links: Links,
    pub(super) project: Option<String>,
    pub(super) actions: &'static str,
    pub(super) params: Params,
}

/// All that a handler is given. The caller has at least the role `R`.
pub(super) struct Call<R = Reader> {
    pub(super) context: Context<R>,
    pub(super) links: Links,
    pub(super) params: Params,
    pub(super) query: Query,
    pub(super) body: Vec<u8>,
}

impl Incoming {
    /// Runs a handler, if the caller has the role that its call needs. Only then is the body read.
    pub(super) async fn serve<R: RequiredRole>(
        self,
        handler: fn(Call<R>) -> BoxFuture<'static, Answer>,
    ) -> Answer {
        let Self { layer, id, head, body, links, project, actions, params } = self;
        let context = layer.authorize(id, head.headers, project.as_deref(), actions).await?;
        Span::current().record("route", params.pattern);
        let (query, body) = (Query::parse(head.uri.query())?, body.read().await?);
        let handler = |context| handler(Call { context, links, params, query, body });
        Ok(context.run(|context| respond(logged(R::CHANGES, handler(context)))).await?)
    }
}

/// Logs a handler's success: that of a change by default, and that of a read only for debugging.
pub(super) async fn logged(is_change: bool, handler: impl Future<Output = Answer>) -> Answer {
    handler.await.inspect(|response| match is_change {
        true => tracing::info!(code = response.status().as_u16(), "answered"),
        false => tracing::debug!("answered"),
    })
}

impl<R: RequiredRole> Call<R> {
    pub(super) async fn fields(&mut self) -> Result<Fields, Error> {
        Fields::parse(std::mem::take(&mut self.body)).await
    }

    /// The stack that has both this name and this id.
    pub(super) async fn identify(&self, name: &str, id: &str) -> Result<Stack, Fault> {
        let found = self.context.stack(id).await?;
        let matches = found.name == name && id.parse() == Ok(found.id);
        if matches { Ok(found) } else { Err(Fault::no_such("Stack", name)) }
    }

    /// The stack of a canonical address.
    pub(super) async fn stack(&self) -> Result<Stack, Fault> {
        self.identify(self.params.get("stack"), self.params.get("id")).await
    }
}

impl Call<Member> {
    /// The same stack, as the target of a change.
    pub(super) async fn target(&self) -> Result<Target, Fault> {
        Ok(self.context.target_of(&self.stack().await?)?)
    }
}
