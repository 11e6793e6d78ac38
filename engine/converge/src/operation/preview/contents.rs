//! What may be lost along with an object that goes.
//!
//! A cloud's type says so itself. A plug-in does not, so its object counts as lying within another in
//! two cases. It depends on one that is lost before its own turn: the walk follows that, since the
//! object is then made again. Or it names one that goes, which only the whole preview can tell.

use std::collections::{HashMap, HashSet};

use settle_resources::Names;

use super::{Effect, ResourcePreview, renames};
use crate::operation::contents;
use crate::plan::{Contents, Named, lost_with};
use crate::{Error, Result};

/// A resource at any depth of a preview.
pub(super) struct Placed<'a> {
    pub(super) own: &'a ResourcePreview,
    /// Its place among the resources of each stack on the way to it.
    indexes: Vec<usize>,
    pub(super) path: String,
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

pub(super) type Object<'a> = Named<'a, &'a Placed<'a>>;

/// The objects of plug-ins, as they are and as they would be.
pub(super) struct Objects<'a> {
    pub(super) held: Vec<Object<'a>>,
    pub(super) wanted: Vec<Object<'a>>,
}

impl<'a> Objects<'a> {
    fn of(all: &'a [Placed<'a>]) -> Self {
        let named = |names: fn(&ResourcePreview) -> Option<&Names>| {
            let one = |resource: &'a Placed<'a>| {
                Some(Named {
                    resource,
                    kind: &resource.own.implementation,
                    names: names(resource.own)?,
                })
            };
            all.iter().filter_map(one).collect()
        };
        Self { held: named(|it| it.old_names.as_deref()), wanted: named(|it| it.names.as_deref()) }
    }

    /// Those that are deleted. A record that an earlier operation has left may mean one that stays.
    fn going(&self) -> impl Iterator<Item = Object<'a>> {
        let key = |it: &Object<'a>| (it.kind, &it.names.server, &it.names.id);
        let kept = self.wanted.iter().filter(|it| stays(it.resource.own));
        let kept = HashSet::<_>::from_iter(kept.map(key));
        self.held
            .iter()
            .copied()
            .filter(move |it| it.resource.own.destroys && !kept.contains(&key(it)))
    }
}

/// The objects of plug-ins that a previewed tree has. It refuses a rename that would lose track of one.
pub(super) fn held(resources: &[ResourcePreview]) -> Result<Vec<contents::Object>> {
    let mut all = Vec::new();
    flatten(resources, (&[], ""), &mut all);
    let objects = Objects::of(&all);
    renames::check(&objects)?;
    let going = HashSet::<_>::from_iter(objects.going().map(|it| &it.resource.indexes));
    let renamed = objects.wanted.iter().filter(|it| renames::renaming(it).is_some());
    let renamed = HashSet::<_>::from_iter(renamed.map(|it| &it.resource.indexes));
    let object = |it: &Object<'_>| contents::Object {
        path: it.resource.path.clone(),
        kind: it.kind.to_owned(),
        names: it.names.clone(),
        is_deleted: going.contains(&it.resource.indexes),
        is_renamed: renamed.contains(&it.resource.indexes),
        is_retained: it.resource.own.retains,
    };
    Ok(objects.held.iter().map(object).collect())
}

/// Says which objects of plug-ins may go with another, and answers with the protected resources that
/// would be lost with any other, in words. It refuses to lose what is meant to be made again.
pub(super) fn note(resources: &mut [ResourcePreview]) -> Result<Vec<String>> {
    let mut all = Vec::new();
    flatten(resources, (&[], ""), &mut all);
    let objects = Objects::of(&all);
    let named = [&objects.held[..], &objects.wanted[..]].concat();
    let contents = Contents::new(objects.wanted.iter().copied(), &named);
    let (mut losses, mut notes) = (taken_along(&all), Vec::new());
    let mut order = Order { resources, graphs: HashMap::new(), turns: HashMap::new() };
    for going in objects.going() {
        let whole = going.resource;
        let (mut open, mut seen) = (vec![going], HashSet::from([&whole.indexes]));
        while let Some(container) = open.pop() {
            for found in contents.of(container).filter(|it| seen.insert(&it.resource.indexes)) {
                let part = found.resource;
                if whole.own.undermines {
                    match (order.turn(part, whole), whole.own.is_deleted_first) {
                        (Some(Turn::Later), _) => continue,
                        (None, true) => return Err(unordered(part, whole)),
                        _ if part.own.undermines => continue,
                        _ => {}
                    }
                }
                let words = format!("perhaps {}, which names it", part.path);
                notes.push((whole.indexes.clone(), words));
                losses.extend(part.own.is_protected.then(|| lost_with(&part.path, &whole.path)));
                open.push(found);
            }
        }
        order.turns.clear();
    }
    for (indexes, words) in notes {
        let (first, rest) = (&mut resources[indexes[0]], &indexes[1..]);
        rest.iter().fold(first, |it, at| &mut it.nested[*at]).deleted_with.push(words);
    }
    Ok(losses)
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
        Some(lost_with(&part.path, &whole.path))
    };
    all.iter().filter(|it| it.own.is_protected && stays(it.own)).filter_map(loss).collect()
}

/// The order of turns in a preview's stacks, worked out as far as it is asked for.
struct Order<'a> {
    resources: &'a [ResourcePreview],
    /// By the indexes that lead to each stack.
    graphs: HashMap<&'a [usize], Graph>,
    /// By the indexes that lead to a resource, the turns of the others in its stack.
    turns: HashMap<&'a [usize], HashMap<usize, Turn>>,
}

impl<'a> Order<'a> {
    /// When one resource has its turn, seen from another. `None` if that is left to chance.
    fn turn(&mut self, of: &Placed<'_>, from: &'a Placed<'a>) -> Option<Turn> {
        let depth = fork(of, from);
        let turns = self.turns.entry(from.indexes.get(..=depth)?).or_insert_with(|| {
            let way = &from.indexes[..depth];
            let stack = way.iter().fold(self.resources, |all, at| &all[*at].nested);
            self.graphs.entry(way).or_insert_with(|| Graph::of(stack)).around(from.indexes[depth])
        });
        turns.get(of.indexes.get(depth)?).copied()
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
