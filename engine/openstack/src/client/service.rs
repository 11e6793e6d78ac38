//! What sets one service's API apart, as data.

use url::Url;

use super::services::SERVICES;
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
    pub(super) version: &'static str,
    /// Whether the project's id comes next.
    pub(super) project: ProjectInPath,
    /// Its name in the header `OpenStack-API-Version`.
    pub(super) microversion_name: &'static str,
    /// The header that it wants in place of that one.
    pub(super) microversion_header: Option<&'static str>,
    /// The one microversion of a call that names no feature.
    pub(super) microversion: Option<Feature>,
    /// A header that it wants with every call.
    pub(super) header: Option<(&'static str, &'static str)>,
    pub(super) envelope: Envelope,
    /// Whether the reply to a create or an update shows the whole object.
    pub(crate) answers_in_full: bool,
    /// The field that holds an object's id, unless a collection says otherwise.
    pub(super) id: &'static str,
    pub(crate) ids: Ids,
    /// How an update is sent, unless a collection says otherwise.
    pub(super) update: Update,
    /// How its lists are filtered, unless a collection says otherwise.
    pub(crate) filter: Filter,
    /// The field that carries the marker of a create, unless a type says otherwise.
    pub(crate) marker: &'static str,
    /// The field that holds an object's status, and the path, with dots, of why it has failed.
    pub(crate) status: &'static str,
    pub(crate) reason: &'static str,
    /// The statuses of an object that works. With none, the status is not looked at.
    pub(crate) ready: &'static [&'static str],
    /// Those for an object that is on its way there.
    pub(crate) building: &'static [&'static str],
    /// Whether an object takes no change at all unless it is ready.
    pub(crate) changes_only_when_idle: bool,
    pub(crate) deletion: Deletion,
}

/// Where an object is under a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Envelope {
    Always,
    InReplies,
    Never,
}

/// What its ids are like.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ids {
    Plain,
    /// The object's own URL. Only its last segment is used, so no call goes where an id says. Such
    /// lists are paged by offset.
    Urls,
}

/// How changed fields are sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Update {
    Put,
    Patch,
    /// One operation for each field. Null removes it.
    JsonPatch {
        op: &'static str,
        content_type: &'static str,
    },
}

/// When an object is gone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Deletion {
    /// When its delete is answered.
    AtOnce,
    /// Perhaps a little later. The delete may be repeated.
    Lingers,
    /// When it is not found, or has the status `deleted`. The delete is sent once, and may fail.
    ByStatus { deleting: &'static [&'static str], deleted: &'static str },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ProjectInPath {
    Never,
    /// Older releases insist on it, and their catalogs have it.
    AsInCatalog,
    Always,
    /// The endpoint names an account, in a form of the cloud's own, and is used as it is.
    AsAccount,
}

/// How to ask a list for the objects that have some text in a field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Filter {
    /// It cannot be asked.
    None,
    /// It cannot be asked, and leaves out private objects unless `is_public` is this word.
    WithPrivate(&'static str),
    /// `FIELD=TEXT`.
    Exact,
    /// `FIELD=eq:TEXT`. Without an operator, what precedes a colon is taken for one.
    Operator,
    /// The text is taken for a regular expression, in the dialect of the service's database.
    Pattern,
    /// `q.field=FIELD&q.op=eq&q.value=TEXT`.
    Query,
}

pub(super) const USUAL: Service = Service {
    catalog_type: "",
    aliases: &[],
    title: "",
    version: "v1",
    project: ProjectInPath::Never,
    microversion_name: "",
    microversion_header: None,
    microversion: None,
    header: None,
    envelope: Envelope::Always,
    answers_in_full: true,
    id: "id",
    ids: Ids::Plain,
    update: Update::Put,
    filter: Filter::Exact,
    marker: "description",
    status: "status",
    reason: "",
    ready: &[],
    building: &[],
    changes_only_when_idle: false,
    deletion: Deletion::AtOnce,
};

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
        let (versioned, listed) = self.split(endpoint.clone(), project_id);
        let project = match self.project {
            ProjectInPath::AsAccount => return endpoint,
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
