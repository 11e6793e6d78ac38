//! Microversions: which ones a call can speak, which ones an endpoint has, and the choice.
//!
//! A later microversion may change or drop what an earlier one had, so no one version serves for a
//! whole service. Each call names the [features](Feature) that it uses, and speaks the latest
//! version that has them all and that the endpoint has too.

#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::fmt;
use std::ops::RangeInclusive;
use std::sync::Arc;

use parking_lot::Mutex;
use reqwest::Method;
use reqwest::header::HeaderValue;
use settle_resources::{Failure, Fields, Result};
use settle_template::Value;
use tokio::sync::OnceCell;
use url::Url;

use super::transport::{Transport, exchange};

/// Its two numbers. 2.100 comes after 2.99.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Microversion(u16, u16);

impl Microversion {
    pub(super) fn parse(text: &str) -> Option<Self> {
        let (major, minor) = text.split_once('.')?;
        Some(Self(major.parse().ok()?, minor.parse().ok()?))
    }
}

impl fmt::Display for Microversion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.0, self.1)
    }
}

/// What an endpoint has, unless it does not say.
pub(super) type Offer = Option<RangeInclusive<Microversion>>;

/// Something that only some microversions can do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Feature {
    /// The subject of "needs Nova 2.92".
    what: &'static str,
    first: Microversion,
    /// The last one that has it, or else the last whose requests and replies we have checked.
    last: Microversion,
}

impl Feature {
    pub(crate) const fn new(what: &'static str, major: u16, minors: RangeInclusive<u16>) -> Self {
        let (first, last) = (*minors.start(), *minors.end());
        Self { what, first: Microversion(major, first), last: Microversion(major, last) }
    }
}

/// The version for a call to the service `title`, or `None` if it has no features. Without an
/// offer that is the earliest that will do, which the service refuses if it is too old even for that.
pub(super) fn choose(
    title: &str,
    features: &[Feature],
    offer: &Offer,
) -> Result<Option<Microversion>> {
    let newest = features.iter().max_by_key(|feature| feature.first);
    let oldest = features.iter().min_by_key(|feature| feature.last);
    let Some((new, old)) = newest.zip(oldest) else { return Ok(None) };
    let too_new = format_args!("{} needs {title} {}", new.what, new.first);
    let too_old = format_args!("{} needs {title} {} or earlier", old.what, old.last);
    let problem = match offer.clone().map(RangeInclusive::into_inner) {
        _ if new.first > old.last => format!("{too_new}, but {too_old}"),
        None => return Ok(Some(new.first)),
        Some((min, max)) if max < new.first => {
            format!("{too_new}, and this cloud has {min} to {max}")
        }
        Some((min, max)) if min > old.last => {
            format!("{too_old}, and this cloud has {min} to {max}")
        }
        Some((_, max)) => return Ok(Some(max.min(old.last))),
    };
    Err(Failure::unsupported(problem))
}

/// The offers of the endpoints that one token has met. The next token asks anew, and so learns of
/// an upgrade.
#[derive(Default)]
pub(super) struct Offers(Mutex<HashMap<Url, Arc<OnceCell<Result<Offer>>>>>);

impl Offers {
    /// Reads the version document at `url`, once for all who ask.
    pub(super) async fn at(
        &self,
        title: &'static str,
        url: Url,
        transport: &Transport,
        token: &HeaderValue,
    ) -> Result<Offer> {
        let cell = Arc::clone(self.0.lock().entry(url.clone()).or_default());
        let read = async {
            let request = transport.request(Method::GET, url.clone())?;
            let reply = exchange(title, request.header("X-Auth-Token", token)).await?;
            if reply.status.is_success() {
                return Ok(reply.json().ok().and_then(|document| offer_in(&document)));
            }
            // Some proxies route only the API itself.
            let refusal = reply.refusal(&Method::GET, token.to_str().ok());
            if refusal.transient { Err(refusal) } else { Ok(None) }
        };
        let offer = cell.get_or_init(|| read).await.clone();
        if offer.is_err() {
            // Those who have waited for it share the failure. Whoever comes next asks again.
            self.0.lock().retain(|_, known| !Arc::ptr_eq(known, &cell));
        }
        offer
    }
}

/// Nova gives one `version`, and Cinder a list of `versions`.
fn offer_in(document: &Value) -> Offer {
    let mut versions = document.field("versions").list().iter().chain([&document["version"]]);
    versions.find_map(|version| {
        let bound = |key| Microversion::parse(version.field(key).str());
        Some(bound("min_version")?..=bound("version")?)
    })
}
