//! Which servers a TLS client trusts.
//!
//! `openssl req -x509` marks a self-signed certificate as an authority, and clients built on OpenSSL
//! accept a server that shows it, if it is in their CA file. rustls refuses any authority as a
//! server's own certificate. So [`Verifier`] also accepts a certificate that is, byte for byte, a
//! trusted one. It must still be in date, be meant for a server and have the server's name, and the
//! server must still prove that it holds the key.

#[cfg(test)]
mod tests;

use std::sync::{Arc, OnceLock};
use std::{error, io};

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, WebPkiSupportedAlgorithms, aws_lc_rs};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime, pem::PemObject};
use rustls::server::ParsedCertificate;
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
};
use x509_cert::der::{Decode, oid::db::rfc5280::ID_KP_SERVER_AUTH};
use x509_cert::{Certificate, ext::pkix::ExtendedKeyUsage};

/// Checks servers' certificates.
#[derive(Debug)]
pub struct Verifier {
    /// Left empty for the system's, which are read at the first handshake: most commands make none.
    trusted: OnceLock<Trusted>,
    checks: Checks,
    algorithms: WebPkiSupportedAlgorithms,
}

/// How much a server must prove. Each includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Checks {
    /// Nothing, so that a certificate which cannot be parsed will do.
    Nothing,
    /// That it holds its certificate's key.
    Key,
    /// That its certificate is trusted, or comes from an authority that is.
    Authority,
    /// That the certificate has its name.
    Name,
}

#[derive(Debug)]
struct Trusted {
    certificates: Vec<CertificateDer<'static>>,
    anchors: RootCertStore,
}

impl Trusted {
    fn new(certificates: Vec<CertificateDer<'static>>) -> Self {
        let mut anchors = RootCertStore::empty();
        anchors.add_parsable_certificates(certificates.iter().cloned());
        Self { certificates, anchors }
    }
}

impl Verifier {
    /// Trusts the system's certificates, or those that `SSL_CERT_FILE` and `SSL_CERT_DIR` name.
    pub fn system() -> Self {
        let algorithms = aws_lc_rs::default_provider().signature_verification_algorithms;
        Self { trusted: OnceLock::new(), checks: Checks::Name, algorithms }
    }

    /// Trusts the certificates in this PEM text alone. `None` if it has none that can be used.
    pub fn only(pem: &[u8]) -> Option<Self> {
        let trusted = Trusted::new(certificates(pem)?);
        (!trusted.anchors.is_empty()).then(|| Self { trusted: trusted.into(), ..Self::system() })
    }

    /// Checks nothing.
    pub fn insecure() -> Self {
        Self { checks: Checks::Nothing, ..Self::system() }
    }

    /// Trusts these certificates alone, and checks no more than it is told to.
    pub fn new(trusted: Vec<CertificateDer<'static>>, checks: Checks) -> Self {
        Self { trusted: Trusted::new(trusted).into(), checks, ..Self::system() }
    }

    /// The settings of a client that shows this certificate chain and key, if any.
    pub fn client(self, identity: Option<Identity>) -> Result<ClientConfig, Error> {
        let config = ClientConfig::builder_with_provider(aws_lc_rs::default_provider().into())
            .with_safe_default_protocol_versions()?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(self));
        match identity {
            Some((chain, key)) => config.with_client_auth_cert(chain, key),
            None => Ok(config.with_no_client_auth()),
        }
    }
}

/// A certificate with its chain, and its private key.
pub type Identity = (Vec<CertificateDer<'static>>, PrivateKeyDer<'static>);

/// The certificates in PEM text. `None` if there is none, or one is damaged.
pub fn certificates(pem: &[u8]) -> Option<Vec<CertificateDer<'static>>> {
    let all: Option<Vec<_>> = CertificateDer::pem_slice_iter(pem).map(Result::ok).collect();
    all.filter(|all| !all.is_empty())
}

/// The first unencrypted private key in PEM text. The parser's own error may quote a line of it.
pub fn private_key(pem: &[u8]) -> Option<PrivateKeyDer<'static>> {
    PrivateKeyDer::from_pem_slice(pem).ok()
}

/// The error of TLS that lies behind another, if one does.
pub fn cause<'a>(error: &'a (dyn error::Error + 'static)) -> Option<&'a Error> {
    // The source of an I/O error is not what it wraps, but that one's source.
    let inner = match error.downcast_ref::<io::Error>() {
        Some(error) => error.get_ref().map(|inner| inner as &dyn error::Error),
        None => error.source(),
    };
    error.downcast_ref().or_else(|| cause(inner?))
}

/// What a path to an authority would have checked of the server's own certificate.
fn check_trusted(certificate: &CertificateDer<'_>, now: UnixTime) -> Result<(), CertificateError> {
    let unreadable = |_| CertificateError::BadEncoding;
    let fields = Certificate::from_der(certificate).map_err(unreadable)?.tbs_certificate;
    let [not_before, not_after] = [fields.validity.not_before, fields.validity.not_after]
        .map(|time| UnixTime::since_unix_epoch(time.to_unix_duration()));
    if now < not_before {
        return Err(CertificateError::NotValidYetContext { time: now, not_before });
    }
    if now > not_after {
        return Err(CertificateError::ExpiredContext { time: now, not_after });
    }
    match fields.get::<ExtendedKeyUsage>().map_err(unreadable)? {
        Some((_, uses)) if !uses.0.contains(&ID_KP_SERVER_AUTH) => {
            Err(CertificateError::InvalidPurpose)
        }
        _ => Ok(()),
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if self.checks < Checks::Authority {
            return Ok(ServerCertVerified::assertion());
        }
        let Trusted { certificates, anchors } = self
            .trusted
            .get_or_init(|| Trusted::new(rustls_native_certs::load_native_certs().certs));
        let (parsed, all) = (ParsedCertificate::try_from(certificate)?, self.algorithms.all);
        match verify_server_cert_signed_by_trust_anchor(&parsed, anchors, chain, now, all) {
            Ok(()) => {}
            Err(_) if certificates.contains(certificate) => check_trusted(certificate, now)?,
            // rustls would blame it for being an authority, and hide the remedy.
            Err(_) if is_self_issued(certificate) => Err(CertificateError::UnknownIssuer)?,
            Err(error) => return Err(error),
        }
        if self.checks == Checks::Name {
            verify_server_name(&parsed, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        if self.checks < Checks::Key {
            return Ok(HandshakeSignatureValid::assertion());
        }
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        if self.checks < Checks::Key {
            return Ok(HandshakeSignatureValid::assertion());
        }
        crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

fn is_self_issued(certificate: &CertificateDer<'_>) -> bool {
    Certificate::from_der(certificate)
        .is_ok_and(|it| it.tbs_certificate.subject == it.tbs_certificate.issuer)
}
