//! `make_url`: a URL from its parts, each escaped as Python's `urllib` does it.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::Call;
use crate::{Error, Map, Value, python};

pub(super) const KEYS: [&str; 8] =
    ["scheme", "username", "password", "host", "port", "path", "query", "fragment"];

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'_').remove(b'.').remove(b'-').remove(b'~');
const IN_HOST: &AsciiSet = &RESERVED.remove(b':');
const IN_PATH: &AsciiSet = &RESERVED.remove(b'/');

/// The schemes that Python writes with `//` even when there is no host, as in `file:///etc`.
const HIERARCHICAL: [&str; 26] = [
    "ftp",
    "http",
    "gopher",
    "nntp",
    "telnet",
    "imap",
    "wais",
    "file",
    "mms",
    "https",
    "shttp",
    "snews",
    "prospero",
    "rtsp",
    "rtsps",
    "rtspu",
    "rsync",
    "svn",
    "svn+ssh",
    "sftp",
    "nfs",
    "git",
    "git+ssh",
    "ws",
    "wss",
    "itms-services",
];

pub(super) fn make_url(call: &mut Call<'_>, arguments: Value) -> Result<Value, Error> {
    let parts = call.map("the argument", arguments)?;
    if parts.keys().any(|key| !KEYS.contains(&key.as_str())) {
        return Err(call.function.misused());
    }
    let scheme = text(call, &parts, "scheme")?;
    if scheme.contains(':') {
        return Err(call.refuse("the scheme holds a \":\""));
    }
    let authority = authority(call, &parts)?;
    let path = escape(text(call, &parts, "path")?, IN_PATH);

    let mut url = if scheme.is_empty() { String::new() } else { format!("{scheme}:") };
    if !authority.is_empty() || HIERARCHICAL.contains(&scheme) && !path.starts_with("//") {
        let slash = if path.is_empty() || path.starts_with('/') { "" } else { "/" };
        url.extend(["//", &authority, slash]);
    }
    url += &path;
    url += &prefixed('?', &query(call, &parts)?);
    url += &prefixed('#', &escape(text(call, &parts, "fragment")?, IN_PATH));
    Ok(url.into())
}

fn authority(call: &Call<'_>, parts: &Map) -> Result<String, Error> {
    let mut authority = escape(text(call, parts, "username")?, RESERVED);
    authority += &prefixed(':', &escape(text(call, parts, "password")?, RESERVED));
    if !authority.is_empty() {
        authority.push('@');
    }
    let host = text(call, parts, "host")?;
    let host = escape(
        host.strip_prefix('[').and_then(|host| host.strip_suffix(']')).unwrap_or(host),
        IN_HOST,
    );
    authority += &if host.contains(':') { format!("[{host}]") } else { host };
    if let Some(port) = parts.get("port") {
        if !python::to_integer(port).is_some_and(is_port) {
            return Err(call.refuse("the port must be an integer from 1 to 65535"));
        }
        authority += &prefixed(':', &python::to_text(port));
    }
    Ok(authority)
}

pub(super) fn is_port(number: i64) -> bool {
    (1..=65535).contains(&number)
}

fn query(call: &Call<'_>, parts: &Map) -> Result<String, Error> {
    let Some(query) = parts.get("query") else { return Ok(String::new()) };
    let query = query.as_object().ok_or_else(|| call.mismatch("query", "a map", query))?;
    let field = |text: &str| escape(text, IN_PATH).replace("%20", "+");
    let pairs = query
        .iter()
        .map(|(key, value)| format!("{}={}", field(key), field(&python::to_text(value))));
    Ok(pairs.collect::<Vec<_>>().join("&"))
}

fn text<'a>(call: &Call<'_>, parts: &'a Map, key: &str) -> Result<&'a str, Error> {
    parts.get(key).map_or(Ok(""), |value| call.string(key, value))
}

fn escape(text: &str, set: &'static AsciiSet) -> String {
    utf8_percent_encode(text, set).to_string()
}

fn prefixed(mark: char, text: &str) -> String {
    if text.is_empty() { String::new() } else { format!("{mark}{text}") }
}
