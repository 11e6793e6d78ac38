//! A proxy in front of minicloud that meddles with creates.
//!
//! It serves each service under `/PORT`, and rewrites the catalog in Keystone's replies, so a
//! client that logs in through it makes every call through it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use axum::body::{Body, Bytes};
use axum::extract::State;
use axum::http::{HeaderMap, Method, Uri, header};
use axum::response::Response;
use reqwest::{Client, RequestBuilder};
use tokio::sync::Notify;

use crate::project::{Project, client};
use crate::stack::Stack;

const LOOPBACK: &str = "http://127.0.0.1:";

/// What happens to the first try of each create.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Fault {
    /// The object is made, and the connection breaks.
    LoseReply,
    /// The object is made, and the reply never comes.
    HoldReply,
    /// The connection breaks, and the request reaches the cloud only just before its repeat.
    Delay,
}

pub(crate) struct Proxy {
    url: String,
    upstreams: Vec<String>,
    client: Client,
    fault: Fault,
    /// Each create seen, by its path and body, with its request while that is delayed.
    creates: Mutex<HashMap<(String, Bytes), Option<RequestBuilder>>>,
    /// Told when a reply is being held.
    pub(crate) holding: Notify,
}

impl Proxy {
    /// Starts one, and sends the stack's commands through it.
    pub(crate) async fn start(project: &Project, stack: &mut Stack, fault: Fault) -> Arc<Self> {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let origin =
            |url: &String| reqwest::Url::parse(url).unwrap().origin().ascii_serialization() + "/";
        let proxy = Arc::new(Self {
            url: format!("http://{}/", listener.local_addr().unwrap()),
            upstreams: project.member.endpoints.values().map(origin).collect(),
            client: client(),
            fault,
            creates: Mutex::default(),
            holding: Notify::new(),
        });
        stack
            .variables
            .insert("OS_AUTH_URL", project.auth_url.as_str().replace(LOOPBACK, &proxy.url));
        let app = axum::Router::new().fallback(serve).with_state(proxy.clone());
        tokio::spawn(axum::serve(listener, app).into_future());
        proxy
    }

    /// How many different creates it has seen.
    pub(crate) fn creates(&self) -> usize {
        self.creates.lock().unwrap().len()
    }

    async fn forward(&self, request: RequestBuilder) -> Response {
        let reply = request.send().await.unwrap();
        let (status, mut headers) = (reply.status(), reply.headers().clone());
        let body = reply.text().await.unwrap().replace(LOOPBACK, &self.url);
        headers.remove(header::CONTENT_LENGTH);
        headers.remove(header::TRANSFER_ENCODING);
        axum::response::IntoResponse::into_response((status, headers, body))
    }
}

async fn serve(
    State(proxy): State<Arc<Proxy>>,
    method: Method,
    uri: Uri,
    mut headers: HeaderMap,
    body: Bytes,
) -> Response {
    let url = format!("{LOOPBACK}{}", &uri.to_string()[1..]);
    assert!(
        proxy.upstreams.iter().any(|upstream| url.starts_with(upstream)),
        "{url} is not minicloud's"
    );
    let last = uri.path().rsplit('/').next().unwrap_or_default();
    let creates = last == "add_router_interface"
        || (method == Method::POST && !matches!(last, "tokens" | "action"));
    headers.remove(header::HOST);
    let request = proxy.client.request(method, &url).headers(headers).body(body.clone());
    if !creates {
        return proxy.forward(request).await;
    }

    let earlier = {
        let mut seen = proxy.creates.lock().unwrap();
        let key = (url, body);
        let delayed =
            request.try_clone().filter(|_| proxy.fault == Fault::Delay && !seen.contains_key(&key));
        seen.insert(key, delayed)
    };
    if let Some(delayed) = earlier {
        if let Some(delayed) = delayed {
            proxy.forward(delayed).await;
        }
        return proxy.forward(request).await;
    }
    if proxy.fault != Fault::Delay {
        // In a task of its own, so that the request arrives even if its client is killed.
        tokio::spawn(request.send()).await.unwrap().unwrap();
    }
    if proxy.fault == Fault::HoldReply {
        proxy.holding.notify_waiters();
        std::future::pending::<()>().await;
    }
    Response::new(Body::from_stream(futures::stream::iter([Err::<Bytes, _>(
        "the connection breaks",
    )])))
}
