//! The services that we call, as data.

use url::Url;

/// What sets one service's API apart.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Service {
    /// Its official type in the catalog.
    pub(crate) catalog_type: &'static str,
    /// The older types under which clouds list it.
    aliases: &'static [&'static str],
    /// Its name in messages.
    pub(crate) title: &'static str,
    /// The first segment of its paths.
    version: &'static str,
    /// Its name in the header `OpenStack-API-Version`.
    microversion_name: &'static str,
    /// The microversion of a call that asks for no other.
    microversion: Option<&'static str>,
    /// Whether a request or a reply holds its object under a key.
    pub(crate) has_envelope: bool,
    /// How its lists are filtered, unless a collection says otherwise.
    pub(crate) filter: Filter,
    /// The field that carries the marker of a create, unless a type says otherwise.
    pub(crate) marker: &'static str,
    /// The values of `status` for an object that works. With none, `status` is not looked at.
    pub(crate) ready: &'static [&'static str],
    /// Those for an object that is on its way there.
    pub(crate) building: &'static [&'static str],
    /// Whether it may answer a delete before the object is gone.
    pub(crate) deletes_later: bool,
}

/// How to ask a list for the objects that have some text in a field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Filter {
    /// It cannot be asked.
    None,
    /// It cannot be asked, and leaves out private objects unless it is asked for them.
    WithPrivate,
    /// `FIELD=TEXT`.
    Exact,
    /// `FIELD=eq:TEXT`. Without an operator, what precedes a colon is taken for one.
    Operator,
    /// The text is taken for a regular expression, in the dialect of the service's database.
    Pattern,
}

const USUAL: Service = Service {
    catalog_type: "",
    aliases: &[],
    title: "",
    version: "v1",
    microversion_name: "",
    microversion: None,
    has_envelope: true,
    filter: Filter::Exact,
    marker: "description",
    ready: &[],
    building: &[],
    deletes_later: false,
};

pub(crate) const CINDER: &Service = &Service {
    catalog_type: "block-storage",
    aliases: &["volumev3", "block-store"],
    title: "Cinder",
    version: "v3",
    microversion_name: "volume",
    ..USUAL
};

pub(crate) const GLANCE: &Service = &Service {
    catalog_type: "image",
    title: "Glance",
    version: "v2",
    has_envelope: false,
    filter: Filter::Operator,
    ..USUAL
};

pub(crate) const HEAT: &Service =
    &Service { catalog_type: "orchestration", title: "Orchestration", ..USUAL };

pub(crate) const NEUTRON: &Service = &Service {
    catalog_type: "network",
    title: "Neutron",
    version: "v2.0",
    ready: &["ACTIVE", "DOWN", "N/A"],
    building: &["BUILD"],
    deletes_later: true,
    ..USUAL
};

pub(crate) const NOVA: &Service = &Service {
    catalog_type: "compute",
    title: "Nova",
    version: "v2.1",
    microversion_name: "compute",
    // The first that takes tags in a create.
    microversion: Some("2.52"),
    filter: Filter::None,
    ..USUAL
};

pub(super) const SERVICES: [&Service; 5] = [CINDER, GLANCE, HEAT, NEUTRON, NOVA];

impl Service {
    /// The value of `OpenStack-API-Version` for a call that may ask for a microversion.
    pub(super) fn microversion(&self, asked: Option<&str>) -> Option<String> {
        asked.or(self.microversion).map(|version| format!("{} {version}", self.microversion_name))
    }

    /// The root of its API. Catalogs differ on whether an endpoint includes the version.
    pub(super) fn root(&self, endpoint: Url) -> Url {
        versioned(endpoint, self.version)
    }
}

/// The official name of a catalog's type of service.
pub(super) fn official(catalog_type: &str) -> &str {
    let service = SERVICES.iter().find(|service| service.aliases.contains(&catalog_type));
    service.map_or(catalog_type, |service| service.catalog_type)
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
