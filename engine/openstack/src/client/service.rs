//! The services that we call, as data.

use url::Url;

use super::version::Feature;

/// What sets one service's API apart.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Service {
    /// Its official type in the catalog.
    pub(crate) catalog_type: &'static str,
    /// The older types under which clouds list it, the preferred first.
    pub(super) aliases: &'static [&'static str],
    /// Its name in messages.
    pub(crate) title: &'static str,
    /// The first segment of its paths.
    version: &'static str,
    /// Whether the project's id comes next.
    project: ProjectInPath,
    /// Its name in the header `OpenStack-API-Version`.
    pub(super) microversion_name: &'static str,
    /// The one microversion of a call that names no feature.
    pub(super) microversion: Option<Feature>,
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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum ProjectInPath {
    Never,
    /// Older releases insist on it, and their catalogs have it.
    AsInCatalog,
    Always,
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
    project: ProjectInPath::Never,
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
    aliases: &["volumev3", "volumev2", "volume", "block-store"],
    title: "Cinder",
    version: "v3",
    project: ProjectInPath::AsInCatalog,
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

pub(crate) const HEAT: &Service = &Service {
    catalog_type: "orchestration",
    title: "Orchestration",
    project: ProjectInPath::Always,
    ..USUAL
};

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
    project: ProjectInPath::AsInCatalog,
    microversion_name: "compute",
    // The first that takes tags in a create.
    microversion: Some(Feature::new("Settle", 2, 52..=52)),
    filter: Filter::None,
    ..USUAL
};

pub(crate) const SERVICES: [&Service; 5] = [CINDER, GLANCE, HEAT, NEUTRON, NOVA];

/// Nova's.
impl Feature {
    /// From 2.72 its ports may ask for resources, as one with a minimum bandwidth does. Only
    /// administrators see which ports do, so every create speaks 2.72 if it can. Attaching such a
    /// port, and moving or rebuilding its server, need no particular microversion.
    pub(crate) const SERVER: Self = Self::new("a server", 2, 52..=72);
    pub(crate) const PERSONALITY: Self = Self::new("personality", 2, 1..=56);
    pub(crate) const REBUILD_USER_DATA: Self =
        Self::new("a rebuild with new user_data", 2, 57..=72);
    pub(crate) const MULTIATTACH: Self = Self::new("a multiattach volume", 2, 60..=72);
    pub(crate) const GROUP_RULES: Self = Self::new("a server group with rules", 2, 64..=72);
    pub(crate) const DISK_VOLUME_TYPE: Self = Self::new("a disk's volume_type", 2, 67..=72);
    pub(crate) const ATTACHMENT_UPDATE: Self = Self::new("changing an attachment", 2, 85..=92);
    pub(crate) const GENERATED_KEY: Self = Self::new("a keypair without public_key", 2, 10..=91);
    pub(crate) const KEY_NAME: Self = Self::new("a keypair's name with @ or a dot", 2, 92..=92);
    pub(crate) const FLAVOR_ID: Self = Self::new("the id of a server's flavor", 2, 1..=46);
    pub(crate) const ACTION_DETAILS: Self = Self::new("why an action failed", 2, 84..=84);
}

/// Cinder's.
impl Feature {
    /// The first that extends a volume in use.
    pub(crate) const VOLUME_CHANGE: Self = Self::new("changing a volume", 3, 42..=47);
    pub(crate) const VOLUME_FROM_BACKUP: Self = Self::new("a volume from a backup", 3, 47..=47);
    pub(crate) const MESSAGES: Self = Self::new("a volume's messages", 3, 5..=5);
}

impl Service {
    pub(super) fn of_type(catalog_type: &str) -> Option<&'static Self> {
        SERVICES.into_iter().find(|service| service.catalog_type == catalog_type)
    }

    /// Its types in a catalog, the preferred first.
    pub(crate) fn types(&self) -> impl Iterator<Item = &'static str> {
        std::iter::once(self.catalog_type).chain(self.aliases.iter().copied())
    }

    /// The root of its API for a project.
    pub(super) fn root(&self, endpoint: Url, project_id: &str) -> Url {
        let (versioned, listed) = self.split(endpoint, project_id);
        let project = match self.project {
            ProjectInPath::Never => None,
            ProjectInPath::AsInCatalog => listed,
            ProjectInPath::Always => listed.or_else(|| Some(project_id.to_owned())),
        };
        extended(versioned, project)
    }

    /// Where it says which microversions it has.
    pub(super) fn version_document(&self, endpoint: Url, project_id: &str) -> Url {
        extended(self.split(endpoint, project_id).0, [""])
    }

    /// An endpoint up to our version of the API, and the project that it names.
    ///
    /// A catalog may give a version or none, and that may be an old one: Nova's `/v2` takes any
    /// microversion, and ignores it.
    fn split(&self, mut url: Url, project_id: &str) -> (Url, Option<String>) {
        let path = url.path().trim_end_matches('/').to_owned();
        let (base, project) = match path.rsplit_once('/') {
            Some((base, last)) if last == project_id => (base, Some(last)),
            // Without Keystone, a project's name is the caller's choice.
            Some((base, last))
                if self.project != ProjectInPath::Never
                    && base.rsplit('/').next() == Some(self.version) =>
            {
                (base, Some(last))
            }
            _ => (&*path, None),
        };
        url.set_path(without_version(base));
        (extended(url, [self.version]), project.map(str::to_owned))
    }
}

/// A path without the `/v2` or `/v2.1` at its end.
pub(super) fn without_version(path: &str) -> &str {
    let is_number = |text: &str| text.split('.').all(|part| part.parse::<u8>().is_ok());
    path.rsplit_once("/v").filter(|(_, number)| is_number(number)).map_or(path, |(base, _)| base)
}

pub(super) fn extended(mut url: Url, segments: impl IntoIterator<Item: AsRef<str>>) -> Url {
    if let Ok(mut path) = url.path_segments_mut() {
        path.pop_if_empty().extend(segments);
    }
    url
}
