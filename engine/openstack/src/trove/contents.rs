//! The databases and the users within an instance.
//!
//! An update removes only those that the template once had. Applications make their own.

use reqwest::Method;
use serde_json::json;
use settle_resources::{Failure, Field, Fields, Finding, Instance, Property, Result, Run};
use settle_template::{Constraint, Map, Value};

use crate::client::lookup::pluck;
use crate::properties::matching;
use crate::shape::object::Api;
use crate::shape::steps::physical_id;

const DATABASES: &str = "databases";
const USERS: &str = "users";

pub(super) fn properties() -> [Property; 2] {
    let word = r"[a-zA-Z0-9_]+[a-zA-Z0-9_@?#\s]*[a-zA-Z0-9_]+";
    let database = [
        matching("name", r"[a-zA-Z0-9_\-]+[a-zA-Z0-9_@?#\s\-]*[a-zA-Z0-9_\-]+")
            .about("Its name.")
            .constraint(Constraint::length(None, Some(64)))
            .required(),
        Property::string("character_set").about("Its character set.").default("utf8"),
        Property::string("collate").about("How it compares text.").default("utf8_general_ci"),
    ];
    let user = [
        matching("name", word)
            .about("Its name.")
            .constraint(Constraint::length(None, Some(16)))
            .required(),
        Property::string("password").about("Its password.").required(),
        Property::string("host").about("Where it may log in from.").default("%"),
        Property::list_of(DATABASES, Property::string(""))
            .about("The databases that it may use.")
            .constraint(Constraint::length(Some(1), None))
            .required(),
    ];
    [
        Property::list_of_maps(DATABASES, database)
            .about("Its databases. One that leaves the list is dropped."),
        Property::list_of_maps(USERS, user).about("Its users."),
    ]
    .map(|it| it.unordered().default(json!([])).updatable())
}

pub(super) fn validate(given: Field<'_>) -> Result<()> {
    let Some(all) = given.field(DATABASES).known() else { return Ok(()) };
    let names = pluck(Field::from(all).list(), "name");
    let used = given.field(USERS).items().into_iter().flat_map(|it| it.field(DATABASES).texts());
    match used.into_iter().find(|name| !names.contains(name)) {
        Some(name) => Err(Failure::invalid(format!("a user has {name:?}, which databases lacks"))),
        None => Ok(()),
    }
}

/// An item of `users`, in Trove's terms.
pub(super) fn user(given: &Value) -> Value {
    let mut user = given.clone();
    user[DATABASES] = named(given.field(DATABASES).texts());
    user
}

fn named<'a>(names: impl IntoIterator<Item = &'a str>) -> Value {
    names.into_iter().map(|name| json!({"name": name})).collect()
}

/// What tells an item from the others, as a segment of a path. Trove's router takes what follows a dot
/// for a format, and decodes the segment a second time.
fn key(item: &Value) -> String {
    let host = item.field("host").text().filter(|host| *host != "%");
    let key = [item.field("name").str()].into_iter().chain(host);
    Vec::from_iter(key).join("@").replace('%', "%25").replace('.', "%2e")
}

fn like<'a>(all: impl IntoIterator<Item = &'a Value>, item: &Value) -> Option<&'a Value> {
    all.into_iter().find(|other| key(other) == key(item))
}

fn former<'a>(run: &'a Run, property: &'a str) -> impl Iterator<Item = &'a Value> {
    run.former_properties.iter().flat_map(move |it| it.field(property).list())
}

/// The items that the template has had, and no longer has.
fn dropped<'a>(run: &'a Run, property: &'a str) -> Vec<&'a Value> {
    let wanted = run.property(property).list();
    let mut dropped = Vec::from_iter(former(run, property).filter(|it| like(wanted, it).is_none()));
    dropped.sort_by_key(|it| key(it));
    dropped.dedup_by_key(|it| key(it));
    dropped
}

pub(super) fn preview(run: &Run) -> Result<Finding> {
    let known = run.property(DATABASES).list().iter().filter(|it| !Field::from(*it).has_unknown());
    for wanted in known {
        if like(former(run, DATABASES), wanted).is_some_and(|old| old != wanted) {
            return Err(Failure::unsupported(format!(
                "Trove cannot change the character_set or collate of the database {}",
                wanted.field("name").str()
            )));
        }
    }
    Ok(match pluck(dropped(run, DATABASES), "name").join(", ") {
        names if names.is_empty() => Finding::Usable,
        names => Finding::Erased(format!("it drops the database {names}")),
    })
}

async fn databases(api: &Api<'_>, id: &str) -> Result<Vec<Value>> {
    api.call(Method::GET, &[id, DATABASES]).identified_by("name").list(DATABASES).await
}

/// The names of the databases that a user may use, if there is that user.
async fn grants(api: &Api<'_>, id: &str, given: &Value) -> Result<Option<Vec<String>>> {
    let shown = api.call(Method::GET, &[id, USERS, &key(given)]).json_if_present().await?;
    let names = |it: Value| {
        Vec::from_iter(
            pluck(it["user"].field(DATABASES).list(), "name").into_iter().map(String::from),
        )
    };
    Ok(shown.map(names))
}

/// Makes an update's changes, the additions first.
pub(super) async fn update(api: &Api<'_>, run: &Run, id: &str) -> Result<()> {
    if run.changes(DATABASES) {
        let held = databases(api, id).await?;
        let wanted = run.property(DATABASES).list().iter();
        let missing = Vec::from_iter(wanted.filter(|it| like(&held, it).is_none()));
        if !missing.is_empty() {
            api.call(Method::POST, &[id, DATABASES])
                .body(json!({DATABASES: missing}))
                .send()
                .await?;
        }
    }
    for wanted in run.property(USERS).list().iter().filter(|_| run.changes(USERS)) {
        update_user(api, run, id, wanted).await?;
    }
    for property in [USERS, DATABASES] {
        for item in dropped(run, property) {
            api.call(Method::DELETE, &[id, property, &key(item)]).send_if_present().await?;
        }
    }
    Ok(())
}

async fn update_user(api: &Api<'_>, run: &Run, id: &str, wanted: &Value) -> Result<()> {
    let (name, password) = (key(wanted), wanted.field("password").str());
    let send = |method, rest: &[&str], body| {
        let call = api.call(method, &[&[id, USERS], rest].concat());
        call.secrets([password.to_owned()]).body(body).send()
    };
    let Some(held) = grants(api, id, wanted).await? else {
        return send(Method::POST, &[], json!({USERS: [user(wanted)]})).await;
    };
    let old = Vec::from_iter(former(run, USERS).filter(|it| key(it) == name));
    if old.is_empty() || old.iter().any(|it| it["password"] != password) {
        send(Method::PUT, &[&name], json!({"user": {"password": password}})).await?;
    }
    let asked = wanted.field(DATABASES).texts();
    let missing = named(asked.iter().copied().filter(|it| !held.iter().any(|held| held == it)));
    if Field::from(&missing).is_set() {
        send(Method::PUT, &[&name, DATABASES], json!({DATABASES: missing})).await?;
    }
    let was_given = |it: &str| old.iter().any(|old| old.field(DATABASES).texts().contains(it));
    for database in held.iter().filter(|it| !asked.contains(it.as_str()) && was_given(it)) {
        api.call(Method::DELETE, &[id, USERS, &name, DATABASES, database])
            .send_if_present()
            .await?;
    }
    Ok(())
}

/// The two properties, where the instance lacks a part of them.
pub(super) async fn drift(api: &Api<'_>, me: &Instance) -> Result<Map> {
    let (id, mut actual) = (physical_id(me)?, Map::new());
    if me.property(DATABASES).is_set() {
        let (held, given) = (databases(api, &id).await?, me.property(DATABASES).list().iter());
        actual.insert(
            DATABASES.into(),
            given.filter(|it| like(&held, it).is_some()).cloned().collect(),
        );
    }
    let mut users = Vec::new();
    for given in me.property(USERS).list() {
        if let Some(held) = grants(api, &id, given).await? {
            let (mut user, asked) = (given.clone(), given.field(DATABASES).list().iter());
            user[DATABASES] =
                asked.filter(|it| held.iter().any(|held| *it == held)).cloned().collect();
            users.push(user);
        }
    }
    actual.insert(USERS.into(), users.into());
    actual.retain(|key, it| Field::from(&*it).list() != me.property(key).list());
    Ok(actual)
}
