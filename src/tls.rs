//! TLS for a process's own port, and the authorities that it trusts when it calls another's.
//!
//! tonic's own TLS server offers only HTTP/2, and would turn away the HTTP/1.1 of Heat's clients.

use std::{
    fmt, fs, io,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use futures::{Stream, StreamExt};
use parking_lot::Mutex;
use rustls::{
    ClientConfig, ServerConfig,
    crypto::aws_lc_rs,
    server::{ClientHello, ResolvesServerCert},
    sign::CertifiedKey,
};
use settle_tls::{Verifier, certificates, private_key};
use tokio::{net::TcpStream, time::timeout};
use tokio_rustls::{TlsAcceptor, server::TlsStream};

use crate::error::Error;

pub(crate) const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);

/// Trusts the authorities in this file alone, or else those of the system.
pub(crate) fn verifier(ca_file: Option<&Path>) -> Result<Arc<Verifier>, Error> {
    trusting(ca_file).map(Arc::new)
}

/// The settings of a client that trusts the same.
pub(crate) fn client(ca_file: Option<&Path>) -> Result<ClientConfig, Error> {
    trusting(ca_file)?.client(None).map_err(|error| Error::Input(error.to_string()))
}

fn trusting(ca_file: Option<&Path>) -> Result<Verifier, Error> {
    let Some(path) = ca_file else { return Ok(Verifier::system()) };
    Verifier::only(&read(path)?).ok_or_else(|| no_certificates(path))
}

pub(crate) fn acceptor(cert_file: &Path, key_file: &Path) -> Result<TlsAcceptor, Error> {
    let files = [cert_file, key_file].map(Path::to_owned);
    let texts = [read(cert_file)?, read(key_file)?];
    let latest = Mutex::new(Loaded { key: certified(&files, &texts)?, texts });
    let config = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into())
        .with_safe_default_protocol_versions()
        .map_err(|error| Error::Input(error.to_string()))?;
    let mut config =
        config.with_no_client_auth().with_cert_resolver(Arc::new(Reloading { files, latest }));
    config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
    Ok(Arc::new(config).into())
}

/// Reads the certificate and its key at each handshake. Until the two match, it serves the pair before.
struct Reloading {
    files: [PathBuf; 2],
    latest: Mutex<Loaded>,
}

struct Loaded {
    /// What the files held when they were last read.
    texts: [Vec<u8>; 2],
    key: Arc<CertifiedKey>,
}

impl fmt::Debug for Reloading {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.files.fmt(f)
    }
}

impl ResolvesServerCert for Reloading {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        let texts = self.files.each_ref().map(|path| fs::read(path).unwrap_or_default());
        let latest = &mut *self.latest.lock();
        if texts != latest.texts {
            match certified(&self.files, &texts) {
                Ok(key) => {
                    tracing::info!("serving a new certificate");
                    latest.key = key;
                }
                Err(error) => tracing::warn!(%error, "still serving the former certificate"),
            }
            latest.texts = texts;
        }
        Some(latest.key.clone())
    }
}

fn certified(
    [cert_file, key_file]: &[PathBuf; 2],
    [cert, key]: &[Vec<u8>; 2],
) -> Result<Arc<CertifiedKey>, Error> {
    let chain = certificates(cert).ok_or_else(|| no_certificates(cert_file))?;
    let key = private_key(key).ok_or_else(|| {
        Error::Input(format!("{} holds no unencrypted private key in PEM", key_file.display()))
    })?;
    CertifiedKey::from_der(chain, key, &aws_lc_rs::default_provider()).map(Arc::new).map_err(
        |error| {
            let (cert_file, key_file) = (cert_file.display(), key_file.display());
            Error::Input(format!("cannot serve {cert_file} with the key in {key_file}: {error}"))
        },
    )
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
