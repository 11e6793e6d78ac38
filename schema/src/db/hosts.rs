//! The servers that one URL names, and which of them is in use.
//!
//! A process stays with a server for as long as it takes writes, and does not go back to one that
//! has returned. Promoting a standby is up to the operator: Settle only follows.

use std::{
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
    time::Duration,
};

use tokio::time::timeout;

use super::{Connection, Limits, Target, at_setup, server};
use crate::{
    error::{Error, Result},
    sql::dialect::Dialect,
};

/// How long one of several servers may take to accept a connection. A heartbeat must get past a
/// dead machine within its lease.
const HOST_TIMEOUT: Duration = Duration::from_secs(2);

pub(crate) struct Hosts {
    /// Each one's name in messages, and the way to it. Never empty.
    all: Vec<(String, Target)>,
    current: AtomicUsize,
}

impl Hosts {
    pub(crate) fn parse(url: &str) -> Result<Self> {
        let parse = |(host, url): (&str, String)| Ok((host.to_owned(), Target::parse(&url)?));
        let all = one_url_each(url)?.into_iter().map(parse).collect::<Result<_>>()?;
        Ok(Self { all, current: AtomicUsize::new(0) })
    }

    /// The server in use.
    pub(crate) fn target(&self) -> &Target {
        &self.all[self.current.load(Relaxed)].1
    }

    pub(crate) fn dialect(&self) -> Dialect {
        self.target().dialect()
    }

    pub(crate) fn is_current(&self, connection: &Connection) -> bool {
        connection.host == self.current.load(Relaxed)
    }

    /// Connects to the server in use, or else to the next that takes writes.
    pub(crate) async fn connect(&self, limits: Limits) -> Result<Connection> {
        if let [(_, only)] = self.all.as_slice() {
            return Connection::open(only, limits).await;
        }
        let first = self.current.load(Relaxed);
        let (mut reasons, mut is_transient) = (Vec::new(), false);
        for index in (first..self.all.len()).chain(0..first) {
            let (host, target) = &self.all[index];
            match writable(target, limits).await {
                Ok(mut connection) => {
                    connection.host = index;
                    // A slow connection to the former server must not undo another's move.
                    let moved = index != first
                        && self.current.compare_exchange(first, index, Relaxed, Relaxed).is_ok();
                    if moved {
                        tracing::warn!(
                            host,
                            why = reasons.join("; "),
                            "using another database server"
                        );
                    }
                    return Ok(connection);
                }
                Err(Error::Setup(why)) => reasons.push(format!("{host}: {why}")),
                Err(Error::Unavailable(why)) => {
                    is_transient = true;
                    reasons.push(format!("{host}: {why}"));
                }
                Err(other) => return Err(other),
            }
        }
        let why = reasons.join("; ");
        Err(if is_transient { Error::Unavailable(why) } else { Error::Setup(why) })
    }
}

async fn writable(target: &Target, limits: Limits) -> Result<Connection> {
    let attempt = async {
        let mut connection = Connection::open(target, limits).await?;
        if server::takes_writes(&mut connection).await.map_err(at_setup)? {
            return Ok(connection);
        }
        Err(Error::Unavailable("it takes no writes".to_owned()))
    };
    let late =
        |_| Error::Unavailable(format!("it gave no answer within {} s", HOST_TIMEOUT.as_secs()));
    timeout(HOST_TIMEOUT, attempt).await.map_err(late)?
}

/// Each host of `scheme://login@a,b/rest`, with the URL that names it alone.
fn one_url_each(url: &str) -> Result<Vec<(&str, String)>> {
    let whole = || Ok(vec![("", url.to_owned())]);
    let Some((scheme, rest)) = url.split_once("://").filter(|(scheme, _)| *scheme != "sqlite")
    else {
        return whole();
    };
    let (authority, tail) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
    let (login, hosts) = authority.split_at(authority.rfind('@').map_or(0, |at| at + 1));
    if !hosts.contains(',') {
        return whole();
    }
    if hosts.split(',').any(str::is_empty) {
        return Err(Error::BadUrl("its list of hosts has an empty item".to_owned()));
    }
    Ok(hosts.split(',').map(|host| (host, format!("{scheme}://{login}{host}{tail}"))).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_commas_between_hosts_divide_a_url() {
        let urls = |url| Vec::from_iter(one_url_each(url).unwrap().into_iter().map(|it| it.1));
        assert_eq!(
            urls("mysql://me:a,b@one:1,[::1]:2/d,b?x=1,2"),
            ["mysql://me:a,b@one:1/d,b?x=1,2", "mysql://me:a,b@[::1]:2/d,b?x=1,2"]
        );
        for url in ["postgres://me:a,b@one/d,b", "sqlite://a,b.db"] {
            assert_eq!(urls(url), [url]);
        }
    }
}
