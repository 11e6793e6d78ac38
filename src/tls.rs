//! TLS for a process's own port, and the authorities that it trusts when it calls another's.
//!
//! tonic's own TLS server offers only HTTP/2, and would turn away the HTTP/1.1 of Heat's clients.

use std::{fs, io, path::Path, sync::Arc, time::Duration};

use futures::{Stream, StreamExt};
use rustls::{
    ServerConfig,
    crypto::aws_lc_rs,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};
use tokio::{net::TcpStream, time::timeout};
use tokio_rustls::{TlsAcceptor, server::TlsStream};
use tonic::transport::{Certificate, ClientTlsConfig};

use crate::error::Error;

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);

/// Trusts the authorities in this file alone, or else those of the system.
pub(crate) fn client(ca_file: Option<&Path>) -> Result<ClientTlsConfig, Error> {
    let config = ClientTlsConfig::new().timeout(HANDSHAKE_TIMEOUT);
    let Some(path) = ca_file else { return Ok(config.with_native_roots()) };
    let pem = read(path)?;
    certificates(path, &pem)?;
    Ok(config.ca_certificate(Certificate::from_pem(pem)))
}

pub(crate) fn acceptor(cert_file: &Path, key_file: &Path) -> Result<TlsAcceptor, Error> {
    let chain = certificates(cert_file, &read(cert_file)?)?;
    // The parser's own message may quote a line of the key.
    let key = PrivateKeyDer::from_pem_slice(&read(key_file)?).map_err(|_| {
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

fn certificates(path: &Path, pem: &[u8]) -> Result<Vec<CertificateDer<'static>>, Error> {
    let all: Option<Vec<_>> = CertificateDer::pem_slice_iter(pem).map(Result::ok).collect();
    all.filter(|all| !all.is_empty())
        .ok_or_else(|| Error::Input(format!("{} holds no certificates in PEM", path.display())))
}
