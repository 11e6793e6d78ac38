//! Keeping web pages away from a server that authenticates nobody.
//!
//! Such a server acts with its owner's cloud credentials for whoever reaches it, and the owner's
//! browser reaches it for any page that it shows. A page of another site gives itself away in
//! `Origin` or `Sec-Fetch-Site`. One whose own name has been pointed at this address is no other
//! site to the browser, but gives itself away in `Host`.

use std::sync::Arc;

use axum::{
    extract::Request,
    http::{
        HeaderMap, Uri,
        header::{HOST, ORIGIN},
        uri::Authority,
    },
    middleware::Next,
    response::Response,
};
use settle_converge::Engine;
use url::{Host, Url};

use crate::{ApiSettings, auth::Refusal, grpc, rest};

/// The longest name in the DNS, and a port.
const MAX_AUTHORITY: usize = 260;

/// Refuses what a web page may have sent.
#[derive(Clone)]
pub(crate) struct SiteCheck {
    pub(crate) engine: Engine,
    pub(crate) settings: Arc<ApiSettings>,
}

impl SiteCheck {
    pub(crate) async fn screen(self, request: Request, next: Next) -> Response {
        // A token, or the secret in a guest's URL, is something that no page has.
        if self.settings.auth.needs_token() || request.uri().path().starts_with("/guest/") {
            return next.run(request).await;
        }
        let (head, body) = request.into_parts();
        let Some(message) = self.fault(&head.uri, &head.headers).await else {
            return next.run(Request::from_parts(head, body)).await;
        };
        rest::discard(body);
        match grpc::is_call(&head.headers) {
            true => grpc::refused(Refusal::Forbidden(message)),
            false => rest::refused(Refusal::Forbidden(message), &self.settings.auth),
        }
    }

    async fn fault(&self, uri: &Uri, headers: &HeaderMap) -> Option<String> {
        let named = headers.get_all(HOST).iter().map(|host| host.to_str().unwrap_or_default());
        let called = Vec::from_iter(named.chain(uri.authority().map(Authority::as_str)));
        for authority in &called {
            let Some(host) = host_of(authority) else {
                return Some("The request's headers name a host that is not valid.".to_owned());
            };
            if !self.is_own(&host).await {
                return Some(format!(
                    "This server has no authentication, so it answers only to its own names, and \
                     {host} is not one. If it should be, start the server with --allow-host."
                ));
            }
        }
        is_cross_site(headers, &called).then(|| {
            "This server has no authentication, so it takes no request from a web page of another \
             site. Call it from a program, or start it with --auth keystone."
                .to_owned()
        })
    }

    async fn is_own(&self, host: &Host) -> bool {
        let is_local = match host {
            Host::Domain(name) => name == "localhost" || name.ends_with(".localhost"),
            Host::Ipv4(address) => address.is_loopback() || self.settings.any_address,
            Host::Ipv6(address) => address.is_loopback() || self.settings.any_address,
        };
        if is_local || self.settings.hosts.contains(host) {
            return true;
        }
        // Any process may have given the database the public URL, at any time.
        let public = self.engine.store().public_url().await.ok().flatten();
        let public = public.and_then(|url| Url::parse(&url).ok());
        public.is_some_and(|url| url.host().is_some_and(|own| own.to_owned() == *host))
    }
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
