//! The services that we call, and the versions of their APIs.

use url::Url;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::openstack) enum Service {
    Compute,
    Image,
    Network,
    Orchestration,
    Volume,
}

impl Service {
    pub(super) const ALL: [Self; 5] =
        [Self::Compute, Self::Image, Self::Network, Self::Orchestration, Self::Volume];

    /// Its type in the catalog.
    pub(in crate::openstack) const fn catalog_type(self) -> &'static str {
        match self {
            Self::Compute => "compute",
            Self::Image => "image",
            Self::Network => "network",
            Self::Orchestration => "orchestration",
            Self::Volume => "block-storage",
        }
    }

    /// Its name in messages.
    pub(super) fn title(self) -> &'static str {
        match self {
            Self::Compute => "Nova",
            Self::Image => "Glance",
            Self::Network => "Neutron",
            Self::Orchestration => "Orchestration",
            Self::Volume => "Cinder",
        }
    }

    /// The value of `OpenStack-API-Version` for the microversion that a call asks for, or else for
    /// the usual one. Nova's 2.52 is the first to take tags in a create.
    pub(super) fn microversion(self, asked: Option<&str>) -> Option<String> {
        match self {
            Self::Compute => Some(format!("compute {}", asked.unwrap_or("2.52"))),
            Self::Volume => asked.map(|version| format!("volume {version}")),
            Self::Image | Self::Network | Self::Orchestration => None,
        }
    }

    /// The root of its API. Catalogs differ on whether an endpoint includes the version.
    pub(super) fn root(self, endpoint: Url) -> Url {
        let version = match self {
            Self::Compute => "v2.1",
            Self::Image => "v2",
            Self::Network => "v2.0",
            Self::Orchestration => "v1",
            Self::Volume => "v3",
        };
        versioned(endpoint, version)
    }
}

/// The official name of a catalog's type of service. Most clouds list Cinder under an older one.
pub(super) fn official(catalog_type: &str) -> &str {
    match catalog_type {
        "volumev3" | "block-store" => Service::Volume.catalog_type(),
        other => other,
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
