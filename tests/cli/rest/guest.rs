//! What the agents on a server do, with only the URLs that they are given.

use serde_json::{Value, json};

use super::client::{Reply, Rest};
use crate::sandbox::until;

/// A config as its server is handed it.
pub(super) struct Work(pub(super) Value);

impl Work {
    pub(super) fn input(&self, name: &str) -> &Value {
        let inputs = self.0["inputs"].as_array().unwrap();
        &inputs.iter().find(|input| input["name"] == name).unwrap()["value"]
    }

    pub(super) fn url(&self) -> &str {
        self.input("deploy_signal_id").as_str().unwrap()
    }

    pub(super) async fn answer(&self, rest: &Rest, body: Value) -> Reply {
        rest.call(self.input("deploy_signal_verb").as_str().unwrap(), self.url(), body).await
    }
}

impl Rest {
    /// Waits until a resource is in this state, and gives it.
    pub(super) async fn reaches(&self, resource: &str, status: &str) -> Value {
        let mut shown = json!(null);
        until(async || {
            shown = self.get(resource).await.body["resource"].take();
            shown["resource_status"] == status
        })
        .await;
        shown
    }

    /// The URL that a server's agent polls.
    pub(super) async fn metadata_url(&self, server: &str) -> String {
        self.reaches(server, "CREATE_COMPLETE").await;
        let metadata = self.read(&format!("{server}/metadata")).await;
        metadata["metadata"]["os-collect-config"]["request"]["metadata_url"]
            .as_str()
            .unwrap()
            .into()
    }

    /// Polls until there is a config for this action.
    pub(super) async fn work(&self, url: &str, action: &str) -> Work {
        let mut found = None;
        until(async || {
            let configs = self.read(url).await["deployments"].as_array().unwrap().clone();
            found = configs.into_iter().map(Work).find(|it| it.input("deploy_action") == action);
            found.is_some()
        })
        .await;
        found.unwrap()
    }

    pub(super) async fn output(&self, stack: &str, name: &str) -> Value {
        self.read(&format!("{stack}/outputs/{name}")).await["output"]["output_value"].take()
    }

    /// Waits for a create to fail, and gives its reason.
    pub(super) async fn fails_to_create(&self, stack: &str) -> String {
        self.settles(stack, "CREATE_FAILED").await["stack_status_reason"].as_str().unwrap().into()
    }

    pub(super) async fn delete(&self, stack: &str) {
        self.call("DELETE", stack, Value::Null).await.is(204);
        self.settles(stack, "DELETE_COMPLETE").await;
    }
}
