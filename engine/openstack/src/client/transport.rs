//! HTTP: TLS, proxies, time and size limits.

use std::error::Error;
use std::sync::OnceLock;
use std::time::Duration;

use reqwest::{Certificate, Client, Method, RequestBuilder, header, redirect, retry};
use settle_resources::{Failure, Result};
use url::{Host, Url};

use super::reply::Reply;
use crate::credentials::Credentials;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const CALL_TIMEOUT: Duration = Duration::from_secs(120);
/// Shorter than the keep-alive of the usual web servers (Apache's is 5 s), so that a create is
/// seldom sent down a connection that is being closed.
const IDLE_TIMEOUT: Duration = Duration::from_secs(4);
const MAX_REPLY_BYTES: usize = 64 << 20;

pub(super) struct Transport {
    roots: Option<Vec<Certificate>>,
    insecure: bool,
    pub(super) timeout: Duration,
    /// For loopback, where a proxy would reach the wrong machine.
    direct: OnceLock<Result<Client>>,
    /// For the rest, through the proxy that the environment names, if any.
    routed: OnceLock<Result<Client>>,
}

impl Transport {
    pub(super) fn new(credentials: &Credentials) -> Result<Self> {
        let parse = |pem: &str| {
            Certificate::from_pem_bundle(pem.as_bytes())
                .ok()
                .filter(|roots| !roots.is_empty())
                .ok_or_else(|| {
                    Failure::new("AuthorizationFailure", "The CA file holds no PEM certificate")
                })
        };
        Ok(Self {
            roots: credentials.ca_pem.as_deref().map(parse).transpose()?,
            insecure: credentials.insecure,
            timeout: CALL_TIMEOUT,
            direct: OnceLock::new(),
            routed: OnceLock::new(),
        })
    }

    pub(super) fn request(&self, method: Method, url: Url) -> Result<RequestBuilder> {
        let direct = is_loopback(&url);
        let cell = if direct { &self.direct } else { &self.routed };
        let client = cell.get_or_init(|| self.client(direct)).as_ref().map_err(Failure::clone)?;
        Ok(client
            .request(method, url)
            .timeout(self.timeout)
            .header(header::ACCEPT, "application/json"))
    }

    fn client(&self, direct: bool) -> Result<Client> {
        let mut builder = Client::builder()
            .user_agent(concat!("settle/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(CONNECT_TIMEOUT)
            .pool_idle_timeout(IDLE_TIMEOUT)
            // A redirect would carry the token, or a password, to wherever it points.
            .redirect(redirect::Policy::none())
            .retry(retry::never())
            .tls_danger_accept_invalid_certs(self.insecure);
        if let Some(roots) = &self.roots {
            builder = builder.tls_certs_only(roots.iter().cloned());
        }
        if direct {
            builder = builder.no_proxy();
        }
        builder.build().map_err(|error| {
            Failure::new("ConnectionError", format!("Cannot set up TLS: {}", root_cause(&error)))
        })
    }
}

/// Sends a request to the service called `peer`, and reads the whole reply.
pub(super) async fn exchange(peer: &'static str, request: RequestBuilder) -> Result<Reply> {
    let started = std::time::Instant::now();
    let reply = read_reply(peer, request).await;
    let status = reply.as_ref().map_or("none".to_owned(), |reply| reply.status.as_str().to_owned());
    metrics::histogram!("settle_cloud_call_seconds", "service" => peer, "status" => status)
        .record(started.elapsed());
    reply
}

async fn read_reply(peer: &'static str, request: RequestBuilder) -> Result<Reply> {
    let mut response = request.send().await.map_err(|error| unanswered(peer, &error))?;
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(|error| unanswered(peer, &error))? {
        if body.len() + chunk.len() > MAX_REPLY_BYTES {
            let message = format!("{peer}'s reply is over {} MiB", MAX_REPLY_BYTES >> 20);
            return Err(Failure::transient("InvalidResponse", message));
        }
        body.extend_from_slice(&chunk);
    }
    Ok(Reply {
        peer,
        status: response.status(),
        headers: std::mem::take(response.headers_mut()),
        body,
    })
}

fn unanswered(peer: &str, error: &reqwest::Error) -> Failure {
    let place = error
        .url()
        .map(|url| format!(" at {}", url.origin().ascii_serialization()))
        .unwrap_or_default();
    let cause = root_cause(error);
    if error.is_builder() {
        Failure::new("ConnectionError", format!("Cannot make a request to {peer}: {cause}"))
    } else if error.is_connect() && cause.to_string().contains("invalid peer certificate") {
        // Waiting will not mend it. rustls's error has no type that reqwest lets us name.
        let message = format!("Cannot trust {peer}{place}: {cause}; OS_CACERT names a CA file");
        Failure::new("ConnectionError", message)
    } else if error.is_connect() {
        Failure::transient("ConnectionError", format!("Cannot connect to {peer}{place}: {cause}"))
    } else if error.is_timeout() {
        Failure::transient("ConnectionError", format!("{peer}{place} did not answer in time"))
    } else {
        Failure::transient("ConnectionError", format!("Lost the reply of {peer}{place}: {cause}"))
    }
}

fn root_cause<'a>(mut error: &'a (dyn Error + 'static)) -> &'a dyn Error {
    while let Some(source) = error.source() {
        error = source;
    }
    error
}

pub(super) fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.to_canonical().is_loopback(),
        None => false,
    }
}
