//! Where each service is: what Keystone's catalog says, unless the credentials say otherwise.

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use settle_resources::{Failure, Result};
use url::Url;

use super::Account;
use super::service::Service;
use crate::credentials::{Credentials, IDENTITY, Interface, Override};

pub(super) struct Catalog {
    entries: Vec<Entry>,
    interface: Interface,
    /// The region that the credentials ask for.
    region: Option<String>,
    overrides: BTreeMap<String, Override>,
}

#[derive(Deserialize)]
pub(super) struct Entry {
    #[serde(rename = "type")]
    service_type: String,
    #[serde(default)]
    endpoints: Vec<Endpoint>,
}

#[derive(Deserialize)]
struct Endpoint {
    interface: String,
    region: Option<String>,
    url: String,
}

impl Entry {
    fn of_kind(&self, interface: Interface) -> impl Iterator<Item = &Endpoint> {
        self.endpoints.iter().filter(move |endpoint| endpoint.interface == interface.as_str())
    }
}

impl Catalog {
    pub(super) fn new(entries: Vec<Entry>, login: &Credentials, project: &str, user: &str) -> Self {
        let mut overrides = login.overrides.clone();
        for given in overrides.values_mut() {
            if let Override::Url(url) = given {
                *url = url.replace("%(project_id)s", project).replace("%(user_id)s", user);
            }
        }
        Self { entries, interface: login.interface, region: login.region.clone(), overrides }
    }

    /// The region that the credentials ask for, or else the only one.
    pub(super) fn region(&self) -> Option<String> {
        let endpoints = self.entries.iter().flat_map(|entry| entry.of_kind(self.interface));
        let mut regions = endpoints.filter_map(|endpoint| endpoint.region.as_ref());
        let only = regions.next().filter(|first| regions.all(|region| region == *first));
        self.region.as_ref().or(only).cloned()
    }

    /// A service's endpoint in this region, or else in the account's.
    pub(super) fn endpoint(
        &self,
        service_type: &str,
        account: &Account,
        region: Option<&str>,
    ) -> Result<Url> {
        let refuse = |problem: &str| {
            let message = format!("The cloud's {service_type} service {problem}");
            Failure::new("EndpointNotFound", message)
        };
        let parse = |url| {
            web_url(url)
                .ok_or_else(|| refuse("has an endpoint that is not a plain http or https URL"))
        };
        let is_ours = region.is_none() || region == account.region.as_deref();
        let interface = match self.overrides.get(service_type) {
            Some(Override::Url(url)) if is_ours => return parse(url),
            Some(Override::Refused(reason)) => return Err(Failure::unsupported(reason)),
            Some(Override::Interface(interface)) => *interface,
            _ => self.interface,
        };
        let region = region.or(self.region.as_deref());
        let of_type = |name: &str| {
            let entries = self.entries.iter().filter(|entry| entry.service_type == name);
            let mut endpoints = Vec::from_iter(entries.flat_map(|entry| entry.of_kind(interface)));
            endpoints.retain(|endpoint| region.is_none() || endpoint.region.as_deref() == region);
            endpoints
        };
        let aliases = Service::of_type(service_type).map_or(&[][..], |service| service.aliases);
        let types = std::iter::once(service_type).chain(aliases.iter().copied());
        let Some(endpoints) = types.map(of_type).find(|found| !found.is_empty()) else {
            let region = region.map(str::to_owned).or_else(|| account.region.clone());
            let account = Account { region, ..account.clone() };
            return Err(refuse(&format!("has no {} endpoint for {account}", interface.as_str())));
        };
        let regions = BTreeSet::from_iter(endpoints.iter().filter_map(|e| e.region.as_deref()));
        if regions.len() > 1 {
            return Err(refuse(&format!("is in the regions {regions:?}; set OS_REGION_NAME")));
        }
        parse(&endpoints[0].url)
    }
}

/// Refuses an override that would have no effect.
pub(super) fn check_overrides(overrides: &BTreeMap<String, Override>) -> Result<()> {
    for (name, given) in overrides {
        let is_known = Service::of_type(name).is_some();
        let problem = match given {
            Override::Url(url) if web_url(url).is_none() => {
                "must be an http or https URL with no user, query or fragment"
            }
            Override::Url(_) if name == IDENTITY => continue,
            _ if is_known => continue,
            _ => "is for no service that Settle finds in the catalog",
        };
        let message = format!("The endpoint override for {name:?} {problem}");
        return Err(Failure::new("AuthorizationFailure", message));
    }
    Ok(())
}

pub(super) fn web_url(text: &str) -> Option<Url> {
    Url::parse(text).ok().filter(|url| {
        matches!(url.scheme(), "http" | "https")
            && url.username().is_empty()
            && url.password().or(url.query()).or(url.fragment()).is_none()
    })
}
