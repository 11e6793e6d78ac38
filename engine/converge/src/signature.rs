//! Version 2 of EC2's signatures, with which Heat's guests and alarms prove who they are.

use aws_lc_rs::hmac;
use base64::{Engine, prelude::BASE64_STANDARD};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use url::Url;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
const SIGNATURE: &str = "Signature";
const METHOD: (&str, &str) = ("SignatureMethod", "HmacSHA256");

/// The parameter that says whose a request is.
pub const ACCESS_KEY: &str = "AWSAccessKeyId";

/// What a signature covers. The path and the parameters are not escaped.
#[derive(Clone, Copy)]
#[allow(missing_docs, reason = "the fields are HTTP's")]
pub struct Signed<'a> {
    pub method: &'a str,
    pub host: &'a str,
    pub path: &'a str,
    pub query: &'a [(String, String)],
}

impl Signed<'_> {
    pub(crate) fn parameter(&self, name: &str) -> Option<&str> {
        self.query.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    /// Whether it was signed with this key. A proxy may have changed its host and the start of its
    /// path, so it may also have been signed for those of the URL that Heat has given out.
    pub(crate) fn is_by(&self, secret: &str, given_url: Option<&str>) -> bool {
        let Some(Ok(tag)) = self.parameter(SIGNATURE).map(|it| BASE64_STANDARD.decode(it)) else {
            return false;
        };
        let given = given_url.and_then(|url| {
            let (host, path) = host_and_path(url)?;
            let (prefix, own) = (path.split("/v1").next()?, self.path.find("/v1")?);
            Some((host, format!("{prefix}{}", &self.path[own..])))
        });
        let mut places =
            given.iter().map(|(host, path)| (*host, &**path)).chain([(self.host, self.path)]);
        places.any(|(host, path)| {
            hmac::verify(&key(secret), Signed { host, path, ..*self }.text().as_bytes(), &tag)
                .is_ok()
        })
    }

    fn text(&self) -> String {
        let pairs = self.query.iter().map(|(key, value)| (key.as_str(), value.as_str()));
        let pairs = pairs.filter(|(key, _)| ![SIGNATURE, METHOD.0].contains(key));
        let mut pairs = Vec::from_iter(pairs.chain([METHOD]));
        pairs.sort_unstable();
        format!("{}\n{}\n{}\n{}", self.method, self.host.to_lowercase(), self.path, encoded(pairs))
    }
}

fn key(secret: &str) -> hmac::Key {
    hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes())
}

fn encoded(pairs: Vec<(&str, &str)>) -> String {
    let escape = |text| utf8_percent_encode(text, ESCAPED);
    Vec::from_iter(
        pairs.into_iter().map(|(key, value)| format!("{}={}", escape(key), escape(value))),
    )
    .join("&")
}

/// As they are written, which is how they are signed: a parsed URL would drop a default port.
fn host_and_path(url: &str) -> Option<(&str, &str)> {
    let rest = url.split_once("://")?.1;
    Some(rest.split_at(rest.find('/').unwrap_or(rest.len())))
}

/// The access key in a signed URL.
pub(crate) fn access_key(url: &str) -> Option<&str> {
    Url::parse(url).ok()?;
    url.split(['?', '&']).find_map(|pair| pair.strip_prefix(ACCESS_KEY)?.strip_prefix('='))
}

/// The URL that Heat gives an alarm, for the resource with this ARN.
pub(crate) fn signal_url(base: &str, arn: &str, access: &str, secret: &str) -> Option<String> {
    const IN_PATH: &AsciiSet = &ESCAPED.remove(b'/');
    let (host, path) = host_and_path(base)?;
    let pairs = vec![METHOD, ("SignatureVersion", "2"), (ACCESS_KEY, access)];
    let query =
        Vec::from_iter(pairs.iter().map(|&(key, value)| (key.to_owned(), value.to_owned())));
    let text =
        Signed { method: "POST", host, path: &format!("{path}/{arn}"), query: &query }.text();
    let signature = BASE64_STANDARD.encode(hmac::sign(&key(secret), text.as_bytes()));
    let query = encoded([pairs, vec![(SIGNATURE, &signature)]].concat());
    Some(format!("{}/{}?{query}", base.to_lowercase(), utf8_percent_encode(arn, IN_PATH)))
}
