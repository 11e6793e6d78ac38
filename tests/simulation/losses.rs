//! The seventh guarantee, and that hand-overs and late calls leave nothing spoiled.

use std::collections::{BTreeMap, BTreeSet};

use settle_schema::{Action, Digest, Resource, Stack, Status, Task, Timestamp};

use crate::{
    templates::Shapes,
    thing::{WORKED, address_of},
    world::World,
};

#[derive(Default)]
pub(crate) struct Losses {
    /// The shapes that each request to create or update asks for.
    pub(crate) wanted: BTreeMap<String, Shapes>,
    /// The requests whose user has agreed to lose nothing.
    pub(crate) unwilling: BTreeSet<String>,
    /// When each request was accepted.
    accepted: BTreeMap<String, Timestamp>,
    /// What each definition asks for.
    defined: BTreeMap<[Digest; 2], Shapes>,
    /// What the root has been asked to hold, each with the time from which it was.
    history: Vec<(Timestamp, Shapes)>,
    /// The root, and its definition, that last completed.
    completed: Option<Stack>,
}

/// Notes a root as a commit leaves it, and checks where a rollback goes.
pub(crate) fn follow(world: &mut World, root: &Stack) -> Option<String> {
    let (now, losses) = (world.now(), &mut world.losses);
    let digests = |stack: &Stack| [stack.definition.template, stack.definition.files];
    losses.accepted.entry(root.traversal.request.clone()).or_insert(now);
    let shapes = match root.state.action {
        Action::Create | Action::Update => {
            let shapes = losses.wanted[&root.traversal.request].clone();
            losses.defined.insert(digests(root), shapes.clone());
            shapes
        }
        Action::Rollback => losses.defined.get(&digests(root)).cloned().unwrap_or_default(),
        Action::Delete => Shapes::new(),
        _ => return None,
    };
    losses.history.push((now, shapes));
    let last = losses.completed.as_ref().filter(|last| last.id == root.id).map(digests);
    if root.state.status == Status::Complete {
        losses.completed = Some(root.clone());
    }
    (root.state.action == Action::Rollback && last.is_some_and(|last| last != digests(root)))
        .then(|| "a rollback goes to a definition that did not complete last".into())
}

/// Why an object that is on record may not be deleted, if it may not.
pub(crate) fn missing_consent(world: &World, record: &Resource) -> Option<&'static str> {
    let (losses, root) = (&world.losses, &world.tables.stacks[&record.root]);
    let request = &root.traversal.request;
    let is_the_roots_doing = world.tables.points.values().any(|point| {
        !point.detached
            && point.begun.is_some()
            && point.task == Task::CleanUp { resource: record.id }
    });
    if is_the_roots_doing
        && losses.unwilling.contains(request)
        && record.created_at < losses.accepted[request]
    {
        return Some("its user agreed to lose nothing");
    }
    let properties = &record.properties;
    let label = properties["label"].as_str()?;
    // A group's size, and what a thing is built on, are no part of a shape.
    if !record.object.data.contains_key(WORKED)
        || label == "g"
        || properties.contains_key("built_on")
    {
        return None;
    }
    let own = crate::templates::shape(properties);
    let first = losses.history.iter().rposition(|(since, _)| *since < record.created_at);
    let since = &losses.history[first.unwrap_or(0)..];
    let was_always_wanted = since.iter().all(|(_, shapes)| shapes.get(label) == Some(&own));
    was_always_wanted.then_some("it has worked, and every template since has wanted it")
}

/// What is wrong if a thing is not in its slot, or has not returned from stepping aside.
pub(crate) fn out_of_place(world: &World, record: &Resource) -> Option<String> {
    let (cloud, id) = (&world.cloud, record.object.physical_id.as_ref()?);
    let slot = record.properties.get("slot").and_then(|slot| slot.as_u64());
    let holder = slot.map(|slot| cloud.slots.get(&slot));
    let is_wrong = cloud.aside.contains(id) || holder.is_some_and(|holder| holder != Some(id));
    (is_wrong && !cloud.tainted.contains(id))
        .then(|| format!("{id} is out of its place, which {holder:?} has"))
}

/// At rest, whatever last worked under a name has its address, and what is complete has its value.
pub(crate) fn spoiled(world: &World, is_alive: impl Fn(&str) -> bool) -> Option<String> {
    let things = || world.tables.resources.values().filter(|it| it.type_name == "Thing");
    for current in things().filter(|it| !it.is_stale()) {
        let address = address_of(&current.stack.to_string(), &current.name);
        // A worker that dies takes with it the news of its late call.
        let late = world.cloud.late.iter().filter(|(subject, _)| *subject == address);
        if world.tables.stacks[&current.root].state.action == Action::Delete
            || late.clone().any(|(_, process)| !is_alive(process))
        {
            continue;
        }
        let has_worked = |it: &&Resource| {
            (it.stack, &it.name) == (current.stack, &current.name)
                && it.object.data.contains_key(WORKED)
                && it.state.action != Action::Delete
        };
        let Some(owner) = things().filter(has_worked).max_by_key(|it| (it.current, it.created_at))
        else {
            continue;
        };
        let id = owner.object.physical_id.as_ref()?;
        let holder = world.cloud.addresses.get(&address).map(|(holder, _)| holder);
        let others = things().filter(has_worked).filter_map(|it| it.object.physical_id.as_ref());
        let is_held = if owner.current && owner.state.status == Status::Complete {
            holder == Some(id)
        } else {
            others.map(Some).any(|it| it == holder)
        };
        if owner.properties["addressed"] == true && !is_held {
            return Some(format!("{id} is left without its address, which {holder:?} has"));
        }
        if world.cloud.aside.contains(id)
            && !world.cloud.tainted.contains(id)
            && owner.state.status == Status::Complete
        {
            return Some(format!("{id} has stepped aside for good"));
        }
        let is_settled =
            owner.current && owner.state.status == Status::Complete && !owner.must_observe;
        // An operation may fail after a resource has taken its new claims, and before its update.
        let mut expected = owner.former_properties.iter().chain([&owner.properties]);
        if is_settled && !expected.any(|it| it["value"] == world.cloud.objects[id].value) {
            return Some(format!("{id} is left with the value of a late call"));
        }
    }
    None
}
