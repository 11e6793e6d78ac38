//! The gRPC client of the stack commands, with retries and paging.

mod operation;
mod patience;
mod watch;

use std::time::Duration;

use settle_api::Api;
use settle_proto::v1::{self, orchestration_client::OrchestrationClient};
use settle_worker::{Placement, Settings};
use tonic::{
    Response, Status,
    body::Body,
    codegen::http,
    transport::{ClientTlsConfig, Endpoint},
};
use tower::{BoxError, ServiceExt, util::BoxCloneService};
use url::Url;
use uuid::Uuid;

pub(crate) use self::operation::{Outcome, Session};
use self::patience::Patience;
use crate::{
    error::{Error, root},
    node::Node,
    options::{Global, values::origin},
    ui::Terminal,
};

/// A connection, or the service itself.
type Transport = BoxCloneService<http::Request<Body>, http::Response<Body>, BoxError>;
pub(crate) type Stub = OrchestrationClient<Transport>;

const CONNECT_LIMIT: Duration = Duration::from_secs(10);
/// A server that has gone without a word is noticed after twice this.
const PING_INTERVAL: Duration = Duration::from_secs(10);
pub(crate) const PAGE_SIZE: i32 = 1000;

pub(crate) struct Client {
    stub: Stub,
    terminal: Terminal,
    project: String,
}

impl Client {
    /// A client for reading: of `--server`, or else of a service in this process, with no worker.
    pub(crate) async fn open(global: &Global, terminal: &Terminal) -> Result<Self, Error> {
        match &global.server {
            Some(url) => Ok(Self::new(connect(url).await?, global, terminal)),
            None => Ok(Self::new(embed(&Api::new(node(global).await?.engine)), global, terminal)),
        }
    }

    fn new(transport: Transport, global: &Global, terminal: &Terminal) -> Self {
        // An output is as large as its template makes it.
        let stub = Stub::new(transport).max_decoding_message_size(usize::MAX);
        Self { stub, terminal: terminal.clone(), project: global.project.clone() }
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
        let mut patience = Patience::new(&self.terminal);
        loop {
            match method(&mut self.stub.clone(), request.clone()).await {
                Ok(response) => return Ok(response.into_inner()),
                Err(status) => patience.endure(status).await?,
            }
        }
    }

    pub(crate) async fn stack(
        &self,
        stack: &str,
        describe: bool,
    ) -> Result<v1::GetStackResponse, Status> {
        let request =
            v1::GetStackRequest { project: self.project(), stack: stack.into(), describe };
        self.call(request, Stub::get_stack).await
    }

    pub(crate) async fn outputs(&self, stack: &str) -> Result<Vec<v1::Output>, Status> {
        all_pages(async |page_token| {
            let (project, stack) = (self.project(), stack.into());
            let request =
                v1::ListOutputsRequest { project, stack, page_size: PAGE_SIZE, page_token };
            let page = self.call(request, Stub::list_outputs).await?;
            Ok((page.outputs, page.next_page_token))
        })
        .await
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
async fn node(global: &Global) -> Result<Node, Error> {
    Node::open(global, Placement::Affinity, Settings::default(), None).await
}

fn embed(api: &Api) -> Transport {
    ServiceExt::<http::Request<Body>>::map_err(api.orchestration(), BoxError::from).boxed_clone()
}

/// Connects now, so that a wrong address fails at once. Later breaks are mended as they occur.
async fn connect(url: &Url) -> Result<Transport, Error> {
    let channel = async {
        let mut endpoint = Endpoint::from_shared(origin(url))?
            .connect_timeout(CONNECT_LIMIT)
            .http2_keep_alive_interval(PING_INTERVAL)
            .keep_alive_timeout(PING_INTERVAL);
        if url.scheme() == "https" {
            let tls = ClientTlsConfig::new().with_native_roots().timeout(CONNECT_LIMIT);
            endpoint = endpoint.tls_config(tls)?;
        }
        endpoint.connect().await
    };
    match channel.await {
        Ok(channel) => Ok(channel.map_err(BoxError::from).boxed_clone()),
        Err(error) => {
            Err(Error::Unreachable(format!("cannot reach {}: {}", origin(url), root(&error))))
        }
    }
}
