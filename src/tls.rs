//! TLS for a process's own port, and the authorities that it trusts when it calls another's.
//!
//! tonic's own TLS server offers only HTTP/2, and would turn away the HTTP/1.1 of Heat's clients.

use std::{fs, io, path::Path, sync::Arc, time::Duration};

use futures::{Stream, StreamExt};
use rustls::{ServerConfig, crypto::aws_lc_rs};
use settle_tls::{Verifier, certificates, private_key};
use tokio::{net::TcpStream, time::timeout};
use tokio_rustls::{TlsAcceptor, server::TlsStream};

use crate::error::Error;

pub(crate) const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);

/// Trusts the authorities in this file alone, or else those of the system.
pub(crate) fn verifier(ca_file: Option<&Path>) -> Result<Arc<Verifier>, Error> {
    let Some(path) = ca_file else { return Ok(Verifier::system().into()) };
    Verifier::only(&read(path)?).map(Arc::new).ok_or_else(|| no_certificates(path))
}

pub(crate) fn acceptor(cert_file: &Path, key_file: &Path) -> Result<TlsAcceptor, Error> {
    let chain = certificates(&read(cert_file)?).ok_or_else(|| no_certificates(cert_file))?;
    let key = private_key(&read(key_file)?).ok_or_else(|| {
        Error::Input(format!("{} holds no unencrypted private key in PEM", key_file.display()))
    })?;
    let config = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into())
        .with_safe_default_protocol_versions()
        .and_then(|config| config.with_no_client_auth().with_single_cert(chain, key));
    let mut config = config.map_err(|error| {
        let (cert_file, key_file) = (cert_file.display(), key_file.display());
        Error::Input(format!("cannot serve {cert_file} with the key in {key_file}: {error}"))
    })?;
    config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
    Ok(Arc::new(config).into())
}

/// The connections whose handshake succeeds. Handshakes overlap, so a slow one holds up no other.
pub(crate) fn accept(
    connections: impl Stream<Item = io::Result<TcpStream>>,
    acceptor: TlsAcceptor,
) -> impl Stream<Item = io::Result<TlsStream<TcpStream>>> {
    let handshake = move |connection: io::Result<TcpStream>| {
        let handshake = connection.map(|connection| acceptor.accept(connection));
        async move {
            let outcome = match handshake {
                Ok(handshake) => timeout(HANDSHAKE_TIMEOUT, handshake).await,
                Err(error) => return Some(Err(error)),
            };
            let outcome = outcome.unwrap_or_else(|late| Err(late.into()));
            outcome.inspect_err(|error| tracing::debug!(%error, "a handshake failed")).ok().map(Ok)
        }
    };
    connections.map(handshake).buffer_unordered(usize::MAX).filter_map(std::future::ready)
}

fn read(path: &Path) -> Result<Vec<u8>, Error> {
    fs::read(path).map_err(|error| Error::Input(format!("cannot read {}: {error}", path.display())))
}

fn no_certificates(path: &Path) -> Error {
    Error::Input(format!("{} holds no certificates in PEM", path.display()))
}
