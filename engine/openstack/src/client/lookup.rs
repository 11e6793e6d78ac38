//! From names to ids.
//!
//! Text in the form of a UUID is taken for an id without asking: the call that uses it will say
//! if it is wrong. Whatever a filtered list returns is checked again here, because a service
//! answers a filter that it does not know with everything.

use futures::future::BoxFuture;
use reqwest::Method;
use settle_resources::{Descriptor, Failure, Fields, Result};
use settle_template::{Map, Value, python};
use uuid::Uuid;

use super::service::Filter;
use super::{Call, Cloud, Collection, IRONIC, Ids, KEYSTONE};

/// The kind of failure for a name that nothing has.
pub(crate) const NOT_FOUND: &str = "EntityNotFound";

/// How many ids go into one URL.
const IDS_PER_CALL: usize = 50;

impl Collection {
    /// The path of something within it.
    pub(crate) fn at<'a>(self, rest: &[&'a str]) -> Vec<&'a str> {
        let mut path = [self.path, rest].concat();
        if let Some(id) = path.get_mut(self.path.len()).filter(|_| self.service.ids == Ids::Urls) {
            *id = id.rsplit('/').next().unwrap_or_default();
        }
        path
    }

    /// A call on something within it. `parent` is the path of the object that it lies under.
    pub(crate) fn call<'a>(
        self,
        cloud: &'a Cloud,
        method: Method,
        parent: &[String],
        rest: &[&str],
    ) -> Call<'a> {
        let path = Vec::from_iter(parent.iter().map(String::as_str).chain(self.at(rest)));
        Call::new(cloud, method, self.service, &path).identified_by(self.id)
    }

    /// The object with this id, unless it is gone.
    pub(crate) async fn show(self, cloud: &Cloud, id: &str) -> Result<Option<Value>> {
        let object = self.call(cloud, Method::GET, &[], &[id]).object_if_present(self.one).await?;
        Ok(object.map(|object| object.fields))
    }

    /// The objects whose `field` is this text.
    pub(crate) async fn having(
        self,
        cloud: &Cloud,
        field: &'static str,
        text: &str,
    ) -> Result<Vec<Value>> {
        self.filter(self.call(cloud, Method::GET, &[], self.listing), field, &text.into()).await
    }

    /// The objects that a call lists and whose `field` is this value.
    pub(crate) async fn filter(
        self,
        call: Call<'_>,
        field: &'static str,
        value: &Value,
    ) -> Result<Vec<Value>> {
        let call = match (self.filter, value.as_str()) {
            (Filter::WithPrivate(word), _) => call.query("is_public", word),
            (Filter::Exact, Some(text)) => call.query(field, text),
            (Filter::Operator, Some(text)) => call.query(field, &format!("eq:{text}")),
            (Filter::Pattern, Some(text)) => {
                call.query(field, &text.replace(|c: char| !c.is_ascii_alphanumeric(), ".*"))
            }
            (Filter::Query, Some(text)) => {
                call.query("q.field", field).query("q.op", "eq").query("q.value", text)
            }
            (Filter::None, _) | (_, None) => call,
        };
        let mut objects = call.list(self.many).await?;
        objects.retain(|object| object[field] == *value);
        Ok(objects)
    }

    /// The Neutron objects with these ids, in no order.
    pub(crate) async fn with_ids(self, cloud: &Cloud, ids: &[&str]) -> Result<Vec<Value>> {
        let mut objects = Vec::new();
        for ids in ids.chunks(IDS_PER_CALL) {
            let call = ids
                .iter()
                .fold(cloud.get(self.service, self.path), |call, id| call.query("id", id));
            objects.extend(call.list(self.many).await?);
        }
        Ok(objects)
    }

    /// The id of the one object with this name or id. Through [a resource's handle](Cloud::of), a
    /// name keeps the meaning that it first had.
    pub(crate) fn resolve<'f>(
        self,
        cloud: &'f Cloud,
        text: &'f str,
    ) -> BoxFuture<'f, Result<String>> {
        Box::pin(async move {
            if self.is_id(text) {
                return Ok(text.to_owned());
            }
            if let Some(id) = cloud.recall(self, text) {
                return Ok(id);
            }
            // A collection as a pattern costs the compiler minutes.
            let named = match () {
                _ if text.is_empty() => Vec::new(),
                _ if self.service == KEYSTONE => {
                    vec![serde_json::json!({"id": cloud.keystone_id(self.one, text).await?})]
                }
                // It shows an object by its name, and has no filter for one.
                _ if self.service == IRONIC => {
                    let found = self.show(cloud, text).await?;
                    Vec::from_iter(found.map(|it| serde_json::json!({"id": it[self.id]})))
                }
                // A flavor's id may be any text, and Nova has no filter for its name.
                _ if self == Self::FLAVORS => {
                    let mut flavors = cloud
                        .get(self.service, self.path)
                        .query("is_public", "None")
                        .list(self.many)
                        .await?;
                    let field = if flavors.iter().any(|flavor| flavor["id"] == text) {
                        "id"
                    } else {
                        "name"
                    };
                    flavors.retain(|flavor| flavor[field] == text);
                    flavors
                }
                // Every project has one called `default`, and an administrator sees them all.
                _ if self == Self::SECURITY_GROUPS => {
                    let project = cloud.account().await?.project_id;
                    let mut groups = self.having(cloud, "name", text).await?;
                    if groups.iter().any(|group| group["project_id"] == project) {
                        groups.retain(|group| group["project_id"] == project);
                    }
                    groups
                }
                _ => self.having(cloud, "name", text).await?,
            };
            match pluck(&named, "id")[..] {
                [id] => {
                    cloud.remember(self, text, id);
                    Ok(id.to_owned())
                }
                [] => Err(not_found(self.one, text)),
                ref ids => {
                    let message =
                        format!("{} {} are named {text:?}; give an id", ids.len(), self.many);
                    Err(Failure::new("PhysicalResourceNameAmbiguity", message))
                }
            }
        })
    }

    /// Whether text has the form of its ids.
    fn is_id(self, text: &str) -> bool {
        match text {
            _ if [Self::REGIONS, Self::BALANCER_ZONES, Self::QUEUES].contains(&self) => true,
            "default" if self == Self::DOMAINS => true,
            _ if self.service == KEYSTONE => is_keystone_id(text),
            _ => is_uuid(text) || (self.service.ids == Ids::Urls && text.contains("://")),
        }
    }

    /// Whether there is an object with this id.
    pub(crate) async fn has(self, cloud: &Cloud, id: &str) -> Result<bool> {
        cloud.get(self.service, &self.at(&[id])).send_if_present().await
    }

    /// Like [`Self::resolve`], but also asks whether an id exists.
    pub(crate) async fn verify(self, cloud: &Cloud, text: &str) -> Result<()> {
        if !self.is_id(text) {
            self.resolve(cloud, text).await.map(drop)
        } else if self.has(cloud, text).await? {
            Ok(())
        } else {
            Err(not_found(self.one, text))
        }
    }
}

/// Puts an id in place of each name in a [property that holds one](Collection::property).
pub(crate) async fn resolve_all(
    descriptor: &Descriptor,
    cloud: &Cloud,
    properties: &mut Map,
) -> Result<()> {
    for name in descriptor.names_in(properties) {
        if let Some(collection) = Collection::of_constraint(&name.constraint) {
            *name.text = collection.resolve(cloud, name.text).await?;
        }
    }
    Ok(())
}

pub(crate) fn is_uuid(text: &str) -> bool {
    text.len() == uuid::fmt::Hyphenated::LENGTH && Uuid::try_parse(text).is_ok()
}

/// A user's from a directory or another identity provider is the longer.
pub(super) fn is_keystone_id(text: &str) -> bool {
    matches!(text.len(), 32 | 64) && text.chars().all(|c| c.is_ascii_hexdigit())
}

pub(crate) fn not_found(what: &str, text: &str) -> Failure {
    Failure::new(NOT_FOUND, format!("The {what} {text:?} could not be found"))
}

/// The outcome, unless a name that it needed leads nowhere.
pub(crate) fn unless_missing<T>(outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(failure) if failure.kind == NOT_FOUND => Ok(None),
        outcome => outcome.map(Some),
    }
}

/// One text field of each object that has it.
pub(crate) fn pluck<'a>(objects: impl IntoIterator<Item = &'a Value>, field: &str) -> Vec<&'a str> {
    objects.into_iter().filter_map(|object| object[field].as_str()).collect()
}

/// The objects' ids, oldest first by the time in `field`. Ties go the same way for every worker.
pub(crate) fn oldest_first(mut objects: Vec<Value>, field: &str) -> Vec<String> {
    objects.sort_by(|a, b| {
        (a[field].as_str(), a["id"].as_str()).cmp(&(b[field].as_str(), b["id"].as_str()))
    });
    objects.iter().filter_map(id_of).collect()
}

/// An object's id, which a few services give as a number.
pub(super) fn id_of(object: &Value) -> Option<String> {
    object.field("id").known().map(python::to_text)
}
