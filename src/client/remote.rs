//! Reaching `--server`, and logging in to it.
//!
//! A token goes only to a server that has asked for one, and never over a network in the clear.

use std::{sync::Arc, time::Duration};

use rustls::CertificateError::UnknownIssuer;

use settle_openstack::Cloud;
use settle_proto::v1;
use settle_resources::Failure;
use tonic::{
    Code, Status,
    body::Body,
    codegen::http::{HeaderValue, Request},
    transport::{Channel, ClientTlsConfig, Endpoint},
};
use tower::{BoxError, ServiceExt, service_fn};
use url::Url;

use super::{Client, Stub};
use crate::{
    error::{Error, root_cause},
    options::{
        Global,
        values::{is_secure, origin},
    },
    tls,
    ui::Terminal,
};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// A server that has stopped answering is noticed after twice this.
const PING_INTERVAL: Duration = Duration::from_secs(10);

impl Client {
    /// A client of a server. It logs in if the server asks for a token.
    pub(super) async fn remote(
        url: &Url,
        global: &Global,
        terminal: &Terminal,
    ) -> Result<Self, Error> {
        let channel = connect(url, global).await?;
        let plain = channel.clone().map_err(BoxError::from).boxed_clone();
        let client = Self::new(plain, global, terminal);
        let probe =
            v1::ListStacksRequest { project: client.project(), page_size: 1, ..Default::default() };
        match client.call(probe, Stub::list_stacks).await {
            Err(status) if status.code() == Code::Unauthenticated => {}
            Err(status) => return Err(status.into()),
            Ok(_) => return Ok(client),
        }

        let cloud = Arc::new(log_in(url, global).await?);
        let signed = service_fn(move |mut request: Request<Body>| {
            let (cloud, channel) = (cloud.clone(), channel.clone());
            async move {
                // Asked for each time, since a command may outlast a token.
                let token = cloud.token().await.map_err(login_error)?;
                let mut token = HeaderValue::from_str(token.expose())?;
                token.set_sensitive(true);
                request.headers_mut().insert("x-auth-token", token);
                Ok(channel.oneshot(request).await?)
            }
        });
        // An empty project means the token's own.
        let project = global.project.clone().unwrap_or_default();
        Ok(Self { project, has_token: true, ..Self::new(signed.boxed_clone(), global, terminal) })
    }
}

/// Connects now, so that a wrong address fails at once. The channel reconnects after a later break.
async fn connect(url: &Url, global: &Global) -> Result<Channel, Error> {
    let verifier = tls::verifier(global.ca_file.as_deref())?;
    let channel = async {
        let mut endpoint = Endpoint::from_shared(origin(url))?
            .connect_timeout(CONNECT_TIMEOUT)
            .http2_keep_alive_interval(PING_INTERVAL)
            .keep_alive_timeout(PING_INTERVAL);
        if url.scheme() == "https" {
            let config = ClientTlsConfig::new().timeout(tls::HANDSHAKE_TIMEOUT);
            endpoint = endpoint.tls_config_with_verifier(config, verifier)?;
        }
        endpoint.connect().await
    };
    channel.await.map_err(|error| {
        let cause = root_cause(&error);
        let remedy = match settle_tls::cause(&error) {
            Some(rustls::Error::InvalidCertificate(UnknownIssuer)) => {
                "; name its CA with --ca-file"
            }
            _ => "",
        };
        Error::Unreachable(format!("cannot reach {}: {cause}{remedy}", origin(url)))
    })
}

async fn log_in(url: &Url, global: &Global) -> Result<Cloud, Error> {
    let cannot = |why: &str| Error::Input(format!("{} needs a Keystone token: {why}", origin(url)));
    if !is_secure(url) {
        return Err(cannot("one is sent only over https or to loopback"));
    }
    let credentials = global.credentials().map_err(|error| cannot(&error.to_string()))?;
    let credentials = credentials.ok_or_else(|| cannot("set the OS_* variables or --os-cloud"))?;
    let cloud = Cloud::new(credentials).map_err(login_error)?;
    cloud.token().await.map_err(login_error)?;
    Ok(cloud)
}

fn login_error(failure: Failure) -> Status {
    let code = if failure.transient { Code::Unavailable } else { Code::Unauthenticated };
    Status::new(code, format!("cannot log in to Keystone: {}", failure.message))
}
