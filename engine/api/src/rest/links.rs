//! The addresses in answers. Clients parse and follow them, so they name the host that was called.
//!
//! A proxy's headers are trusted, since they affect only the answer to their own request. Each may
//! have only the characters of its part of a URL, so that it cannot inject another part.

use axum::http::{HeaderMap, request::Parts};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, PercentEncode, utf8_percent_encode};
use settle_schema::{Stack, StackId};

use super::fault::Fault;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
/// Each link repeats it.
const MAX_PART_BYTES: usize = 300;

pub(super) struct Links {
    /// The API's own address, up to `/v1`.
    base: String,
}

impl Links {
    pub(super) fn new(head: &Parts, tls: bool) -> Result<Self, Fault> {
        let headers = &head.headers;
        let scheme = forwarded(headers, "proto").or_else(|| first(headers, "x-forwarded-proto"));
        let scheme = scheme.unwrap_or(if tls { "https" } else { "http" }).to_ascii_lowercase();
        let host = forwarded(headers, "host")
            .or_else(|| first(headers, "x-forwarded-host"))
            .or_else(|| first(headers, "host"))
            .or_else(|| head.uri.authority().map(|authority| authority.as_str()))
            .unwrap_or("localhost");
        let prefix = first(headers, "x-forwarded-prefix").unwrap_or("").trim_end_matches('/');

        let made_of = |text: &str, marks: &str| {
            text.len() <= MAX_PART_BYTES
                && text.chars().all(|c| c.is_ascii_alphanumeric() || marks.contains(c))
        };
        let rooted = prefix.is_empty() || prefix.starts_with('/');
        for (part, valid) in [
            ("scheme", scheme == "http" || scheme == "https"),
            ("host", !host.is_empty() && made_of(host, ".-_:[]")),
            ("path prefix", rooted && made_of(prefix, ".-_~/")),
        ] {
            if !valid {
                let message = format!("The request's headers name a {part} that is not valid.");
                return Err(Fault::bad_request(message));
            }
        }
        Ok(Self { base: format!("{scheme}://{host}{prefix}/v1") })
    }

    pub(super) fn version(&self) -> String {
        format!("{}/", self.base)
    }

    pub(super) fn stacks(&self, project: &str) -> String {
        format!("{}/{}/stacks", self.base, escape(project))
    }

    pub(super) fn stack(&self, stack: &Stack) -> String {
        self.stack_named(&stack.project, &stack.name, stack.id)
    }

    pub(super) fn stack_named(&self, project: &str, name: &str, id: StackId) -> String {
        format!("{}/{}/{id}", self.stacks(project), escape(name))
    }
}

/// The address of a resource, given its stack's.
pub(super) fn resource(stack: &str, name: &str) -> String {
    format!("{stack}/resources/{}", escape(name))
}

/// The address of whatever has this path below a stack.
pub(super) fn below(stack: String, path: &str) -> String {
    let segments = path.split('/').filter(|segment| !segment.is_empty());
    segments.fold(stack, |address, segment| address + "/" + &escape(segment).to_string())
}

fn escape(segment: &str) -> PercentEncode<'_> {
    utf8_percent_encode(segment, ESCAPED)
}

/// What the proxy nearest to the client put in a header.
fn first<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    let value = headers.get(name)?.to_str().ok()?.split(',').next()?.trim();
    Some(value).filter(|value| !value.is_empty())
}

/// A parameter of RFC 7239's `Forwarded`.
fn forwarded<'a>(headers: &'a HeaderMap, key: &str) -> Option<&'a str> {
    let mut pairs = first(headers, "forwarded")?.split(';').filter_map(|pair| pair.split_once('='));
    let (_, value) = pairs.find(|(each, _)| each.trim().eq_ignore_ascii_case(key))?;
    Some(value.trim().trim_matches('"'))
}
