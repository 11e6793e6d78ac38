//! Database URLs. An error names what is wrong and never quotes the URL, which holds a password.

use std::{path::PathBuf, time::Duration};

use crate::{
    error::{Error, Result},
    sql::dialect::Dialect,
};

/// How long a connection may be silent before TCP asks whether the server is still there.
const KEEPALIVE: Duration = Duration::from_secs(30);

/// Where a database is.
#[derive(Clone)]
pub(crate) enum Target {
    Sqlite { path: PathBuf, read_only: bool },
    Postgres(Box<tokio_postgres::Config>),
    MariaDb(mysql_async::Opts),
}

impl Target {
    pub(crate) fn parse(url: &str) -> Result<Self> {
        match url.split_once("://") {
            Some(("sqlite", path)) => sqlite(path),
            Some(("postgres" | "postgresql", rest)) => postgres(&vet(rest)?),
            Some(("mysql" | "mariadb", rest)) => mariadb(&vet(rest)?),
            _ => Err(bad("it must begin with sqlite://, postgres:// or mysql://")),
        }
    }

    pub(crate) fn dialect(&self) -> Dialect {
        match self {
            Self::Sqlite { .. } => Dialect::Sqlite,
            Self::Postgres(_) => Dialect::Postgres,
            Self::MariaDb(_) => Dialect::MariaDb,
        }
    }
}

fn bad(why: impl Into<String>) -> Error {
    Error::BadUrl(why.into())
}

fn several_hosts() -> Error {
    bad("several hosts are not supported: name one, or a proxy in front of them")
}

fn sqlite(path: &str) -> Result<Target> {
    if path.is_empty() || path == ":memory:" || path.ends_with('/') {
        return Err(bad("sqlite:// must be followed by the path of a file"));
    }
    let path = std::path::absolute(path).map_err(|error| bad(error.to_string()))?;
    Ok(Target::Sqlite { path, read_only: false })
}

/// Refuses what no driver may be left to ignore, and drops the options that merely allow plain TCP.
fn vet(rest: &str) -> Result<String> {
    let (authority, tail) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
    if tail.contains(['@', '#']) || authority.matches('@').count() > 1 {
        return Err(bad("write /, ?, # and @ in a user or password as %2F, %3F, %23 and %40"));
    }
    if authority.rsplit('@').next().is_some_and(|hosts| hosts.contains(',')) {
        return Err(several_hosts());
    }
    let (base, query) = rest.split_once('?').unwrap_or((rest, ""));
    let mut kept = Vec::new();
    for option in query.split('&').filter(|option| !option.is_empty()) {
        let Some((name, value)) = url::form_urlencoded::parse(option.as_bytes()).next() else {
            continue;
        };
        let (name, value) = (name.to_lowercase(), value.to_lowercase());
        let about_tls = ["ssl", "tls", "verify_", "root_certs", "channel_binding"];
        let optional = ["disable", "disabled", "false", "allow", "prefer", "preferred"];
        if !about_tls.iter().any(|word| name.contains(word)) {
            kept.push(option);
        } else if !optional.contains(&value.as_str()) {
            return Err(bad(format!(
                "the option {name:?} asks for TLS, which is not supported: \
                 use a private network or a tunnel"
            )));
        }
    }
    Ok(if kept.is_empty() { base.to_owned() } else { format!("{base}?{}", kept.join("&")) })
}

fn postgres(rest: &str) -> Result<Target> {
    let mut config: tokio_postgres::Config = format!("postgres://{rest}")
        .parse()
        .map_err(|error| bad(super::fault::with_causes(&error)))?;
    match config.get_hosts().len().max(config.get_hostaddrs().len()) {
        0 => return Err(bad("it names no host, as in postgres://USER:PASSWORD@HOST/DATABASE")),
        1 => {}
        _ => return Err(several_hosts()),
    }
    if config.get_application_name().is_none() {
        config.application_name("settle");
    }
    let keepalive = config.get_keepalives_idle().min(KEEPALIVE);
    config.keepalives_idle(keepalive);
    Ok(Target::Postgres(Box::new(config)))
}

fn mariadb(rest: &str) -> Result<Target> {
    let options = mysql_async::Opts::from_url(&format!("mysql://{rest}"))
        .map_err(|error| bad(error.to_string()))?;
    if options.db_name().is_none_or(str::is_empty) {
        return Err(bad("it names no database, as in mysql://USER:PASSWORD@HOST/DATABASE"));
    }
    let keepalive = options.tcp_keepalive().unwrap_or(KEEPALIVE);
    let options = mysql_async::OptsBuilder::from_opts(options)
        .tcp_keepalive(Some(keepalive))
        // Or the driver would move to whatever local socket the server names.
        .prefer_socket(false)
        // Diesel keeps the prepared statements.
        .stmt_cache_size(0)
        // An update then counts the rows that it matched, as on the other backends.
        .client_found_rows(true);
    Ok(Target::MariaDb(options.into()))
}
