//! The services that we call, and the versions of their APIs.

use url::Url;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::openstack) enum Service {
    Compute,
    Image,
    Network,
}

impl Service {
    pub(super) const ALL: [Self; 3] = [Self::Compute, Self::Image, Self::Network];

    /// Its type in the catalog.
    pub(in crate::openstack) const fn catalog_type(self) -> &'static str {
        match self {
            Self::Compute => "compute",
            Self::Image => "image",
            Self::Network => "network",
        }
    }

    /// Its name in messages.
    pub(super) fn title(self) -> &'static str {
        match self {
            Self::Compute => "Nova",
            Self::Image => "Glance",
            Self::Network => "Neutron",
        }
    }

    /// The header that selects a microversion. Nova's 2.52 is the first to take tags in a create.
    pub(super) fn microversion(self) -> Option<(&'static str, &'static str)> {
        (self == Self::Compute).then_some(("OpenStack-API-Version", "compute 2.52"))
    }

    /// The root of its API. Catalogs differ on whether an endpoint includes the version.
    pub(super) fn root(self, endpoint: Url) -> Url {
        let version = match self {
            Self::Compute => "v2.1",
            Self::Image => "v2",
            Self::Network => "v2.0",
        };
        versioned(endpoint, version)
    }
}

/// Adds the version, unless the path has one: at its end, or before a project's id.
pub(super) fn versioned(url: Url, version: &str) -> Url {
    let is_version =
        |segment: &str| segment.strip_prefix('v').is_some_and(|n| n.parse::<f32>().is_ok());
    let has_version = url.path().trim_end_matches('/').rsplit('/').take(2).any(is_version);
    if has_version { url } else { extended(url, [version]) }
}

pub(super) fn extended(mut url: Url, segments: impl IntoIterator<Item: AsRef<str>>) -> Url {
    if let Ok(mut path) = url.path_segments_mut() {
        path.pop_if_empty().extend(segments);
    }
    url
}
