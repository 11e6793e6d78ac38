//! What may be lost along with an object that goes.
//!
//! A cloud's type says so itself. A plug-in does not, so its object counts as lying within another in
//! two cases. It depends on one that is lost before its own turn: the walk follows that, since the
//! object is then made again. Or it names one that goes, which only the whole preview can tell.

use std::collections::{HashMap, HashSet};

use settle_resources::Names;

use super::{Effect, ResourcePreview};
use crate::{Error, Result};

/// A resource at any depth of a preview.
struct Placed<'a> {
    own: &'a ResourcePreview,
    /// Its place among the resources of each stack on the way to it.
    indexes: Vec<usize>,
    path: String,
}

fn flatten<'a>(all: &'a [ResourcePreview], outer: (&[usize], &str), found: &mut Vec<Placed<'a>>) {
    for (at, own) in all.iter().enumerate() {
        let (indexes, path) = ([outer.0, &[at]].concat(), format!("{}{}", outer.1, own.name));
        if !own.nested.is_empty() {
            flatten(&own.nested, (&indexes, &format!("{path}/")), found);
        }
        let has_names = own.names.is_some() || own.old_names.is_some();
        if has_names || own.is_protected || !own.takes_along.is_empty() {
            found.push(Placed { own, indexes, path });
        }
    }
}

fn stays(it: &ResourcePreview) -> bool {
    matches!(it.effect, Effect::Unchanged | Effect::Updated)
}

/// Says which objects of plug-ins may go with another, and answers with the protected resources that
/// would be lost with any other, in words. It refuses to lose what is meant to be made again.
pub(super) fn note(resources: &mut [ResourcePreview]) -> Result<Vec<String>> {
    let mut all = Vec::new();
    flatten(resources, (&[], ""), &mut all);
    let mut losses = taken_along(&all);
    let mut notes = Vec::new();
    let (index, mut graphs) = (Index::of(&all), HashMap::new());
    for (whole, names) in all.iter().filter_map(|it| Some((it, index.lost_names(it)?))) {
        let (mut open, mut seen) = (vec![(whole, names)], HashSet::from([&whole.indexes]));
        let mut orders = HashMap::new();
        while let Some(container) = open.pop() {
            for (part, names) in index.contents(container).filter(|it| seen.insert(&it.0.indexes)) {
                if whole.own.undermines {
                    let depth = fork(part, whole);
                    let order = orders.entry(depth).or_insert_with(|| {
                        let way = &whole.indexes[..depth];
                        let stack = way.iter().fold(&*resources, |all, at| &all[*at].nested);
                        graphs
                            .entry(way)
                            .or_insert_with(|| Graph::of(stack))
                            .around(whole.indexes[depth])
                    });
                    match (order.get(&part.indexes[depth]), whole.own.is_deleted_first) {
                        (Some(Turn::Later), _) => continue,
                        (None, true) => return Err(unordered(part, whole)),
                        _ if part.own.undermines => continue,
                        _ => {}
                    }
                }
                notes.push((
                    whole.indexes.clone(),
                    format!("perhaps {}, which names it", part.path),
                ));
                losses.extend(part.own.is_protected.then(|| lost_with(part, whole)));
                open.push((part, names));
            }
        }
    }
    for (indexes, words) in notes {
        let (first, rest) = (&mut resources[indexes[0]], &indexes[1..]);
        rest.iter().fold(first, |it, at| &mut it.nested[*at]).deleted_with.push(words);
    }
    Ok(losses)
}

fn lost_with(part: &Placed<'_>, whole: &Placed<'_>) -> String {
    format!("{} would be deleted with {}", part.path, whole.path)
}

/// The depth of the last stack that holds both of two objects.
fn fork(a: &Placed<'_>, b: &Placed<'_>) -> usize {
    a.indexes.iter().zip(&b.indexes).take_while(|(a, b)| a == b).count()
}

fn unordered(part: &Placed<'_>, whole: &Placed<'_>) -> Error {
    let depth = fork(part, whole);
    let [then, first] = [part, whole].map(|it| it.path.split('/').nth(depth).unwrap_or_default());
    Error::Invalid(format!(
        "{} names {}, which is deleted and made again, so it may be lost with that. To have it made \
         again too, give {then} depends_on: {first}",
        part.path, whole.path
    ))
}

/// The protected resources whose objects the cloud would delete along with another's.
fn taken_along(all: &[Placed<'_>]) -> Vec<String> {
    let going = all.iter().flat_map(|it| it.own.takes_along.iter().map(move |id| (id, it)));
    let going = HashMap::<_, _>::from_iter(going);
    let loss = |part: &Placed<'_>| {
        let whole = going.get(part.own.existing.as_ref()?.object.physical_id.as_ref()?)?;
        Some(lost_with(part, whole))
    };
    all.iter().filter(|it| it.own.is_protected && stays(it.own)).filter_map(loss).collect()
}

type Named<'a> = (&'a Placed<'a>, &'a Names);

/// The objects of plug-ins, by the texts in their names.
#[derive(Default)]
struct Index<'a> {
    /// Those that the template has, by what they would mention.
    mentioning: HashMap<&'a str, Vec<Named<'a>>>,
    /// For a server and what an object on it is called, its type and whether it stays.
    called: HashMap<(&'a str, &'a str), HashSet<(&'a str, bool)>>,
}

impl<'a> Index<'a> {
    fn of(all: &'a [Placed<'a>]) -> Self {
        let mut index = Self::default();
        for it in all {
            if let Some(names) = it.own.names.as_deref() {
                for (_, text) in &names.mentions {
                    index.mentioning.entry(text).or_default().push((it, names));
                }
            }
            for (names, stays) in [(&it.own.names, stays(it.own)), (&it.own.old_names, false)] {
                let Some(names) = names.as_deref() else { continue };
                for key in names.keys() {
                    let kinds = index.called.entry((&names.server, key)).or_default();
                    kinds.insert((&it.own.implementation, stays));
                }
            }
        }
        index
    }

    /// The names of the object that a resource loses. A record that an earlier operation has left may
    /// mean the object of one that stays.
    fn lost_names(&self, it: &'a Placed<'a>) -> Option<&'a Names> {
        let names = it.own.old_names.as_deref()?;
        let kinds = self.called.get(&(names.server.as_str(), names.id.as_deref()?))?;
        (!kinds.contains(&(it.own.implementation.as_str(), true))).then_some(names)
    }

    fn contents(&self, (whole, names): Named<'a>) -> impl Iterator<Item = Named<'a>> {
        let kind = whole.own.implementation.as_str();
        let candidates = names.keys().filter_map(|key| self.mentioning.get(key)).flatten();
        candidates.copied().filter(move |(part, theirs)| {
            let Some((property, text)) = theirs.mention_of(names) else { return false };
            // Where a role and a database have one name, the property `database` means the database.
            let kinds = self.called.get(&(names.server.as_str(), text));
            let means_another = !kind.ends_with(property)
                && kinds.into_iter().flatten().any(|it| it.0.ends_with(property));
            let is_its_like = part.own.implementation == kind && names.id.as_deref() != Some(text);
            !means_another && !is_its_like
        })
    }
}

#[derive(Clone, Copy)]
enum Turn {
    Earlier,
    Later,
}

/// For each resource of a stack, the places of those that it depends on, and of those that depend on it.
struct Graph(Vec<[Vec<usize>; 2]>);

impl Graph {
    fn of(stack: &[ResourcePreview]) -> Self {
        // A record that is only deleted may have the name of one of the template, and comes after it.
        let places = stack.iter().enumerate().rev().map(|(at, it)| (&it.name, at));
        let places = HashMap::<_, _>::from_iter(places);
        let mut edges = vec![[Vec::new(), Vec::new()]; stack.len()];
        for (first, it) in stack.iter().enumerate() {
            for &then in it.required_by.iter().filter_map(|name| places.get(name)) {
                edges[first][Turn::Later as usize].push(then);
                edges[then][Turn::Earlier as usize].push(first);
            }
        }
        Self(edges)
    }

    /// The resources whose turn is sure to come before or after that of this one.
    fn around(&self, place: usize) -> HashMap<usize, Turn> {
        let mut found = HashMap::new();
        for turn in [Turn::Earlier, Turn::Later] {
            let mut open = vec![place];
            while let Some(at) = open.pop() {
                let next = self.0[at][turn as usize].iter();
                open.extend(next.filter(|it| found.insert(**it, turn).is_none()));
            }
        }
        found
    }
}
