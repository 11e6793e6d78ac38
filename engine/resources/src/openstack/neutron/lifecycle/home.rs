//! The calls on one type's objects.

use serde_json::json;
use settle_template::{Map, Value};

use crate::Failure;
use crate::openstack::Cloud;
use crate::openstack::client::Object;
use crate::openstack::client::Service::Network;
use crate::openstack::lookup::Collection;
use crate::openstack::steps::vanished;

/// A collection, under the object that holds it if one does.
pub(super) struct Home<'a> {
    pub(super) cloud: &'a Cloud,
    pub(super) parent: Vec<String>,
    pub(super) collection: Collection,
}

impl Home<'_> {
    fn at<'a>(&'a self, rest: &[&'a str]) -> Vec<&'a str> {
        self.parent.iter().map(String::as_str).chain(self.collection.at(rest)).collect()
    }

    pub(super) async fn create(&self, body: Map) -> Result<Object, Failure> {
        let one = self.collection.one;
        self.cloud.post(Network, &self.at(&[])).body(json!({one: body})).object(one).await
    }

    /// Its objects: at least those that have these texts in these fields. None if its parent is gone.
    pub(super) async fn list(
        &self,
        filter: impl IntoIterator<Item = (&'static str, &str)>,
    ) -> Result<Vec<Value>, Failure> {
        let call = self.cloud.get(Network, &self.at(&[]));
        let call = filter.into_iter().fold(call, |call, (field, text)| call.query(field, text));
        match call.list(self.collection.many).await {
            Err(failure) if failure.kind == "NotFound" && !self.parent.is_empty() => Ok(Vec::new()),
            objects => objects,
        }
    }

    pub(super) async fn show(&self, id: &str) -> Result<Option<Value>, Failure> {
        let call = self.cloud.get(Network, &self.at(&[id]));
        Ok(call.object_if_present(self.collection.one).await?.map(|object| object.fields))
    }

    pub(super) async fn existing(&self, id: &str) -> Result<Value, Failure> {
        self.show(id).await?.ok_or_else(|| vanished(self.collection.one, id))
    }

    pub(super) async fn update(&self, id: &str, body: Value) -> Result<Value, Failure> {
        let one = self.collection.one;
        let call = self.cloud.put(Network, &self.at(&[id])).body(json!({one: body}));
        Ok(call.object(one).await?.fields)
    }

    pub(super) async fn tag(&self, id: &str, tags: Value) -> Result<(), Failure> {
        self.cloud.put(Network, &self.at(&[id, "tags"])).body(json!({"tags": tags})).send().await
    }

    /// Answers whether the object is gone. Some plug-ins reply before they have done it.
    pub(super) async fn delete(&self, id: &str) -> Result<bool, Failure> {
        let path = self.at(&[id]);
        Ok(!(self.cloud.delete(Network, &path).send_if_present().await?
            && self.cloud.get(Network, &path).send_if_present().await?))
    }
}
