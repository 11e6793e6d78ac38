//! `OS::Swift::Container`. Its id is its name, and a header holds the marker until that is stored.

use async_trait::async_trait;
use reqwest::StatusCode;
use serde_json::json;
use settle_resources::{
    Descriptor, Failure, Field, Fields, Instance, Property, Result, Run, SecretFlow, Step,
};
use settle_template::{Map, Value};

use super::{delete_objects, head, objects};
use crate::client::{Collection, SWIFT};
use crate::properties::fixed_name;
use crate::shape::link::taken;
use crate::shape::object::{Api, Created, Hooks, Object, Proof};
use crate::shape::steps::{is_due, name, physical_id, store};

const MARKER: &str = "x-container-meta-settle-marker";
const ACLS: [&str; 2] = ["X-Container-Read", "X-Container-Write"];
const OWN_META: &str = "X-Container-Meta";
const ACCOUNT_META: &str = "X-Account-Meta";
const PURGE: &str = "PurgeOnDelete";
const OBJECT_COUNT: &str = "x-container-object-count";
/// How many objects one step of a purge deletes.
const PURGE_STEP: usize = 200;

pub(crate) fn resource_type() -> Object {
    let keys = ["HeadContainer", "show"].into_iter().flat_map(|attribute| {
        ["meta-temp-url-key", "meta-temp-url-key-2", "sync-key"]
            .map(|key| format!("{attribute}.x-container-{key}"))
    });
    let descriptor = Descriptor::new("OS::Swift::Container", "A place for objects.")
        .properties([
            fixed_name(),
            Property::string(ACLS[0]).about("Who else may read it, as an ACL.").updatable(),
            Property::string(ACLS[1]).about("Who else may write to it, as an ACL.").updatable(),
            Property::map(OWN_META).about("Its metadata.").default(Map::new()).updatable(),
            Property::map(ACCOUNT_META)
                .about("Metadata for its account, which outlives it.")
                .default(Map::new())
                .updatable(),
            Property::boolean(PURGE)
                .about("Whether its delete takes its objects along, and does not fail.")
                .default(false)
                .updatable(),
        ])
        .attributes([
            ("DomainName", "Swift's host."),
            ("RootURL", "The URL of its account."),
            ("WebsiteURL", "Its URL."),
            ("ObjectCount", "How many objects it has."),
            ("BytesUsed", "Their size."),
            ("HeadContainer", "Its headers."),
        ])
        .secrets(SecretFlow::makes(Vec::from_iter(keys).iter().map(String::as_str)));
    Object::new(Collection::new(SWIFT, &[], "container", "containers"), descriptor)
        .known_by(&["name"])
        .live(["ObjectCount", "BytesUsed", "HeadContainer"])
        .hooks(Container)
}

/// The headers that one of these properties stands for, by their names in lower case.
fn headers(properties: &Map, key: &str) -> Map {
    let (given, name) = (properties.field(key), key.to_lowercase());
    match given.text() {
        Some(acl) => Map::from_iter([(name, acl.into())]),
        None => given
            .text_map()
            .into_iter()
            .map(|(key, it)| (format!("{name}-{}", key.to_lowercase()), it))
            .collect(),
    }
}

/// Sends the headers of those of these properties that are due. An empty one removes.
async fn post(api: &Api<'_>, run: &Run, path: &[&str], keys: &[&str], mut all: Map) -> Result<()> {
    for key in keys.iter().filter(|key| is_due(run, key)) {
        let former = run.former_properties.iter().flat_map(|it| headers(it, key));
        all.extend(
            former.map(|(name, _)| (name, "".into())).chain(headers(&run.instance.properties, key)),
        );
    }
    let call = all.iter().fold(api.cloud.post(SWIFT, path), |call, (name, it)| {
        call.header(name, Field::from(it).str())
    });
    if all.is_empty() { Ok(()) } else { call.send().await }
}

fn not_empty(id: &str) -> Failure {
    Failure::unsupported(format!(
        "The container {id} has objects, and {PURGE} is false. Empty it, or retain it"
    ))
}

struct Container;

#[async_trait]
impl Hooks for Container {
    fn proof(&self, _: &Api<'_>, run: &Run) -> Proof {
        Proof::marker("marker", run, Some(Value::Null))
    }

    /// Swift's own create would take over a container that is there.
    async fn create(&self, api: &Api<'_>, run: &Run) -> Result<Created> {
        let name = name(run);
        match head(&api.cloud, &[&name]).await? {
            Some(found) if found[MARKER] == run.marker => return Ok(name.into()),
            Some(_) => return Err(taken("container", &name)),
            None => {}
        }
        let reply =
            api.cloud.put(SWIFT, &[&name]).header(MARKER, &run.marker).reply_if_present().await?;
        if reply.is_some_and(|reply| reply.status == StatusCode::CREATED) {
            return Ok(name.into());
        }
        api.cloud.post(SWIFT, &[&name]).header(MARKER, "").send().await?;
        Err(taken("container", &name))
    }

    async fn candidates(&self, api: &Api<'_>, run: &Run) -> Result<Vec<Value>> {
        let found = head(&api.cloud, &[&name(run)]).await?.filter(|it| it[MARKER] == run.marker);
        Ok(Vec::from_iter(found.map(|_| json!({"id": name(run)}))))
    }

    async fn show(&self, api: &Api<'_>, id: &str, _: &Instance) -> Result<Option<Value>> {
        let mut container = head(&api.cloud, &[id]).await?;
        container.iter_mut().for_each(|it| it["name"] = id.into());
        Ok(container)
    }

    async fn change(&self, _: &Api<'_>, _: &Run, _: &Value) -> Result<Value> {
        Ok(Value::Null)
    }

    async fn configure(&self, api: &Api<'_>, run: &mut Run, it: &mut Value) -> Result<Step> {
        let unmark = Map::from_iter(it.get(MARKER).map(|_| (MARKER.to_owned(), "".into())));
        post(api, run, &[&physical_id(&run.instance)?], &[ACLS[0], ACLS[1], OWN_META], unmark)
            .await?;
        post(api, run, &[], &[ACCOUNT_META], Map::new()).await.map(|()| Step::Done)
    }

    async fn delete(&self, api: &Api<'_>, run: &mut Run) -> Result<Step> {
        let id = physical_id(&run.instance)?;
        let names = objects(&api.cloud, &id, PURGE_STEP).await?;
        if names.is_empty() {
            return api.delete(run).await;
        }
        if run.property(PURGE).is_unset() {
            return Err(not_empty(&id));
        }
        delete_objects(&api.cloud, &id, &names).await?;
        Ok(store("the container's objects to be deleted"))
    }

    fn may_refuse_delete(&self, instance: &Instance) -> bool {
        instance.property(PURGE).is_unset()
    }

    async fn check_deletable(&self, api: &Api<'_>, id: &str) -> Result<()> {
        let is_kept =
            api.property(PURGE).is_unset() && !objects(&api.cloud, id, 1).await?.is_empty();
        if is_kept { Err(not_empty(id)) } else { Ok(()) }
    }

    async fn deleted_with(&self, api: &Api<'_>, id: &str) -> Result<Vec<String>> {
        let container = head(&api.cloud, &[id]).await?.unwrap_or_default();
        let count = container
            .field(OBJECT_COUNT)
            .text()
            .filter(|count| *count != "0" && api.property(PURGE).is_set());
        Ok(Vec::from_iter(count.map(|count| format!("its objects ({count})"))))
    }

    async fn drift(&self, api: &Api<'_>, instance: &Instance, it: &Value) -> Result<Map> {
        let mut actual =
            Map::from_iter(ACLS.map(|key| (key.to_owned(), it[key.to_lowercase()].clone())));
        let account = match instance.property(ACCOUNT_META).is_set() {
            true => head(&api.cloud, &[]).await?.unwrap_or_default(),
            false => Value::Null,
        };
        for (key, held) in [(OWN_META, it), (ACCOUNT_META, &account)] {
            let own = instance.property(key).entries().filter_map(|(name, _)| {
                Some((name, held.get(format!("{key}-{name}").to_lowercase())?.clone()))
            });
            actual.insert(key.to_owned(), own.collect());
        }
        // Swift drops the spaces in an ACL, and shortens `.referrer:`.
        let short = |acl: &str| {
            acl.replace(' ', "").replace(".referrer:", ".r:").replace(".referer:", ".r:")
        };
        actual.retain(|key, held| {
            held.as_str().is_none_or(|held| held != short(instance.property(key).str()))
        });
        api.drift_from(instance, actual.into()).await
    }

    async fn attribute(&self, api: &Api<'_>, it: &Value, name: &str) -> Result<Value> {
        let mut url = api.cloud.root(SWIFT).await?;
        Ok(match name {
            "DomainName" => url.host_str().into(),
            "RootURL" => url.as_str().trim_end_matches('/').into(),
            "WebsiteURL" => {
                url.path_segments_mut().iter_mut().for_each(|path| {
                    path.pop_if_empty().push(it.field("name").str());
                });
                url.as_str().into()
            }
            "ObjectCount" => it[OBJECT_COUNT].clone(),
            "BytesUsed" => it["x-container-bytes-used"].clone(),
            _ => Field::from(it)
                .entries()
                .filter(|(key, _)| *key != "name")
                .map(|(key, it)| (key, it.clone()))
                .collect(),
        })
    }
}
