//! Which objects of plug-ins lie within which, as far as their names tell.

use std::collections::{HashMap, HashSet};

use settle_resources::Names;

use crate::Error;

/// A plug-in's object, with whatever the caller knows it by.
#[derive(Clone, Copy)]
pub(crate) struct Named<'a, T> {
    pub(crate) resource: T,
    /// The name of the type that carries it out.
    pub(crate) kind: &'a str,
    pub(crate) names: &'a Names,
}

/// Objects, by the texts that they mention.
pub(crate) struct Contents<'a, T> {
    mentioning: HashMap<&'a str, Vec<Named<'a, T>>>,
    /// For a server and a text, the types of the objects that are called so.
    kinds: HashMap<(&'a str, &'a str), HashSet<&'a str>>,
}

impl<'a, T: Copy> Contents<'a, T> {
    /// The `parts` are those to be found, among `all` that they may name.
    pub(crate) fn new<W>(
        parts: impl IntoIterator<Item = Named<'a, T>>,
        all: &[Named<'a, W>],
    ) -> Self {
        let mut own = Self { mentioning: HashMap::new(), kinds: HashMap::new() };
        for part in parts {
            for (_, text) in &part.names.mentions {
                own.mentioning.entry(text).or_default().push(part);
            }
        }
        for Named { kind, names, .. } in all {
            for key in names.keys().chain(names.name.as_deref()) {
                own.kinds.entry((&names.server, key)).or_default().insert(kind);
            }
        }
        own
    }

    /// Those that name an object. One may come more than once.
    pub(crate) fn of<'w, W>(
        &'w self,
        whole: Named<'w, W>,
    ) -> impl Iterator<Item = Named<'a, T>> + use<'a, 'w, T, W> {
        let Named { kind, names, .. } = whole;
        let candidates = names.keys().filter_map(|key| self.mentioning.get(key)).flatten();
        candidates.copied().filter(move |part| {
            let Some((property, text)) = part.names.mention_of(names) else { return false };
            // Where a role and a database have one name, the property `database` means the database.
            let kinds = self.kinds.get(&(names.server.as_str(), text));
            let means_another = !kind.ends_with(property)
                && kinds.into_iter().flatten().any(|it| it.ends_with(property));
            let is_its_like = part.kind == kind
                && (names.id.as_deref() != Some(text) || part.names.id == names.id);
            // One server may be written in two ways, so it takes another such object to tell two apart.
            let is_elsewhere = part.names.server != names.server
                && self.kinds.get(&(&part.names.server, text)).is_some_and(|it| it.contains(kind));
            !means_another && !is_its_like && !is_elsewhere
        })
    }
}

/// The loss of a protected part, in words.
pub(crate) fn lost_with(part: &str, whole: &str) -> String {
    format!("{part} would be deleted with {whole}")
}

/// The refusal to retain a part without the object that it would be deleted with.
pub(crate) fn cannot_stay(part: &str, whole: &str) -> Error {
    Error::Invalid(format!("{part} cannot stay without {whole}. Retain that too."))
}
