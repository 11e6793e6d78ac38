//! The gRPC client of the stack commands, with retries and paging.

mod lists;
mod remote;
mod retry;
mod session;
mod watch;

use settle_api::Api;
use settle_proto::v1::{self, orchestration_client::OrchestrationClient};
use settle_worker::{Placement, Settings};
use tonic::{Code, Response, Status, body::Body, codegen::http};
use tower::{BoxError, ServiceExt, util::BoxCloneService};
use uuid::Uuid;

use self::retry::RetryPolicy;
pub(crate) use self::session::{Outcome, Session};
use crate::{
    error::Error,
    node::{IfMissing, Node},
    options::Global,
    ui::Terminal,
};

/// A connection, or the service itself.
type Transport = BoxCloneService<http::Request<Body>, http::Response<Body>, BoxError>;
pub(crate) type Stub = OrchestrationClient<Transport>;

const DEFAULT_PROJECT: &str = "default";
pub(crate) const PAGE_SIZE: i32 = 1000;

pub(crate) struct Client {
    stub: Stub,
    terminal: Terminal,
    project: String,
    /// Whether its calls carry a Keystone token.
    has_token: bool,
}

impl Client {
    /// A client for reading: of `--server`, or else of a service in this process, with no worker.
    pub(crate) async fn open(global: &Global, terminal: &Terminal) -> Result<Self, Error> {
        Self::open_or_create(global, terminal, IfMissing::Refuse).await
    }

    pub(crate) async fn open_or_create(
        global: &Global,
        terminal: &Terminal,
        if_missing: IfMissing,
    ) -> Result<Self, Error> {
        match &global.server {
            Some(url) => Self::remote(url, global, terminal).await,
            None => {
                let api = Api::new(node(global, if_missing).await?.engine);
                Ok(Self::new(embed(&api), global, terminal))
            }
        }
    }

    fn new(transport: Transport, global: &Global, terminal: &Terminal) -> Self {
        // An output is as large as its template makes it.
        let stub = Stub::new(transport).max_decoding_message_size(usize::MAX);
        let project = global.project.as_deref().unwrap_or(DEFAULT_PROJECT).to_owned();
        Self { stub, terminal: terminal.clone(), project, has_token: false }
    }

    pub(crate) fn project(&self) -> String {
        self.project.clone()
    }

    /// Makes a call, and repeats it for a while if that may help. A repeat is the same message, so
    /// one that changes a stack has the same request id and counts once.
    pub(crate) async fn call<Q: Clone, A>(
        &self,
        request: Q,
        method: impl AsyncFn(&mut Stub, Q) -> Result<Response<A>, Status>,
    ) -> Result<A, Status> {
        let mut retry = RetryPolicy::new(&self.terminal);
        loop {
            match method(&mut self.stub.clone(), request.clone()).await {
                Ok(response) => return Ok(response.into_inner()),
                Err(status) => retry.wait(status).await?,
            }
        }
    }

    pub(crate) async fn stack(&self, stack: &str) -> Result<v1::Stack, Status> {
        let (project, stack) = (self.project(), stack.into());
        let request = v1::GetStackRequest { project, stack, describe: false };
        Ok(self.call(request, Stub::get_stack).await?.stack.unwrap_or_default())
    }

    /// The stack with this name, if there is one.
    pub(crate) async fn find(&self, stack: &str) -> Result<Option<v1::Stack>, Status> {
        match self.stack(stack).await {
            Err(status) if status.code() == Code::NotFound => Ok(None),
            found => found.map(Some),
        }
    }
}

/// Every item of a listing. `fetch` gives the page of a token, and the next token.
pub(crate) async fn all_pages<T>(
    fetch: impl AsyncFn(String) -> Result<(Vec<T>, String), Status>,
) -> Result<Vec<T>, Status> {
    let (mut items, mut token) = fetch(String::new()).await?;
    while !token.is_empty() {
        let (page, next) = fetch(token).await?;
        items.extend(page);
        token = next;
    }
    Ok(items)
}

pub(crate) fn request_id() -> String {
    format!("req-{}", Uuid::new_v4())
}

/// The engine of a stack command. Credentials come with each request, as they do for a server.
async fn node(global: &Global, if_missing: IfMissing) -> Result<Node, Error> {
    Node::open(global, if_missing, Placement::Affinity, Settings::default(), None).await
}

fn embed(api: &Api) -> Transport {
    ServiceExt::<http::Request<Body>>::map_err(api.orchestration(), BoxError::from).boxed_clone()
}
