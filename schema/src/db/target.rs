//! Database URLs. An error names what is wrong and never quotes the URL, which holds a password.

use std::{path::PathBuf, time::Duration};

use tokio_postgres::config::SslMode;
use tokio_postgres_rustls::MakeRustlsConnect;

use super::tls::{self, Mode, OptionNames, Tls};
use crate::{
    error::{Error, Result},
    sql::dialect::Dialect,
};

/// How long a connection may be silent before TCP asks whether the server is still there.
const KEEPALIVE: Duration = Duration::from_secs(30);

/// Where one server, or file, is.
#[derive(Clone)]
pub(crate) enum Target {
    Sqlite { path: PathBuf, read_only: bool },
    Postgres { config: Box<tokio_postgres::Config>, tls: MakeRustlsConnect },
    MySql { options: mysql_async::Opts, tls_is_optional: bool },
}

impl Target {
    pub(crate) fn parse(url: &str) -> Result<Self> {
        match url.split_once("://") {
            Some(("sqlite", path)) => sqlite(path),
            Some(("postgres" | "postgresql", rest)) => postgres(rest),
            Some(("mysql" | "mariadb", rest)) => mysql(rest),
            _ => Err(bad("it must begin with sqlite://, postgres:// or mysql://")),
        }
    }

    pub(crate) fn dialect(&self) -> Dialect {
        match self {
            Self::Sqlite { .. } => Dialect::Sqlite,
            Self::Postgres { .. } => Dialect::Postgres,
            Self::MySql { .. } => Dialect::MySql,
        }
    }
}

fn bad(why: impl Into<String>) -> Error {
    Error::BadUrl(why.into())
}

fn sqlite(path: &str) -> Result<Target> {
    if path.is_empty() || path == ":memory:" || path.ends_with('/') {
        return Err(bad("sqlite:// must be followed by the path of a file"));
    }
    let path = std::path::absolute(path).map_err(|error| bad(error.to_string()))?;
    Ok(Target::Sqlite { path, read_only: false })
}

/// Refuses characters that a driver would misread, and takes out the options about TLS.
fn check_url(rest: &str, names: &OptionNames) -> Result<(String, Tls)> {
    let (authority, tail) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
    if tail.contains(['@', '#']) || authority.matches('@').count() > 1 {
        return Err(bad("write /, ?, # and @ in a user or password as %2F, %3F, %23 and %40"));
    }
    let (base, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (tls, kept) = Tls::extract(query, names)?;
    Ok((if kept.is_empty() { base.to_owned() } else { format!("{base}?{}", kept.join("&")) }, tls))
}

fn postgres(rest: &str) -> Result<Target> {
    let (rest, tls) = check_url(rest, &tls::POSTGRES)?;
    let mut config: tokio_postgres::Config = format!("postgres://{rest}")
        .parse()
        .map_err(|error| bad(super::fault::with_causes(&error)))?;
    match config.get_hosts().len().max(config.get_hostaddrs().len()) {
        0 => return Err(bad("it names no host, as in postgres://USER:PASSWORD@HOST/DATABASE")),
        1 => {}
        _ => {
            return Err(bad(
                "list several hosts before the path, as in USER:PASSWORD@ONE,TWO/DATABASE",
            ));
        }
    }
    if config.get_application_name().is_none() {
        config.application_name("settle");
    }
    let keepalive = config.get_keepalives_idle().min(KEEPALIVE);
    config.keepalives_idle(keepalive);
    // TLS needs a name for the server.
    if let ([], [address]) = (config.get_hosts(), config.get_hostaddrs()) {
        config.host(address.to_string());
    }
    config.ssl_mode(match tls.mode {
        Mode::Disable => SslMode::Disable,
        Mode::Prefer => SslMode::Prefer,
        Mode::Require | Mode::VerifyCa | Mode::VerifyFull => SslMode::Require,
    });
    let tls = MakeRustlsConnect::new(tls.for_postgres()?);
    Ok(Target::Postgres { config: Box::new(config), tls })
}

fn mysql(rest: &str) -> Result<Target> {
    let (rest, tls) = check_url(rest, &tls::MYSQL)?;
    let options = mysql_async::Opts::from_url(&format!("mysql://{rest}"))
        .map_err(|error| bad(error.to_string()))?;
    if options.db_name().is_none_or(str::is_empty) {
        return Err(bad("it names no database, as in mysql://USER:PASSWORD@HOST/DATABASE"));
    }
    if options.socket().is_some() && tls.mode != Mode::Disable {
        return Err(bad("TLS is not spoken over a socket file: drop `socket` or `ssl-mode`"));
    }
    let tls_is_optional = tls.mode == Mode::Prefer;
    let keepalive = options.tcp_keepalive().unwrap_or(KEEPALIVE);
    let options = mysql_async::OptsBuilder::from_opts(options)
        .ssl_opts(tls.for_mysql())
        .tcp_keepalive(Some(keepalive))
        // Or the driver would move to whatever local socket the server names.
        .prefer_socket(false)
        // Diesel keeps the prepared statements.
        .stmt_cache_size(0)
        // An update then counts the rows that it matched, as on the other backends.
        .client_found_rows(true);
    Ok(Target::MySql { options: options.into(), tls_is_optional })
}
