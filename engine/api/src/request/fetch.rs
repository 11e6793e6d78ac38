//! Documents that the server fetches for its callers.
//!
//! The server can reach hosts that its callers cannot, so it fetches only what lies under a prefix
//! that the operator has listed, and follows a redirect only to such a place. Any other name, and
//! every `file://` name, is a key into a request's files and nothing more.

use std::{collections::HashSet, time::Duration};

use percent_encoding::percent_decode_str;
use reqwest::{Client, redirect::Policy};
use settle_converge::{Error::Invalid, Patch};
use settle_template::{Document as Kind, Limits};
use settle_tls::Verifier;
use tokio::time::{Instant, timeout_at};
use url::Url;

use super::{Error, context::blocking};

const MAX_TIME: Duration = Duration::from_secs(30);
const MAX_DOCUMENTS: usize = 200;
const MAX_REDIRECTS: usize = 5;

/// The fetches of one request, which share its limits.
pub(super) struct Fetcher<'a> {
    prefixes: &'a [Url],
    client: Option<Client>,
    deadline: Instant,
    documents: usize,
    bytes: usize,
}

impl<'a> Fetcher<'a> {
    pub(super) fn new(prefixes: &'a [Url]) -> Self {
        Self { prefixes, client: None, deadline: Instant::now() + MAX_TIME, documents: 0, bytes: 0 }
    }

    /// The text at a URL, or `None` if the name is not a URL that may be fetched.
    pub(super) async fn fetch(&mut self, name: &str) -> Result<Option<String>, Error> {
        let Some(url) = Url::parse(name).ok().filter(|url| is_under(self.prefixes, url)) else {
            return Ok(None);
        };
        let fetched = timeout_at(self.deadline, self.download(url)).await.unwrap_or_else(|_| {
            Err(format!("a request's fetches may take {} s", MAX_TIME.as_secs()))
        });
        Ok(Some(fetched.map_err(|why| Invalid(format!("Could not retrieve {name}: {why}.")))?))
    }

    /// Adds to a definition's files the nested templates that it names by a URL, at any depth.
    /// What is wrong with a document, or still missing, is left for the engine to report.
    pub(super) async fn fetch_nested(&mut self, parts: &mut Patch) -> Result<(), Error> {
        if self.prefixes.is_empty() {
            return Ok(());
        }
        let Patch { template, environments, files, .. } = parts;
        let templates = template.iter().map(|each| (each.text.clone(), Kind::Template));
        let environments = environments.iter().map(|each| (each.text.clone(), Kind::Environment));
        let mut unread: Vec<_> = templates.chain(environments).collect();
        let mut seen = HashSet::new();
        while let Some((text, kind)) = unread.pop() {
            let links = blocking(move || settle_template::links(&text, kind)).await?;
            for link in links.into_iter().flatten() {
                if !link.is_template || !seen.insert(link.name.clone()) {
                    continue;
                }
                if !files.contains_key(&link.name)
                    && let Some(text) = self.fetch(&link.name).await?
                {
                    files.insert(link.name.clone(), text);
                }
                unread.extend(files.get(&link.name).map(|text| (text.clone(), Kind::Template)));
            }
        }
        Ok(())
    }

    async fn download(&mut self, url: Url) -> Result<String, String> {
        self.documents += 1;
        if self.documents > MAX_DOCUMENTS {
            return Err(format!("a request may fetch {MAX_DOCUMENTS} documents"));
        }
        let mut response = self.client()?.get(url).send().await.map_err(root_cause)?;
        if !response.status().is_success() {
            return Err(format!("the server answered {}", response.status()));
        }
        let mut bytes = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(root_cause)? {
            self.bytes += chunk.len();
            if self.bytes > Limits::get().document {
                return Err(format!("a request may fetch {} MiB", Limits::get().document >> 20));
            }
            bytes.extend_from_slice(&chunk);
        }
        settle_template::decode(&bytes).map_err(|error| error.to_string())
    }

    fn client(&mut self) -> Result<Client, String> {
        if let Some(client) = &self.client {
            return Ok(client.clone());
        }
        let prefixes = self.prefixes.to_vec();
        let redirects = Policy::custom(move |attempt| {
            if !is_under(&prefixes, attempt.url()) {
                attempt.error("it redirects to an address that may not be fetched")
            } else if attempt.previous().len() > MAX_REDIRECTS {
                attempt.error("it redirects too often")
            } else {
                attempt.follow()
            }
        });
        let tls = Verifier::system().client(None).map_err(|error| error.to_string())?;
        let client = Client::builder().tls_backend_preconfigured(tls);
        let client = client.redirect(redirects).referer(false).build();
        Ok(self.client.insert(client.map_err(root_cause)?).clone())
    }
}

fn is_under(prefixes: &[Url], url: &Url) -> bool {
    fn segments(url: &Url) -> impl Iterator<Item = &str> {
        url.path_segments().into_iter().flatten()
    }
    // Parsing has resolved the plain `..`. Some servers also resolve `..%2F` and `..;`.
    let traverses = |segment| {
        let text = percent_decode_str(segment).decode_utf8_lossy();
        text.split(['/', '\\', ';']).any(|part| part == "..")
    };
    let covers = |prefix: &Url| {
        let mut path = segments(url);
        prefix.origin() == url.origin()
            && segments(prefix).filter(|s| !s.is_empty()).all(|s| path.next() == Some(s))
    };
    matches!(url.scheme(), "http" | "https")
        && url.username().is_empty()
        && url.password().is_none()
        && !segments(url).any(traverses)
        && prefixes.iter().any(covers)
}

fn root_cause(error: reqwest::Error) -> String {
    let first: &dyn std::error::Error = &error;
    std::iter::successors(Some(first), |error| error.source()).last().unwrap_or(first).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prefix_covers_its_own_origin_and_whole_segments() {
        for prefix in ["https://example.test/ok", "https://example.test/ok/"] {
            let prefixes = [prefix.parse().unwrap()];
            for (url, allowed) in [
                ("https://example.test/ok/a.yaml", true),
                ("https://EXAMPLE.test:443/ok/deep/a.yaml?ref=main", true),
                ("https://example.test/ok/a%2Fb.yaml", true),
                ("https://example.test/okay/a.yaml", false),
                ("https://example.test/", false),
                ("http://example.test/ok/a.yaml", false),
                ("https://example.test:444/ok/a.yaml", false),
                ("https://example.test.other.test/ok/a.yaml", false),
                ("https://example.test@other.test/ok/a.yaml", false),
                ("https://user@example.test/ok/a.yaml", false),
                ("https://example.test/ok/../a.yaml", false),
                ("https://example.test/ok/%2e%2e/a.yaml", false),
                ("https://example.test/ok/..%2Fa.yaml", false),
                ("https://example.test/ok/..%5Ca.yaml", false),
                ("https://example.test/ok/..;/a.yaml", false),
                ("file:///ok/a.yaml", false),
            ] {
                assert_eq!(is_under(&prefixes, &url.parse().unwrap()), allowed, "{url}");
            }
        }
    }
}
