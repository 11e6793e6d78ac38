//! A server and a worker, which reach the cloud through a proxy, and a project for them to work in.

use std::sync::Arc;

use reqwest::{Client, Method};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::process::Child;

use crate::project::{Project, Session, Variables, client, text};
use crate::proxy::{Fault, Proxy};
use crate::service::{spawn, until};

const WORKER: &str = "worker";

pub(super) struct Rig {
    pub(super) project: Project,
    /// The user whom the stacks act as.
    pub(super) user: Session,
    pub(super) proxy: Arc<Proxy>,
    stacks: String,
    client: Client,
    variables: Variables,
    worker: Child,
    _server: Child,
    folder: TempDir,
}

impl Rig {
    pub(super) async fn start(role: Option<&str>) -> Self {
        let (mut project, folder) = (Project::create().await, TempDir::new().unwrap());
        let mut user = match role {
            Some(role) => project.add_user(role).await,
            None => Session::open(&project.auth_url, &project.name, &project.name).await,
        };
        let mut variables = project.variables();
        variables.insert("OS_USERNAME", user.user_name.clone());
        variables.insert("OS_REGION_NAME", "RegionOne".to_owned());
        let proxy = Proxy::start(&project, &mut variables, Fault::Aimed).await;
        let (server, url) = spawn(&folder, "serve --no-worker", &variables).await;
        // The other region's stacks are those of another project of the same server.
        let far = format!("{url}/v1/far");
        proxy.add_region(&far);
        user.endpoints.insert("orchestration".to_owned(), far);
        let (worker, _) = spawn(&folder, WORKER, &variables).await;
        let (stacks, client) = (format!("{url}/v1/near/stacks"), client());
        Self { project, user, proxy, stacks, client, variables, worker, _server: server, folder }
    }

    /// Begins to create a stack, and answers with its path.
    pub(super) async fn create(&self, name: &str, resources: Value) -> String {
        self.found(name, json!({"template": template(resources)})).await
    }

    pub(super) async fn adopt(&self, name: &str, export: &Value) -> String {
        self.found(name, json!({"adopt_stack_data": export.to_string()})).await
    }

    async fn found(&self, name: &str, mut body: Value) -> String {
        body["stack_name"] = name.into();
        let made = self.call(Method::POST, "", body).await;
        format!("/{name}/{}", text(&made["stack"]["id"]))
    }

    pub(super) async fn update(&self, stack: &str, resources: Value) {
        self.call(Method::PUT, stack, json!({"template": template(resources)})).await;
    }

    /// The name and the physical id of each resource that the stack lists.
    pub(super) async fn resources(&self, stack: &str) -> Vec<(String, String)> {
        let listed = self.call(Method::GET, &format!("{stack}/resources"), Value::Null).await;
        let pair = |it: &Value| (text(&it["resource_name"]), text(&it["physical_resource_id"]));
        listed["resources"].as_array().unwrap().iter().map(pair).collect()
    }

    /// Waits until the stack reaches this state.
    pub(super) async fn settles(&mut self, stack: &str, state: &str) {
        let shown = self.ending(stack).await;
        let reason = &shown["stack_status_reason"];
        assert_eq!(shown["stack_status"], state, "{reason}\n{:#?}", self.proxy.calls());
    }

    /// The stack, once it has settled. A worker that the proxy holds up is killed, and another takes
    /// its place.
    pub(super) async fn ending(&mut self, stack: &str) -> Value {
        let (path, mut shown) = (format!("{stack}?resolve_outputs=false"), Value::Null);
        until(async || {
            if self.proxy.take_held() {
                self.worker.kill().await.unwrap();
                self.worker = spawn(&self.folder, WORKER, &self.variables).await.0;
            }
            shown = self.call(Method::GET, &path, Value::Null).await["stack"].take();
            !text(&shown["stack_status"]).ends_with("IN_PROGRESS")
        })
        .await;
        shown
    }

    pub(super) async fn call(&self, method: Method, path: &str, body: Value) -> Value {
        let request = self.client.request(method, format!("{}{path}", self.stacks));
        let reply =
            if body.is_null() { request } else { request.json(&body) }.send().await.unwrap();
        let (status, body) = (reply.status(), reply.text().await.unwrap());
        assert!(status.is_success(), "{path}: {status}: {body}");
        serde_json::from_str(&body).unwrap_or_default()
    }
}

fn template(resources: Value) -> Value {
    json!({"heat_template_version": "2021-04-16", "resources": resources})
}
