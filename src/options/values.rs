//! Parsers for the values of options.

use std::{ffi::OsStr, net::SocketAddr, time::Duration};

use clap::builder::{RangedU64ValueParser, StringValueParser, TypedValueParser};
use clap::{Arg, Command, error::ErrorKind};
use url::{Host, Url};

const SHORTEST: Duration = Duration::from_millis(1);
const LONGEST: Duration = Duration::from_secs(365 * 24 * 3600);

pub(crate) fn duration(text: &str) -> Result<Duration, String> {
    match humantime::parse_duration(text) {
        Ok(span) if (SHORTEST..=LONGEST).contains(&span) => Ok(span),
        Ok(_) => Err("it must be between 1ms and 365d".into()),
        Err(_) => Err("expected a time with its unit, such as 500ms, 30s, 10m or 2h".into()),
    }
}

pub(crate) fn count() -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..=1_000_000)
}

/// A duration, or `None` for "off".
#[derive(Clone, Copy)]
pub(crate) struct Interval(pub(crate) Option<Duration>);

pub(crate) fn interval(text: &str) -> Result<Interval, String> {
    Ok(Interval(if text == "off" { None } else { Some(duration(text)?) }))
}

/// An unset shell variable must not be taken for the default project, or for no stack.
pub(crate) fn name(text: &str) -> Result<String, String> {
    if text.is_empty() { Err("it cannot be empty".into()) } else { Ok(text.to_owned()) }
}

/// Reads `KEY=VALUE`. Unlike other parsers it does not quote what it refuses, which may be a secret.
#[derive(Clone)]
pub(crate) struct Assignment;

impl TypedValueParser for Assignment {
    type Value = (String, String);

    fn parse_ref(
        &self,
        command: &Command,
        arg: Option<&Arg>,
        value: &OsStr,
    ) -> Result<Self::Value, clap::Error> {
        match StringValueParser::new().parse_ref(command, arg, value)?.split_once('=') {
            Some((key, value)) if !key.is_empty() => Ok((key.to_owned(), value.to_owned())),
            _ => {
                let option = arg.map(Arg::to_string).unwrap_or_default();
                let message = format!("invalid value for '{option}': expected KEY=VALUE");
                Err(command.clone().error(ErrorKind::ValueValidation, message))
            }
        }
    }
}

pub(crate) fn service_url(text: &str) -> Result<Url, String> {
    Url::parse(text)
        .ok()
        .filter(|url| ["http", "https"].contains(&url.scheme()))
        .filter(|url| url.as_str().strip_suffix('/') == Some(&origin(url)))
        .ok_or_else(|| "expected http://HOST:PORT or https://HOST:PORT".into())
}

pub(crate) fn url_prefix(text: &str) -> Result<Url, String> {
    Url::parse(text)
        .ok()
        .filter(|url| ["http", "https"].contains(&url.scheme()))
        .filter(|url| url.as_str() == origin(url) + url.path())
        .ok_or_else(|| "expected http[s]://HOST[:PORT][/PATH], with no user or query".into())
}

/// It goes into shell commands as it is, so it has nothing that a shell would read.
pub(crate) fn public_url(text: &str) -> Result<String, String> {
    let url = url_prefix(text)?.as_str().trim_end_matches('/').to_owned();
    match url.chars().all(|c| c.is_ascii_alphanumeric() || ":/.-_~[]".contains(c)) {
        true => Ok(url),
        false => Err("its path may have only letters, digits and / . - _ ~".into()),
    }
}

pub(crate) fn address(text: &str) -> Result<SocketAddr, String> {
    text.parse().map_err(|_| "expected an IP address and a port, such as 127.0.0.1:8004".into())
}

/// `SCHEME://HOST:PORT`, with no slash after it.
pub(crate) fn origin(url: &Url) -> String {
    url.origin().ascii_serialization()
}

/// Whether what is sent to this URL is hidden from the network.
pub(crate) fn is_secure(url: &Url) -> bool {
    url.scheme() == "https" || is_loopback(url)
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_loopback_and_https_are_secure() {
        let secure = |url| is_secure(&service_url(url).unwrap());
        for url in
            ["http://127.0.0.1:1", "http://[::1]:1/", "http://LOCALHOST", "https://a.example"]
        {
            assert!(secure(url), "{url}");
        }
        for url in ["http://a.example", "http://localhost.example", "http://192.0.2.1:8004"] {
            assert!(!secure(url), "{url}");
        }
    }

    #[test]
    fn a_service_url_has_nothing_but_a_host_and_a_port() {
        for url in
            ["localhost:8004", "ftp://a.example", "http://u:p@a.example", "http://a.example/v1"]
        {
            assert!(service_url(url).is_err(), "{url}");
        }
    }

    #[test]
    fn a_prefix_has_nothing_that_would_be_ignored() {
        for url in ["https://a.example", "http://a.example:8080/templates/"] {
            assert!(url_prefix(url).is_ok(), "{url}");
        }
        for url in
            ["file:///srv", "https://u@a.example/", "https://a.example/?ref=main", "a.example"]
        {
            assert!(url_prefix(url).is_err(), "{url}");
        }
    }
}
