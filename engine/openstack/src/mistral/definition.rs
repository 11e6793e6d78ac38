//! A workflow's properties, and the document in Mistral's language that they stand for.

use serde_json::json;
use settle_resources::{Failure, Field, Fields, Property, Result};
use settle_template::{Constraint, Map, Value};

use crate::client::Collection;
use crate::properties::one_of;

/// The older place for a task's keys from `retry` to `concurrency`.
const POLICIES: &str = "policies";

/// Each property that is a part of the document, with its key there.
pub(super) const PARTS: [(&str, &str); 7] = [
    ("type", "type"),
    ("description", "description"),
    ("tags", "tags"),
    ("input", "input"),
    ("output", "output"),
    ("task_defaults", "task-defaults"),
    ("tasks", "tasks"),
];

pub(super) fn properties() -> [Property; 7] {
    let shared = [
        Property::list("on_success").about("The tasks that follow if it succeeds."),
        Property::list("on_error").about("Those that follow if it fails."),
        Property::list("on_complete").about("Those that follow either way."),
        Property::list("requires").about("In a reverse workflow, the tasks that come first."),
        Property::map("retry").about("How it is tried again."),
        Property::integer("wait_before").about("The seconds to wait before it."),
        Property::integer("wait_after").about("The seconds to wait after it."),
        Property::boolean("pause_before").about("Whether the workflow pauses before it."),
        Property::integer("timeout").about("The seconds that it may take."),
        Property::integer("concurrency").about("How many of its items run at once."),
    ];
    let own = [
        Property::string("name").about("Its name.").required(),
        Property::string("description").about("What it is for."),
        Property::string("action").about("The action that it runs."),
        Collection::WORKFLOWS.property("workflow").about("The workflow that it runs instead."),
        Property::map("input").about("The input of that."),
        Property::map("publish").about("The variables that it sets."),
        Property::string("with_items").about("The items to run it for, one by one."),
        Property::boolean("keep_result").about("Whether its result is stored."),
        Property::string("target").about("The executor to run it on."),
        Property::string("join").about("How many of the tasks that lead to it must end first."),
        Property::map(POLICIES).about("The older place for the keys from retry on."),
    ];
    [
        one_of("type", ["direct", "reverse"]).about("How its tasks are ordered.").required(),
        Property::string("description").about("What it is for."),
        Property::list("tags").about("Its tags."),
        Property::map("input").about("Its inputs, with the values that a signal may overrule."),
        Property::map("output").about("What it gives."),
        Property::map_of("task_defaults", shared.clone()).about("What holds for every task."),
        Property::list_of_maps("tasks", own.into_iter().chain(shared))
            .about("Its tasks.")
            .constraint(Constraint::length(Some(1), None))
            .required(),
    ]
    .map(Property::updatable)
}

pub(super) fn validate(given: Field<'_>) -> Result<()> {
    let kind = given.field("type").str();
    if kind == "reverse" && given.field("params").field("task_name").is_unset() {
        return Err(Failure::invalid("a reverse workflow needs task_name among its params"));
    }
    let mut names = std::collections::HashSet::new();
    for task in given.field("tasks").items() {
        task.at_least_one(&["action", "workflow"])?;
        task.not_both("action", "workflow")?;
        if let Some(name) = task.field("name").text().filter(|name| !names.insert(*name)) {
            return Err(Failure::invalid(format!("two tasks are named {name:?}")));
        }
        if kind == "direct" && task.field("requires").is_set() {
            return Err(Failure::invalid("requires is only for the tasks of a reverse workflow"));
        }
        if task.field("concurrency").is_set() && task.field("with_items").is_unset() {
            return Err(Failure::new("ResourcePropertyDependency", "concurrency needs with_items"));
        }
        if let Some((key, _)) = task.field(POLICIES).entries().find(|it| task.field(it.0).is_set())
        {
            return Err(Failure::conflict(key, &format!("{POLICIES}.{key}")));
        }
    }
    Ok(())
}

/// One workflow's part of the document.
pub(super) fn of(properties: &Map) -> Value {
    let part = |key| {
        let given = properties.field(key);
        match key {
            "input" => given.entries().map(|(name, _)| json!(name)).collect(),
            "task_defaults" => dashed(given.entries().filter(|it| Field::from(it.1).is_set())),
            "tasks" => (given.list().iter().map(Field::from))
                .map(|task| {
                    let own = task.entries().filter(|it| it.0 != "name" && it.0 != POLICIES);
                    (task.field("name").str(), dashed(own.chain(task.field(POLICIES).entries())))
                })
                .collect(),
            _ => given.value().clone(),
        }
    };
    let parts = PARTS.into_iter().map(|(key, name)| (name, part(key)));
    parts.filter(|(_, it)| Field::from(it).is_set()).collect()
}

/// Mistral's keys have dashes, and it refuses an empty text, list or map.
fn dashed<'a>(entries: impl Iterator<Item = (&'a String, &'a Value)>) -> Value {
    let given = entries.filter(|(_, it)| it.is_boolean() || Field::from(*it).is_set());
    given.map(|(key, it)| (key.replace('_', "-"), it.clone())).collect()
}
