//! From names to ids.
//!
//! Text in the form of a UUID is taken for an id without asking: the call that uses it will say
//! if it is wrong. Whatever a filtered list returns is checked again here, because a service
//! answers a filter that it does not know with everything.

use settle_template::Value;
use uuid::Uuid;

use super::Cloud;
use super::client::Service;
use crate::Failure;

/// The kind of failure for a name that nothing has.
pub(super) const NOT_FOUND: &str = "EntityNotFound";

/// How many ids go into one URL.
const IDS_PER_CALL: usize = 50;

/// A collection of objects of one kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Collection {
    pub(super) service: Service,
    /// Its path under the service's root.
    pub(super) path: &'static [&'static str],
    /// The key of one object in a request or reply.
    pub(super) one: &'static str,
    /// The key of a list.
    pub(super) many: &'static str,
}

impl Collection {
    pub(super) const FLAVORS: Self = Self::new(Service::Compute, &["flavors"], "flavor", "flavors");
    pub(super) const IMAGES: Self = Self::new(Service::Image, &["images"], "image", "images");
    pub(super) const FLOATING_IPS: Self =
        Self::neutron(&["floatingips"], "floatingip", "floatingips");
    pub(super) const NETWORKS: Self = Self::neutron(&["networks"], "network", "networks");
    pub(super) const PORTS: Self = Self::neutron(&["ports"], "port", "ports");
    pub(super) const QOS_POLICIES: Self = Self::neutron(&["qos", "policies"], "policy", "policies");
    pub(super) const ROUTERS: Self = Self::neutron(&["routers"], "router", "routers");
    pub(super) const SECURITY_GROUPS: Self =
        Self::neutron(&["security-groups"], "security_group", "security_groups");
    pub(super) const SEGMENTS: Self = Self::neutron(&["segments"], "segment", "segments");
    pub(super) const SUBNET_POOLS: Self =
        Self::neutron(&["subnetpools"], "subnetpool", "subnetpools");
    pub(super) const SUBNETS: Self = Self::neutron(&["subnets"], "subnet", "subnets");

    const fn new(
        service: Service,
        path: &'static [&'static str],
        one: &'static str,
        many: &'static str,
    ) -> Self {
        Self { service, path, one, many }
    }

    const fn neutron(path: &'static [&'static str], one: &'static str, many: &'static str) -> Self {
        Self::new(Service::Network, path, one, many)
    }

    /// The path of something within it.
    pub(super) fn at<'a>(self, rest: &[&'a str]) -> Vec<&'a str> {
        [self.path, rest].concat()
    }

    /// The object with this id, unless it is gone.
    pub(super) async fn show(self, cloud: &Cloud, id: &str) -> Result<Option<Value>, Failure> {
        let object = cloud.get(self.service, &self.at(&[id])).object_if_present(self.one).await?;
        Ok(object.map(|object| object.fields))
    }

    /// The objects whose `field` is this text.
    pub(super) async fn having(
        self,
        cloud: &Cloud,
        field: &'static str,
        text: &str,
    ) -> Result<Vec<Value>, Failure> {
        let call = cloud.get(self.service, self.path);
        let call = match self.service {
            Service::Network => call.query(field, text),
            // Without an operator, Glance takes what precedes a colon for one.
            Service::Image => call.query(field, &format!("eq:{text}")),
            Service::Compute => call,
        };
        let mut objects = call.list(self.many).await?;
        objects.retain(|object| object[field] == text);
        Ok(objects)
    }

    /// The Neutron objects with these ids, in no order.
    pub(super) async fn with_ids(self, cloud: &Cloud, ids: &[&str]) -> Result<Vec<Value>, Failure> {
        let mut objects = Vec::new();
        for ids in ids.chunks(IDS_PER_CALL) {
            let call = ids
                .iter()
                .fold(cloud.get(self.service, self.path), |call, id| call.query("id", id));
            objects.extend(call.list(self.many).await?);
        }
        Ok(objects)
    }

    /// The id of the one object with this name or id.
    pub(super) async fn resolve(self, cloud: &Cloud, text: &str) -> Result<String, Failure> {
        if is_uuid(text) {
            return Ok(text.to_owned());
        }
        let named = match self {
            _ if text.is_empty() => Vec::new(),
            // A flavor's id may be any text, and Nova has no filter for its name.
            Self::FLAVORS => {
                let mut flavors = cloud
                    .get(self.service, self.path)
                    .query("is_public", "None")
                    .list(self.many)
                    .await?;
                let field =
                    if flavors.iter().any(|flavor| flavor["id"] == text) { "id" } else { "name" };
                flavors.retain(|flavor| flavor[field] == text);
                flavors
            }
            // Every project has one called `default`, and an administrator sees them all.
            Self::SECURITY_GROUPS => {
                let project = cloud.account().await?.project_id;
                let mut groups = self.having(cloud, "name", text).await?;
                if groups.iter().any(|group| group["project_id"] == project) {
                    groups.retain(|group| group["project_id"] == project);
                }
                groups
            }
            _ => self.having(cloud, "name", text).await?,
        };
        match texts(&named, "id")[..] {
            [id] => Ok(id.to_owned()),
            [] => Err(not_found(self.one, text)),
            ref ids => {
                let message = format!("{} {} are named {text:?}; give an id", ids.len(), self.many);
                Err(Failure::new("PhysicalResourceNameAmbiguity", message))
            }
        }
    }

    /// Like [`Self::resolve`], but also asks whether an id exists.
    pub(super) async fn verify(self, cloud: &Cloud, text: &str) -> Result<(), Failure> {
        if !is_uuid(text) {
            self.resolve(cloud, text).await.map(drop)
        } else if cloud.get(self.service, &self.at(&[text])).send_if_present().await? {
            Ok(())
        } else {
            Err(not_found(self.one, text))
        }
    }
}

fn is_uuid(text: &str) -> bool {
    text.len() == uuid::fmt::Hyphenated::LENGTH && Uuid::try_parse(text).is_ok()
}

pub(super) fn not_found(what: &str, text: &str) -> Failure {
    Failure::new(NOT_FOUND, format!("The {what} {text:?} could not be found"))
}

/// One text field of each object that has it.
pub(super) fn texts<'a>(objects: impl IntoIterator<Item = &'a Value>, field: &str) -> Vec<&'a str> {
    objects.into_iter().filter_map(|object| object[field].as_str()).collect()
}

/// The items of a list. Anything else has none.
pub(super) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The objects' ids, oldest first by the time in `field`. Ties go the same way for every worker.
pub(super) fn oldest_first(mut objects: Vec<Value>, field: &str) -> Vec<String> {
    objects.sort_by(|a, b| {
        (a[field].as_str(), a["id"].as_str()).cmp(&(b[field].as_str(), b["id"].as_str()))
    });
    texts(&objects, "id").into_iter().map(str::to_owned).collect()
}
