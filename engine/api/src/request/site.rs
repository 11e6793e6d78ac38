//! Protection against cross-site requests and DNS rebinding, for a server with no authentication.
//!
//! Such a server acts with its owner's cloud credentials for whoever reaches it, and any page in the
//! owner's browser can reach it. `Origin` or `Sec-Fetch-Site` shows a page of another site. If that
//! site's name has been pointed at this address, the browser takes it for the same site, and only
//! `Host` shows it.

use axum::http::{
    HeaderMap,
    header::{HOST, ORIGIN},
    request::Parts,
    uri::Authority,
};
use settle_schema::Store;
use url::{Host, Url};

use super::{ApiSettings, Error};

/// The longest name in the DNS, and a port.
const MAX_AUTHORITY: usize = 260;

/// Refuses a request that a web page may have sent.
pub(super) async fn check(
    head: &Parts,
    settings: &ApiSettings,
    store: &Store,
) -> Result<(), Error> {
    let named = head.headers.get_all(HOST).iter().map(|host| host.to_str().unwrap_or_default());
    let called = Vec::from_iter(named.chain(head.uri.authority().map(Authority::as_str)));
    for authority in &called {
        let Some(host) = host_of(authority) else {
            return Err(Error::forbidden("The request's headers name a host that is not valid."));
        };
        if !is_own(&host, settings, store).await {
            return Err(Error::forbidden(format!(
                "This server has no authentication, so it answers only to its own names, and \
                 {host} is not one. If it should be, start the server with --allow-host."
            )));
        }
    }
    if is_cross_site(&head.headers, &called) {
        return Err(Error::forbidden(
            "This server has no authentication, so it takes no request from a web page of another \
             site. Call it from a program, or start it with --auth keystone.",
        ));
    }
    Ok(())
}

async fn is_own(host: &Host, settings: &ApiSettings, store: &Store) -> bool {
    let is_local = match host {
        Host::Domain(name) => name == "localhost" || name.ends_with(".localhost"),
        Host::Ipv4(address) => address.is_loopback() || settings.any_address,
        Host::Ipv6(address) => address.is_loopback() || settings.any_address,
    };
    if is_local || settings.hosts.contains(host) {
        return true;
    }
    // Any process may have stored the public URL, at any time.
    let public = store.public_url().await.ok().flatten().and_then(|url| Url::parse(&url).ok());
    public.is_some_and(|url| url.host().is_some_and(|own| own.to_owned() == *host))
}

fn host_of(authority: &str) -> Option<Host> {
    let name = authority
        .parse::<Authority>()
        .ok()
        .filter(|_| authority.len() <= MAX_AUTHORITY && !authority.contains('@'))?;
    Host::parse(name.host().trim_end_matches('.')).ok()
}

/// A proxy may serve a page under the same origin as the API. `none` is an address that was typed.
fn is_cross_site(headers: &HeaderMap, called: &[&str]) -> bool {
    let is_called = |origin: &str| {
        let authority = origin.split_once("://").map(|(_, authority)| authority);
        authority.is_some_and(|own| called.iter().any(|it| it.eq_ignore_ascii_case(own)))
    };
    headers.get_all("sec-fetch-site").iter().any(|site| site != "same-origin" && site != "none")
        || headers.get_all(ORIGIN).iter().any(|origin| !origin.to_str().is_ok_and(is_called))
}
