//! HTTP: TLS, proxies, time and size limits.

use std::error::Error;
use std::sync::OnceLock;
use std::time::Duration;

use reqwest::{Client, Method, RequestBuilder, header, redirect, retry};
use rustls::{AlertDescription as Alert, ClientConfig};
use settle_resources::{Failure, Result};
use settle_tls::{Verifier, certificates, private_key};
use url::{Host, Url};

use super::reply::Reply;
use crate::credentials::{Credentials, Secret};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const CALL_TIMEOUT: Duration = Duration::from_secs(120);
/// Shorter than the keep-alive of the usual web servers (Apache's is 5 s), so that a create is
/// seldom sent down a connection that is being closed.
const IDLE_TIMEOUT: Duration = Duration::from_secs(4);
const MAX_REPLY_BYTES: usize = 64 << 20;

pub(super) struct Transport {
    pub(super) timeout: Duration,
    /// Behind a closure, so that the compiler need not look into a client to prove a step `Send`.
    /// Every step holds a transport, and those proofs would take most of this crate's build.
    client_for: Box<PickClient>,
}

type PickClient = dyn Fn(&Url) -> Result<Client> + Send + Sync;

/// Each is made when first needed.
struct Clients {
    tls: ClientConfig,
    /// For loopback, where a proxy would reach the wrong machine.
    direct: OnceLock<Result<Client>>,
    /// For the rest, through the proxy that the environment names, if any.
    routed: OnceLock<Result<Client>>,
}

impl Transport {
    pub(super) fn new(credentials: &Credentials) -> Result<Self> {
        let clients =
            Clients { tls: tls(credentials)?, direct: OnceLock::new(), routed: OnceLock::new() };
        Ok(Self { timeout: CALL_TIMEOUT, client_for: Box::new(move |url| clients.pick(url)) })
    }

    pub(super) fn request(&self, method: Method, url: Url) -> Result<RequestBuilder> {
        Ok((self.client_for)(&url)?
            .request(method, url)
            .timeout(self.timeout)
            .header(header::ACCEPT, "application/json"))
    }
}

impl Clients {
    fn pick(&self, url: &Url) -> Result<Client> {
        let direct = is_loopback(url);
        let cell = if direct { &self.direct } else { &self.routed };
        cell.get_or_init(|| self.client(direct)).clone()
    }

    fn client(&self, direct: bool) -> Result<Client> {
        let mut builder = Client::builder()
            .user_agent(concat!("settle/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(CONNECT_TIMEOUT)
            .pool_idle_timeout(IDLE_TIMEOUT)
            // A redirect would carry the token, or a password, to wherever it points.
            .redirect(redirect::Policy::none())
            .retry(retry::never())
            .tls_backend_preconfigured(self.tls.clone());
        if direct {
            builder = builder.no_proxy();
        }
        builder.build().map_err(|error| {
            Failure::new("ConnectionError", format!("Cannot set up TLS: {}", root_cause(&error)))
        })
    }
}

fn tls(credentials: &Credentials) -> Result<ClientConfig> {
    let refuse = |problem: &str| Failure::new("AuthorizationFailure", problem);
    let verifier = match &credentials.ca_pem {
        _ if credentials.insecure => Verifier::insecure(),
        Some(pem) => Verifier::only(pem.as_bytes())
            .ok_or_else(|| refuse("The CA file holds no PEM certificate"))?,
        None => Verifier::system(),
    };
    let identity = |pem: &Secret| {
        let pem = pem.expose().as_bytes();
        certificates(pem).zip(private_key(pem)).ok_or_else(|| {
            refuse("cert and key must hold a certificate and its unencrypted private key, in PEM")
        })
    };
    let identity = credentials.client_pem.as_ref().map(identity).transpose()?;
    verifier.client(identity).map_err(|error| refuse(&format!("Cannot use cert and key: {error}")))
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
    let (cause, tls) = (root_cause(error), settle_tls::cause(error));
    if error.is_builder() {
        Failure::new("ConnectionError", format!("Cannot make a request to {peer}: {cause}"))
    } else if let Some(rustls::Error::InvalidCertificate(_)) = tls {
        // Waiting will not mend it.
        let message = format!("Cannot trust {peer}{place}: {cause}; OS_CACERT names a CA file");
        Failure::new("ConnectionError", message)
    } else if let Some(rustls::Error::AlertReceived(
        Alert::CertificateRequired
        | Alert::BadCertificate
        | Alert::CertificateExpired
        | Alert::UnknownCA,
    )) = tls
    {
        let message = format!(
            "{peer}{place} wants a client certificate that it trusts: {cause}; OS_CERT and OS_KEY \
             name one"
        );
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
