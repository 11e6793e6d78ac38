//! A proxy in front of minicloud that meddles with creates, or with one chosen call.
//!
//! It serves each service under `/PORT`, and rewrites the catalog in Keystone's replies, so a
//! client that logs in through it makes every call through it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

use axum::body::{Body, Bytes};
use axum::extract::State;
use axum::http::{HeaderMap, Method, Uri, header};
use axum::response::Response;
use reqwest::{Client, RequestBuilder};
use serde_json::{Value, json};
use tokio::sync::{Notify, Semaphore};

use crate::project::{Project, Variables, client};

const LOOPBACK: &str = "http://127.0.0.1:";

/// What happens to the first try of each create, or to logins.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Fault {
    /// The object is made, and the connection breaks.
    LoseReply,
    /// The object is made, and the reply never comes.
    HoldReply,
    /// The connection breaks, and the request reaches the cloud only just before its repeat.
    Delay,
    /// Creates are left alone, and logins to a trust wait for [`Proxy::release`].
    HoldTrustLogins,
    /// Nothing, but for what [`Proxy::aim`] says.
    Aimed,
}

/// The calls of one operation, and the one to strike.
#[derive(Default)]
struct Aim {
    target: Option<(usize, Fault)>,
    /// Each one's method and path. A poll's repeats count as one call.
    calls: Vec<String>,
    struck: bool,
    held: bool,
}

pub(crate) struct Proxy {
    url: String,
    upstreams: Vec<String>,
    client: Client,
    fault: Fault,
    /// Each create seen, by its path and body, with its request while that is delayed.
    creates: Mutex<HashMap<(String, Bytes), Option<RequestBuilder>>>,
    aim: Mutex<Aim>,
    /// The orchestration endpoint of a region named `Far`.
    far: OnceLock<String>,
    /// Told when something is being held.
    pub(crate) holding: Notify,
    /// It has no permits, and opens by being closed.
    gate: Semaphore,
}

impl Proxy {
    /// Starts one, and points the variables at it.
    pub(crate) async fn start(
        project: &Project,
        variables: &mut Variables,
        fault: Fault,
    ) -> Arc<Self> {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let origin =
            |url: &String| reqwest::Url::parse(url).unwrap().origin().ascii_serialization() + "/";
        let proxy = Arc::new(Self {
            url: format!("http://{}/", listener.local_addr().unwrap()),
            upstreams: project.member.endpoints.values().map(origin).collect(),
            client: client(),
            fault,
            creates: Mutex::default(),
            aim: Mutex::default(),
            far: OnceLock::new(),
            holding: Notify::new(),
            gate: Semaphore::new(0),
        });
        variables.insert("OS_AUTH_URL", project.auth_url.as_str().replace(LOOPBACK, &proxy.url));
        let app = axum::Router::new().fallback(serve).with_state(proxy.clone());
        tokio::spawn(axum::serve(listener, app).into_future());
        proxy
    }

    /// How many different creates it has seen.
    pub(crate) fn creates(&self) -> usize {
        self.creates.lock().unwrap().len()
    }

    /// Adds the region `Far` to the catalog, with this orchestration endpoint.
    pub(crate) fn add_region(&self, endpoint: &str) {
        self.far.set(endpoint.to_owned()).unwrap();
    }

    /// Counts calls anew, and loses or holds the reply to the one with this number.
    pub(crate) fn aim(&self, target: Option<(usize, Fault)>) {
        *self.aim.lock().unwrap() = Aim { target, ..Aim::default() };
    }

    pub(crate) fn calls(&self) -> Vec<String> {
        self.aim.lock().unwrap().calls.clone()
    }

    pub(crate) fn has_struck(&self) -> bool {
        self.aim.lock().unwrap().struck
    }

    /// Whether it has begun to hold a reply since it was last asked.
    pub(crate) fn take_held(&self) -> bool {
        std::mem::take(&mut self.aim.lock().unwrap().held)
    }

    /// Counts a call, and answers with its fault if it is the chosen one.
    fn count(&self, call: String) -> Option<Fault> {
        let mut aim = self.aim.lock().unwrap();
        if aim.calls.last() == Some(&call) {
            return None;
        }
        let (number, target) = (aim.calls.len(), aim.target);
        let fault = target.filter(|(chosen, _)| *chosen == number).map(|(_, fault)| fault);
        aim.struck |= fault.is_some();
        aim.calls.push(fault.map_or(call.clone(), |fault| format!("{call}: {fault:?}")));
        fault
    }

    /// Lets a request have its effect, and loses or holds the reply.
    async fn strike(&self, request: RequestBuilder, fault: Fault) -> Response {
        if fault != Fault::Delay {
            // In a task of its own, so that the request arrives even if its client is killed.
            tokio::spawn(request.send()).await.unwrap().unwrap();
        }
        if fault == Fault::HoldReply {
            self.aim.lock().unwrap().held = true;
            self.holding.notify_waiters();
            std::future::pending::<()>().await;
        }
        let broken = [Err::<Bytes, _>("the connection breaks")];
        Response::new(Body::from_stream(futures::stream::iter(broken)))
    }

    pub(crate) fn release(&self) {
        self.gate.close();
    }

    async fn forward(&self, request: RequestBuilder) -> Response {
        let reply = request.send().await.unwrap();
        let (status, mut headers) = (reply.status(), reply.headers().clone());
        let mut body = reply.bytes().await.unwrap();
        if headers.contains_key("x-subject-token") {
            let mut login: Value = serde_json::from_slice(&body).unwrap();
            if let Some(url) = self.far.get() {
                let endpoint = json!({"interface": "public", "region": "Far", "url": url});
                let catalog = login["token"]["catalog"].as_array_mut().unwrap();
                catalog.push(json!({"type": "orchestration", "endpoints": [endpoint]}));
            }
            body = login.to_string().replace(LOOPBACK, &self.url).into();
        }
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
        proxy.upstreams.iter().chain(proxy.far.get()).any(|upstream| url.starts_with(upstream)),
        "{url} is not minicloud's"
    );
    let last = uri.path().rsplit('/').next().unwrap_or_default();
    let creates = last == "add_router_interface"
        || (method == Method::POST && !matches!(last, "tokens" | "action"));
    let call = format!("{method} {}", uri.path());
    let is_head = method == Method::HEAD;
    headers.remove(header::HOST);
    let request = proxy.client.request(method, &url).headers(headers).body(body.clone());
    if proxy.fault == Fault::Aimed {
        // These are also the server's, before it accepts an operation. The last asks for versions.
        let counts = !matches!(last, "tokens" | "validate" | "");
        return match counts.then(|| proxy.count(call)).flatten() {
            // Its reply has no body to break, so the task that holds the connection ends.
            Some(fault) if is_head => {
                std::panic::resume_unwind(Box::new(proxy.strike(request, fault).await.status()))
            }
            Some(fault) => proxy.strike(request, fault).await,
            None => proxy.forward(request).await,
        };
    }
    let holds_logins = proxy.fault == Fault::HoldTrustLogins;
    if holds_logins && String::from_utf8_lossy(&body).contains("OS-TRUST:trust") {
        proxy.holding.notify_waiters();
        proxy.gate.acquire().await.unwrap_err();
    }
    if holds_logins || !creates {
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
    proxy.strike(request, proxy.fault).await
}
