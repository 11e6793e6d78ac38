//! What a URL asks of TLS, in the words of each database's own client.
//!
//! A connection is never weaker than its URL asks. So options that contradict each other are
//! refused, where those clients would let the weaker one win.

use rustls::{
    ClientConfig, RootCertStore,
    pki_types::{CertificateDer, pem::PemObject},
};
use settle_tls::{Checks, Verifier};

use crate::error::{Error, Result};

/// How much a connection must prove, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Mode {
    Disable,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

/// The names that one kind of database has for these things.
pub(super) struct OptionNames {
    mode: &'static str,
    ca: &'static str,
    modes: [(&'static str, Mode); 5],
    default: Mode,
    /// The other options about TLS that its driver is trusted with.
    driver: &'static [&'static str],
}

pub(super) const POSTGRES: OptionNames = OptionNames {
    mode: "sslmode",
    ca: "sslrootcert",
    modes: [
        ("disable", Mode::Disable),
        ("prefer", Mode::Prefer),
        ("require", Mode::Require),
        ("verify-ca", Mode::VerifyCa),
        ("verify-full", Mode::VerifyFull),
    ],
    default: Mode::Prefer,
    driver: &["sslnegotiation"],
};

pub(super) const MYSQL: OptionNames = OptionNames {
    mode: "ssl-mode",
    ca: "ssl-ca",
    modes: [
        ("disabled", Mode::Disable),
        ("preferred", Mode::Prefer),
        ("required", Mode::Require),
        ("verify-ca", Mode::VerifyCa),
        ("verify-identity", Mode::VerifyFull),
    ],
    // The driver finds out that a server has no TLS by a handshake that the server logs as aborted.
    default: Mode::Disable,
    driver: &[],
};

pub(super) struct Tls {
    pub(super) mode: Mode,
    /// The authorities to trust. Empty unless the mode verifies.
    roots: Vec<CertificateDer<'static>>,
}

impl Tls {
    /// Reads a URL's query, and gives back the options that are for the driver.
    pub(super) fn extract<'q>(query: &'q str, names: &OptionNames) -> Result<(Self, Vec<&'q str>)> {
        let OptionNames { mode: mode_name, ca: ca_name, .. } = names;
        let plain = |word: &str| word.to_lowercase().replace('_', "-");
        let (mut mode, mut ca, mut rest) = (None, None, Vec::new());
        for option in query.split('&') {
            // A plus is a plus, as it is to both drivers' own clients.
            let escaped = option.replace('+', "%2B");
            let Some((given, value)) = url::form_urlencoded::parse(escaped.as_bytes()).next()
            else {
                continue;
            };
            let name = plain(&given);
            let about_tls = ["ssl", "tls", "verify-", "roots"].iter().any(|it| name.contains(it));
            let repeated = if name == *mode_name {
                mode.replace(names.mode(&plain(&value))?).is_some()
            } else if name == *ca_name {
                ca.replace(value.into_owned()).is_some()
            } else if about_tls && !names.driver.contains(&name.as_str()) {
                return Err(Error::BadUrl(format!(
                    "the option {given:?} is not supported: use {mode_name} and {ca_name}"
                )));
            } else {
                rest.push(option);
                false
            };
            if repeated {
                return Err(Error::BadUrl(format!("{name} is given twice")));
            }
        }

        let file = ca.as_deref().filter(|ca| *ca != "system");
        let mode = match (mode, &ca) {
            (None, None) => names.default,
            (None, Some(_)) => Mode::VerifyFull,
            (Some(Mode::Disable | Mode::Prefer), Some(_)) => {
                let why = format!("{ca_name} needs a {mode_name} that insists on TLS");
                return Err(Error::BadUrl(why));
            }
            (Some(Mode::Require), Some(_)) => Mode::VerifyCa,
            (Some(mode), _) => mode,
        };
        let roots = match (mode, file) {
            (_, Some(path)) => read_roots(path).map_err(|why| {
                Error::BadUrl(format!("cannot use the {ca_name} {path:?}: {why}"))
            })?,
            (Mode::VerifyFull, None) => rustls_native_certs::load_native_certs().certs,
            // Anyone can get some certificate from a public authority.
            (Mode::VerifyCa, None) => {
                let why = format!("a {mode_name} that checks no name needs a file as {ca_name}");
                return Err(Error::BadUrl(why));
            }
            _ => Vec::new(),
        };
        let usable = |root: &CertificateDer<'_>| RootCertStore::empty().add(root.clone()).is_ok();
        let roots: Vec<_> = roots.into_iter().filter(usable).collect();
        if mode >= Mode::VerifyCa && roots.is_empty() {
            let why = format!("no authority is trusted: give a PEM file of them as {ca_name}");
            return Err(Error::BadUrl(why));
        }
        Ok((Self { mode, roots }, rest))
    }

    pub(super) fn for_postgres(self) -> Result<ClientConfig> {
        let checks = match self.mode {
            Mode::VerifyFull => Checks::Name,
            Mode::VerifyCa => Checks::Authority,
            _ => Checks::Key,
        };
        let config = Verifier::new(self.roots, checks).client(None);
        let mut config = config.map_err(|error| Error::Setup(error.to_string()))?;
        config.alpn_protocols = vec![b"postgresql".to_vec()];
        Ok(config)
    }

    /// The driver cannot check an authority without the name, so both verifying modes check both.
    pub(super) fn for_mysql(self) -> Option<mysql_async::SslOpts> {
        let verifies = self.mode >= Mode::VerifyCa;
        (self.mode != Mode::Disable).then(|| {
            mysql_async::SslOpts::default()
                .with_root_certs(self.roots.iter().map(|root| root.to_vec().into()).collect())
                .with_disable_built_in_roots(verifies)
                .with_danger_accept_invalid_certs(!verifies)
        })
    }
}

impl OptionNames {
    fn mode(&self, value: &str) -> Result<Mode> {
        let found = self.modes.iter().find(|(name, _)| *name == value);
        found.map(|(_, mode)| *mode).ok_or_else(|| {
            let names = self.modes.map(|(name, _)| name).join(", ");
            Error::BadUrl(format!("{} must be one of: {names}", self.mode))
        })
    }
}

fn read_roots(path: &str) -> Result<Vec<CertificateDer<'static>>, rustls::pki_types::pem::Error> {
    CertificateDer::pem_file_iter(path)?.collect()
}
